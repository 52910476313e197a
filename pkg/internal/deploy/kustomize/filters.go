package kustomize

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"sigs.k8s.io/kustomize/api/filters/patchjson6902"
	"sigs.k8s.io/kustomize/kyaml/openapi"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
	"sigs.k8s.io/kustomize/kyaml/yaml/merge2"
	"sigs.k8s.io/kustomize/kyaml/yaml/walk"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// MaxValues is how many keys and values an object may have for a patch to be applied to it.
const MaxValues = 50_000

// serviceSchema is the part of Kubernetes' schema that makes a Service's ports merge by key.
const serviceSchema = `{"properties": {"spec": {"properties": {"ports": {"type": "array", "items": {},
	"x-kubernetes-patch-strategy": "merge", "x-kubernetes-patch-merge-key": "port", "x-kubernetes-list-map-keys": ["port", "protocol"]}}}}}`

// schemaOf returns nil where the library has to load its whole schema, which takes longer than all else.
func schemaOf(o *manifest.Object) (*openapi.ResourceSchema, error) {
	text := "{}"
	switch _, builtIn := openapi.IsNamespaceScoped(typeOf(o)); {
	case builtIn && o.Kind == "Service":
		text = serviceSchema
	case builtIn && o.Kind != "ConfigMap" && o.Kind != "Secret" && o.Kind != "Namespace":
		return nil, nil
	}
	var schema openapi.ResourceSchema
	return &schema, json.Unmarshal([]byte(text), &schema.Schema)
}

// merge applies a strategic-merge patch.
func merge(o *manifest.Object, doc, patch *yamledit.Node) (*yamledit.Node, error) {
	schema, err := schemaOf(o)
	from, patchErr := toKyaml(patch)
	if err := errors.Join(err, patchErr); err != nil {
		return nil, err
	}
	result, err := filter(doc, func(object *kyaml.RNode) (*kyaml.RNode, error) {
		return walk.Walker{
			Sources: []*kyaml.RNode{object, from}, Visitor: merge2.Merger{}, Schema: schema,
			MergeOptions: kyaml.MergeOptions{ListIncreaseDirection: kyaml.MergeOptionsListPrepend},
		}.Walk()
	})
	if err != nil {
		return nil, err
	}
	return yamledit.Trace(result, doc, patch, patch), nil
}

// applyOperations applies a JSON 6902 patch one operation at a time, so that each value can be traced to its own.
func applyOperations(doc, operations *yamledit.Node) (*yamledit.Node, error) {
	for _, op := range operations.Items() {
		node, err := toKyaml(op)
		if err != nil {
			return nil, err
		}
		encoded, err := node.MarshalJSON()
		if err != nil {
			return nil, err
		}
		result, err := filter(doc, func(object *kyaml.RNode) (*kyaml.RNode, error) {
			_, err := patchjson6902.Filter{Patch: "[" + string(encoded) + "]"}.Filter([]*kyaml.RNode{object})
			return object, err
		})
		if err != nil {
			return nil, err
		}
		var supplied *yamledit.Node
		if value := op.Get("value"); value != nil && op.Get("op").Text() != "test" {
			keys := strings.Split(op.Get("path").Text(), "/")[1:]
			for i, key := range keys {
				keys[i] = strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")
			}
			supplied = yamledit.Nest(op, keys, value)
		}
		doc = yamledit.Trace(result, doc, supplied, op)
	}
	return doc, nil
}

// filter returns what one of the library's filters makes of doc.
func filter(doc *yamledit.Node, run func(*kyaml.RNode) (*kyaml.RNode, error)) (result *yamledit.Node, err error) {
	defer func() {
		// The library panics on some objects of the wrong shape.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	object, err := toKyaml(doc)
	if err == nil {
		object, err = run(object)
	}
	if err != nil {
		return nil, err
	}
	if object.IsNil() || object.YNode().Kind != kyaml.MappingNode {
		return nil, errors.New("it leaves no object")
	}
	return fromKyaml(object.YNode(), doc), nil
}

func decode(n *yamledit.Node, into any) error {
	if n == nil {
		return nil
	}
	node, err := toKyaml(n)
	if err != nil {
		return err
	}
	return node.YNode().Decode(into)
}

// toKyaml copies a tree with its aliases expanded. All keys become strings, since JSON has no others.
func toKyaml(root *yamledit.Node) (*kyaml.RNode, error) {
	values := 0
	var convert func(n *yamledit.Node) *kyaml.Node
	convert = func(n *yamledit.Node) *kyaml.Node {
		node := &kyaml.Node{Kind: kyaml.ScalarNode, Value: n.Text()}
		switch values++; {
		case values > MaxValues:
		case n.Kind() == yamledit.Map:
			node.Kind, node.Tag = kyaml.MappingNode, kyaml.NodeTagMap
			for _, e := range n.Entries() {
				if key := e.Key.Text(); e.Value.DuplicateLine() == 0 || n.Get(key) == e.Value {
					values++
					node.Content = append(node.Content, &kyaml.Node{Kind: kyaml.ScalarNode, Tag: kyaml.NodeTagString, Value: key}, convert(e.Value))
				}
			}
		case n.Kind() == yamledit.List:
			node.Kind, node.Tag = kyaml.SequenceNode, kyaml.NodeTagSeq
			for _, item := range n.Items() {
				node.Content = append(node.Content, convert(item))
			}
		case n.IsString():
			node.Tag = kyaml.NodeTagString
		case n.Kind() == yamledit.Scalar:
			node.Tag = node.ShortTag()
		default:
			node.Tag, node.Value = kyaml.NodeTagNull, "null"
		}
		return node
	}
	node := convert(root)
	if values > MaxValues {
		return nil, fmt.Errorf("it has more than %d keys and values", MaxValues)
	}
	return kyaml.NewRNode(node), nil
}

func fromKyaml(node *kyaml.Node, origin *yamledit.Node) *yamledit.Node {
	switch node.Kind {
	case kyaml.MappingNode:
		entries := make([]yamledit.Entry, len(node.Content)/2)
		for i := range entries {
			entries[i] = yamledit.Entry{Key: text(origin, node.Content[2*i].Value), Value: fromKyaml(node.Content[2*i+1], origin)}
		}
		return yamledit.DerivedMap(origin, entries)
	case kyaml.SequenceNode:
		items := make([]*yamledit.Node, len(node.Content))
		for i, item := range node.Content {
			items[i] = fromKyaml(item, origin)
		}
		return yamledit.DerivedList(origin, items)
	}
	if node.ShortTag() == kyaml.NodeTagNull {
		return yamledit.DerivedNull(origin)
	}
	return yamledit.DerivedScalar(origin, node.Value, node.ShortTag() == kyaml.NodeTagString)
}
