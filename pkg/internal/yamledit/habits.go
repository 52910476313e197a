package yamledit

import "strings"

// tally counts votes for small numbers, such as styles or widths.
type tally[T style | int] map[T]int

// winner returns the choice with most votes, the lowest on a tie, or the fallback without any.
func (t tally[T]) winner(fallback T) T {
	best, most := fallback, 0
	for choice, votes := range t {
		if votes > most || votes == most && choice < best {
			best, most = choice, votes
		}
	}
	return best
}

// quoting is how a set of entries is quoted.
type quoting struct {
	strings     tally[style] // values that could go without quotes
	portStrings tally[style] // those of them whose keys are digits
	numbers     tally[style]
	quotes      tally[style] // all quoted values
	keys        tally[style] // keys that could go without quotes
	portKeys    tally[style] // quoted keys of digits
}

func newQuoting() quoting {
	return quoting{tally[style]{}, tally[style]{}, tally[style]{}, tally[style]{}, tally[style]{}, tally[style]{}}
}

// count adds the votes of an entry or item.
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

// habits is how a file, or a string in it, is written.
type habits struct {
	quoting
	steps       tally[int] // how far a map is indented below its key
	listOffsets tally[int] // the same for a list
	dashWidths  tally[int] // from a dash to the map beside it
	outer       *habits    // of the file around a string
}

func (s *splicer) habitsOf(src *source) *habits {
	if h := s.habits[src]; h != nil {
		return h
	}
	h := &habits{quoting: newQuoting(), steps: tally[int]{}, listOffsets: tally[int]{}, dashWidths: tally[int]{}}
	if src.host != nil {
		h.outer = s.habitsOf(src.host.src)
	}
	for _, root := range src.docs {
		root.walk(func(n *Node) {
			for _, kid := range n.kids {
				h.count(kid)
				h.measure(kid, s.text)
			}
		})
	}
	s.habits[src] = h
	return h
}

func (h *habits) measure(n *Node, t text) {
	if n.style != block {
		return
	}
	switch width, beside := n.indent-n.parent.indent, !t.opensLine(n.body); {
	case n.parent.kind == List:
		if beside {
			h.dashWidths[width]++
		}
	case beside:
	case n.kind == Map:
		h.steps[width]++
	default:
		h.listOffsets[width]++
	}
}

// pen returns a pen that writes as the file does.
func (h *habits) pen() pen {
	p := defaultPen()
	p.sorts = true
	if h.outer != nil {
		p = h.outer.pen()
	}
	if len(h.steps) > 0 && p.listOffset == p.step {
		p.listOffset = h.steps.winner(p.step)
	}
	p.step = h.steps.winner(p.step)
	p.listOffset = h.listOffsets.winner(p.listOffset)
	p.dashWidth = h.dashWidths.winner(p.dashWidth)
	p.unit = spaces(p.step)
	p.follow(h.quoting)
	p.portString = h.portStrings.winner(p.str)
	return p
}

func (p *pen) follow(q quoting) {
	p.str = q.strings.winner(p.str)
	p.portString = q.portStrings.winner(q.strings.winner(p.portString))
	p.quote = q.quotes.winner(p.quote)
	p.key = q.keys.winner(p.key)
	p.portKey = q.portKeys.winner(p.portKey)
}

// penFor returns a pen that writes as n's entries do, and as the file does where they give no lead.
func (s *splicer) penFor(n *Node) *pen {
	p := s.habitsOf(n.src).pen()
	siblings := newQuoting()
	for _, kid := range n.kids {
		siblings.count(kid)
		if n.kind == List {
			for _, field := range kid.kids {
				siblings.count(field)
			}
		}
	}
	filePorts := p.portString
	p.follow(siblings)
	if len(siblings.portStrings) == 0 && len(s.habitsOf(n.src).portStrings) > 0 {
		p.portString = filePorts
	}
	if n.kind == Map {
		p.number = siblings.numbers.winner(plain)
	}
	if n.style == block {
		s.followBlock(&p, n)
	} else if n.isFlow() {
		s.followFlow(&p, n)
	}
	return &p
}

func (s *splicer) followBlock(p *pen, n *Node) {
	if last := n.kids[len(n.kids)-1]; n.kind == List && !s.opensLine(last.start) && !last.isEmpty() {
		p.dashWidth = last.start - last.lead
		p.flowItems = last.style == flow && len(last.kids) > 0
		p.padded = p.flowItems && s.isBlank(last.body+1)
	}
	for ; n.parent != nil; n = n.parent {
		if n.kind == Map && n.parent.kind == Map && s.opensLine(n.body) {
			p.step = n.indent - n.parent.indent
			return
		}
	}
}

func (s *splicer) followFlow(p *pen, n *Node) {
	key := outermostKey(n)
	p.json = isJSON(n, key)
	if p.json && key != nil && !s.endsWord(key.end+1) {
		p.colon, p.gap = ":", ""
	}
	if len(n.kids) == 0 {
		return
	}
	first := n.kids[0]
	p.padded = n.style == flow && s.isBlank(n.body+1)
	if len(n.kids) > 1 && n.kids[1].lead == first.comma+1 {
		p.gap = ""
	}
	if s.opensLine(first.lead) {
		if unit, ok := strings.CutPrefix(s.indentation(first.lead), s.indentation(n.body)); ok && unit != "" {
			p.unit = unit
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
	return root.isFlow() && (n.src.host == nil && strings.HasSuffix(n.src.name, ".json") ||
		root.kind == List && len(root.kids) > 0 && root.kids[0].style == doubleQuoted)
}
