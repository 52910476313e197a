package kustomize

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/filters/patchjson6902"
	"sigs.k8s.io/kustomize/api/filters/patchstrategicmerge"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// merge applies a strategic-merge patch.
func merge(r *manifest.Reader, o *manifest.Object, doc, patch *yamledit.Node) (*yamledit.Node, error) {
	from, err := toKyaml(patch)
	if err != nil {
		return nil, err
	}
	part := touchedPart(doc, patch)
	// Told an object's type, the library loads Kubernetes' schema, which takes longer than all else.
	// Only the lists of Kubernetes' own kinds need it, to merge by key.
	if _, builtIn := openapi.IsNamespaceScoped(typeOf(o)); builtIn && holdsList(patch) {
		part = yamledit.With(yamledit.With(part, doc, []string{"apiVersion"}, text(doc, typeOf(o).APIVersion)), doc, []string{"kind"}, text(doc, o.Kind))
	}
	result, err := patchFilter(r, part, manifest.MergePatch, from, func(object *kyaml.RNode) (*kyaml.RNode, error) {
		results, err := patchstrategicmerge.Filter{Patch: from}.Filter([]*kyaml.RNode{object})
		return append(results, nil)[0], err
	})
	if err != nil {
		return nil, err
	}
	return withUntouched(doc, patch, yamledit.Trace(result, part, patch, patch)), nil
}

func holdsList(n *yamledit.Node) bool {
	return n.Kind() == yamledit.List || slices.ContainsFunc(n.Entries(), func(e yamledit.Entry) bool { return holdsList(e.Value) })
}

// touchedPart returns doc without the keys that the patch does not have. The library gets only that
// part, since its time grows with the square of a map's size.
func touchedPart(doc, patch *yamledit.Node) *yamledit.Node {
	if !goesByKey(doc, patch) {
		return doc
	}
	var entries []yamledit.Entry
	for _, e := range patch.Entries() {
		if old := doc.Get(e.Key.Text()); old != nil {
			entries = append(entries, yamledit.Entry{Key: old.Key(), Value: touchedPart(old, e.Value)})
		}
	}
	return yamledit.DerivedMap(doc, entries)
}

// withUntouched puts what touchedPart left out back into the result.
func withUntouched(doc, patch, result *yamledit.Node) *yamledit.Node {
	if !goesByKey(doc, patch) || result.Kind() != yamledit.Map {
		return result
	}
	var entries []yamledit.Entry
	for _, e := range doc.Entries() {
		if key := e.Key.Text(); patch.Get(key) == nil {
			entries = append(entries, e)
		} else if value := result.Get(key); value != nil && doc.Get(key) == e.Value {
			entries = append(entries, yamledit.Entry{Key: value.Key(), Value: withUntouched(e.Value, patch.Get(key), value)})
		}
	}
	for _, e := range result.Entries() {
		if doc.Get(e.Key.Text()) == nil {
			entries = append(entries, e)
		}
	}
	return yamledit.DerivedMap(doc, entries)
}

func goesByKey(doc, patch *yamledit.Node) bool {
	return doc.Kind() == yamledit.Map && patch.Kind() == yamledit.Map && patch.Get("$patch") == nil
}

// applyOperations applies a JSON 6902 patch one operation at a time, so that each value can be traced to its own.
func applyOperations(r *manifest.Reader, doc, operations *yamledit.Node) (*yamledit.Node, error) {
	for _, op := range operations.Items() {
		node, err := toKyaml(op)
		if err != nil {
			return nil, err
		}
		keys := strings.Split(op.Get("path").Text(), "/")[1:]
		for i, key := range keys {
			keys[i] = strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")
		}
		var touched, supplied *yamledit.Node
		if op.Get("from") == nil {
			touched = yamledit.Nest(op, keys, yamledit.DerivedNull(op))
		}
		if value := op.Get("value"); value != nil && op.Get("op").Text() != "test" {
			supplied = yamledit.Nest(op, keys, value)
		}
		part := touchedPart(doc, touched)
		result, err := patchFilter(r, part, manifest.JSONPatch, node, func(object *kyaml.RNode) (*kyaml.RNode, error) {
			encoded, err := node.MarshalJSON()
			if err == nil {
				_, err = patchjson6902.Filter{Patch: "[" + string(encoded) + "]"}.Filter([]*kyaml.RNode{object})
			}
			return object, err
		})
		if err != nil {
			return nil, err
		}
		doc = withUntouched(doc, touched, yamledit.Trace(result, part, supplied, op))
	}
	return doc, nil
}
