package yamledit

import (
	"cmp"
	"slices"
	"strings"
)

// Apply returns the file with the changes made. It parses the result, and returns an error instead
// unless that differs from the original in exactly the intended way.
func (e *Editor) Apply() ([]byte, error) {
	if e.err != nil {
		return nil, e.err
	}
	s := splicer{text: e.src.text, drafts: e.drafts, styles: map[*source]*fileStyle{}}
	s.file(e.src, e.docs)
	if s.err != nil {
		return nil, s.err
	}
	whole := s.result()
	result := whole
	if e.src.bareEnd >= 0 {
		result = whole[:len(whole)-whole.breakBefore(len(whole))]
	}
	if len(s.splices) == 0 {
		return []byte(result), nil
	}
	if len(result) > maxSize {
		return nil, e.src.errorf(0, "the change would make the file larger than %d MiB", maxSize>>20).
			WithHint("move the ingress into a file of its own")
	}
	if e.verify(result) {
		return []byte(result), nil
	}
	// A block string that has become the file's last value needs its line break.
	if result != whole && e.verify(whole) {
		return []byte(whole), nil
	}
	return nil, layoutError(e.src, 1+strings.Count(string(s.text[:s.splices[0].from]), "\n"))
}

// splice replaces text[from:to].
type splice struct {
	from, to int
	with     string
}

// splicer turns drafts into splices.
type splicer struct {
	text
	drafts  drafts
	styles  map[*source]*fileStyle
	splices []splice
	err     error
}

func (s *splicer) put(from, to int, with string) {
	if from < to || with != "" {
		s.splices = append(s.splices, splice{from, to, with})
	}
}

func (s *splicer) insert(at int, with string) { s.put(at, at, with) }

func (s *splicer) cut(from, to int) { s.put(from, to, "") }

// cutLines removes the lines that text[from:to] lies on.
func (s *splicer) cutLines(from, to int) { s.cut(s.lineStart(from), s.lineAfter(to)) }

// result makes the splices. Insertions at one offset keep their order, and cuts may overlap.
func (s *splicer) result() text {
	slices.SortStableFunc(s.splices, func(a, b splice) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.to, b.to))
	})
	var b strings.Builder
	b.Grow(len(s.text))
	done := 0
	for _, sp := range s.splices {
		b.WriteString(string(s.text[done:max(done, sp.from)]))
		b.WriteString(sp.with)
		done = max(done, sp.to)
	}
	b.WriteString(string(s.text[done:]))
	return text(b.String())
}

func (s *splicer) file(src *source, appended []*draft) {
	for i, root := range src.docs {
		if !s.drafts.removes(root) {
			s.node(root, nil)
			continue
		}
		f := src.frames[i]
		if s.at(s.token(f.end)) == '%' && len(s.drafts.remaining(src.docs[:i])) > 0 {
			f.end = root.end() // The next document's directives need the "...".
		}
		s.cutLines(f.start, f.end)
	}
	if len(appended) == 0 {
		return
	}
	kept := s.drafts.remaining(src.docs)
	if !src.located {
		s.err = layoutError(src, 0)
	} else if len(kept) > 0 && s.staysOpen(kept[len(kept)-1]) {
		s.err = openEndError(kept[len(kept)-1])
	}
	r := s.styleOf(src).renderer()
	r.eol = s.eol(len(s.text))
	var b strings.Builder
	for i, d := range appended {
		if i > 0 || len(kept) > 0 {
			b.WriteString("---" + r.eol)
		}
		r.document(&b, d, 0)
	}
	s.insert(len(s.text), b.String())
}

// node splices n's draft, if it has one. The renderer is that of n's parent, or nil for a root.
func (s *splicer) node(n *Node, r *renderer) {
	d := s.drafts[n]
	if d == nil {
		return
	}
	if r == nil {
		r = s.rendererFor(n)
	}
	if d.quoteKey {
		s.quoteKey(n.key, r)
	}
	switch inner := s.drafts[n.inner()]; {
	case d.fresh:
		s.replace(n, d, *r)
	case inner != nil && n.isBlank():
		if inner.fresh {
			s.replace(n, &draft{fresh: true, form: documentForm, added: []*draft{inner}}, *r)
		}
	case inner != nil:
		s.node(n.inner(), nil)
	case n.style == block:
		s.block(n, d)
	case n.isFlow():
		s.flow(n, d, *r)
	}
}

func (s *splicer) quoteKey(key *Node, r *renderer) {
	s.dropTag(key)
	s.put(key.body(), key.end(), quote(key.resolved().text, r.portKey))
}

// staysOpen reports whether n still ends in an open block scalar after the edits.
func (s *splicer) staysOpen(n *Node) bool {
	d := s.drafts[n]
	switch {
	case !n.open || d != nil && (d.fresh || d.removed || s.drafts[n.inner()] != nil):
		return false
	case len(n.kids) == 0:
		return true
	}
	return s.staysOpen(n.kids[len(n.kids)-1])
}
