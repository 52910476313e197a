package yamledit

import (
	"regexp"
	"strconv"
	"strings"

	"portctl/pkg/internal/fault"
)

// Placed returns a copy of n for content that a template made. Each node has the position that place gives it, but is
// written in no file, so that an edit cannot reach what really stands there.
func Placed(n *Node, place func(*Node) fault.Position) *Node {
	sources := map[string]*source{}
	var copyOf func(n, parent *Node) *Node
	copyOf = func(n, parent *Node) *Node {
		at, from := place(n), n.resolved()
		if sources[at.File] == nil {
			sources[at.File] = &source{name: at.File, bareEnd: -1, placed: true}
		}
		c := &Node{src: sources[at.File], parent: parent, line: int32(at.Line), kind: from.kind, tag: from.tag, text: from.text}
		c.kids = make([]*Node, 0, len(from.kids))
		if c.tag == strTag {
			c.style = doubleQuoted
		}
		for _, item := range n.Items() {
			c.kids = append(c.kids, copyOf(item, c))
		}
		for key, value := range n.All() {
			value := copyOf(value, c)
			value.key = copyOf(key, c)
			c.addValue(value)
		}
		return c
	}
	return copyOf(n, nil)
}

// PlacedAt returns a null that has a position and is written in no file.
func PlacedAt(at fault.Position) *Node {
	return Placed(&Node{kind: Null}, func(*Node) fault.Position { return at })
}

// IsPlaced reports whether the node, or the string that it is in, comes from Placed.
func (n *Node) IsPlaced() bool {
	return n != nil && (n.src.placed || n.src.host.IsPlaced())
}

var (
	bareScalar = regexp.MustCompile(`^[-+.\w:]+$`)
	oldBoolean = regexp.MustCompile(`^(y|Y|yes|Yes|YES|n|N|no|No|NO|on|On|ON|off|Off|OFF)$`)
)

// Flow returns the content of n as one line of YAML with no aliases. A word such as `no` that is written without
// quotes stays so, since YAML 1.1 reads it as a boolean.
func Flow(n *Node) string {
	var b strings.Builder
	writeFlow(&b, n)
	return b.String()
}

func writeFlow(b *strings.Builder, n *Node) {
	switch n.Kind() {
	case Map:
		b.WriteString("{")
		for key, value := range n.All() {
			writeQuoted(b, key.Text())
			b.WriteString(": ")
			writeFlow(b, value)
			b.WriteString(", ")
		}
		b.WriteString("}")
	case List:
		b.WriteString("[")
		for _, item := range n.Items() {
			writeFlow(b, item)
			b.WriteString(", ")
		}
		b.WriteString("]")
	case Scalar:
		n = n.resolved()
		writtenBare := n.Written().text == n.text && n.Written().style == plain && !n.Written().tagged
		if n.IsString() && writtenBare && len(n.text) <= len("false") && oldBoolean.MatchString(n.text) || !n.IsString() && bareScalar.MatchString(n.text) {
			b.WriteString(n.text)
		} else {
			writeQuoted(b, n.text)
		}
	default:
		b.WriteString("null")
	}
}

func writeQuoted(b *strings.Builder, text string) {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		b.WriteString(strconv.Quote(text))
		return
	}
	b.WriteByte('"')
	b.WriteString(text)
	b.WriteByte('"')
}
