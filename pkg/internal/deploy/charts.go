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
	// ready says that it has all its releases.
	ready bool
	// hidden counts the callers that look at the cluster without the charts that are rendered on demand.
	hidden int
	// onDemand are those charts, once listed is set, and answers has what they gave for each question.
	onDemand []*onDemand
	listed   bool
	answers  map[helm.Question][]*manifest.Object
	// whole says that all of them are rendered.
	whole bool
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
		if r.Chart.Dir == "" {
			continue
		}
		if _, read := c.charted.read[idOf(r)]; read {
			continue
		}
		out.Append(d.renderer.Plain(r))
		shapes := d.renderer.Shapes(r)
		c.charted.read[idOf(r)] = shapes
		if shapes {
			jobs = append(jobs, helm.Job{Release: new(r), APIs: apis})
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
	if len(c.Installers) > 0 {
		c.releases = nil
	}
	c.charted.ready = true
}

// Install returns what a chart in the repo makes that is installed by hand.
func (c *Cluster) Install(r helm.Release) *manifest.Output {
	job := c.jobsFor(r)[0]
	out := c.deployment.renderer.Plain(*job.Release)
	made := c.deployment.renderer.Render([]helm.Job{job})[0]
	out.Append(&made.Output)
	c.charted.absent = append(c.charted.absent, made.Absent...)
	return out
}

// RenderAhead renders releases side by side that clusters like this one are about to Install one by one.
func (c *Cluster) RenderAhead(releases ...helm.Release) {
	c.deployment.renderer.Ahead(c.jobsFor(releases...))
}

func (c *Cluster) jobsFor(releases ...helm.Release) []helm.Job {
	jobs := make([]helm.Job, len(releases))
	for i, r := range releases {
		jobs[i] = helm.Job{Release: &helm.Complete(c.deployment.reader, []helm.Release{r})[0], APIs: c.apis()}
	}
	return jobs
}

// ownReleases leaves out the dependencies, which are rendered with their charts and come last.
func (c *Cluster) ownReleases() []helm.Release {
	all := c.Releases()
	if i := slices.IndexFunc(all, func(r helm.Release) bool { return r.Keys != nil }); i >= 0 {
		return all[:i]
	}
	return all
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
		for _, crd := range c.ofKind("CustomResourceDefinition") {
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
