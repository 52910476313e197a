package routes

import (
	"fmt"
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
	header = "# Written by portctl, which deletes this file with its last "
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

// writtenName returns the name that an object has in its file, without parsing that.
func writtenName(o *manifest.Object) string {
	if len(o.Former) > 0 {
		return o.Former[0].Name
	}
	return o.Name
}

// Managed reports whether portctl wrote the route. A kustomization may have changed the label since.
func Managed(o *manifest.Object) bool {
	return !o.Templated && Written(o).Get("metadata", "labels", managedByLabel).Text() == manager
}

// HasOnly reports whether a map has no keys but these, so that nobody has added to it.
func HasOnly(n *yamledit.Node, keys ...string) bool {
	return !slices.ContainsFunc(n.Entries(), func(e yamledit.Entry) bool { return !slices.Contains(keys, e.Key.Text()) })
}

// Writer adds and removes the objects of one change.
type Writer struct {
	site    *ingress.Site
	changes *repofiles.Changes
	added   []addition
	removed []removal
}

type addition struct {
	Place
	id    string
	value yamledit.Value
}

// NewWriter returns a writer, which must be closed.
func NewWriter(site *ingress.Site, changes *repofiles.Changes) *Writer {
	return &Writer{site: site, changes: changes}
}

// Add writes an object, once however many clusters share its file. id tells it from the file's other objects.
// It takes the place of a closed one of its name.
func (w *Writer) Add(place Place, id string, value yamledit.Value) {
	w.added = append(w.added, addition{place, id, value})
	o := place.object
	for _, old := range w.site.Cluster.Objects(o.Kind) {
		if old.Namespace == o.Target.Namespace && writtenName(old) == o.Name && ingress.IsClosed(old) {
			w.Remove(old, Leftover{})
		}
	}
}

// Close queues the edits.
func (w *Writer) Close() {
	w.joinRanges()
	for _, a := range w.added {
		w.add(a)
	}
	w.removeAll()
}

// joinRanges gives one file to the routes of consecutive ports that go to one Service.
func (w *Writer) joinRanges() {
	series := map[string][]*addition{}
	for i := range w.added {
		if a := &w.added[i]; a.ownFile && a.object.Key.Port != 0 && a.object.Key.Host == "" {
			to := a.stem() + " " + a.object.Target.Namespace + "/" + a.object.Target.Service
			series[to] = append(series[to], a)
		}
	}
	for _, all := range series {
		slices.SortStableFunc(all, func(a, b *addition) int { return a.object.Key.Compare(b.object.Key) })
		for len(all) > 0 {
			end := 1
			for end < len(all) && all[end].object.Key.Port <= all[end-1].object.Key.Port+1 {
				end++
			}
			shareFile(all[:end])
			all = all[end:]
		}
	}
}

// stem is the path of a route's own file, without its protocol and port.
func (a *addition) stem() string {
	return strings.TrimSuffix(a.File, fmt.Sprintf("-%s-%d%s", a.object.Key.Protocol, a.object.Key.Port, path.Ext(a.File)))
}

func shareFile(run []*addition) {
	first, last, stem := run[0].object.Key, run[len(run)-1].object.Key, run[0].stem()
	if first.Port == last.Port {
		return
	}
	if !slices.ContainsFunc(run, func(a *addition) bool { return a.object.Key.Protocol != first.Protocol }) {
		stem += "-" + string(first.Protocol)
	}
	for _, a := range run {
		a.File = fmt.Sprintf("%s-%d-%d%s", stem, first.Port, last.Port, path.Ext(a.File))
	}
}

func (w *Writer) add(a addition) {
	if layer := a.values; layer != nil {
		if w.changes.Once(a.File, a.id) {
			w.changes.Of(layer.Base).Append(layer.Base, slices.Concat(layer.Path, []string{a.list}), a.value)
		}
		return
	}
	if !w.site.Files.Has(a.File) {
		content := "route"
		if a.object.Kind == "Service" {
			content = "port"
		}
		w.changes.Create(a.File, []byte(header+content+".\n"))
	}
	if w.changes.Once(a.File, a.id) {
		w.changes.File(a.File).AppendDoc(a.value)
	}
	if a.ListIn == "" || w.site.Cluster.Reads(a.File) || !w.changes.Once(a.ListIn, a.File) {
		return
	}
	doc, _ := w.site.Files.Values(a.ListIn) // the cluster was built from it
	entry, _ := filepath.Rel(path.Dir(a.ListIn), a.File)
	entry = filepath.ToSlash(entry)
	if items := doc.Get("resources").Items(); len(items) > 0 && strings.HasPrefix(items[len(items)-1].Text(), "./") {
		entry = "./" + entry
	}
	w.changes.File(a.ListIn).Append(doc, []string{"resources"}, yamledit.String(entry))
}
