package yamledit

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"gopkg.in/yaml.v3"

	"portctl/pkg/internal/fault"
)

const (
	maxSize  = 8 << 20
	maxDepth = 200
	// maxAliased caps the nodes that aliases add to a file when they are expanded.
	maxAliased = 1_000_000
	// indexFrom is the size from which a map gets an index.
	indexFrom = 12
)

// File is a parsed YAML file. Neither it nor its nodes are safe for concurrent use.
type File struct{ src *source }

// source is a stream of documents: a file, or a string in a file.
type source struct {
	name string
	docs []*Node
	host *Node // the string that holds the stream; nil for a file

	// text is the whole file, also for a string, and always ends in a line break. All spans point
	// into it, so an edit inside a string is an edit like any other.
	text text
	// margin is the column at which the stream's lines begin.
	margin int
	// bareEnd is where the stream ends if it has no final line break, else -1.
	bareEnd int
	// frames holds each document's extent, with its markers.
	frames []frame
	// located says that the nodes have spans, without which they cannot be edited.
	located bool
}

// Parse reads a file. The name is for errors. Duplicate keys are no error.
func Parse(name string, data []byte) (*File, error) {
	src := &source{name: name, bareEnd: -1}
	if len(data) > maxSize {
		return nil, src.errorf(0, "the file is larger than %d MiB", maxSize>>20).
			WithHint("move the ingress into a file of its own")
	}
	src.text = text(data)
	if isUTF16(string(src.text)) {
		return nil, src.errorf(1, "the file is UTF-16").WithHint("save it as UTF-8")
	}
	if err := src.parse(string(src.text)); err != nil {
		return nil, err
	}
	first := src.text.first()
	if end := len(data); end > first && src.text.breakBefore(end) == 0 {
		src.bareEnd = end
		src.text += text(src.text.eol(end))
	}
	src.locate(first, len(src.text), 1)
	return &File{src}, nil
}

// Docs returns the root of each document. An empty document is Null, and a file of nothing but
// comments has none.
func (f *File) Docs() []*Node { return f.src.docs }

func isUTF16(s string) bool {
	return strings.HasPrefix(s, "\xff\xfe") || strings.HasPrefix(s, "\xfe\xff") ||
		len(s) >= 4 && (s[0] == 0 && s[2] == 0 || s[1] == 0 && s[3] == 0)
}

func (s *source) errorf(line int, format string, args ...any) *fault.Error {
	return fault.New(fault.BadFile, format, args...).At(s.name, line)
}

// fileLine turns a line of the stream into a line of the file.
func (s *source) fileLine(line int) int {
	switch {
	case s.host == nil:
		return line
	case s.host.style == literal && s.host.src.located:
		return s.host.line + line
	}
	return s.host.line
}

// parse fills in the documents, without spans.
func (s *source) parse(content string) error {
	reader := strings.NewReader(content)
	roots, err := decode(reader)
	if err != nil {
		return s.syntaxError(content, len(content)-reader.Len(), err)
	}
	b := builder{src: s}
	for _, root := range roots {
		b.anchors = map[*yaml.Node]anchored{}
		s.docs = append(s.docs, b.node(root, nil, 0))
	}
	return b.err
}

// decode returns the root of each document. Decoding into nodes expands no alias.
func decode(r io.Reader) (roots []*yaml.Node, err error) {
	defer func() {
		// yaml.v3 panics on some malformed input.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	for decoder := yaml.NewDecoder(r); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		roots = append(roots, doc.Content...)
	}
}

// builder turns the parser's nodes into Nodes, and enforces the limits.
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
		src: b.src, parent: parent, line: b.src.fileLine(y.Line),
		tag: y.Tag, text: y.Value, anchor: y.Anchor, tagged: y.Style&yaml.TaggedStyle != 0,
	}
	n.kind, n.style = classify(y)
	if depth > maxDepth && b.err == nil {
		b.err = b.src.errorf(n.line, "nested more than %d levels deep", maxDepth).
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
			n.kids[i] = b.node(item, n, depth+1)
		}
	}
	if y.Anchor != "" {
		b.anchors[y] = anchored{n, b.written + b.aliased - before}
	}
	return n
}

func (b *builder) alias(n *Node, to anchored) {
	if to.node == nil {
		b.err = b.src.errorf(n.line, "the alias *%s names a node around it or in another document", n.text).
			WithHint("write the value out in place of the alias")
		return
	}
	n.target = to.node
	n.target.uses++
	if b.aliased += to.size; b.aliased > maxAliased {
		b.err = b.src.errorf(n.line, "aliases expand to more than %d values", maxAliased).
			WithHint("use fewer aliases of aliases, or move the ingress into a file of its own")
	}
}

func (b *builder) entries(n *Node, content []*yaml.Node, depth int) {
	size := len(content) / 2
	n.kids = make([]*Node, 0, size)
	if size >= indexFrom {
		n.index = make(map[string]*Node, size)
	}
	for i := range size {
		key := b.node(content[2*i], n, depth)
		value := b.node(content[2*i+1], n, depth)
		value.key = key
		if name, ok := value.name(); ok {
			if value.twin = n.own(name); value.twin != nil {
				value.duplicated, value.twin.duplicated = true, true
			}
			if n.index != nil {
				n.index[name] = value
			}
		} else if value.isMerge() {
			n.merges = append(n.merges, value)
		}
		n.kids = append(n.kids, value)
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
	if y.Tag == nullTag {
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
