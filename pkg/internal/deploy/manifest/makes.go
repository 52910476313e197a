package manifest

import "portctl/pkg/internal/yamledit"

// Makes returns an object that a controller makes of this one. It reaches the cluster by the same way.
func (o *Object) Makes(doc, definition *yamledit.Node) *Object {
	made := New(doc, definition)
	made.AppliedBy, made.Folder, made.Via, made.ListedBy, made.Templated = o.AppliedBy, o.Folder, o.Via, o.ListedBy, o.Templated
	return made
}
