package kustomize

import (
	"errors"
	"slices"

	"sigs.k8s.io/kustomize/api/filters/replacement"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// sourceGroup is the API group by which the filter is told a replacement's source from its target.
const sourceGroup = "source.portctl"

func (b *builder) replacements(k *kustomization, items []*yamledit.Node) {
	for _, item := range items {
		if item.Get("path") == nil {
			b.replace(k, item)
			continue
		}
		for _, doc := range b.referenced(k, item.Get("path")) {
			if doc.Kind() == yamledit.Map {
				b.replace(k, doc)
			}
			for _, item := range doc.Items() {
				b.replace(k, item)
			}
		}
	}
}

// replaced is all that the result of a replacement depends on.
type replaced struct {
	doc, source, item, to *yamledit.Node
	id, sourceID          manifest.ID
}

func (b *builder) replace(k *kustomization, item *yamledit.Node) {
	var source *manifest.Object
	if from, err := b.targetOf(item.Get("source")); err == nil && item.Get("source") != nil {
		if i := slices.IndexFunc(k.objects, from.matchesID); i >= 0 {
			source = new(*k.objects[i])
		}
	}
	for _, to := range item.Get("targets").Items() {
		selected, rejected, err := b.replacementTargets(to)
		if err != nil {
			b.out.Skip(to.Position(), "the replacement's target is no regular expression: %v", err)
			continue
		}
		matches := (&patch{target: selected}).matches(k.objects)
		if source == nil && item.Get("sourceValue") == nil {
			b.reportFor(matches, manifest.UnreadAt(item.Position(), "the replacement's source is not among the resources"))
			continue
		}
		if !b.spend(1 + len(matches)) {
			return
		}
		fields := to.Get("fieldPaths").Items()
		renames := len(fields) == 0 || slices.ContainsFunc(fields, func(field *yamledit.Node) bool {
			return field.Text() == "metadata.name" || field.Text() == "metadata.namespace"
		})
		for _, o := range matches {
			if !selected.selects(o) || slices.ContainsFunc(rejected, func(t *target) bool { return t.matchesID(o) && t.selects(o) }) {
				continue
			}
			before := *o
			o.Add(manifest.Change{
				Layer: manifest.ObjectLayer{Role: manifest.Replacement, Root: item},
				Mentions: func(word string) bool {
					return yamledit.Mentions(item, word) || source != nil && source.Mentions(word)
				},
				Apply: func(doc *yamledit.Node) (*yamledit.Node, error) {
					key := replaced{doc: doc, id: before.ID, item: item, to: to}
					if source != nil {
						key.source, key.sourceID = source.Doc(), source.ID
					}
					doc, err := manifest.Remember(b.Reader, key, func() (*yamledit.Node, error) { return replaceFields(withID(doc, before.ID), source, item, to) })
					if err != nil {
						return nil, failed("replacement", &before, item, err)
					}
					return doc, nil
				},
			})
			if renames {
				takeID(o, item.Position())
			}
		}
	}
}

func (b *builder) replacementTargets(to *yamledit.Node) (selected *target, rejected []*target, err error) {
	for _, item := range to.Get("reject").Items() {
		t, err := b.targetOf(item)
		if err != nil {
			return nil, nil, err
		}
		rejected = append(rejected, t)
	}
	selected, err = b.targetOf(to.Get("select"))
	return selected, rejected, err
}

// replaceFields applies one target of a replacement to doc.
func replaceFields(doc *yamledit.Node, source *manifest.Object, item, to *yamledit.Node) (*yamledit.Node, error) {
	isSource := resid.ResId{Gvk: resid.Gvk{Group: sourceGroup}}
	selector := &types.TargetSelector{Select: &types.Selector{}, Reject: []*types.Selector{{ResId: isSource}}}
	for _, field := range to.Get("fieldPaths").Items() {
		selector.FieldPaths = append(selector.FieldPaths, field.Text())
	}
	r := types.Replacement{Targets: []*types.TargetSelector{selector}}
	err := decode(to.Get("options"), &selector.Options)
	var others []*kyaml.RNode
	if source == nil {
		r.SourceValue = new(item.Get("sourceValue").Text())
	} else {
		if source.Doc() == nil {
			return nil, errors.New("its source cannot be read")
		}
		from, fromErr := toKyaml(yamledit.With(withID(source.Doc(), source.ID), item, []string{"apiVersion"}, text(item, sourceGroup+"/v1")))
		r.Source = &types.SourceSelector{ResId: isSource, FieldPath: item.Get("source", "fieldPath").Text()}
		others, err = append(others, from), errors.Join(err, fromErr, decode(item.Get("source", "options"), &r.Source.Options))
	}
	if err != nil {
		return nil, err
	}
	result, err := filter(doc, func(object *kyaml.RNode) (*kyaml.RNode, error) {
		_, err := replacement.Filter{Replacements: []types.Replacement{r}}.Filter(append(others, object))
		return object, err
	})
	if err != nil && source != nil && source.Kind == "Secret" {
		return nil, errors.New("the Secret's value does not fit") // The library's errors quote values.
	}
	if err != nil {
		return nil, err
	}
	return yamledit.Trace(result, doc, nil, item), nil
}
