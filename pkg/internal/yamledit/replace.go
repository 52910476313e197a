package yamledit

import "strings"

// replace writes a fresh draft in the place of n.
func (s *splicer) replace(n *Node, d *draft, r renderer) {
	s.dropTag(n)
	r.keepQuoting(n, d)
	switch {
	case n.parent.isFlow() || r.json:
		indent := s.flowLines(n, &r)
		s.putInline(n, r.flow(d, indent))
	case d.form == documentForm:
		s.putDocument(n, d.added[0], r)
	case d.isBlock():
		s.putBlock(n, d.kind(), r.ordered(d), r)
	default:
		s.putInline(n, r.scalar(d, false))
	}
}

// dropTag removes n's tag, which was that of its old value, and keeps its anchor.
func (s *splicer) dropTag(n *Node) {
	switch {
	case !n.tagged:
	case n.anchor() != "":
		s.put(n.start(), n.head(), "&"+n.anchor())
	case !s.opensLine(n.start()):
		s.cut(s.skipBlanksBack(n.start()), n.head())
	default:
		s.cut(n.start(), s.skipBlanks(n.head()))
	}
}

// putInline replaces n's content with a value that needs no line of its own.
func (s *splicer) putInline(n *Node, value string) {
	switch {
	case n.isEmpty() && n.parent == nil:
		at := s.lineAfter(n.end())
		s.insert(at, spaces(n.src.margin)+value+s.eol(at))
	case n.isEmpty():
		s.insert(n.head(), s.missingColon(n)+" "+value)
	case n.isBlockScalar():
		end := n.body() + len(s.header(n.body()))
		s.put(n.body(), end, value+s.commentGap(end))
		s.cut(s.lineAfter(n.body()), s.lineAfter(n.end()))
	case n.style != block:
		s.put(n.body(), n.end(), value+s.commentGap(n.end()))
	case n.parent == nil || !s.opensLine(n.body()):
		s.put(n.body(), s.lineEnd(n.kids[0].end()), value)
		s.cutEntries(n.kids[1:])
	default:
		s.insert(n.head(), " "+value)
		s.cutEntries(n.kids)
	}
}

// commentGap returns a space if a comment starts right at p. The parser takes that after a quote or
// bracket, but after a plain value it would be part of it.
func (t text) commentGap(p int) string {
	if t.at(p) == '#' {
		return " "
	}
	return ""
}

// missingColon returns what a value needs before it if its key has no colon, as in "? key".
func (s *splicer) missingColon(n *Node) string {
	switch {
	case n.mark() >= 0 || n.key == nil:
		return ""
	case n.parent.isFlow():
		return ":"
	}
	return s.eolOf(n.head()) + spaces(n.parent.indent()) + ":"
}

func (s *splicer) cutEntries(entries []*Node) {
	for _, n := range entries {
		s.cutLines(n.lead(), n.end())
	}
}

// putBlock replaces n's content with a block collection of the entries.
func (s *splicer) putBlock(n *Node, kind Kind, entries []*draft, r renderer) {
	r.eol = s.eolOf(n.head())
	indent := n.src.margin
	switch {
	case n.style == block && n.kind == kind:
		indent = n.indent()
	case n.parent.Kind() == Map:
		indent = n.parent.indent() + r.offset(kind)
	case n.parent.Kind() == List:
		indent = n.parent.indent() + r.dashWidth
	}
	lines := r.nested().entries(kind, entries, indent)
	if n.parent.Kind() == List && n.head() == n.mark() && !s.opensLine(n.body()) && s.skipBlanks(n.end()) == s.lineEnd(n.end()) {
		s.put(n.mark(), s.lineAfter(n.end()), lines[n.parent.indent()+1:])
		return
	}
	s.insert(n.head(), s.missingColon(n))
	s.insert(s.clear(n), lines)
}

// clear removes n's content, but no comment beside it, and returns where lines can take its place.
func (s *splicer) clear(n *Node) int {
	end := n.end()
	if n.isBlockScalar() {
		end = n.body() + len(s.header(n.body()))
		s.cut(s.lineAfter(n.body()), s.lineAfter(n.end()))
	}
	switch {
	case n.isEmpty():
	case !s.opensLine(n.body()):
		s.put(s.skipBlanksBack(n.body()), end, s.commentGap(end))
	case n.style == block:
		s.cutEntries(n.kids)
	case s.isLineEnd(s.skipBlanks(end)):
		s.cutLines(n.body(), end)
	default:
		s.cut(n.body(), s.skipBlanks(end))
	}
	return s.lineAfter(n.end())
}

// putDocument replaces n's content with a block string that holds root.
func (s *splicer) putDocument(n *Node, root *draft, r renderer) {
	r.eol = s.eolOf(n.head())
	header, indent := "|", n.src.margin+r.step
	if n.parent != nil {
		indent = n.parent.indent() + r.step
	}
	if n.style == literal {
		if header = s.header(n.body()); strings.ContainsAny(header, "123456789") {
			indent = n.indent()
		}
	}
	s.putInline(n, header)
	at := s.lineAfter(n.end())
	if n.style == block {
		at = s.lineAfter(n.head())
	}
	var b strings.Builder
	r.document(&b, root, indent)
	s.insert(at, b.String())
}
