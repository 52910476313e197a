package yamledit

import (
	"slices"
	"strings"
)

// Len returns how many entries or items are written in a map or a list.
func (n *Node) Len() int {
	if n == nil {
		return 0
	}
	return len(n.resolved().kids)
}

// Mentions reports whether a key or a value below n holds the word.
func Mentions(n *Node, word string) bool {
	if n == nil {
		return false
	}
	n = n.resolved()
	return strings.Contains(n.text, word) ||
		slices.ContainsFunc(n.kids, func(kid *Node) bool { return Mentions(kid.key, word) || Mentions(kid, word) })
}

// Words returns the text of every key and value below n, for a caller that has many words to look for.
func Words(n *Node) string {
	var b strings.Builder
	var add func(*Node)
	add = func(n *Node) {
		if n == nil {
			return
		}
		n = n.resolved()
		b.WriteString(n.text)
		b.WriteByte('\n')
		for _, kid := range n.kids {
			add(kid.key)
			add(kid)
		}
	}
	add(n)
	return b.String()
}
