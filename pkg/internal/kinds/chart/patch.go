package chart

import (
	"bytes"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/patches"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// valuesHeader is all that a values file of portctl's has at first, and tells it from one that a person made.
const valuesHeader = "# Written by portctl, which deletes this file with its last port.\n"

// addLayer gives a cluster a values file that its release names and lacks, or else an empty patch of the release.
func addLayer(site *ingress.Site, r helm.Release, own func(file string) bool) []repofiles.Edit {
	if n := len(r.OptionalFiles); n > 0 {
		return []repofiles.Edit{site.Files.Replace(r.OptionalFiles[n-1], []byte(valuesHeader))}
	}
	if r.PatchAt == nil {
		return nil
	}
	o, text := r.Object, yamledit.TextField
	values := yamledit.MapField(r.PatchAt[len(r.PatchAt)-1])
	for _, key := range slices.Backward(r.PatchAt[:len(r.PatchAt)-1]) {
		values = yamledit.MapField(key, values)
	}
	patch := yamledit.MapOf(
		text("apiVersion", o.Doc().Get("apiVersion").Text()), text("kind", o.Kind),
		yamledit.MapField("metadata", text("name", patches.WrittenID(o).Name)), values,
	)
	return patches.Add(site, o, patch, own)
}

// removeLayer takes out what addLayer wrote, once it sets nothing.
func removeLayer(site *ingress.Site, r helm.Release, l helm.ValuesLayer) []repofiles.Edit {
	if l.Base == nil || l.Defines {
		return nil
	}
	if l.ID.Kind != "" {
		if countValues(l.Base.Get("spec")) > 0 || countValues(l.Base.Get("metadata")) > 1 {
			return nil
		}
		return patches.Remove(site, r.Object, l.Base)
	}
	text, _ := site.Files.Read(l.At.File) // the layer was read from it
	if countValues(l.Base) > 0 || !bytes.HasPrefix(text, []byte(strings.TrimSpace(valuesHeader))) {
		return nil
	}
	return []repofiles.Edit{site.Files.Delete(l.At.File)}
}

// countValues counts all below a node that is no map.
func countValues(n *yamledit.Node) int {
	if n.Kind() != yamledit.Map {
		return 1
	}
	count := 0
	for _, e := range n.Entries() {
		count += countValues(e.Value)
	}
	return count
}
