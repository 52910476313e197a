package routes

import (
	"bytes"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

const (
	managedByLabel = "app.kubernetes.io/managed-by"
	manager        = "portctl"

	// header starts each file that portctl made for routes, and tells it from one that a person made.
	header = "# Written by portctl, which deletes this file with its last route.\n"
)

// Metadata returns that of a route of portctl's.
func Metadata(name, namespace string, more ...yamledit.Field) yamledit.Field {
	return LabelledMetadata(name, namespace, nil, more...)
}

// LabelledMetadata is Metadata with further labels.
func LabelledMetadata(name, namespace string, labels []yamledit.Field, more ...yamledit.Field) yamledit.Field {
	text := yamledit.TextField
	labels = append([]yamledit.Field{text(managedByLabel, manager)}, labels...)
	return yamledit.MapField("metadata", append([]yamledit.Field{
		text("name", name), text("namespace", namespace), yamledit.MapField("labels", labels...),
	}, more...)...)
}

// Written returns an object's document as it is in its file.
func Written(o *manifest.Object) *yamledit.Node { return o.Layers()[0].Root }

// Managed reports whether portctl wrote the route. A kustomization may have changed the label since.
func Managed(o *manifest.Object) bool {
	return Written(o).Get("metadata", "labels", managedByLabel).Text() == manager
}

// HasOnly reports whether a map has no keys but these, so that nobody has added to it.
func HasOnly(n *yamledit.Node, keys ...string) bool {
	return !slices.ContainsFunc(n.Entries(), func(e yamledit.Entry) bool { return !slices.Contains(keys, e.Key.Text()) })
}

// Writer adds and removes the routes of one change.
type Writer struct {
	site    *ingress.Site
	changes *repofiles.Changes
	removed []*manifest.Object
	added   []string
}

// NewWriter returns a writer, which must be closed.
func NewWriter(site *ingress.Site, changes *repofiles.Changes) *Writer {
	return &Writer{site: site, changes: changes}
}

// Add writes a route, once however many clusters share its file. id tells it from the file's other routes.
func (w *Writer) Add(place Place, id string, route yamledit.Value) {
	w.added = append(w.added, place.File)
	if !w.site.Files.Has(place.File) {
		w.changes.Create(place.File, []byte(header))
	}
	if w.changes.Once(place.File, id) {
		w.changes.File(place.File).AppendDoc(route)
	}
	if place.ListIn != "" && w.changes.Once(place.ListIn, place.File) {
		doc, _ := w.site.Files.Values(place.ListIn) // the cluster was built from it
		entry, _ := filepath.Rel(path.Dir(place.ListIn), place.File)
		entry = filepath.ToSlash(entry)
		if items := doc.Get("resources").Items(); len(items) > 0 && strings.HasPrefix(items[len(items)-1].Text(), "./") {
			entry = "./" + entry
		}
		w.changes.File(place.ListIn).Append(doc, []string{"resources"}, yamledit.String(entry))
	}
}

// Remove deletes a route.
func (w *Writer) Remove(route *manifest.Object) { w.removed = append(w.removed, route) }

// Close queues the removals. A file of portctl's own goes with its last route, and so does its entry in the kustomization.
func (w *Writer) Close() {
	for _, route := range w.removed {
		file, doc := route.File(), Written(route)
		switch {
		case w.emptied(file):
			w.changes.Delete(file)
			w.unlist(route)
		case doc.Parent() != nil:
			w.changes.File(file).RemoveItem(doc)
		default:
			w.changes.File(file).RemoveDoc(doc)
		}
	}
}

func (w *Writer) emptied(file string) bool {
	data, _ := w.site.Files.Read(file) // the route was read from it
	parsed, _ := w.site.Files.YAML(file)
	ours := bytes.HasPrefix(bytes.TrimPrefix(data, []byte("\ufeff")), []byte(header[:len(header)-1]))
	return ours && !slices.Contains(w.added, file) && !slices.ContainsFunc(parsed.Docs(), func(doc *yamledit.Node) bool {
		return doc.Kind() != yamledit.Null && !slices.ContainsFunc(w.removed, func(o *manifest.Object) bool { return Written(o) == doc })
	})
}

func (w *Writer) unlist(route *manifest.Object) {
	if route.ListedBy == "" {
		return
	}
	doc, _ := w.site.Files.Values(route.ListedBy) // the cluster was built from it
	for _, item := range doc.Get("resources").Items() {
		if path.Join(path.Dir(route.ListedBy), item.Text()) == route.File() {
			w.changes.File(route.ListedBy).RemoveItem(item)
		}
	}
}
