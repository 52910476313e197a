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
	// Only the lists of Kubernetes' own kinds merge by key. Any other list replaces the one that is there.
	_, builtIn := openapi.IsNamespaceScoped(typeOf(o))
	mergesLists := builtIn && holdsList(patch)
	if !mergesLists && onlySets(doc, patch) {
		return withSet(doc, patch), nil
	}
	return mergeByFilter(r, o, doc, patch, mergesLists)
}

// onlySets reports whether a patch does no more than set values, with nothing for the library to decide:
// it has no directive, no null, no duplicate key, and no value of another shape than the one that it meets.
func onlySets(doc, patch *yamledit.Node) bool {
	if patch.Kind() == yamledit.Null || doc != nil && doc.Kind() != patch.Kind() || doc.DuplicateLine()+patch.DuplicateLine() > 0 {
		return false
	}
	for key, value := range patch.All() {
		if key.Kind() != yamledit.Scalar || key.Text() == "" || key.Text()[0] == '$' || !onlySets(doc.Get(key.Text()), value) {
			return false
		}
	}
	return true
}

// withSet is the result of such a patch. Most are such, and the library takes fifty times as long over them.
func withSet(doc, patch *yamledit.Node) *yamledit.Node {
	if doc.Kind() != yamledit.Map {
		return patch
	}
	entries := make([]yamledit.Entry, 0, doc.Len()+patch.Len())
	for key, value := range doc.All() {
		if set := patch.Get(key.Text()); set != nil {
			key, value = set.Key(), withSet(value, set)
		}
		entries = append(entries, yamledit.Entry{Key: key, Value: value})
	}
	for key, value := range patch.All() {
		if doc.Get(key.Text()) == nil {
			entries = append(entries, yamledit.Entry{Key: key, Value: value})
		}
	}
	return yamledit.DerivedMap(doc, entries)
}

func mergeByFilter(r *manifest.Reader, o *manifest.Object, doc, patch *yamledit.Node, mergesLists bool) (*yamledit.Node, error) {
	from, err := toKyaml(patch)
	if err != nil {
		return nil, err
	}
	part := touchedPart(doc, patch)
	// Told an object's type, the library loads Kubernetes' schema, which takes longer than all else.
	if mergesLists {
		part = yamledit.With(part, doc, []string{"apiVersion"}, text(doc, typeOf(o).APIVersion))
		part = yamledit.With(part, doc, []string{"kind"}, text(doc, o.Kind))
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
