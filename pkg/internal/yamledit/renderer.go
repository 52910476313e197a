package yamledit

import "strings"

// renderer writes drafts as YAML in a given style.
type renderer struct {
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

func defaultRenderer() renderer {
	return renderer{
		eol: "\n", step: 2, listOffset: 2, dashWidth: 2,
		quote: doubleQuoted, portKey: doubleQuoted,
		colon: ": ", gap: " ", unit: "  ",
	}
}

// keepQuoting makes the renderer write d, a new value for n, as n is quoted.
func (r *renderer) keepQuoting(n *Node, d *draft) {
	if name, _ := n.name(); isDigits(name) {
		r.str = r.portString
	}
	switch {
	case d.kind() != Scalar || d.form == documentForm:
	case n.isQuoted():
		r.str, r.number = n.style, n.style
	case n.style == plain && n.kind == Scalar:
		r.str, r.number = plain, plain
	}
}

func (r renderer) offset(kind Kind) int {
	if kind == List {
		return r.listOffset
	}
	return r.step
}

func (r renderer) ordered(d *draft) []*draft {
	if r.sorts {
		return inNumericOrder(d.additions())
	}
	return d.additions()
}

// document writes d as whole lines.
func (r renderer) document(b *strings.Builder, d *draft, indent int) {
	if d.isBlock() {
		r.block(b, d.kind(), r.ordered(d), indent)
	} else {
		b.WriteString(spaces(indent) + r.scalar(d, false) + r.eol)
	}
}

// entries returns the lines of a block collection.
func (r renderer) entries(kind Kind, entries []*draft, indent int) string {
	var b strings.Builder
	r.block(&b, kind, entries, indent)
	return b.String()
}

func (r renderer) block(b *strings.Builder, kind Kind, entries []*draft, indent int) {
	for _, d := range entries {
		b.WriteString(spaces(indent))
		if kind == Map {
			b.WriteString(r.keyOf(d, false) + ":")
			r.value(b, d, indent)
		} else {
			b.WriteString("-" + spaces(r.dashWidth-1))
			r.item(b, d, indent+r.dashWidth)
		}
	}
}

// nested returns the renderer for what lies inside a new collection, which has no siblings to follow.
func (r renderer) nested() renderer {
	r.number, r.flowItems = plain, false
	return r
}

func (r renderer) value(b *strings.Builder, d *draft, indent int) {
	switch {
	case d.form == documentForm:
		b.WriteString(" |" + r.eol)
		r.nested().document(b, d.added[0], indent+r.step)
	case d.isBlock():
		b.WriteString(r.eol)
		r.nested().block(b, d.kind(), r.ordered(d), indent+r.offset(d.kind()))
	default:
		b.WriteString(" " + r.scalar(d, false) + r.eol)
	}
}

func (r renderer) item(b *strings.Builder, d *draft, indent int) {
	switch {
	case !d.isBlock():
		b.WriteString(r.scalar(d, false) + r.eol)
	case r.flowItems:
		b.WriteString(r.flow(d, nil) + r.eol)
	default:
		b.WriteString(r.nested().entries(d.kind(), r.ordered(d), indent)[indent:])
	}
}

// flow returns d in flow style: on one line, or with an indent, on several.
func (r renderer) flow(d *draft, indent *string) string {
	if !d.isBlock() {
		return r.scalar(d, true)
	}
	return r.nested().flowCollection(d.kind(), r.ordered(d), indent)
}

func (r renderer) flowCollection(kind Kind, entries []*draft, indent *string) string {
	before, gap, after := "", r.gap, ""
	if indent != nil {
		after = r.eol + *indent
		before, gap, indent = after+r.unit, after+r.unit, new(*indent+r.unit)
	} else if r.padded {
		before, after = " ", " "
	}
	return brackets(kind)[:1] + before + r.flowEntries(kind, entries, ","+gap, indent) + after + brackets(kind)[1:]
}

func (r renderer) flowEntries(kind Kind, entries []*draft, separator string, indent *string) string {
	parts := make([]string, len(entries))
	for i, d := range entries {
		if kind == Map {
			parts[i] = r.keyOf(d, true) + r.colon
		}
		parts[i] += r.flow(d, indent)
	}
	return strings.Join(parts, separator)
}

func (r renderer) keyOf(d *draft, inFlow bool) string {
	if isDigits(d.key) {
		return r.text(d.key, r.portKey, inFlow)
	}
	return r.text(d.key, r.key, inFlow)
}

// scalar returns a draft that is no block collection, on one line.
func (r renderer) scalar(d *draft, inFlow bool) string {
	switch d.form {
	case nullForm:
		return "null"
	case mapForm, listForm:
		return brackets(d.kind())
	case documentForm:
		var b strings.Builder
		defaultRenderer().document(&b, d.added[0], 0)
		return quote(b.String(), doubleQuoted)
	case stringForm:
		if isDigits(d.key) {
			return r.text(d.text, r.portString, inFlow)
		}
		return r.text(d.text, r.str, inFlow)
	}
	if d.form == numberForm && r.number != plain {
		return r.text(d.text, r.number, inFlow)
	}
	return d.text
}

// text returns s in the wanted style, if that can hold it.
func (r renderer) text(s string, want style, inFlow bool) string {
	switch {
	case r.json:
		want = doubleQuoted
	case want == plain && canBePlain(s, inFlow):
		return s
	case want == plain:
		want = r.quote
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
