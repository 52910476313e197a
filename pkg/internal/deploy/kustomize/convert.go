package kustomize

import (
	"errors"
	"fmt"
	"strconv"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// MaxValues is how many keys and values a patch may have, and the part of an object that it touches.
const MaxValues = 50_000

// filterFunc is one of the library's filters.
type filterFunc = func(object *kyaml.RNode) (*kyaml.RNode, error)

// filter returns what run makes of doc.
func filter(doc *yamledit.Node, run filterFunc) (result *yamledit.Node, err error) {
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

// patchFilter is filter where run depends on nothing but a patch of some role. One patch often goes to hundreds
// of objects, in which the part that it touches is the same.
func patchFilter(r *manifest.Reader, doc *yamledit.Node, role manifest.Role, patch *kyaml.RNode, run filterFunc) (*yamledit.Node, error) {
	type input struct {
		role          manifest.Role
		object, patch string
	}
	return filter(doc, func(object *kyaml.RNode) (*kyaml.RNode, error) {
		key := input{role, string(appendContent(nil, object.YNode())), string(appendContent(nil, patch.YNode()))}
		return manifest.Remember(r, key, func() (*kyaml.RNode, error) { return run(object) })
	})
}

// appendContent adds all that toKyaml put into a node, in a form that no other content has.
func appendContent(to []byte, node *kyaml.Node) []byte {
	to = append(strconv.AppendQuote(append(to, node.Tag...), node.Value), '(')
	for _, child := range node.Content {
		to = appendContent(to, child)
	}
	return append(to, ')')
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
