package deploy

import (
	"cmp"
	"maps"
	"slices"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
)

// Cluster is what is deployed from one root, or to one Argo CD destination.
type Cluster struct {
	Name string
	// Root is its folder; "" for an Argo CD destination.
	Root     string
	Deployer Tool
	// Apps are the Argo CD Applications whose destination is this cluster, generated ones included.
	Apps []App
	// Charts are the helmCharts entries of its kustomizations.
	Charts []manifest.Chart
	// Remotes are the manifests that it gets from outside the repo.
	Remotes []manifest.Remote
	// Installers are the objects of other clusters that install a release in this one.
	Installers []*manifest.Object

	deployment *Deployment
	// index lacks the objects of the charts that are rendered on demand.
	index
	charted    charted
	files      map[string]bool
	folders    []*manifest.Folder
	unread     []manifest.Unread
	passedOver []manifest.Unread
}

// index is objects, in the order in which they came.
type index struct {
	objects []*manifest.Object
	byKind  map[string][]*manifest.Object
	byName  map[kindAndName][]*manifest.Object
}

type kindAndName struct{ kind, name string }

func newIndex() index {
	return index{byKind: map[string][]*manifest.Object{}, byName: map[kindAndName][]*manifest.Object{}}
}

// add takes in objects, and returns those that are new.
func (x *index) add(objects []*manifest.Object) []*manifest.Object {
	first := len(x.objects)
	for _, o := range objects {
		key := kindAndName{o.Kind, o.Name}
		if !slices.ContainsFunc(x.byName[key], func(had *manifest.Object) bool { return had.ID == o.ID && had.File() == o.File() }) {
			x.objects, x.byKind[o.Kind], x.byName[key] = append(x.objects, o), append(x.byKind[o.Kind], o), append(x.byName[key], o)
		}
	}
	return x.objects[first:]
}

func (d *Deployment) newCluster(root string, tool Tool) *Cluster {
	return &Cluster{
		Root: root, Deployer: tool, deployment: d,
		index: newIndex(), files: map[string]bool{}, charted: charted{read: map[releaseID]bool{}},
	}
}

// join takes in all of another cluster.
func (c *Cluster) join(other *Cluster) {
	c.add(&manifest.Output{
		Objects: other.objects, Unread: other.unread, Folders: other.folders, Remotes: other.Remotes, PassedOver: other.passedOver,
	})
	c.Apps, c.Charts = append(c.Apps, other.Apps...), append(c.Charts, other.Charts...)
	c.Installers = append(c.Installers, other.Installers...)
	maps.Copy(c.files, other.files)
	maps.Copy(c.charted.read, other.charted.read)
	c.charted.absent = append(c.charted.absent, other.charted.absent...)
}

// add takes in an output, and returns its objects but for those that the cluster gets already.
func (c *Cluster) add(out *manifest.Output) []*manifest.Object {
	for _, chart := range out.Charts {
		c.Charts = append(c.Charts, *chart)
	}
	for _, file := range out.Files {
		c.files[file] = true
	}
	c.folders, c.unread = append(c.folders, out.Folders...), append(c.unread, out.Unread...)
	c.Remotes = append(c.Remotes, out.Remotes...)
	c.passedOver = append(c.passedOver, out.PassedOver...)
	return c.index.add(out.Objects)
}

// Objects returns those of a kind, in a stable order. Callers check Group, and must not change the slice.
func (c *Cluster) Objects(kind string) []*manifest.Object {
	return c.all().byKind[kind]
}

// Find returns an object, or nil. No namespace stands for default.
func (c *Cluster) Find(kind, namespace, name string) *manifest.Object {
	return c.FindFor(nil, kind, namespace, name)
}

// FindFor is Find for a name that referrer holds. Generated ConfigMaps may differ only by their hash,
// and then the one that was built with the referrer is meant.
func (c *Cluster) FindFor(referrer *manifest.Object, kind, namespace, name string) *manifest.Object {
	return manifest.Find(c.all().byName[kindAndName{kind, name}], referrer, namespace)
}

// Renamed returns the object of the namespace that is written under the name and deployed under another, or nil.
func (c *Cluster) Renamed(kind, namespace, name string) *manifest.Object {
	for _, o := range c.all().byKind[kind] {
		if o.Name != name && o.InNamespace(namespace) && len(o.Former) > 0 && o.Former[0].Name == name {
			return o
		}
	}
	return nil
}

// In returns the objects of any kind that are in the namespace.
func (c *Cluster) In(namespace string) []*manifest.Object {
	return slices.DeleteFunc(slices.Clone(c.all().objects), func(o *manifest.Object) bool { return o.Namespace != namespace })
}

// HasNamespace reports whether the repo shows the namespace, or every cluster has it.
func (c *Cluster) HasNamespace(name string) bool {
	return isBuiltIn(name) ||
		len(c.all().byName[kindAndName{"Namespace", name}]) > 0 ||
		slices.ContainsFunc(c.all().objects, func(o *manifest.Object) bool { return o.Namespace == name }) ||
		slices.ContainsFunc(c.folders, func(folder *manifest.Folder) bool { return folder.Namespace == name }) ||
		slices.ContainsFunc(c.Apps, func(app App) bool { return app.Namespace == name }) ||
		slices.ContainsFunc(c.Charts, func(chart manifest.Chart) bool { return chart.Namespace == name }) ||
		slices.ContainsFunc(slices.Concat(c.byKind["HelmRelease"], c.byKind["HelmChart"]), func(o *manifest.Object) bool {
			return o.Mentions("targetNamespace") && o.Doc().Get("spec", "targetNamespace").Text() == name
		})
}

func isBuiltIn(namespace string) bool {
	return slices.Contains([]string{"default", "kube-system", "kube-public", "kube-node-lease"}, namespace)
}

// Reads reports whether the cluster's objects come from the file. Values files of Apps and Charts do not count.
func (c *Cluster) Reads(file string) bool {
	return c.files[file]
}

// Files returns those that it Reads, sorted.
func (c *Cluster) Files() []string { return slices.Sorted(maps.Keys(c.files)) }

// Unread returns what could not be worked out, sorted. An object whose content cannot be worked out
// is among it once its Doc has been asked for.
func (c *Cluster) Unread() []manifest.Unread {
	unread := slices.Concat(c.unread, unreadObjects(c.objects))
	slices.SortStableFunc(unread, func(a, b manifest.Unread) int {
		return cmp.Or(compareUnread(a, b), cmp.Compare(a.Object.String(), b.Object.String()))
	})
	return slices.CompactFunc(unread, func(a, b manifest.Unread) bool { return compareUnread(a, b) == 0 && a.Object == b.Object })
}

func unreadObjects(objects []*manifest.Object) []manifest.Unread {
	var unread []manifest.Unread
	for _, o := range objects {
		if err := o.Err(); err != nil {
			entry := manifest.UnreadFor(o.File(), err)
			entry.Object = o.ID
			unread = append(unread, entry)
		}
	}
	return unread
}

func compareUnread(a, b manifest.Unread) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Reason, b.Reason))
}

// Folders returns those of this repo that deployers were pointed at for the cluster.
func (c *Cluster) Folders() []*manifest.Folder { return c.folders }

// Releases works out the cluster's Helm releases, whoever installs them.
func (c *Cluster) Releases() []helm.Release {
	var all []helm.Release
	c.WithoutCharts(func() {
		for _, deployer := range c.deployment.deployers {
			all = append(all, deployer.Releases(c)...)
		}
	})
	return helm.Complete(all)
}

// BuildsKustomizations reports whether its deployer is one that would build the repo's kustomizations.
func (c *Cluster) BuildsKustomizations() bool {
	return c.Deployer == Flux || c.Deployer == ArgoCD || c.Deployer == Fleet
}
