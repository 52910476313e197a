package gatewayapi

import (
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/yamledit"
)

// Layers describes a Gateway's layers. A merge patch replaces the list of listeners, so only the last that has one counts.
func Layers(o *manifest.Object) []ingress.Layer {
	var all []ingress.Layer
	holder := 0
	for i, l := range o.Layers() {
		layer := ingress.Layer{Object: ingress.ObjectOf(o.ID), Position: l.Root.Position(), Defines: l.Role == manifest.Definition}
		switch {
		case l.Role == manifest.Definition && o.Templated:
			layer.ReadOnly = "it is a Helm template"
		case l.Role == manifest.JSONPatch && takesListeners(l.Root):
		case l.Role != manifest.Definition && l.Role != manifest.MergePatch:
			layer.ReadOnly = "portctl adds listeners only to the JSON patches that it made for --cluster"
		case l.Role == manifest.MergePatch && l.Root.Get("spec", "listeners").Kind() != yamledit.List:
			layer.ReadOnly = "a list of listeners in this patch would replace the Gateway's own"
		default:
			holder = i
		}
		if kind := l.Root.Get("kind"); kind != nil {
			layer.Object, layer.Position = ingress.ObjectOf(manifest.IDOf(l.Root)), kind.Position()
		}
		all = append(all, layer)
	}
	all[holder].HasPorts = true
	return all
}
