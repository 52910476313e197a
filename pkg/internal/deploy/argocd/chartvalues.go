package argocd

import (
	"cmp"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// DeclaredInValues returns the Applications and ApplicationSets that the argocd-apps chart makes of
// a document: its values, those of an umbrella chart around it, or a HelmRelease.
func DeclaredInValues(doc *yamledit.Node) []*manifest.Object {
	values := cmp.Or(doc.Get("argocd-apps"), doc.Get("spec", "values"), doc)
	var objects []*manifest.Object
	for _, list := range []struct{ key, kind, required string }{
		{"applications", "Application", "destination"}, {"applicationsets", "ApplicationSet", "generators"},
	} {
		entries := values.Get(list.key).Entries()
		for _, item := range values.Get(list.key).Items() {
			entries = append(entries, yamledit.Entry{Key: item.Get("name"), Value: item})
		}
		for _, e := range entries {
			if e.Key == nil || e.Value.Get(list.required) == nil {
				continue
			}
			object := yamledit.Nest(e.Value, []string{"spec"}, e.Value)
			set := func(value string, keys ...string) {
				object = yamledit.With(object, e.Value, keys, yamledit.DerivedScalar(e.Value, value, true))
			}
			set("argoproj.io/v1alpha1", "apiVersion")
			set(list.kind, "kind")
			set(e.Key.Text(), "metadata", "name")
			set(cmp.Or(e.Value.Get("namespace").Text(), "argocd"), "metadata", "namespace")
			objects = append(objects, manifest.New(object, e.Value))
		}
	}
	return objects
}
