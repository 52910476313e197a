package deploy

import (
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// Deployer is a tool that brings clusters their objects. A value serves one reading of the repo.
type Deployer interface {
	// Notices reports whether a file may show a root. It is called on all cores, and touches no other file.
	Notices(file File) bool
	// Roots returns the places from which deployment may start, given the files that it noticed.
	// It also returns the files that seem to hold one and are broken.
	Roots(noticed []File) ([]*Root, []manifest.Unread)
	// Follows reports whether an object is one of its own that deploys others.
	Follows(o *manifest.Object) bool
	// Waits reports whether such an object refers to something that the cluster may yet get.
	Waits(in *Cluster, o *manifest.Object) bool
	// Apply returns what such objects deploy. They run in the cluster.
	Apply(in *Cluster, objects []*manifest.Object) []Applied
	// Releases returns the Helm releases that it installs in a cluster.
	Releases(in *Cluster) []helm.Release
}

// NoFollowers is part of a Deployer that has no objects of its own to deploy others.
type NoFollowers struct{}

// Follows is false.
func (NoFollowers) Follows(*manifest.Object) bool { return false }

// Waits is false.
func (NoFollowers) Waits(*Cluster, *manifest.Object) bool { return false }

// Apply returns nothing.
func (NoFollowers) Apply(*Cluster, []*manifest.Object) []Applied { return nil }

// Tool names a deployer.
type Tool int

// The tools. Kustomize stands for a kustomization that nothing includes. It and Helmfile are run by hand,
// and say nothing of the repo's other files.
const (
	None Tool = iota
	Helmfile
	Kustomize
	Flux
	ArgoCD
	K3s
	Fleet
)

// Root is a place from which deployment may start.
type Root struct {
	Tool     Tool
	Evidence Evidence
	// Dir is its folder, and File is one that whatever else applies it would read, or "".
	Dir, File string
	// Settings is the file that sets it up, where that is another than File.
	Settings string
	// Cluster is what the tool calls the cluster that it runs in, if it has a name for that.
	// The root is then one of any number that lead there.
	Cluster string
	// Lists says that File lists all that is applied from Dir.
	Lists bool
	// Unproven says that it is a root only if it leads to something in this repo.
	Unproven bool
	// Repeats reports whether a Fallback root only repeats what another deployer gives a cluster.
	Repeats func(*Cluster) bool
	// Completes reports whether a cluster waits for what the root has, so that it must get it too. It may be nil.
	Completes func(*Cluster) bool
	// Start returns the cluster's first objects, or else the one object that applies them.
	Start func(home *Cluster) (*manifest.Output, *manifest.Object)
}

// Evidence is why a place is taken for a root. The best comes first.
type Evidence int

const (
	// Bootstrapped is where the deployer's own installation says that it starts.
	Bootstrapped Evidence = iota
	// SelfApplied is a folder that an object in it applies.
	SelfApplied
	// Unapplied is a folder or file of deployers that nothing else applies.
	Unapplied
	// Single is an object that lies with the app that it applies.
	Single
	// Fallback is a folder that counts only where no deployer would build it.
	Fallback
)

// Applied is what one object deploys.
type Applied struct {
	*manifest.Output
	// Cluster names the destination. It is "" for the cluster in which the object runs.
	Cluster string
	// Tool is what deploys there. It is None where the object only makes others.
	Tool Tool
	// App is set where the object is one.
	App *App
	// Installs is set where the object installs a release in another cluster than its own.
	Installs *manifest.Object
}

// App is an object that deploys a list of sources, as Argo CD's Application does.
type App struct {
	// Object is the Application. A generated one has the rendered template as its Doc, and the
	// ApplicationSet's document as its definition.
	Object *manifest.Object
	// Namespace is the destination's.
	Namespace string
	Sources   []AppSource
	// Deliver is nil where nothing is known to apply the Application.
	Deliver manifest.Deliver
}

// AppSource is one source of an App.
type AppSource struct {
	Node *yamledit.Node
	// Overrides are the files that are laid over the written source, in rising order. Node has them all.
	Overrides []*yamledit.Node
	// Local says that it is in this repo. Dir is then its path from the repo's root, and IsChart says that Helm builds it.
	Local, IsChart bool
	Dir            string
}
