package deploy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/repofiles"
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
	charted charted
	// releases is nil until they are worked out, and again once the cluster gets more.
	releases   []helm.Release
	files      *repofiles.Set
	folders    []*manifest.Folder
	unread     []manifest.Unread
	passedOver []manifest.Unread
}

func (d *Deployment) newCluster(root string, tool Tool) *Cluster {
	return &Cluster{
		Root: root, Deployer: tool, deployment: d,
		files: d.reader.Files.NewSet(), charted: charted{read: map[releaseID]bool{}},
	}
}

// join takes in all of another cluster.
func (c *Cluster) join(other *Cluster) {
	c.add(&manifest.Output{
		Objects: other.objects, Unread: other.unread, Folders: other.folders, Remotes: other.Remotes, PassedOver: other.passedOver,
	})
	c.Apps, c.Charts = append(c.Apps, other.Apps...), append(c.Charts, other.Charts...)
	c.Installers = append(c.Installers, other.Installers...)
	c.releases = nil
	c.files.Join(other.files)
	maps.Copy(c.charted.read, other.charted.read)
	c.charted.absent = append(c.charted.absent, other.charted.absent...)
}

// add takes in an output, and returns its objects but for those that the cluster gets already.
func (c *Cluster) add(out *manifest.Output) []*manifest.Object {
	if len(out.Objects)+len(out.Charts)+len(out.Folders) > 0 {
		c.releases = nil
	}
	for _, chart := range out.Charts {
		c.Charts = append(c.Charts, *chart)
	}
	c.files.Add(out.Files...)
	c.folders, c.unread = append(c.folders, out.Folders...), append(c.unread, out.Unread...)
	c.Remotes = append(c.Remotes, out.Remotes...)
	c.passedOver = append(c.passedOver, out.PassedOver...)
	return c.index.add(out.Objects...)
}

// Objects returns those of a kind, in a stable order. Callers check Group, and must not change the slice.
func (c *Cluster) Objects(kind string) []*manifest.Object {
	return c.withCharts(c.ofKind(kind), helm.Question{Kind: kind})
}

// ObjectsWith is Objects for a caller that needs only those which have one of the words. It may get more.
func (c *Cluster) ObjectsWith(kind string, words ...string) []*manifest.Object {
	return c.withCharts(c.ofKind(kind), helm.Question{Kind: kind, Words: strings.Join(words, " ")})
}

// OwnObjects is Objects without what the charts of other namespaces make.
func (c *Cluster) OwnObjects(kind, namespace string) []*manifest.Object {
	return c.withCharts(c.ofKind(kind), helm.Question{Kind: kind, Namespace: namespace, Own: true})
}

// Kinds returns those of the cluster's objects, sorted.
func (c *Cluster) Kinds() []string {
	kinds := map[string]bool{}
	for _, o := range c.withCharts(c.objects, helm.Question{}) {
		kinds[o.Kind] = true
	}
	return slices.Sorted(maps.Keys(kinds))
}

// Find returns an object, or nil. No namespace stands for default.
func (c *Cluster) Find(kind, namespace, name string) *manifest.Object {
	return c.FindFor(nil, kind, namespace, name)
}

// FindFor is Find for a name that referrer holds. Generated ConfigMaps may differ only by their hash,
// and then the one that was built with the referrer is meant.
func (c *Cluster) FindFor(referrer *manifest.Object, kind, namespace, name string) *manifest.Object {
	found := manifest.Find(c.named(kind, name), referrer, namespace)
	// Few charts make objects for another namespace than their own, so the others are rendered last.
	for _, own := range []bool{true, false} {
		if found != nil {
			break
		}
		made := c.withCharts(nil, helm.Question{Kind: kind, Namespace: namespace, Own: own})
		namesakes := slices.DeleteFunc(slices.Clone(made), func(o *manifest.Object) bool { return o.Name != name })
		found = manifest.Find(namesakes, referrer, namespace)
	}
	return found
}

// Renamed returns the object of the namespace that is written under the name and deployed under another, or nil.
func (c *Cluster) Renamed(kind, namespace, name string) *manifest.Object {
	for _, o := range c.withCharts(c.ofKind(kind), helm.Question{Kind: kind, Namespace: namespace}) {
		if o.Name != name && o.InNamespace(namespace) && len(o.Former) > 0 && o.Former[0].Name == name {
			return o
		}
	}
	return nil
}

// In returns the objects of any kind that are in the namespace.
func (c *Cluster) In(namespace string) []*manifest.Object {
	var found []*manifest.Object
	for _, o := range c.withCharts(c.objects, helm.Question{Namespace: namespace}) {
		if o.Namespace == namespace {
			found = append(found, o)
		}
	}
	return found
}

// HasNamespace reports whether the repo shows the namespace, or every cluster has it.
func (c *Cluster) HasNamespace(name string) bool {
	shows := func(o *manifest.Object) bool { return o.Namespace == name || o.Kind == "Namespace" && o.Name == name }
	return isBuiltIn(name) ||
		slices.ContainsFunc(c.objects, shows) ||
		slices.ContainsFunc(c.folders, func(folder *manifest.Folder) bool { return folder.Namespace == name }) ||
		slices.ContainsFunc(c.Apps, func(app App) bool { return app.Namespace == name }) ||
		slices.ContainsFunc(c.Charts, func(chart manifest.Chart) bool { return chart.Namespace == name }) ||
		slices.ContainsFunc(slices.Concat(c.ofKind("HelmRelease"), c.ofKind("HelmChart")), func(o *manifest.Object) bool {
			return o.Mentions("targetNamespace") && o.Doc().Get("spec", "targetNamespace").Text() == name
		}) ||
		slices.ContainsFunc(c.withCharts(nil, helm.Question{Namespace: name}), shows)
}

func isBuiltIn(namespace string) bool {
	return slices.Contains([]string{"default", "kube-system", "kube-public", "kube-node-lease"}, namespace)
}

// Reads reports whether the cluster's objects come from the file. Values files of Apps and Charts do not count.
func (c *Cluster) Reads(file string) bool {
	return c.files.Has(file)
}

// Files returns those that it Reads. Callers must not change them.
func (c *Cluster) Files() *repofiles.Set { return c.files }

// Unread returns what could not be worked out, sorted. An object whose content cannot be worked out
// is among it once its Doc has been asked for.
func (c *Cluster) Unread() []manifest.Unread {
	unread := slices.Concat(c.unread, unreadObjects(c.objects))
	slices.SortStableFunc(unread, func(a, b manifest.Unread) int {
		return cmp.Or(compareUnread(a, b), cmp.Compare(a.Object.String(), b.Object.String()), cmp.Compare(a.Below, b.Below))
	})
	return slices.CompactFunc(unread, func(a, b manifest.Unread) bool {
		return compareUnread(a, b) == 0 && a.Object == b.Object && a.Below == b.Below
	})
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

// Releases returns the cluster's Helm releases, whoever installs them. Callers must not change them.
func (c *Cluster) Releases() []helm.Release {
	// Those that another cluster installs depend on what that has, too.
	if c.releases != nil && (c.charted.ready || len(c.Installers) == 0) {
		return c.releases
	}
	all := []helm.Release{}
	c.WithoutCharts(func() {
		for _, deployer := range c.deployment.deployers {
			if more := deployer.Releases(c); len(all) == 0 && more != nil {
				all = more // Most clusters have one deployer, and a copy would be large.
			} else {
				all = append(all, more...)
			}
		}
	})
	c.releases = slices.Clip(helm.Complete(c.deployment.reader, all))
	return c.releases
}

// BuildsKustomizations reports whether its deployer is one that would build the repo's kustomizations.
func (c *Cluster) BuildsKustomizations() bool {
	return c.Deployer == Flux || c.Deployer == ArgoCD || c.Deployer == Fleet
}
