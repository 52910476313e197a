package kustomize

import (
	"cmp"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// target selects objects: by ID at once, and by labels when their content is worked out.
type target struct {
	types.Selector
	pattern *types.SelectorRegex
}

func (b *builder) targetOf(selector *yamledit.Node) (*target, error) {
	return manifest.Remember(b.Reader, struct{ selector *yamledit.Node }{selector}, func() (*target, error) { return newTarget(selector) })
}

func newTarget(n *yamledit.Node) (*target, error) {
	t := &target{Selector: types.Selector{
		ResId: resid.ResId{
			Gvk:  resid.Gvk{Group: n.Get("group").Text(), Version: n.Get("version").Text(), Kind: n.Get("kind").Text()},
			Name: n.Get("name").Text(), Namespace: n.Get("namespace").Text(),
		},
		LabelSelector: n.Get("labelSelector").Text(), AnnotationSelector: n.Get("annotationSelector").Text(),
	}}
	var err error
	t.pattern, err = types.NewSelectorRegex(&t.Selector)
	return t, err
}

// matchesID accepts the name and namespace as they were written, and as they are now.
func (t *target) matchesID(o *manifest.Object) bool {
	written := o.ID
	if len(o.Former) > 0 {
		written = o.Former[0]
	}
	return t.pattern.MatchGvk(resid.Gvk{Group: o.Group, Version: o.Version, Kind: o.Kind}) &&
		(t.pattern.MatchName(o.Name) || t.pattern.MatchName(written.Name)) &&
		(t.pattern.MatchNamespace(cmp.Or(o.Namespace, "default")) || t.pattern.MatchNamespace(cmp.Or(written.Namespace, "default")))
}

func (t *target) hasSelectors() bool { return t != nil && t.LabelSelector+t.AnnotationSelector != "" }

func (t *target) matchesContent(doc *yamledit.Node) (bool, error) {
	if !t.hasSelectors() {
		return true, nil
	}
	object, err := toKyaml(yamledit.Nest(doc, []string{"metadata"}, cmp.Or(doc.Get("metadata"), yamledit.DerivedMap(doc, nil))))
	if err != nil {
		return false, err
	}
	if matches, err := object.MatchesLabelSelector(t.LabelSelector); err != nil || !matches {
		return false, err
	}
	return object.MatchesAnnotationSelector(t.AnnotationSelector)
}

// hadID reports whether the object has the ID, or had it before.
func hadID(o *manifest.Object, id manifest.ID) bool {
	same := func(had manifest.ID) bool {
		return had.Name == id.Name && (had.InNamespace(id.Namespace) || IsClusterScoped(o))
	}
	return o.Kind == id.Kind && o.Group == id.Group && (same(o.ID) || slices.ContainsFunc(o.Former, same))
}
