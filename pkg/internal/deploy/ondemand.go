package deploy

import (
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
)

// onDemand is a release that is rendered once a question is asked which its objects may bear on.
type onDemand struct {
	helm.Job
	cluster *Cluster
	// words is nil until a question needs them.
	words helm.Words
	// made is nil until it is rendered.
	made *helm.Rendered
}

func (r *onDemand) has(word string) bool {
	if r.words == nil {
		r.words = r.cluster.deployment.renderer.WordsOf(r.Release)
	}
	return r.words(word)
}

// releasesFor returns the cluster's releases that may bear on a question.
func (c *Cluster) releasesFor(q helm.Question) []*onDemand {
	state := &c.charted
	if !state.listed {
		state.listed = true
		apis, releases := c.apis(), c.ownReleases()
		for i := range releases {
			if !state.read[idOf(releases[i])] {
				state.onDemand = append(state.onDemand, &onDemand{Job: helm.Job{Release: &releases[i], APIs: apis}, cluster: c})
			}
		}
	}
	var found []*onDemand
	for _, r := range state.onDemand {
		if state.whole && !q.Own || r.MayBearOn(q, r.has) {
			found = append(found, r)
		}
	}
	return found
}

// Render renders all charts of the clusters in one go. From then on, every question is put to all their objects.
func (d *Deployment) Render(clusters ...*Cluster) {
	var all []*onDemand
	for _, c := range clusters {
		if !c.charted.whole {
			c.charted.whole, c.charted.answers = true, nil
		}
		all = append(all, c.releasesFor(helm.Question{})...)
	}
	d.render(all)
}

// FindAhead renders in one go what Find would render first in each of the clusters.
func (d *Deployment) FindAhead(clusters []*Cluster, kind, namespace, name string) {
	var all []*onDemand
	for _, c := range clusters {
		if manifest.Find(c.named(kind, name), nil, namespace) == nil {
			all = append(all, c.releasesFor(helm.Question{Kind: kind, Namespace: namespace, Own: true})...)
		}
	}
	d.render(all)
}

func (d *Deployment) render(releases []*onDemand) []*onDemand {
	var jobs []helm.Job
	var waiting []*onDemand
	for _, r := range releases {
		if r.made == nil {
			r.made = &helm.Rendered{} // what its own render asks of the cluster does not include it
			jobs, waiting = append(jobs, r.Job), append(waiting, r)
		}
	}
	if len(jobs) > 0 {
		for i, made := range d.renderer.Render(jobs) {
			waiting[i].take(made)
		}
	}
	return releases
}

func (r *onDemand) take(made helm.Rendered) {
	c := r.cluster
	made.Objects = slices.DeleteFunc(made.Objects, c.has)
	for _, o := range made.Objects {
		follows := slices.ContainsFunc(c.deployment.deployers, func(by Deployer) bool { return by.Follows(o) })
		isGateway := o.Kind == "Gateway" && o.Group == "gateway.networking.k8s.io"
		if (follows || isGateway || o.Kind == "HelmRelease") && c.named(o.Kind, o.Name) == nil {
			const reason = "the chart of %s makes the %s, which portctl follows only from a chart's folder in the repo"
			made.Unread = append(made.Unread, manifest.UnreadAt(r.Home().At, reason, r.ID, o.ID))
			break
		}
	}
	r.made = &made
}

// withCharts returns some of the cluster's own objects, and after them those of its charts that answer a question.
func (c *Cluster) withCharts(own []*manifest.Object, q helm.Question) []*manifest.Object {
	state := &c.charted
	if state.hidden > 0 || !state.ready {
		return own
	}
	made, known := state.answers[q]
	if !known {
		made = c.ask(q)
		if state.answers == nil {
			state.answers = map[helm.Question][]*manifest.Object{}
		}
		state.answers[q] = made
	}
	switch {
	case len(made) == 0:
		return own
	case len(own) == 0:
		return made
	}
	return slices.Concat(own, made)
}

func (c *Cluster) ask(q helm.Question) []*manifest.Object {
	var found index
	for _, r := range c.deployment.render(c.releasesFor(q)) {
		for _, o := range r.made.Objects {
			if q.Kind == "" || o.Kind == q.Kind {
				found.add(o)
			}
		}
	}
	return found.objects
}

// WithoutCharts calls look while the cluster shows only what it has without a further render.
func (c *Cluster) WithoutCharts(look func()) {
	c.charted.hidden++
	defer func() { c.charted.hidden-- }()
	look()
}

// AbsentCharts returns the releases, and the dependencies, whose chart is not at hand.
func (c *Cluster) AbsentCharts() []helm.Release {
	all := slices.Clone(c.charted.absent)
	for _, r := range c.deployment.render(c.releasesFor(helm.Question{})) {
		all = append(all, r.made.Absent...)
	}
	return all
}

// UnreadCharts is Unread for the charts that are rendered on demand. With words, it is for those that may have one.
func (c *Cluster) UnreadCharts(words ...string) []manifest.Unread {
	var all []manifest.Unread
	for _, r := range c.deployment.render(c.releasesFor(helm.Question{Words: strings.Join(words, " ")})) {
		all = append(append(all, r.made.Unread...), unreadObjects(r.made.Objects)...)
	}
	return all
}
