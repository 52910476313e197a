package manifest

import (
	"portctl/pkg/internal/yamledit"
)

// Rendered returns an object that a chart made. mentions reports whether it has a word, and content is called when its
// Doc is first asked for. file is where a person would change it.
func Rendered(apiVersion string, id ID, file string, mentions func(string) bool, content func() (*yamledit.Node, error)) *Object {
	o := &Object{ID: id, file: file, Templated: true, last: &step{}}
	o.Group, o.Version = splitAPIVersion(apiVersion)
	definition := o.last
	definition.Mentions = mentions
	definition.Apply = func(*yamledit.Node) (root *yamledit.Node, err error) {
		definition.Layer.Root, err = content()
		return definition.Layer.Root, err
	}
	return o
}
