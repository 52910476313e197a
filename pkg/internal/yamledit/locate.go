package yamledit

import "strings"

// frame is the extent of a document, from its directives or "---" to its "..." or last value.
type frame struct{ start, end int }

// locator finds the spans. The parser reports no ends, and its starts are unreliable for empty
// values, so this walks the text beside the tree, which says what must come next.
type locator struct {
	src *source
	text
	pos     int
	line    int
	counted int  // the offset that line belongs to
	lost    bool // the text was not what the tree said
}

// locate finds the spans of documents, which lie in text[from:to] and start on the given line.
func (s *source) locate(docs []*Node, from, to, line int) (frames []frame, located bool) {
	l := locator{src: s, text: s.text[:to], pos: from, line: line, counted: from}
	for _, root := range docs {
		frames = append(frames, l.document(root))
	}
	return frames, !l.lost && l.token(l.pos) == to
}

func (l *locator) document(root *Node) frame {
	f := frame{start: l.token(l.pos)}
	for p := f.start; l.at(p) == '%'; p = l.token(l.pos) {
		l.pos = l.lineEnd(p)
	}
	l.marker("---")
	root.at.mark = -1
	l.node(root, l.src.margin-1)
	if root.isEmpty() {
		// What fills an empty document goes below its comments.
		root.at.end = offset(max(root.end(), l.skipSpaceBack(l.token(l.pos))))
	}
	f.end = root.end()
	for l.marker("...") {
		f.end = l.pos
	}
	return f
}

func (l *locator) marker(marker string) bool {
	p := l.token(l.pos)
	if !l.has(p, marker) || !l.endsWord(p+len(marker)) || l.column(p) != l.src.margin {
		return false
	}
	l.pos = p + len(marker)
	return true
}

// take moves past the next token if it is c.
func (l *locator) take(c byte) bool {
	p := l.token(l.pos)
	if l.at(p) != c {
		return false
	}
	l.pos = p + 1
	return true
}

func (l *locator) expect(c byte) {
	if !l.take(c) {
		l.lost = true
	}
}

// node locates n. The enclosing block collection is at the given column.
func (l *locator) node(n *Node, outer int) {
	if l.lost {
		return
	}
	n.at.start = -1
	l.properties(n)
	n.at.head = offset(l.pos)
	if !n.isEmpty() {
		l.pos = l.token(l.pos)
	}
	n.at.body = offset(l.pos)
	if n.start() < 0 {
		n.at.start = n.at.body
	}
	n.line = int32(l.lineOf(n.start()))
	switch n.style {
	case aliased:
		l.expect('*')
		l.words(n.text)
	case plain:
		l.words(n.text)
	case singleQuoted, doubleQuoted:
		l.quoted()
	case literal, folded:
		l.blockScalar(n, outer)
	case block:
		l.block(n)
	case flow, pair:
		l.flow(n)
	}
	n.at.end = offset(l.pos)
}

// lineOf counts lines as editors do. Offsets must come in order.
func (l *locator) lineOf(p int) int {
	for ; l.counted < p; l.counted++ {
		if c := l.at(l.counted); c == '\n' || c == '\r' && l.at(l.counted+1) != '\n' {
			l.line++
		}
	}
	return l.line
}

// properties moves past n's anchor and tag, but not those of its first key or of the next node.
func (l *locator) properties(n *Node) {
	anchor, tag := n.anchor() != "", true
	for {
		p := l.token(l.pos)
		switch {
		case anchor && l.at(p) == '&':
			anchor, l.pos = false, min(p+1+len(n.anchor()), len(l.text))
		case tag && l.at(p) == '!' && (n.tagged || l.ownsBareTag(n, p)):
			tag, l.pos = false, l.wordEnd(p)
		default:
			return
		}
		if n.start() < 0 {
			n.at.start = offset(p)
		}
	}
}

// ownsBareTag decides whose the tag "!" at p is, of which the parser keeps no trace.
func (l *locator) ownsBareTag(n *Node, p int) bool {
	end := l.wordEnd(p)
	if tag := l.text[p:end]; n.style == pair || tag != "!" && tag != "!<!>" {
		return false
	}
	next := l.skipBlanks(end)
	if n.anchor() != "" && l.has(next, "&"+n.anchor()) {
		next = l.skipBlanks(next + 1 + len(n.anchor()))
	}
	switch {
	case n.style == block:
		return l.closesLine(next)
	case n.isEmpty():
		return !l.opensLine(p) || l.closesLine(next) || l.at(next) == ':'
	}
	return true
}

// words moves past a plain scalar, which is written as its value but for white space.
func (l *locator) words(value string) {
	if l.has(l.pos, value) {
		l.pos += len(value)
		return
	}
	v := text(value)
	for i := 0; i < len(v); i = v.skipSpace(i + 1) {
		p := l.skipSpace(l.pos)
		if l.at(p) != v[i] {
			l.lost = true
			return
		}
		l.pos = p + 1
	}
}

func (l *locator) quoted() {
	quote := l.at(l.pos)
	for p := l.pos + 1; p < len(l.text); p++ {
		switch c := l.text[p]; {
		case quote == '"' && c == '\\', quote == '\'' && l.has(p, "''"):
			p++
		case c == quote:
			l.pos = p + 1
			return
		}
	}
	l.lost = true
}

// header returns the indicators of the block scalar at p, such as "|-".
func (t text) header(p int) string {
	end := p
	for end < len(t) && strings.IndexByte("|>+-123456789", t[end]) >= 0 {
		end++
	}
	return string(t[p:end])
}

func (l *locator) blockScalar(n *Node, outer int) {
	header := l.header(l.pos)
	n.at.indent = -1
	if i := strings.IndexAny(header, "123456789"); i >= 0 {
		n.at.indent = offset(max(outer, l.src.margin) + int(header[i]-'0'))
	}
	least := max(outer, l.src.margin) + 1
	l.pos = l.lineEnd(l.pos)
	for end := l.pos; end+l.breakAt(end) < len(l.text); {
		start := end + l.breakAt(end)
		end = l.lineEnd(start)
		spaces := end - start - len(strings.TrimLeft(string(l.text[start:end]), " "))
		blank := start+spaces == end
		if n.indent() < 0 {
			if least = max(least, spaces); !blank {
				n.at.indent = offset(least)
			}
		}
		if !blank && spaces < n.indent() {
			break
		}
		if n.indent() >= 0 && end-start > n.indent() || strings.Contains(header, "+") {
			l.pos = end
		}
	}
	n.open = l.pos == l.src.bareEnd && !strings.Contains(header, "-")
}

func (l *locator) block(n *Node) {
	n.at.indent = offset(l.column(l.pos))
	for _, kid := range n.kids {
		kid.at.lead = offset(l.token(l.pos))
		if n.kind == Map {
			l.entry(n, kid)
		} else {
			l.expect('-')
			kid.at.mark = offset(l.pos)
			l.node(kid, n.indent())
		}
		n.open = kid.open || kid.mark() < 0 && kid.key.open
	}
}

func (l *locator) flow(n *Node) {
	if n.kind == Map && l.at(l.pos) == '?' {
		n.style = pair
	}
	if n.style == pair {
		n.kids[0].at.lead, n.kids[0].at.comma = offset(l.pos), -1
		l.entry(n, n.kids[0])
		return
	}
	l.expect(brackets(n.kind)[0])
	for _, kid := range n.kids {
		kid.at.lead, kid.at.comma = offset(l.token(l.pos)), -1
		if n.kind == Map {
			l.entry(n, kid)
		} else {
			l.node(kid, 0)
		}
		if kid.needsBlank() && l.isBlank(kid.end()) {
			kid.at.end++
		}
		if l.take(',') {
			kid.at.comma = offset(l.pos - 1)
		}
	}
	l.expect(brackets(n.kind)[1])
}

// entry locates a key and its value in the map n.
func (l *locator) entry(n, value *Node) {
	explicit := l.at(value.lead()) == '?' && (n.isFlow() || l.endsWord(value.lead()+1))
	if explicit {
		l.pos = value.lead() + 1
	}
	l.node(value.key, n.indent())
	p := l.token(l.pos)
	if l.at(p) != ':' || explicit && !n.isFlow() && (!l.endsWord(p+1) || l.column(p) != n.indent()) {
		here := offset(l.pos)
		value.at.mark, value.at.start, value.at.head, value.at.body, value.at.end = -1, here, here, here, here
		value.line = value.key.line
		return
	}
	l.pos = p + 1
	value.at.mark = offset(l.pos)
	l.node(value, n.indent())
}
