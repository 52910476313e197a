package flux

import (
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/gotemplate"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
)

// Deployer is Flux, in whichever clusters it runs.
type Deployer struct {
	reader    *manifest.Reader
	graph     *kustomize.Graph
	templates *gotemplate.Renderer
	views     map[*deploy.Cluster]*view
	// hubs has, for each HelmRelease that installs in another cluster, the one in which it runs.
	hubs map[*manifest.Object]*view
}

// NewDeployer returns Flux for one reading of a repo.
func NewDeployer(reader *manifest.Reader, graph *kustomize.Graph) *Deployer {
	return &Deployer{reader: reader, graph: graph, templates: gotemplate.New(reader, resourceSetDialect()),
		views: map[*deploy.Cluster]*view{}, hubs: map[*manifest.Object]*view{}}
}

// Follows reports whether the object is a Kustomization, or a HelmRelease for another cluster.
func (d *Deployer) Follows(o *manifest.Object) bool {
	return IsKustomization(o) || isResourceSet(o) || o.Kind == "HelmRelease" && destination(o) != ""
}

// Waits reports whether a Kustomization's source or variables are not there yet.
func (d *Deployer) Waits(in *deploy.Cluster, ks *manifest.Object) bool {
	return IsKustomization(ks) && !d.in(in).Ready(ks) || isResourceSet(ks) && ks.Mentions("inputsFrom")
}

// Apply builds Kustomizations.
func (d *Deployer) Apply(in *deploy.Cluster, kustomizations []*manifest.Object) []deploy.Applied {
	flux := d.in(in)
	// All are built before any variable is looked up, since one may bring the variables of another.
	all := make([]deploy.Applied, len(kustomizations))
	for i, ks := range kustomizations {
		if isResourceSet(ks) {
			all[i] = deploy.Applied{Output: d.expand(in, ks)}
			continue
		}
		all[i] = deploy.Applied{Output: &manifest.Output{}, Cluster: destination(ks), Tool: deploy.Flux}
		if !IsKustomization(ks) {
			all[i].Installs, d.hubs[ks] = ks, flux
			continue
		}
		all[i].Output = flux.deliver(ks, flux.Build(ks))
		flux.expect(all[i].Objects)
	}
	for i, ks := range kustomizations {
		if IsKustomization(ks) {
			flux.Substitute(ks, all[i].Objects)
		}
	}
	return all
}

// view is the Flux of one cluster. It sees the cluster's objects, and those that the cluster is about to get.
type view struct {
	*Flux
	cluster *deploy.Cluster
	// expected are sources and variables, by name. Those that no lookup has needed yet are in unindexed.
	expected   map[string][]*manifest.Object
	unindexed  []*manifest.Object
	generators []*manifest.Object
}

func (d *Deployer) in(c *deploy.Cluster) *view {
	if d.views[c] == nil {
		d.views[c] = newView(d.reader, c)
	}
	return d.views[c]
}

func newView(reader *manifest.Reader, c *deploy.Cluster) *view {
	v := &view{cluster: c, expected: map[string][]*manifest.Object{}}
	v.Flux = New(reader, v)
	return v
}

func (v *view) FindFor(referrer *manifest.Object, kind, namespace, name string) *manifest.Object {
	if found := v.cluster.FindFor(referrer, kind, namespace, name); found != nil {
		return found
	}
	for _, o := range v.unindexed {
		v.expected[o.Name] = append(v.expected[o.Name], o)
	}
	v.unindexed = nil
	namesakes := slices.DeleteFunc(slices.Clone(v.expected[name]), func(o *manifest.Object) bool { return o.Kind != kind })
	return manifest.Find(namesakes, referrer, namespace)
}

func (v *view) Generators() []*manifest.Object {
	return slices.Concat(v.cluster.Objects("ArtifactGenerator"), v.generators)
}

func (v *view) expect(objects []*manifest.Object) {
	for _, o := range objects {
		if o.Kind == "ArtifactGenerator" {
			v.generators = append(v.generators, o)
		} else if o.Kind == "ConfigMap" || o.Kind == "Secret" || o.Group == "source.toolkit.fluxcd.io" {
			v.unindexed = append(v.unindexed, o)
		}
	}
}
