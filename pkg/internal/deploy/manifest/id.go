// Package manifest is the objects that a cluster gets, each with the layers that it was made from.
package manifest

import (
	"cmp"
	"strings"

	"portctl/pkg/internal/yamledit"
)

// ID names an object. Group is "" for the core API.
type ID struct{ Group, Kind, Namespace, Name string }

// FullName returns namespace/name, or the name alone.
func (id ID) FullName() string {
	if id.Namespace == "" {
		return id.Name
	}
	return id.Namespace + "/" + id.Name
}

func (id ID) String() string { return id.Kind + " " + id.FullName() }

// InNamespace reports whether the object is in the namespace, where none stands for default.
func (id ID) InNamespace(namespace string) bool {
	return cmp.Or(id.Namespace, "default") == cmp.Or(namespace, "default")
}

// IDOf returns the ID that a document states.
func IDOf(doc *yamledit.Node) ID {
	group, _ := splitAPIVersion(doc.Get("apiVersion").Text())
	return ID{group, doc.Get("kind").Text(), doc.Get("metadata", "namespace").Text(), doc.Get("metadata", "name").Text()}
}

func splitAPIVersion(apiVersion string) (group, version string) {
	if group, version, found := strings.Cut(apiVersion, "/"); found {
		return group, version
	}
	return "", apiVersion
}
