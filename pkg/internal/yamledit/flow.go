package yamledit

import "strings"

// flow edits a collection in braces or brackets. The renderer is that of its parent.
func (s *splicer) flow(n *Node, d *draft, outer renderer) {
	kept, added := s.drafts.remaining(n.kids), d.additions()
	switch {
	case len(n.kids) == 0:
		s.fillEmpty(n, added, outer)
		return
	case len(kept)+len(added) == 0 && n.style == pair:
		s.put(n.body(), n.end(), brackets(Map))
		return
	case len(kept)+len(added) == 0 && !s.hasLooseComments(n):
		s.cut(n.body()+1, n.end()-1)
		return
	}
	f := flowEdit{splicer: s, n: n, renderer: s.rendererFor(n), left: len(kept) + len(added), comma: -1}
	f.trailing = n.kids[len(n.kids)-1].comma() >= 0
	wrap := n.style == pair && len(added) > 0
	if wrap {
		s.insert(n.body(), "{")
	}
	at := place(kept, added)
	if last := len(kept) - 1; last >= 0 && n.kind == Map && s.lacksBlank(kept[last]) {
		at.moveBefore(kept, last)
	}
	f.run(at)
	if wrap {
		s.put(n.end(), n.end(), "}")
	}
}

// fillEmpty adds the first entries to {} or [].
func (s *splicer) fillEmpty(n *Node, added []*draft, r renderer) {
	if len(added) == 0 {
		return
	}
	added = inNumericOrder(added)
	switch {
	case s.hasComment(n.body(), n.end()):
		entries := r.nested().flowEntries(n.kind, added, ","+r.gap, nil)
		s.insert(s.lineAfter(n.body()), s.indentation(n.body())+r.unit+entries+s.eolOf(n.body()))
	case n.parent.isFlow() || r.json:
		indent := s.flowLines(n, &r)
		s.put(n.body(), n.end(), r.nested().flowCollection(n.kind, added, indent))
	default:
		s.putBlock(n, n.kind, added, r)
	}
}

// flowLines returns the indentation of an entry of a flow collection that has its lines to itself,
// and readies the renderer to give its value several. For any other entry it returns nil.
func (s *splicer) flowLines(n *Node, r *renderer) *string {
	if n.parent == nil || !s.hasOwnLines(n) {
		return nil
	}
	r.eol = s.eolOf(n.lead())
	return new(s.indentation(n.lead()))
}

// hasOwnLines reports whether an entry of a flow collection, with its comma, shares no line.
func (s *splicer) hasOwnLines(n *Node) bool {
	return n.parent.style == flow && s.opensLine(n.lead()) && s.endsLine(n)
}

// endsLine reports whether an entry of a flow collection, with its comma, is the last on its line.
func (s *splicer) endsLine(n *Node) bool {
	if n.comma() < 0 {
		return s.closesLine(n.end())
	}
	return s.skipBlanks(n.end()) == n.comma() && s.closesLine(n.comma()+1)
}

// hasLooseComments reports whether a flow collection holds a comment that trails none of its entries.
func (s *splicer) hasLooseComments(n *Node) bool {
	from := n.body()
	for _, kid := range n.kids {
		if s.hasComment(from, kid.lead()) {
			return true
		}
		if from = kid.end(); s.hasOwnLines(kid) {
			from = s.lineEnd(from)
		}
	}
	return s.hasComment(from, n.end())
}

// needsBlank reports whether an entry of a flow collection ends in a colon or tag, which would
// swallow a comma or bracket right after it.
func (n *Node) needsBlank() bool {
	if n.style == pair {
		n = n.kids[0]
	}
	return n.isEmpty() && n.mark() >= 0
}

// lacksBlank reports whether a comma after the entry would take a blank that is not there yet.
func (s *splicer) lacksBlank(n *Node) bool {
	d := s.drafts[n]
	return n.needsBlank() && !s.isBlank(n.end()-1) && (d == nil || !d.fresh)
}

// flowEdit goes through a flow collection's entries and keeps the commas right.
type flowEdit struct {
	*splicer
	n        *Node
	renderer *renderer
	trailing bool // the last entry has a comma
	left     int  // entries of the result that are still to come

	comma int // the comma after the result's latest entry if that is an old one; else -1
	tail  int // where that entry ends; 0 once a comment or a new line follows it
	seen  int // how far the text after tail has been searched for comments
}

func (f *flowEdit) run(at placement) {
	f.insertFirst(at[nil])
	for i, kid := range f.n.kids {
		var next *Node
		if i+1 < len(f.n.kids) {
			next = f.n.kids[i+1]
		}
		if f.drafts.removes(kid) {
			f.remove(kid, next == nil)
			continue
		}
		f.left--
		f.comma, f.tail, f.seen = kid.comma(), kid.end(), kid.end()
		f.node(kid, f.renderer)
		f.after(kid, next, at[kid])
	}
	if f.comma >= 0 && !f.trailing {
		f.cut(f.comma, f.comma+1)
	}
}

func (f *flowEdit) insertFirst(added []*draft) {
	if len(added) == 0 {
		return
	}
	first := f.n.kids[0]
	if f.hasOwnLines(first) {
		f.lines(f.startWithComments(f.n), first, added)
		return
	}
	entries := f.renderer.flowEntries(f.n.kind, added, ","+f.renderer.gap, nil)
	if f.left -= len(added); f.left > 0 {
		entries += "," + f.renderer.gap
	} else if f.trailing {
		entries += ","
	}
	f.insert(first.lead(), entries)
}

func (f *flowEdit) after(kid, next *Node, added []*draft) {
	if len(added) == 0 {
		return
	}
	comma := ","
	if f.lacksBlank(kid) {
		comma = " ,"
	}
	if model := f.lineModel(kid, next); model != nil {
		if kid.comma() < 0 {
			f.insert(kid.end(), comma)
		}
		f.lines(f.lineAfter(kid.end()), model, added)
		f.comma, f.tail = -1, 0
		return
	}
	gap := f.renderer.gap
	if kid.comma() < 0 && f.opensLine(kid.lead()) {
		gap = f.eol(kid.lead()) + f.indentation(kid.lead())
	}
	f.left -= len(added)
	f.insert(kid.end(), comma+gap+f.renderer.flowEntries(f.n.kind, added, ","+gap, nil))
}

// lineModel returns the entry whose indentation a new line after kid takes, or nil if what follows
// kid goes on kid's line.
func (f *flowEdit) lineModel(kid, next *Node) *Node {
	switch {
	case f.hasOwnLines(kid):
		return kid
	case next != nil && f.endsLine(kid):
		return next
	}
	return nil
}

// lines inserts entries on lines of their own, indented like their neighbour.
func (f *flowEdit) lines(at int, neighbour *Node, added []*draft) {
	r := *f.renderer
	r.eol = f.eol(at)
	indent := f.indentation(neighbour.lead())
	nested := &indent
	if len(neighbour.kids) > 0 && !f.opensLine(neighbour.kids[0].lead()) {
		nested = nil
	}
	entries := indent + r.flowEntries(f.n.kind, added, ","+r.eol+indent, nested)
	if f.left -= len(added); f.left > 0 || f.trailing {
		entries += ","
	}
	f.insert(at, entries+r.eol)
}

func (f *flowEdit) remove(kid *Node, last bool) {
	if f.tail > 0 && f.hasComment(f.seen, kid.lead()) {
		f.tail = 0
	}
	f.seen = kid.end()
	switch {
	case f.hasOwnLines(kid):
		f.cutLines(kid.lead(), kid.end())
		f.seen = f.lineEnd(kid.end())
	case f.tail > 0 && (last || !f.opensLine(kid.lead())):
		// It goes with the comma before it, and leaves its own to the entry before.
		f.cut(f.tail, kid.end())
		f.comma, f.tail = kid.comma(), kid.end()
	default:
		f.cut(kid.lead(), kid.end())
		if kid.comma() >= 0 {
			f.cutComma(kid)
		}
		f.tail = 0
	}
}

// cutComma removes an entry's comma, and the blanks that would be left over.
func (f *flowEdit) cutComma(kid *Node) {
	from, to := kid.comma(), kid.comma()+1
	if strings.Trim(string(f.text[kid.end():from]), " \t") == "" {
		from = kid.end()
	}
	if next := f.skipBlanks(to); f.at(next) != '#' {
		to = next
	}
	f.cut(from, to)
}
