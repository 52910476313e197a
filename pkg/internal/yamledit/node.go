// Package yamledit reads YAML and changes it by splicing bytes, so that every line a change does
// not concern stays as it was.
//
// The parser gives the tree, and a second pass finds the bytes of each node. An Editor collects
// drafts of the nodes that change. Apply turns the drafts into splices, parses the result, and
// returns it only if its tree is the original one with the drafts applied.
package yamledit

import (
	"iter"

	"portctl/pkg/internal/fault"
)

// Kind is the shape of a node.
type Kind uint8

// The kinds. Missing is that of a nil node.
const (
	Missing Kind = iota
	Null
	Scalar
	Map
	List
)

// style is how a node is written.
type style uint8

const (
	plain style = iota
	singleQuoted
	doubleQuoted
	literal
	folded
	block
	flow
	pair // a map of one entry without braces, as in [a: b]
	aliased
)

// tag is a node's type, as far as it matters here.
type tag uint8

const (
	otherTag tag = iota
	strTag
	intTag
	nullTag
	mergeTag
)

// Node is a value in a file. Its methods are safe on nil, and read through aliases and merge keys.
type Node struct {
	// What Get and Text need comes first, as their time is that of fetching it from memory.
	target *Node   // what an alias names
	kids   []*Node // a map's values or a list's items
	text   string
	// marks has a byte of a hash for each key of a small map. A larger one has an index among its extras.
	marks [indexFrom - 1]byte
	kind  Kind
	tag   tag

	style      style
	tagged     bool // the tag is written out
	duplicated bool // another value has the same key
	// open says that the node ends in a block scalar whose value a line break after it would change.
	open bool

	line   int32
	at     span
	src    *source
	parent *Node
	key    *Node // set on the values of a map
	origin *Node // set on a derived node: the written one that it stands for
	extras *extras
}

// Entry is a key of a map with its value.
type Entry struct{ Key, Value *Node }

func (n *Node) resolved() *Node {
	if n != nil && n.target != nil {
		return n.target
	}
	return n
}

// Kind returns the node's shape.
func (n *Node) Kind() Kind {
	if n == nil {
		return Missing
	}
	return n.resolved().kind
}

// Text returns a scalar's value, and "" for any other node.
func (n *Node) Text() string {
	if n.Kind() != Scalar {
		return ""
	}
	return n.resolved().text
}

// IsString reports whether YAML reads the node as a string, unlike 53, true or 1.5.
func (n *Node) IsString() bool { return n.Kind() == Scalar && n.resolved().tag == strTag }

// DuplicateLine returns the line of the node's key if its map has that key twice, else 0.
func (n *Node) DuplicateLine() int {
	if n == nil || !n.duplicated {
		return 0
	}
	return n.key.Line()
}

// Line returns the node's line in the file, or 0 for nil.
func (n *Node) Line() int {
	if n == nil {
		return 0
	}
	return int(n.line)
}

// Position returns the node's file and line, which are zero for nil.
func (n *Node) Position() fault.Position {
	if n == nil {
		return fault.Position{}
	}
	return fault.Position{File: n.src.name, Line: n.Line()}
}

// Items returns a list's items. The caller must not change the slice.
func (n *Node) Items() []*Node {
	if n.Kind() != List {
		return nil
	}
	return n.resolved().kids
}

// Get follows keys through maps, and returns nil where one is absent. Keys match by their text, so
// "53" also finds the integer 53. Of duplicate keys the last wins.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		if n.Kind() != Map {
			return nil
		}
		m := n.resolved()
		if n = m.own(key); n == nil {
			n, _ = m.merged(key)
		}
	}
	return n
}

// Entries returns a map's entries in file order, with duplicates, and with the merged entries that
// are not overridden.
func (n *Node) Entries() []Entry {
	if n.Kind() != Map {
		return nil
	}
	n = n.resolved()
	entries := make([]Entry, 0, len(n.kids))
	var supplier map[string]int
	sources := 0
	for _, value := range n.kids {
		if !value.isMerge() {
			entries = append(entries, Entry{value.key, value})
			continue
		}
		if supplier == nil {
			supplier = map[string]int{}
		}
		for _, from := range value.mergeSources() {
			sources++
			for _, e := range from.Entries() {
				name, _ := e.Value.name()
				if n.own(name) == nil && (supplier[name] == 0 || supplier[name] == sources) {
					supplier[name] = sources
					entries = append(entries, e)
				}
			}
		}
	}
	return entries
}

// All yields the keys and values of Entries.
func (n *Node) All() iter.Seq2[*Node, *Node] {
	return func(yield func(key, value *Node) bool) {
		for _, value := range n.values() {
			if !yield(value.key, value) {
				return
			}
		}
	}
}

// values returns those of Entries, and copies them only for a map with merge keys.
func (n *Node) values() []*Node {
	if n.Kind() != Map {
		return nil
	}
	if n = n.resolved(); n.merges() == nil {
		return n.kids
	}
	var values []*Node
	for _, e := range n.Entries() {
		values = append(values, e.Value)
	}
	return values
}

// name returns the text of the key whose value is n, if that key is a scalar and merges nothing.
func (n *Node) name() (string, bool) {
	if kind := n.key.Kind(); kind != Scalar && kind != Null || n.isMerge() {
		return "", false
	}
	return n.key.resolved().text, true
}

func (n *Node) isMerge() bool { return n.key != nil && n.key.tag == mergeTag }

// own returns the last value that the map itself has for key.
func (n *Node) own(key string) *Node {
	if len(n.kids) >= indexFrom {
		return n.extras.index[key]
	}
	mark := markOf(key)
	for i := len(n.kids) - 1; i >= 0; i-- {
		if n.marks[i] != mark {
			continue
		}
		if name, ok := n.kids[i].name(); ok && name == key {
			return n.kids[i]
		}
	}
	return nil
}

func markOf(key string) byte {
	if key == "" {
		return 0
	}
	return key[0]*31 + key[len(key)-1]*7 + byte(len(key))
}

// addValue gives a map one more value, which has its key.
func (n *Node) addValue(value *Node) {
	n.kids = append(n.kids, value)
	unindexed := n.kids[len(n.kids)-1:]
	switch {
	case len(n.kids) < indexFrom:
		n.marks[len(n.kids)-1] = markOf(value.key.resolved().text)
		return
	case len(n.kids) == indexFrom:
		n.editExtras().index, unindexed = make(map[string]*Node, cap(n.kids)), n.kids
	}
	for _, value := range unindexed {
		if name, ok := value.name(); ok {
			n.extras.index[name] = value
		}
	}
}

// merged returns the value that the map's merge keys supply for key, and the merge that does.
func (n *Node) merged(key string) (value, merge *Node) {
	for _, merge := range n.merges() {
		for _, from := range merge.mergeSources() {
			if value := from.Get(key); value != nil {
				return value, merge
			}
		}
	}
	return nil, nil
}

func (n *Node) mergeSources() []*Node {
	if n.Kind() == List {
		return n.Items()
	}
	return []*Node{n}
}

// isEmpty reports whether the node has no text beyond an anchor or tag, like the value in "a:".
func (n *Node) isEmpty() bool { return n.style == plain && n.text == "" }

func (n *Node) isQuoted() bool { return n.style == singleQuoted || n.style == doubleQuoted }

func (n *Node) isBlockScalar() bool { return n.style == literal || n.style == folded }

func (n *Node) isFlow() bool { return n != nil && (n.style == flow || n.style == pair) }

// walk visits n and all that is written inside it. It follows no alias.
func (n *Node) walk(visit func(*Node)) {
	visit(n)
	for _, kid := range n.kids {
		if kid.key != nil {
			kid.key.walk(visit)
		}
		kid.walk(visit)
	}
}
