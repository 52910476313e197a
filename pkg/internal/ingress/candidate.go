package ingress

import (
	"strings"

	"portctl/pkg/internal/yamledit"
)

// Candidate is an object that is, or might be taken for, an ingress.
type Candidate struct {
	Object
	File string
	Line int
	// ValuesPath is set where the path is what tells this ingress from others in its file.
	ValuesPath string
	// Evident marks one that discovery may choose. Others need --file or a state file.
	Evident bool
	// Successor marks one that `migrate` can move to.
	Successor bool
	// Rejected says why it is no ingress after all, such as another chart.
	Rejected error
	Load     func(files Files, settings Settings) (*Ingress, error)
}

// Settings are what the state file or a flag says about how to read an ingress.
type Settings struct {
	ValuesPath   string
	Namespace    string
	RoutesFile   string
	RouteVersion string
}

// ObjectOf returns a manifest's API group and name. Both are empty for other YAML.
func ObjectOf(doc *yamledit.Node) (group string, object Object) {
	group, _, _ = strings.Cut(doc.Get("apiVersion").Text(), "/")
	return group, Object{
		Kind:      doc.Get("kind").Text(),
		Name:      doc.Get("metadata", "name").Text(),
		Namespace: doc.Get("metadata", "namespace").Text(),
	}
}

// Strings returns a map of scalars, such as annotations. It is never nil.
func Strings(n *yamledit.Node) map[string]string {
	out := map[string]string{}
	for _, e := range n.Entries() {
		out[e.Key.Text()] = e.Value.Text()
	}
	return out
}

// ValuesKind stands in for the kind of a values file, which has none.
const ValuesKind = "values"
