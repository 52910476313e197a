package chart

import (
	"path"
	"slices"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// patcher returns a Candidate's AddLayer: an empty patch of the release, listed in a
// kustomization of the cluster's own, or else in its Flux Kustomization.
func patcher(site *ingress.Site, r helm.Release) func(own func(file string) bool) []repofiles.Edit {
	if r.ID.Kind != "HelmRelease" {
		return nil
	}
	return func(own func(file string) bool) []repofiles.Edit {
		o, text, object := r.Object, yamledit.TextField, yamledit.MapField
		written := manifest.IDOf(o.Layers()[0].Root)
		patch := yamledit.MapOf(
			text("apiVersion", o.Doc().Get("apiVersion").Text()), text("kind", o.Kind),
			object("metadata", text("name", written.Name)), object("spec", object("values")),
		)
		target := object("target", text("kind", o.Kind), text("name", written.Name))
		changes := site.Files.Change()
		var created []repofiles.Edit
		if i := slices.IndexFunc(o.Via, own); i >= 0 {
			name := path.Join(path.Dir(o.Via[i]), written.Name+"-ports.yaml")
			doc, err := site.Files.Values(o.Via[i])
			if err != nil || site.Files.Has(name) {
				return nil
			}
			changes.Of(doc).Append(doc, []string{"patches"}, yamledit.MapOf(text("path", path.Base(name)), target))
			created = append(created, site.Files.Replace(name, yamledit.Encode(patch)))
		} else if by := o.AppliedBy; by != nil && by.Kind == "Kustomization" && own(by.File()) {
			doc := by.Layers()[0].Root
			changes.Of(doc).Append(doc, []string{"spec", "patches"}, yamledit.MapOf(yamledit.Field{Key: "patch", Value: yamledit.Document(patch)}, target))
		}
		edits, err := changes.Edits()
		if err != nil {
			return nil
		}
		return append(created, edits...)
	}
}
