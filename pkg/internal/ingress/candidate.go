package ingress

import (
	"reflect"
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// ValuesKind stands in for the kind of a values file, which has none.
const ValuesKind = "values"

// Candidate is something that is, or might be taken for, an ingress, as one cluster gets it.
type Candidate struct {
	// Kind is the name of its kind.
	Kind            string
	Cluster         *deploy.Cluster
	Namespace, Name string
	// Layers are in rising order, and one of them defines it.
	Layers []Layer
	// ValuesPath is the keys, as a.b, below which a chart's values are.
	ValuesPath string
	// Services are the ingress's own, where the repo holds them.
	Services []*manifest.Object
	// Evident marks one that is chosen over others that have no state file.
	Evident bool
	// OnRequest marks one that exists only while it holds something, and that is never chosen without being asked for.
	OnRequest bool
	// Guess marks one that nothing shows to be an ingress, so it needs --file or a state file.
	Guess bool
	// Rejected says why it is no ingress after all, such as another chart.
	Rejected error

	Load func(Target) (*Ingress, error)
	// AddLayer returns the edits that give the cluster a layer of its own, in files that own accepts. It may be nil.
	AddLayer func(own func(file string) bool) []repofiles.Edit
	// RemoveLayer returns the edits that take out such a layer, where it has become empty. It may be nil.
	RemoveLayer func(Layer) []repofiles.Edit
}

// IndexOf returns which of its layers is meant. Of several patches in one file, that is one which can be edited.
func (c *Candidate) IndexOf(layer Layer) int {
	if i := slices.Index(c.Layers, layer); i >= 0 {
		return i
	}
	if i := slices.IndexFunc(c.Layers, func(l Layer) bool { return l.Is(layer) && l.ReadOnly == "" }); i >= 0 {
		return i
	}
	return slices.IndexFunc(c.Layers, layer.Is)
}

// FullName returns namespace/name, or the name alone.
func (c *Candidate) FullName() string { return Object{Name: c.Name, Namespace: c.Namespace}.FullName() }

// ServiceID tells its Service from those of the cluster's other ingresses.
func (c *Candidate) ServiceID() string { return c.FullName() + c.ValuesPath }

// Home returns the layer that defines the ingress.
func (c *Candidate) Home() Layer {
	return c.Layers[max(0, slices.IndexFunc(c.Layers, func(l Layer) bool { return l.Defines }))]
}

// Layer is a place that contributes to an ingress.
type Layer struct {
	// Object is as it is written there. With the file, it names the layer's state file.
	Object
	fault.Position
	Defines bool
	// HasPorts says that mappings which count are written there.
	HasPorts bool
	// ReadOnly says why portctl cannot edit it, or is empty.
	ReadOnly string
	// Frozen says that the deployer would not pick up an edit there.
	Frozen bool
}

func (l Layer) String() string { return l.Object.String() }

// Is reports whether the two are one layer, perhaps as seen from different clusters.
func (l Layer) Is(o Layer) bool { return l.File == o.File && l.Object == o.Object }

// Target says where an ingress's changes may go.
type Target struct {
	// Layer takes new entries. Named says that the user chose it, so an entry in another is not retargeted there.
	Layer Layer
	Named bool
	// Reach is the ingress in each cluster that gets the layer.
	Reach []*Candidate
	// Readers returns the clusters that get a file.
	Readers func(file string) []*deploy.Cluster
	// Settings are the kind's own, by key.
	Settings map[string]string
	// Shared may be nil.
	Shared Shared
}

// Shared holds what is the same for an ingress in each cluster that a write reaches, so that the work of one write
// does not grow with the square of their number.
type Shared map[any]any

// Once works something out once for all the loads with this target. key says what it is.
func Once[T any](target Target, key any, work func() T) T {
	value, found := target.Shared[key].(T)
	if !found {
		value = work()
	}
	if target.Shared != nil {
		target.Shared[key] = value
	}
	return value
}

// SharedBy returns the one T that the loads with this target have in common.
func SharedBy[T any](target Target) *T {
	return Once(target, reflect.TypeFor[T](), func() *T { return new(T) })
}

// Any reports whether the ingress passes a test in any cluster that gets the layer. key names the test.
func (t Target) Any(key string, test func(*Candidate) bool) bool {
	return Once(t, key, func() bool { return slices.ContainsFunc(t.Reach, test) })
}

// Reaches reports whether a cluster gets the layer.
func (t Target) Reaches(cluster *deploy.Cluster) bool {
	return Once(t, "clusters", func() map[*deploy.Cluster]bool {
		reached := map[*deploy.Cluster]bool{}
		for _, c := range t.Reach {
			reached[c.Cluster] = true
		}
		return reached
	})[cluster]
}

// MayEdit reports whether a change to the file stays within the clusters that the layer reaches.
func (t Target) MayEdit(file string) bool {
	return Once(t, "may edit "+file, func() bool {
		return !slices.ContainsFunc(t.Readers(file), func(reader *deploy.Cluster) bool { return !t.Reaches(reader) })
	})
}

// ObjectOf names a manifest as layers do.
func ObjectOf(id manifest.ID) Object {
	return Object{Kind: id.Kind, Name: id.Name, Namespace: id.Namespace}
}

// Strings returns a map of scalars, such as annotations. It is never nil.
func Strings(n *yamledit.Node) map[string]string {
	out := map[string]string{}
	for _, e := range n.Entries() {
		out[e.Key.Text()] = e.Value.Text()
	}
	return out
}
