package yamledit

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// checkEnter refuses a change inside n that would not show in n alone.
func checkEnter(n *Node) error {
	switch {
	case n.target != nil:
		return n.src.errorf(n.Line(), "%s is the alias *%s, so a change would also reach line %d", n.describe(), n.text, n.target.Line()).
			WithHint("write the value out in place of *%s", n.text)
	case n.uses() > 0:
		return sharedError(n)
	case n.duplicated:
		return duplicateError(n)
	case n.isMerge():
		return n.src.errorf(n.key.Line(), "the change lies inside a merge key (<<)").
			WithHint("write the merged entries out in place of <<")
	}
	return nil
}

// checkPlace refuses a node that is where nothing can be spliced.
func checkPlace(n *Node) error {
	host := n.src.host
	switch {
	case n.parent.Kind() == Map && n.key == nil:
		return errNoNode
	case n.src.located, host != nil && host.isBlank():
		return nil
	case host != nil && host.style != literal:
		return n.src.errorf(host.Line(), "%s is a folded, quoted or plain string, whose YAML cannot be edited in place", host.describe()).
			WithHint("write it as a literal block string: put | after the colon and the YAML on indented lines below")
	}
	return layoutError(n.src, n.Line())
}

// checkUnmerged refuses a key that a merge supplies, unless the map's own value overrides it. That
// takes a value below the merge key: above it, parsers differ on which one wins.
func (d *draft) checkUnmerged(key string, own *Node) error {
	if d.fresh {
		return nil
	}
	_, merge := d.old.merged(key)
	if merge == nil || own != nil && own.lead() > merge.lead() {
		return nil
	}
	return merge.src.errorf(merge.key.Line(), "%q in %s comes from a merge key (<<)", key, d.old.describe()).
		WithHint("move %q out of the merged map and write it here", key)
}

// checkDrop refuses to drop old content that an alias needs.
func (d *draft) checkDrop() error {
	if d.fresh {
		return nil
	}
	return checkUnused(d.old)
}

// checkUnused refuses a node with an anchor, on it or inside it, that is used from outside.
func checkUnused(n *Node) error {
	var anchors, aliases []*Node
	n.walk(func(inner *Node) {
		if inner.uses() > 0 {
			anchors = append(anchors, inner)
		} else if inner.target != nil {
			aliases = append(aliases, inner)
		}
	})
	inside := map[*Node]int{}
	for _, alias := range aliases {
		inside[alias.target]++
	}
	for _, anchor := range anchors {
		if anchor.uses() > inside[anchor] {
			return sharedError(anchor)
		}
	}
	return nil
}

func (e *Editor) checkKind(d *draft, form form) error {
	kind, name := Map, "map"
	if form == listForm {
		kind, name = List, "list"
	}
	switch {
	case d.kind() == kind:
		return nil
	case d.fresh:
		return fmt.Errorf("yamledit: an earlier edit set what is no %s", name)
	}
	return e.src.errorf(d.old.Line(), "%s is not a %s", d.old.describe(), name).
		WithHint("make it a %s, or %s if it is to be empty", name, brackets(kind))
}

func sharedError(n *Node) error {
	line := 0
	for _, root := range n.src.docs {
		root.walk(func(alias *Node) {
			if alias.target == n && line == 0 {
				line = alias.Line()
			}
		})
	}
	return n.src.errorf(n.Line(), "%s has the anchor &%s, so a change would also reach its alias on line %d", n.describe(), n.anchor(), line).
		WithHint("write the value out in place of each *%s", n.anchor())
}

func duplicateError(n *Node) error {
	name, _ := n.name()
	last := n.parent.own(name)
	return n.src.errorf(last.key.Line(), "%s is a duplicate key, also on line %d", n.describe(), last.twin().key.Line()).
		WithHint("join the two into one")
}

func layoutError(src *source, line int) error {
	return src.errorf(line, "the YAML here is laid out so that the change would alter something else as well").
		WithHint("rewrite this part in plain block style, without comments or blank lines right below a block string, or make the change by hand")
}

func openEndError(n *Node) error {
	return n.src.errorf(n.Line(), "%s ends in a block string with no final newline, whose value a line below it would change", n.describe()).
		WithHint("end that string with a newline")
}

// describe names a node by its path, as in spec.listeners[0].
func (n *Node) describe() string {
	var parts []string
	for ; n != nil; n = n.outer() {
		if name, ok := n.name(); ok {
			if strings.ContainsFunc(name, func(r rune) bool { return !strconv.IsPrint(r) }) {
				name = strconv.Quote(name)
			}
			parts = append(parts, "."+name)
		} else if n.parent.Kind() == List {
			parts = append(parts, fmt.Sprintf("[%d]", slices.Index(n.parent.kids, n)))
		}
	}
	if len(parts) == 0 {
		return "the document"
	}
	slices.Reverse(parts)
	return strings.TrimPrefix(strings.Join(parts, ""), ".")
}
