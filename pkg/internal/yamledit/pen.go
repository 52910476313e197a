package yamledit

import "strings"

// pen writes drafts as YAML in a given style.
type pen struct {
	eol                         string
	step, listOffset, dashWidth int

	str, portString style // for strings; the second under a key of digits
	number          style
	quote           style // for a string that cannot be plain
	key, portKey    style

	sorts     bool // keys of digits go in numeric order
	flowItems bool // the items of a block list are flow collections
	json      bool

	// For flow collections.
	colon, gap string // what follows a key, and a comma
	unit       string // a step of indentation
	padded     bool   // there are spaces inside the brackets
}

func defaultPen() pen {
	return pen{
		eol: "\n", step: 2, listOffset: 2, dashWidth: 2,
		quote: doubleQuoted, portKey: doubleQuoted,
		colon: ": ", gap: " ", unit: "  ",
	}
}

// keepQuoting makes the pen write d, a new value for n, as n is quoted.
func (p *pen) keepQuoting(n *Node, d *draft) {
	if name, _ := n.name(); isDigits(name) {
		p.str = p.portString
	}
	switch {
	case d.kind() != Scalar || d.form == documentForm:
	case n.isQuoted():
		p.str, p.number = n.style, n.style
	case n.style == plain && n.kind == Scalar:
		p.str, p.number = plain, plain
	}
}

func (p pen) offset(kind Kind) int {
	if kind == List {
		return p.listOffset
	}
	return p.step
}

func (p pen) ordered(d *draft) []*draft {
	if p.sorts {
		return inNumericOrder(d.additions())
	}
	return d.additions()
}

// document writes d as whole lines.
func (p pen) document(b *strings.Builder, d *draft, indent int) {
	if d.isBlock() {
		p.block(b, d.kind(), p.ordered(d), indent)
	} else {
		b.WriteString(spaces(indent) + p.scalar(d, false) + p.eol)
	}
}

// entries returns the lines of a block collection.
func (p pen) entries(kind Kind, entries []*draft, indent int) string {
	var b strings.Builder
	p.block(&b, kind, entries, indent)
	return b.String()
}

func (p pen) block(b *strings.Builder, kind Kind, entries []*draft, indent int) {
	for _, d := range entries {
		b.WriteString(spaces(indent))
		if kind == Map {
			b.WriteString(p.keyOf(d, false) + ":")
			p.value(b, d, indent)
		} else {
			b.WriteString("-" + spaces(p.dashWidth-1))
			p.item(b, d, indent+p.dashWidth)
		}
	}
}

// nested returns the pen for what lies inside a new collection, which has no siblings to follow.
func (p pen) nested() pen {
	p.number, p.flowItems = plain, false
	return p
}

func (p pen) value(b *strings.Builder, d *draft, indent int) {
	switch {
	case d.form == documentForm:
		b.WriteString(" |" + p.eol)
		p.nested().document(b, d.added[0], indent+p.step)
	case d.isBlock():
		b.WriteString(p.eol)
		p.nested().block(b, d.kind(), p.ordered(d), indent+p.offset(d.kind()))
	default:
		b.WriteString(" " + p.scalar(d, false) + p.eol)
	}
}

func (p pen) item(b *strings.Builder, d *draft, indent int) {
	switch {
	case !d.isBlock():
		b.WriteString(p.scalar(d, false) + p.eol)
	case p.flowItems:
		b.WriteString(p.flow(d, nil) + p.eol)
	default:
		b.WriteString(p.nested().entries(d.kind(), p.ordered(d), indent)[indent:])
	}
}

// flow returns d in flow style: on one line, or with an indent, on several.
func (p pen) flow(d *draft, indent *string) string {
	if !d.isBlock() {
		return p.scalar(d, true)
	}
	return p.nested().flowCollection(d.kind(), p.ordered(d), indent)
}

func (p pen) flowCollection(kind Kind, entries []*draft, indent *string) string {
	before, gap, after := "", p.gap, ""
	if indent != nil {
		after = p.eol + *indent
		before, gap, indent = after+p.unit, after+p.unit, new(*indent+p.unit)
	} else if p.padded {
		before, after = " ", " "
	}
	return brackets(kind)[:1] + before + p.flowEntries(kind, entries, ","+gap, indent) + after + brackets(kind)[1:]
}

func (p pen) flowEntries(kind Kind, entries []*draft, separator string, indent *string) string {
	parts := make([]string, len(entries))
	for i, d := range entries {
		if kind == Map {
			parts[i] = p.keyOf(d, true) + p.colon
		}
		parts[i] += p.flow(d, indent)
	}
	return strings.Join(parts, separator)
}

func (p pen) keyOf(d *draft, inFlow bool) string {
	if isDigits(d.key) {
		return p.text(d.key, p.portKey, inFlow)
	}
	return p.text(d.key, p.key, inFlow)
}

// scalar returns a draft that is no block collection, on one line.
func (p pen) scalar(d *draft, inFlow bool) string {
	switch d.form {
	case nullForm:
		return "null"
	case mapForm, listForm:
		return brackets(d.kind())
	case documentForm:
		var b strings.Builder
		defaultPen().document(&b, d.added[0], 0)
		return quote(b.String(), doubleQuoted)
	case stringForm:
		if isDigits(d.key) {
			return p.text(d.text, p.portString, inFlow)
		}
		return p.text(d.text, p.str, inFlow)
	}
	if d.form == numberForm && p.number != plain {
		return p.text(d.text, p.number, inFlow)
	}
	return d.text
}

// text returns s in the wanted style, if that can hold it.
func (p pen) text(s string, want style, inFlow bool) string {
	switch {
	case p.json:
		want = doubleQuoted
	case want == plain && canBePlain(s, inFlow):
		return s
	case want == plain:
		want = p.quote
	}
	return quote(s, want)
}

func spaces(n int) string { return strings.Repeat(" ", n) }

func brackets(kind Kind) string {
	if kind == Map {
		return "{}"
	}
	return "[]"
}
