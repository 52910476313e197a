package yamledit

import "slices"

// A derived node is what a patch, a merge or a variable makes of written nodes. It reads like any
// other and has the position of the written node that it stands for, but only that one can be edited.
// Derived trees share whatever did not change with the trees that they were made from.

func derive(origin *Node, kind Kind) *Node {
	origin = origin.Written()
	return &Node{src: origin.src, origin: origin, line: origin.line, kind: kind}
}

// DerivedScalar returns a scalar that stands for origin.
func DerivedScalar(origin *Node, text string, isString bool) *Node {
	n := derive(origin, Scalar)
	if n.text = text; isString {
		n.tag = strTag
	}
	return n
}

// DerivedNull returns a null that stands for origin.
func DerivedNull(origin *Node) *Node { return derive(origin, Null) }

// DerivedList returns a list that stands for origin.
func DerivedList(origin *Node, items []*Node) *Node {
	n := derive(origin, List)
	n.kids = items
	return n
}

// DerivedMap returns a map that stands for origin.
func DerivedMap(origin *Node, entries []Entry) *Node {
	n := derive(origin, Map)
	n.kids = make([]*Node, 0, len(entries))
	for _, e := range entries {
		value := e.Value
		if value.key != e.Key {
			value = derive(e.Value, Missing)
			value.key, value.target, value.duplicated = e.Key, e.Value.resolved(), e.Value.duplicated
		}
		n.addValue(value)
	}
	return n
}

// Written returns the node in a file that n stands for, which is n itself unless it is derived.
func (n *Node) Written() *Node {
	if n != nil && n.origin != nil {
		return n.origin
	}
	return n
}

// Resolved returns the node that n is only a copy of under another key, or else n. Nodes that resolve alike read alike.
func (n *Node) Resolved() *Node {
	if n != nil && n.origin != nil && n.target != nil && n.origin == n.target.Written() {
		return n.target
	}
	return n
}

// Key returns the key of a map's value, or nil.
func (n *Node) Key() *Node {
	if n == nil {
		return nil
	}
	return n.key
}

// Parent returns the written map or list that holds the node, or nil for a document's root.
func (n *Node) Parent() *Node {
	if n == nil {
		return nil
	}
	return n.Written().parent
}

// Overlay lays upper over lower as Helm does with values: maps merge, and anything else replaces.
func Overlay(lower, upper *Node) *Node {
	if upper == nil {
		return lower
	}
	if lower.Kind() != Map || upper.Kind() != Map || lower.resolved() == upper.resolved() {
		return upper
	}
	entries := make([]Entry, 0, lower.Len()+upper.Len())
	for key, value := range lower.All() {
		if upper.Get(key.Text()) == nil {
			entries = append(entries, Entry{key, value})
		}
	}
	for key, value := range upper.All() {
		entries = append(entries, Entry{key, Overlay(lower.Get(key.Text()), value)})
	}
	return DerivedMap(upper, entries)
}

// Nest returns value below the keys, which stand for origin.
func Nest(origin *Node, keys []string, value *Node) *Node {
	for i := len(keys) - 1; i >= 0; i-- {
		value = DerivedMap(origin, []Entry{{DerivedScalar(origin, keys[i], true), value}})
	}
	return value
}

// Rewrite returns n with each scalar, keys included, passed through change.
func Rewrite(n *Node, change func(text string) string) *Node {
	return ReplaceScalars(n, func(scalar *Node) *Node {
		if text := change(scalar.Text()); text != scalar.Text() {
			return DerivedScalar(scalar, text, scalar.IsString())
		}
		return scalar
	})
}

// ReplaceScalars returns n with each scalar, keys included, replaced by what change makes of it.
func ReplaceScalars(n *Node, change func(scalar *Node) *Node) *Node {
	switch n.Kind() {
	case Scalar:
		return change(n)
	case List:
		var items []*Node
		for i, item := range n.Items() {
			if replaced := ReplaceScalars(item, change); replaced != item {
				if items == nil {
					items = slices.Clone(n.Items())
				}
				items[i] = replaced
			}
		}
		if items != nil {
			return DerivedList(n, items)
		}
	case Map:
		var entries []Entry
		for i, value := range n.values() {
			replaced := Entry{ReplaceScalars(value.key, change), ReplaceScalars(value, change)}
			if replaced.Key != value.key || replaced.Value != value {
				if entries == nil {
					entries = n.Entries()
				}
				entries[i] = replaced
			}
		}
		if entries != nil {
			return DerivedMap(n, entries)
		}
	}
	return n
}

// With returns the map n with value below the keys. Maps that have to be made stand for origin.
func With(n, origin *Node, keys []string, value *Node) *Node {
	if len(keys) == 0 || n.Kind() != Map {
		return Nest(origin, keys, value)
	}
	old, entries := n.Get(keys[0]), n.Entries()
	value = With(old, origin, keys[1:], value)
	if value == old {
		return n
	}
	for i, e := range entries {
		if e.Value == old {
			entries[i].Value = value
			return DerivedMap(n, entries)
		}
	}
	return DerivedMap(n, append(entries, Entry{DerivedScalar(origin, keys[0], true), value}))
}
