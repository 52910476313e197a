// Package patches gives one cluster a patch of an object that it shares with others, and takes it out again.
package patches

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

const fileSuffix = "-ports.yaml"

// Add returns the edits that apply a patch to the object in the site's cluster alone. The patch goes into a
// kustomization that own accepts, or else into the object that applies this one. With neither, there are no edits.
func Add(site *ingress.Site, o *manifest.Object, patch yamledit.Value, own func(file string) bool) []repofiles.Edit {
	changes := site.Files.Change()
	var created []repofiles.Edit
	if i := slices.IndexFunc(o.Via, own); i >= 0 {
		doc, err := site.Files.Values(o.Via[i])
		file := freeName(site.Files, path.Dir(o.Via[i]), o)
		if err != nil || file == "" {
			return nil
		}
		entry := yamledit.MapOf(yamledit.TextField("path", path.Base(file)), target(site.Cluster, o))
		changes.Of(doc).Append(doc, []string{"patches"}, entry)
		created = append(created, site.Files.Replace(file, yamledit.Encode(patch)))
	} else if holder, keys := inlinePatches(o); holder != nil {
		entry := yamledit.MapOf(yamledit.Field{Key: "patch", Value: yamledit.Document(patch)}, target(site.Cluster, o))
		changes.Of(holder).Append(holder, keys, entry)
	}
	edits, err := changes.Edits()
	if err != nil {
		return nil
	}
	return append(created, edits...)
}

// WrittenID returns the object's ID before any kustomization renames it.
func WrittenID(o *manifest.Object) manifest.ID { return manifest.IDOf(o.Layers()[0].Root) }

func freeName(files *repofiles.Files, dir string, o *manifest.Object) string {
	id := WrittenID(o)
	for _, name := range []string{id.Name, o.Namespace + "-" + id.Name + "-" + strings.ToLower(id.Kind)} {
		if file := path.Join(dir, name+fileSuffix); !files.Has(file) {
			return file
		}
	}
	return ""
}

// target selects the object, with no more fields than it takes to tell it from its namesakes.
func target(cluster *deploy.Cluster, o *manifest.Object) yamledit.Field {
	id := WrittenID(o)
	namesake := func(differs func(other *manifest.Object) bool) bool {
		return slices.ContainsFunc(cluster.Objects(o.Kind), func(other *manifest.Object) bool {
			return other.Name == o.Name && differs(other)
		})
	}
	var fields []yamledit.Field
	if namesake(func(other *manifest.Object) bool { return other.Group != o.Group }) {
		fields = append(fields, yamledit.TextField("group", o.Group))
	}
	fields = append(fields, yamledit.TextField("kind", o.Kind), yamledit.TextField("name", id.Name))
	if namesake(func(other *manifest.Object) bool { return other.Namespace != o.Namespace }) {
		fields = append(fields, yamledit.TextField("namespace", cmp.Or(id.Namespace, o.Namespace)))
	}
	return yamledit.MapField("target", fields...)
}

// inlinePatches returns where the object that applies this one lists patches, or nil.
func inlinePatches(o *manifest.Object) (holder *yamledit.Node, keys []string) {
	if o.Folder == nil || o.AppliedBy == nil || o.AppliedBy.Templated || o.Folder.PatchesIn == nil {
		return nil, nil
	}
	return o.Folder.PatchesIn.Written(), o.Folder.PatchesAt
}

// Remove returns the edits that take out a patch which Add wrote. It returns none for a patch that is listed in
// another way, or whose file has a comment or a second document.
func Remove(site *ingress.Site, o *manifest.Object, patch *yamledit.Node) []repofiles.Edit {
	changes, file := site.Files.Change(), patch.Position().File
	holder, keys := inlinePatches(o)
	for _, item := range holder.Get(keys...).Items() {
		if root, _ := item.Get("patch").Embedded(); root == patch {
			removeItem(changes, holder, keys, item)
		}
	}
	text, _ := site.Files.Read(file) // the patch was read from it
	alone := strings.HasSuffix(file, fileSuffix) && !bytes.Contains(text, []byte("#")) && !bytes.Contains(text, []byte("---"))
	for _, kustomization := range o.Via {
		doc, _ := site.Files.Values(kustomization) // the cluster was built from it
		for _, item := range doc.Get("patches").Items() {
			if alone && path.Join(path.Dir(kustomization), item.Get("path").Text()) == file {
				removeItem(changes, doc, []string{"patches"}, item)
				changes.Delete(file)
			}
		}
	}
	edits, _ := changes.Edits() // a patch that cannot be removed stays
	return edits
}

// removeItem takes an item out of the list at the keys, and the list with its last one.
func removeItem(changes *repofiles.Changes, holder *yamledit.Node, keys []string, item *yamledit.Node) {
	if len(holder.Get(keys...).Items()) > 1 {
		changes.Of(item).RemoveItem(item)
		return
	}
	for len(keys) > 1 && len(holder.Get(keys[:len(keys)-1]...).Entries()) == 1 {
		keys = keys[:len(keys)-1]
	}
	changes.Of(holder).Delete(holder, keys)
}
