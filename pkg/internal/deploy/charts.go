package deploy

import (
	"maps"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
)

// releaseID tells a release from the others of its cluster.
type releaseID struct {
	id   manifest.ID
	name string
	dir  string
	at   fault.Position
}

func idOf(r helm.Release) releaseID { return releaseID{r.ID, r.Name, r.Chart.Dir, r.Home().At} }

// charted is what a cluster's charts have given it so far.
type charted struct {
	// read has the releases whose plain manifests are among its objects, and is true where the rest are too.
	read   map[releaseID]bool
	absent []helm.Release
	// whole has its objects with those of all charts. It is nil until one is asked for.
	whole  *index
	unread []manifest.Unread
	// ready says that it has all its releases.
	ready bool
	// hidden counts the callers that look at the cluster without them.
	hidden int
}

// readCharts returns what the charts in the repo give a cluster at once, and has not been taken from them yet:
// their plain manifests, and all objects of those that may make deployers or Gateways.
func (c *Cluster) readCharts() *manifest.Output {
	out, d := &manifest.Output{}, c.deployment
	if !d.hasCharts {
		return out
	}
	var jobs []helm.Job
	apis := c.apis()
	for _, r := range c.ownReleases() {
		if _, read := c.charted.read[idOf(r)]; read || r.Chart.Dir == "" {
			continue
		}
		out.Append(d.renderer.Plain(r))
		shapes := d.renderer.Shapes(r)
		c.charted.read[idOf(r)] = shapes
		if shapes {
			jobs = append(jobs, helm.Job{Release: r, APIs: apis})
		}
	}
	for _, made := range d.renderer.Render(jobs) {
		out.Append(&made.Output)
		c.charted.absent = append(c.charted.absent, made.Absent...)
	}
	return out
}

// finish ends the working out of the cluster, apart from the charts that are rendered on demand.
func (c *Cluster) finish() {
	c.add(c.readCharts())
	c.charted.ready = true
}

// Install returns what a chart in the repo makes that is installed by hand.
func (c *Cluster) Install(r helm.Release) *manifest.Output {
	out := c.deployment.renderer.Plain(r)
	made := c.deployment.renderer.Render([]helm.Job{{Release: r, APIs: c.apis()}})[0]
	out.Append(&made.Output)
	c.charted.absent = append(c.charted.absent, made.Absent...)
	return out
}

// ownReleases leaves out the dependencies, which are rendered with their charts.
func (c *Cluster) ownReleases() []helm.Release {
	return slices.DeleteFunc(c.Releases(), func(r helm.Release) bool { return r.Keys != nil })
}

// Render renders the charts of clusters in one go. A cluster does so itself when its objects are first asked for.
func (d *Deployment) Render(clusters ...*Cluster) {
	var jobs []helm.Job
	var owners []*Cluster
	for _, c := range clusters {
		if c.charted.whole != nil {
			continue
		}
		c.charted.whole = &c.index
		apis := c.apis()
		for _, r := range c.ownReleases() {
			if !c.charted.read[idOf(r)] {
				jobs, owners = append(jobs, helm.Job{Release: r, APIs: apis}), append(owners, c)
			}
		}
	}
	for i, made := range d.renderer.Render(jobs) {
		owners[i].addRendered(jobs[i].Release, made)
	}
}

func (c *Cluster) addRendered(r helm.Release, made helm.Rendered) {
	state := &c.charted
	state.absent, state.unread = append(state.absent, made.Absent...), append(state.unread, made.Unread...)
	if state.whole == &c.index && len(made.Objects) > 0 {
		state.whole = new(newIndex())
		state.whole.add(c.objects)
	}
	state.whole.add(made.Objects)
	for _, o := range made.Objects {
		follows := slices.ContainsFunc(c.deployment.deployers, func(by Deployer) bool { return by.Follows(o) })
		isGateway := o.Kind == "Gateway" && o.Group == "gateway.networking.k8s.io"
		if (follows || isGateway || o.Kind == "HelmRelease") && c.byName[kindAndName{o.Kind, o.Name}] == nil {
			const reason = "the chart of %s makes the %s, which portctl follows only from a chart's folder in the repo"
			state.unread = append(state.unread, manifest.UnreadAt(r.Home().At, reason, r.ID, o.ID))
			break
		}
	}
}

// all returns the cluster's objects, with those of its charts unless they are hidden.
func (c *Cluster) all() *index {
	if c.charted.hidden > 0 || !c.charted.ready {
		return &c.index
	}
	if c.charted.whole == nil {
		c.deployment.Render(c)
	}
	return c.charted.whole
}

// WithoutCharts calls look while the cluster shows only what it has without a further render.
func (c *Cluster) WithoutCharts(look func()) {
	c.charted.hidden++
	defer func() { c.charted.hidden-- }()
	look()
}

// AbsentCharts returns the releases, and the dependencies, whose chart is not at hand.
func (c *Cluster) AbsentCharts() []helm.Release {
	c.deployment.Render(c)
	return c.charted.absent
}

// UnreadCharts is Unread for the charts that are rendered on demand.
func (c *Cluster) UnreadCharts() []manifest.Unread {
	c.deployment.Render(c)
	return slices.Concat(c.charted.unread, unreadObjects(c.charted.whole.objects[len(c.objects):]))
}

// apis returns the function that tells a chart what the cluster serves: what its CRDs define, and what its objects use.
func (c *Cluster) apis() func(wanted func(group string) bool) []string {
	var used map[string]map[string]bool
	return func(wanted func(string) bool) []string {
		if used == nil {
			used = map[string]map[string]bool{}
			for _, o := range c.objects {
				if used[o.Group] == nil {
					used[o.Group] = map[string]bool{}
				}
				used[o.Group][path.Join(o.Group, o.Version, o.Kind)] = true
			}
		}
		var apis []string
		for group, kinds := range used {
			if group != "" && wanted(group) {
				apis = slices.AppendSeq(apis, maps.Keys(kinds))
			}
		}
		for _, crd := range c.byKind["CustomResourceDefinition"] {
			if _, group, _ := strings.Cut(crd.Name, "."); wanted(group) {
				spec := crd.Doc().Get("spec")
				for _, version := range spec.Get("versions").Items() {
					if version.Get("served").Text() != "false" {
						apis = append(apis, path.Join(group, version.Get("name").Text(), spec.Get("names", "kind").Text()))
					}
				}
			}
		}
		for _, api := range apis {
			apis = append(apis, path.Dir(api))
		}
		slices.Sort(apis)
		return slices.Compact(apis)
	}
}
