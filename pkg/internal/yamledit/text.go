package yamledit

import "strings"

// text is a file's content. Its methods take and return byte offsets, and know line breaks as the
// parser does: LF, CRLF, CR, NEL, LS and PS.
type text string

const (
	bom                = "\ufeff"
	nextLine           = "\u0085"
	lineSeparator      = "\u2028"
	paragraphSeparator = "\u2029"
)

// at returns the byte at p, or 0 outside the text.
func (t text) at(p int) byte {
	if p < 0 || p >= len(t) {
		return 0
	}
	return t[p]
}

func (t text) has(p int, prefix string) bool {
	return p <= len(t) && strings.HasPrefix(string(t[p:]), prefix)
}

// first returns the start of the first line.
func (t text) first() int {
	if t.has(0, bom) {
		return len(bom)
	}
	return 0
}

// breakAt returns the length of the line break at p, or 0.
func (t text) breakAt(p int) int {
	switch c := t.at(p); {
	case c == '\r' && t.at(p+1) == '\n', c == nextLine[0] && t.has(p, nextLine):
		return 2
	case c == '\n', c == '\r':
		return 1
	case c == lineSeparator[0] && (t.has(p, lineSeparator) || t.has(p, paragraphSeparator)):
		return 3
	}
	return 0
}

// breakBefore returns the length of the line break that ends at p, or 0.
func (t text) breakBefore(p int) int {
	for size := 3; size > 0; size-- {
		if t.breakAt(p-size) == size {
			return size
		}
	}
	return 0
}

func (t text) isLineEnd(p int) bool { return p >= len(t) || t.breakAt(p) > 0 }

func (t text) isLineStart(p int) bool { return p <= t.first() || t.breakBefore(p) > 0 }

func (t text) isBlank(p int) bool { return t.at(p) == ' ' || t.at(p) == '\t' }

// endsWord reports whether p is at white space or the end.
func (t text) endsWord(p int) bool { return t.isBlank(p) || t.isLineEnd(p) }

func (t text) wordEnd(p int) int {
	for !t.endsWord(p) {
		p++
	}
	return p
}

func (t text) skipBlanks(p int) int {
	for t.isBlank(p) {
		p++
	}
	return p
}

func (t text) skipBlanksBack(p int) int {
	for t.isBlank(p - 1) {
		p--
	}
	return p
}

// skipSpace skips blanks and line breaks.
func (t text) skipSpace(p int) int {
	for p = t.skipBlanks(p); t.breakAt(p) > 0; {
		p = t.skipBlanks(p + t.breakAt(p))
	}
	return p
}

// skipSpaceBack is skipSpace backwards.
func (t text) skipSpaceBack(p int) int {
	for p = t.skipBlanksBack(p); t.breakBefore(p) > 0; {
		p = t.skipBlanksBack(p - t.breakBefore(p))
	}
	return p
}

// token skips white space and comments.
func (t text) token(p int) int {
	for p = t.skipSpace(p); t.at(p) == '#'; {
		p = t.skipSpace(t.lineEnd(p))
	}
	return p
}

func (t text) lineStart(p int) int {
	for !t.isLineStart(p) {
		p--
	}
	return p
}

// lineEnd returns the offset of the break that ends p's line.
func (t text) lineEnd(p int) int {
	for !t.isLineEnd(p) {
		p++
	}
	return p
}

// lineAfter returns the start of the line below p. Editors and git see no break in NEL, LS and PS,
// so a line that ends in one of them and a common break counts once.
func (t text) lineAfter(p int) int {
	end := t.lineEnd(p)
	next := end + t.breakAt(end)
	if rest := t.skipBlanks(next); t.at(end) >= nextLine[0] && t.breakAt(rest) > 0 {
		return rest + t.breakAt(rest)
	}
	return next
}

func (t text) column(p int) int { return p - t.lineStart(p) }

// indentation returns the blanks that p's line starts with.
func (t text) indentation(p int) string {
	start := t.lineStart(p)
	return string(t[start:t.skipBlanks(start)])
}

// opensLine reports whether only blanks precede p on its line.
func (t text) opensLine(p int) bool { return t.isLineStart(t.skipBlanksBack(p)) }

// closesLine reports whether only blanks and a comment follow p on its line.
func (t text) closesLine(p int) bool {
	p = t.skipBlanks(p)
	return t.isLineEnd(p) || t[p] == '#'
}

// hasComment reports whether there is a comment in a stretch that holds no scalar.
func (t text) hasComment(from, to int) bool { return strings.Contains(string(t[from:to]), "#") }

// eolOf returns the break of p's line.
func (t text) eolOf(p int) string { return t.eol(t.lineAfter(p)) }

// eol returns the line break for a new line at p: the last one before it, else the first after it.
func (t text) eol(p int) string {
	i := strings.LastIndexAny(string(t[:p]), "\r\n")
	if i < 0 {
		i = strings.IndexAny(string(t), "\r\n")
	}
	switch {
	case i < 0:
		return "\n"
	case t.has(i, "\r\n"), t[i] == '\n' && t.at(i-1) == '\r':
		return "\r\n"
	}
	return string(t[i : i+1])
}
