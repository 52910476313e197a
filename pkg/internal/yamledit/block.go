package yamledit

import "strings"

// block edits a block map or list.
func (s *splicer) block(n *Node, d *draft) {
	kept, added := s.drafts.remaining(n.kids), d.additions()
	if len(kept)+len(added) == 0 {
		s.putInline(n, brackets(n.kind))
		return
	}
	at := place(kept, added)
	s.avoidOpenEnd(n, kept, at)
	r := s.rendererFor(n)
	rest := s.insertFirst(n, kept, at[nil], *r)
	for _, kid := range rest {
		if s.drafts.removes(kid) {
			s.cutLines(kid.lead(), kid.end())
			continue
		}
		s.node(kid, r)
		if after := at[kid]; len(after) > 0 {
			s.insertLines(s.endWithComments(kid), n, after, *r)
		}
	}
}

// avoidOpenEnd moves what would follow an open block scalar in front of its entry.
func (s *splicer) avoidOpenEnd(n *Node, kept []*Node, at placement) {
	if len(kept) == 0 {
		return
	}
	last := kept[len(kept)-1]
	if len(at[last]) == 0 || !s.staysOpen(last) {
		return
	}
	if n.kind == List {
		s.err = openEndError(n)
		return
	}
	at.moveBefore(kept, len(kept)-1)
}

// insertFirst inserts entries before the first, and returns the entries that are still to be handled.
// Most of its work is for a first entry that shares its line with a "- ".
func (s *splicer) insertFirst(n *Node, kept []*Node, added []*draft, r renderer) []*Node {
	first := n.kids[0]
	if s.opensLine(first.lead()) {
		if len(added) > 0 {
			s.insertLines(s.startWithComments(n), n, added, r)
		}
		return n.kids
	}
	r.eol = s.eolOf(first.lead())
	lines := strings.TrimLeft(r.entries(n.kind, added, n.indent()), " ")
	switch {
	case !s.drafts.removes(first):
		if len(added) > 0 {
			s.insert(first.lead(), lines+spaces(n.indent()))
		}
		return n.kids
	case len(added) > 0:
		s.put(first.lead(), s.lineAfter(first.end()), lines)
		return n.kids[1:]
	}
	// The first entry that stays moves up to the dash, unless a comment is in the way.
	for i := 1; s.skipSpace(s.lineEnd(n.kids[i-1].end())) == n.kids[i].lead(); i++ {
		if n.kids[i] == kept[0] {
			s.cut(first.lead(), kept[0].lead())
			return n.kids[i:]
		}
	}
	s.cut(s.skipBlanksBack(first.lead()), s.lineEnd(first.end()))
	return n.kids[1:]
}

func (s *splicer) insertLines(at int, n *Node, added []*draft, r renderer) {
	r.eol = s.eol(at)
	s.insert(at, r.entries(n.kind, added, n.indent()))
}

// startWithComments returns the start of the collection's first line, counting the comments right above it.
func (s *splicer) startWithComments(n *Node) int {
	floor := n.head()
	if n.style == flow {
		floor = n.body()
	}
	at := s.lineStart(n.kids[0].lead())
	for at > floor {
		previous := s.lineStart(at - s.breakBefore(at))
		if previous < floor || s.at(s.skipBlanks(previous)) != '#' {
			break
		}
		at = previous
	}
	return at
}

// endWithComments returns the start of the line after an entry. Comments that are indented deeper than the
// entry belong to it; all others belong to what follows. A line of tabs stays with the entry too, as
// the parser takes one only after certain values.
func (s *splicer) endWithComments(n *Node) int {
	at := s.lineAfter(n.end())
	for {
		next := s.skipSpace(at)
		if tab := strings.LastIndexByte(string(s.text[at:next]), '\t'); tab >= 0 {
			at = s.lineAfter(at + tab)
			continue
		}
		if s.at(next) != '#' || s.column(next) <= n.parent.indent() {
			return at
		}
		at = s.lineAfter(next)
	}
}
