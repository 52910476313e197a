package routes

import (
	"bytes"
	"fmt"
	"path"
	"slices"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/yamledit"
)

// Leftover says what to do about an object that the cluster would keep if it left git.
// The zero value is for one that could do no harm.
type Leftover struct {
	// Detach queues the edits after which the object carries no traffic. doc is the object as it is written.
	Detach func(e *yamledit.Editor, doc *yamledit.Node)
	// Harmless says that it could take no traffic as it is, now or later.
	Harmless bool
}

// Emptied returns the Leftover of an object that does nothing once a list in its spec is empty.
func Emptied(list string) Leftover {
	return Leftover{Detach: func(e *yamledit.Editor, doc *yamledit.Node) {
		e.Set(doc, []string{"spec", list}, yamledit.ListOf())
	}}
}

type removal struct {
	*manifest.Object
	Leftover
}

// Remove takes an object of portctl's out of the cluster. Where nothing would prune it, it stays in git, detached.
func (w *Writer) Remove(o *manifest.Object, leftover Leftover) {
	w.removed = append(w.removed, removal{o, leftover})
}

// removeAll queues the removals. A file of portctl's own goes with its last object, and so does its kustomization's entry.
func (w *Writer) removeAll() {
	going := map[*yamledit.Node]bool{}
	for _, r := range w.removed {
		going[Written(r.Object)] = true
	}
	files := map[string]*fileDelivery{}
	var deleted []removal
	for _, r := range w.removed {
		// The first cluster that gets the file decides for all.
		if !w.changes.Once(r.File(), fmt.Sprintf("remove %p", Written(r.Object))) {
			continue
		}
		if files[r.File()] == nil {
			files[r.File()] = w.deliveryOf(r.File(), going)
		}
		if w.mustDetach(r, files[r.File()]) {
			w.detach(r)
			files[r.File()].stays = true
		} else {
			deleted = append(deleted, r)
		}
	}
	for file, d := range files {
		d.stays = d.stays || !w.emptied(file, going)
	}
	for _, r := range deleted {
		switch file, doc := r.File(), Written(r.Object); {
		case !files[file].stays:
			w.changes.Delete(file)
			w.unlist(r.Object)
		case w.emptiesValues(doc, going):
			w.changes.File(file).Delete(doc.Parent().Parent(), []string{doc.Parent().Key().Text()})
		case doc.Parent() != nil:
			w.changes.File(file).RemoveItem(doc)
		default:
			w.changes.File(file).RemoveDoc(doc)
		}
	}
}

// fileDelivery is what the clusters that get a file do when objects leave it.
type fileDelivery struct {
	// unpruned are the documents that some cluster would keep.
	unpruned map[*yamledit.Node]bool
	// blocks says that some deployer would be left with no object, and refuse to go on.
	blocks bool
	// stays says that the file must not be deleted, even if it is left empty.
	stays bool
}

func (w *Writer) deliveryOf(file string, going map[*yamledit.Node]bool) *fileDelivery {
	d := &fileDelivery{unpruned: map[*yamledit.Node]bool{}}
	for _, cluster := range w.site.Deployment.Clusters {
		seen := map[*manifest.Folder]bool{}
		for _, o := range cluster.InFile(file) {
			delivery := o.Delivery()
			d.unpruned[Written(o)] = d.unpruned[Written(o)] || delivery.Prune == manifest.NeverPrunes
			if o.Folder == nil || seen[o.Folder] {
				continue
			}
			seen[o.Folder] = true
			// Git has no empty folders, and a deployer fails on one that is missing.
			d.stays = d.stays || delivery.Prune == manifest.PrunesWithinFile || w.emptiesFolder(o.Folder.Path, going)
			d.blocks = d.blocks || delivery.KeepsLast && !w.addsTo(o.Folder.Path) && !cluster.AppliesMore(delivery.By, w.isRemoved)
		}
	}
	return d
}

func (w *Writer) isRemoved(o *manifest.Object) bool {
	return slices.ContainsFunc(w.removed, func(r removal) bool { return r.File() == o.File() && Written(r.Object) == Written(o) })
}

func (w *Writer) addsTo(dir string) bool {
	return slices.ContainsFunc(w.added, func(a addition) bool {
		_, within := manifest.Within(dir, a.File)
		return within
	})
}

func (w *Writer) emptiesFolder(dir string, going map[*yamledit.Node]bool) bool {
	return !w.addsTo(dir) && !slices.ContainsFunc(w.site.Files.Below(dir), func(file string) bool {
		return !slices.ContainsFunc(w.removed, func(r removal) bool { return r.File() == file }) || !w.emptied(file, going)
	})
}

func (w *Writer) mustDetach(r removal, d *fileDelivery) bool {
	if r.Detach == nil || !d.blocks && (r.Harmless || !d.unpruned[Written(r.Object)]) {
		return false
	}
	// An object of the same name overwrites it.
	return !slices.ContainsFunc(w.added, func(a addition) bool {
		o := a.object
		return o.Kind == r.Kind && o.Target.Namespace == r.Namespace && (o.Name == r.Name || a.File == r.File() && o.Name == writtenName(r.Object))
	})
}

func (w *Writer) detach(r removal) {
	doc, editor := Written(r.Object), w.changes.File(r.File())
	mark := []string{"metadata", "annotations", ingress.ClosedAnnotation}
	editor.Set(doc, mark, yamledit.String("delete this once the cluster has it"))
	r.Detach(editor, doc)
}

// emptied reports whether a file of portctl's own is left with no object.
func (w *Writer) emptied(file string, going map[*yamledit.Node]bool) bool {
	data, _ := w.site.Files.Read(file) // an object was read from it
	parsed, _ := w.site.Files.YAML(file)
	ours := bytes.HasPrefix(bytes.TrimPrefix(data, []byte("\ufeff")), []byte(header))
	return ours && !slices.ContainsFunc(w.added, func(a addition) bool { return a.File == file }) &&
		!slices.ContainsFunc(parsed.Docs(), func(doc *yamledit.Node) bool { return doc.Kind() != yamledit.Null && !going[doc] })
}

// emptiesValues reports whether an object is in a list of a release's values that is left with none.
func (w *Writer) emptiesValues(doc *yamledit.Node, going map[*yamledit.Node]bool) bool {
	list := doc.Parent()
	return list != nil && list.Key() != nil && list.Key().Text() != "items" &&
		!slices.ContainsFunc(w.added, func(a addition) bool { return a.values != nil }) &&
		!slices.ContainsFunc(list.Items(), func(item *yamledit.Node) bool { return !going[item] })
}

func (w *Writer) unlist(o *manifest.Object) {
	if o.ListedBy == "" {
		return
	}
	doc, _ := w.site.Files.Values(o.ListedBy) // the cluster was built from it
	for _, item := range doc.Get("resources").Items() {
		if path.Join(path.Dir(o.ListedBy), item.Text()) == o.File() {
			w.changes.File(o.ListedBy).RemoveItem(item)
		}
	}
}
