package yamledit

import "strings"

// histogram counts small numbers, such as styles or widths.
type histogram[T style | int] map[T]int

// commonest returns the choice with the highest count, the lowest on a tie, or the fallback without any.
func (h histogram[T]) commonest(fallback T) T {
	best, most := fallback, 0
	for choice, n := range h {
		if n > most || n == most && choice < best {
			best, most = choice, n
		}
	}
	return best
}

// quoting is how a set of entries is quoted.
type quoting struct {
	strings     histogram[style] // values that could go without quotes
	portStrings histogram[style] // those of them whose keys are digits
	numbers     histogram[style]
	quotes      histogram[style] // all quoted values
	keys        histogram[style] // keys that could go without quotes
	portKeys    histogram[style] // quoted keys of digits
}

func newQuoting() quoting {
	return quoting{histogram[style]{}, histogram[style]{}, histogram[style]{}, histogram[style]{}, histogram[style]{}, histogram[style]{}}
}

// count counts the quoting of an entry or item.
func (q quoting) count(n *Node) {
	name, named := n.name()
	port := isDigits(name)
	switch {
	case port && n.key.isQuoted():
		q.portKeys[n.key.style]++
	case named && n.key.style <= doubleQuoted && canBePlain(name, true):
		q.keys[n.key.style]++
	}
	if n.kind != Scalar || n.style > doubleQuoted {
		return
	}
	if n.isQuoted() {
		q.quotes[n.style]++
	}
	switch {
	case isDigits(n.text):
		q.numbers[n.style]++
	case canBePlain(n.text, n.parent.isFlow()):
		q.strings[n.style]++
		if port {
			q.portStrings[n.style]++
		}
	}
}

// fileStyle is how a file, or a string in it, is written.
type fileStyle struct {
	quoting
	steps       histogram[int] // how far a map is indented below its key
	listOffsets histogram[int] // the same for a list
	dashWidths  histogram[int] // from a dash to the map beside it
	outer       *fileStyle     // of the file around a string
}

func (s *splicer) styleOf(src *source) *fileStyle {
	if f := s.styles[src]; f != nil {
		return f
	}
	f := &fileStyle{quoting: newQuoting(), steps: histogram[int]{}, listOffsets: histogram[int]{}, dashWidths: histogram[int]{}}
	if src.host != nil {
		f.outer = s.styleOf(src.host.src)
	}
	for _, root := range src.docs {
		root.walk(func(n *Node) {
			for _, kid := range n.kids {
				f.count(kid)
				f.measure(kid, s.text)
			}
		})
	}
	s.styles[src] = f
	return f
}

func (f *fileStyle) measure(n *Node, t text) {
	if n.style != block {
		return
	}
	switch width, beside := n.indent()-n.parent.indent(), !t.opensLine(n.body()); {
	case n.parent.kind == List:
		if beside {
			f.dashWidths[width]++
		}
	case beside:
	case n.kind == Map:
		f.steps[width]++
	default:
		f.listOffsets[width]++
	}
}

// renderer returns a renderer that writes as the file does.
func (f *fileStyle) renderer() renderer {
	r := defaultRenderer()
	r.sorts = true
	if f.outer != nil {
		r = f.outer.renderer()
	}
	if len(f.steps) > 0 && r.listOffset == r.step {
		r.listOffset = f.steps.commonest(r.step)
	}
	r.step = f.steps.commonest(r.step)
	r.listOffset = f.listOffsets.commonest(r.listOffset)
	r.dashWidth = f.dashWidths.commonest(r.dashWidth)
	r.unit = spaces(r.step)
	r.follow(f.quoting)
	r.portString = f.portStrings.commonest(r.str)
	return r
}

func (r *renderer) follow(q quoting) {
	r.str = q.strings.commonest(r.str)
	r.portString = q.portStrings.commonest(q.strings.commonest(r.portString))
	r.quote = q.quotes.commonest(r.quote)
	r.key = q.keys.commonest(r.key)
	r.portKey = q.portKeys.commonest(r.portKey)
}

// rendererFor returns a renderer that writes as n's entries do, and as the file does where they show no style.
func (s *splicer) rendererFor(n *Node) *renderer {
	r := s.styleOf(n.src).renderer()
	siblings := newQuoting()
	for _, kid := range n.kids {
		siblings.count(kid)
		if n.kind == List {
			for _, field := range kid.kids {
				siblings.count(field)
			}
		}
	}
	filePorts := r.portString
	r.follow(siblings)
	if len(siblings.portStrings) == 0 && len(s.styleOf(n.src).portStrings) > 0 {
		r.portString = filePorts
	}
	if n.kind == Map {
		r.number = siblings.numbers.commonest(plain)
	}
	if n.style == block {
		s.followBlock(&r, n)
	} else if n.isFlow() {
		s.followFlow(&r, n)
	}
	return &r
}

func (s *splicer) followBlock(r *renderer, n *Node) {
	if last := n.kids[len(n.kids)-1]; n.kind == List && !s.opensLine(last.start()) && !last.isEmpty() {
		r.dashWidth = last.start() - last.lead()
		r.flowItems = last.style == flow && len(last.kids) > 0
		r.padded = r.flowItems && s.isBlank(last.body()+1)
	}
	for ; n.parent != nil; n = n.parent {
		if n.kind == Map && n.parent.kind == Map && s.opensLine(n.body()) {
			r.step = n.indent() - n.parent.indent()
			return
		}
	}
}

func (s *splicer) followFlow(r *renderer, n *Node) {
	key := outermostKey(n)
	r.json = n.src.json || isJSON(n, key)
	if r.json && key != nil && !s.endsWord(key.end()+1) {
		r.colon, r.gap = ":", ""
	}
	if len(n.kids) == 0 {
		return
	}
	first := n.kids[0]
	r.padded = n.style == flow && s.isBlank(n.body()+1)
	if len(n.kids) > 1 && n.kids[1].lead() == first.comma()+1 {
		r.gap = ""
	}
	if s.opensLine(first.lead()) {
		if unit, ok := strings.CutPrefix(s.indentation(first.lead()), s.indentation(n.body())); ok && unit != "" {
			r.unit = unit
		}
	}
}

// outermostKey returns the first key of the flow collection that n is part of, or nil.
func outermostKey(n *Node) *Node {
	for n.parent.isFlow() {
		n = n.parent
	}
	for n.kind == List && len(n.kids) > 0 {
		n = n.kids[0]
	}
	if len(n.kids) == 0 {
		return nil
	}
	return n.kids[0].key
}

// isJSON reports whether the flow collection n, with that outermost key, is written as JSON. Ports
// are quoted in YAML too, so below the root they are no sign of it.
func isJSON(n, key *Node) bool {
	root := n
	for root.parent != nil {
		root = root.parent
	}
	if key != nil {
		return key.style == doubleQuoted && (root.isFlow() || !isDigits(key.text))
	}
	return root.isFlow() && root.kind == List && len(root.kids) > 0 && root.kids[0].style == doubleQuoted
}
