package yamledit

import "gopkg.in/yaml.v3"

// builder turns the parser's nodes into Nodes, and enforces the limits. It lets go of each one that
// it has turned, so that the two trees are never whole at once.
type builder struct {
	src     *source
	anchors map[*yaml.Node]anchored // those complete so far in this document
	written int                     // nodes so far
	aliased int                     // nodes that aliases stand for so far
	err     error
}

type anchored struct {
	node *Node
	size int // with its aliases expanded
}

func (b *builder) node(y *yaml.Node, parent *Node, depth int) *Node {
	n := &Node{
		src: b.src, parent: parent, line: int32(b.src.fileLine(y.Line)),
		tag: tagOf(y), text: y.Value, tagged: isTagged(y),
	}
	if n.tagged || y.Anchor != "" {
		n.extras = &extras{anchor: y.Anchor, writtenTag: writtenTag(y)}
	}
	n.kind, n.style = classify(y)
	if depth > maxDepth && b.err == nil {
		b.err = b.src.errorf(n.Line(), "nested more than %d levels deep", maxDepth).
			WithHint("move the ingress into a file of its own")
	}
	if b.err != nil {
		return n
	}
	before := b.written + b.aliased
	b.written++
	switch y.Kind {
	case yaml.AliasNode:
		b.alias(n, b.anchors[y.Alias])
	case yaml.MappingNode:
		b.entries(n, y.Content, depth+1)
	case yaml.SequenceNode:
		n.kids = make([]*Node, len(y.Content))
		for i, item := range y.Content {
			n.kids[i], y.Content[i] = b.node(item, n, depth+1), nil
		}
	}
	if y.Anchor != "" {
		b.anchors[y] = anchored{n, b.written + b.aliased - before}
	}
	return n
}

func (b *builder) alias(n *Node, to anchored) {
	if to.node == nil {
		b.err = b.src.errorf(n.Line(), "the alias *%s names a node around it or in another document", n.text).
			WithHint("write the value out in place of the alias")
		return
	}
	n.target = to.node
	n.target.editExtras().uses++
	if b.aliased += to.size; b.aliased > maxAliased {
		b.err = b.src.errorf(n.Line(), "aliases expand to more than %d values", maxAliased).
			WithHint("use fewer aliases of aliases, or move the ingress into a file of its own")
	}
}

func (b *builder) entries(n *Node, content []*yaml.Node, depth int) {
	size := len(content) / 2
	n.kids = make([]*Node, 0, size)
	for i := range size {
		key := b.node(content[2*i], n, depth)
		value := b.node(content[2*i+1], n, depth)
		value.key, content[2*i], content[2*i+1] = key, nil, nil
		if name, ok := value.name(); ok {
			if twin := n.own(name); twin != nil {
				value.editExtras().twin, value.duplicated, twin.duplicated = twin, true, true
			}
		} else if value.isMerge() {
			n.editExtras().merges = append(n.merges(), value)
		}
		n.addValue(value)
	}
}

func classify(y *yaml.Node) (Kind, style) {
	switch y.Kind {
	case yaml.AliasNode:
		return Missing, aliased
	case yaml.MappingNode:
		return Map, collectionStyle(y)
	case yaml.SequenceNode:
		return List, collectionStyle(y)
	}
	if tagOf(y) == nullTag {
		return Null, scalarStyle(y)
	}
	return Scalar, scalarStyle(y)
}

func collectionStyle(y *yaml.Node) style {
	switch {
	case y.Style&yaml.FlowStyle == 0:
		return block
	case len(y.Content) == 2 && y.Content[0].Line == y.Line && y.Content[0].Column == y.Column:
		return pair
	}
	return flow
}

func scalarStyle(y *yaml.Node) style {
	switch y.Style &^ yaml.TaggedStyle {
	case yaml.SingleQuotedStyle:
		return singleQuoted
	case yaml.DoubleQuotedStyle:
		return doubleQuoted
	case yaml.LiteralStyle:
		return literal
	case yaml.FoldedStyle:
		return folded
	}
	return plain
}

func tagOf(y *yaml.Node) tag {
	switch y.Tag {
	case "!!str":
		return strTag
	case "!!int":
		return intTag
	case "!!null":
		return nullTag
	case "!!merge":
		return mergeTag
	}
	return otherTag
}

func isTagged(y *yaml.Node) bool { return y.Style&yaml.TaggedStyle != 0 }

func writtenTag(y *yaml.Node) string {
	if !isTagged(y) {
		return ""
	}
	return y.Tag
}
