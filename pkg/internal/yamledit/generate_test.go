package yamledit

import (
	"fmt"
	"strconv"
	"strings"

	"pgregory.net/rapid"
)

// model is a tree that the property tests write out in random styles and edit by hand.
type model struct {
	kind     Kind
	text     string
	keys     []string // of a map
	kids     []*model
	embedded bool // it is written inside a block string
}

func (m *model) plain() any {
	switch m.kind {
	case Scalar:
		return m.text
	case List:
		items := []any{}
		for _, kid := range m.kids {
			items = append(items, kid.plain())
		}
		return items
	case Map:
		entries := map[string]any{}
		for i, kid := range m.kids {
			entries[m.keys[i]] = kid.plain()
		}
		return entries
	}
	return nil
}

func (m *model) value() Value {
	var fields []Field
	var items []Value
	for i, kid := range m.kids {
		if items = append(items, kid.value()); m.kind == Map {
			fields = append(fields, Field{m.keys[i], items[i]})
		}
	}
	return map[Kind]Value{Scalar: String(m.text), Map: MapOf(fields...), List: ListOf(items...)}[m.kind]
}

// generator draws models and writes them out.
type generator struct {
	*rapid.T
	serial int
}

func (g *generator) upTo(n int) int { return rapid.IntRange(0, n).Draw(g.T, "n") }

func (g *generator) oneIn(n int) bool { return g.upTo(n-1) == n-1 }

func (g *generator) pick(choices ...string) string { return choices[g.upTo(len(choices)-1)] }

// key returns a key that no other has.
func (g *generator) key() string {
	g.serial++
	return g.pick("k", "", "1", "é-") + strconv.Itoa(1000+g.serial)
}

func (g *generator) model(depth int) *model {
	m := &model{kind: []Kind{Scalar, Map, Map, List, Null}[g.upTo(4)]}
	if depth == 0 || m.kind == Scalar {
		return &model{kind: Scalar, text: g.pick("ns/svc:80", "a b", "${VAR}", "世界", "on", "0777", "it's", `a "b" #c`, "x, y", "- z")}
	}
	if m.kind != Null {
		g.fill(m, g.upTo(4), depth-1)
	}
	return m
}

func (g *generator) fill(m *model, count, depth int) {
	for range count {
		if m.kids = append(m.kids, g.model(depth)); m.kind == Map {
			m.keys = append(m.keys, g.key())
		}
	}
}

func (g *generator) comment() string {
	g.serial++
	return fmt.Sprintf("# c%d;", g.serial)
}

// eol ends a line, maybe with a comment or blanks.
func (g *generator) eol() string {
	if g.oneIn(4) {
		return " " + g.comment() + "\n"
	}
	return g.pick("", "", "", "  ") + "\n"
}

// gap returns lines to go above an entry.
func (g *generator) gap(indent int) string {
	switch g.upTo(7) {
	case 6:
		return "\n"
	case 7:
		return spaces(g.upTo(1)*indent) + g.comment() + "\n"
	}
	return ""
}

func (g *generator) properties() string {
	if g.serial++; g.oneIn(10) {
		return fmt.Sprintf(" &a%d", g.serial)
	}
	return ""
}

func (g *generator) scalar(text string, inFlow bool) string {
	want := style(g.upTo(2))
	if want == plain && (canBePlain(text, inFlow) || isDigits(text) && text[0] != '0') {
		return text
	}
	return quote(text, want)
}

func (g *generator) block(m *model, indent int) string {
	var b strings.Builder
	for i, kid := range m.kids {
		if i > 0 {
			b.WriteString(g.gap(indent))
		}
		b.WriteString(spaces(indent))
		switch {
		case m.kind == List:
			b.WriteString("-")
		case g.oneIn(15):
			b.WriteString("? " + g.scalar(m.keys[i], false) + g.eol() + spaces(indent) + ":")
		default:
			b.WriteString(g.scalar(m.keys[i], false) + ":")
		}
		b.WriteString(g.below(kid, m.kind, indent))
	}
	return b.String()
}

// below writes a value that follows a colon or dash at the given indentation.
func (g *generator) below(m *model, parent Kind, indent int) string {
	inner := indent + 1 + g.upTo(3)
	switch {
	case m.kind == Null:
		return g.properties() + g.pick("", " ~", " null") + g.eol()
	case m.kind == Scalar && g.oneIn(6):
		return " " + g.pick("|-", ">-") + g.eol() + spaces(inner) + m.text + "\n"
	case m.kind == Scalar && g.oneIn(6):
		return " " + strings.Replace(g.scalar(m.text, false), " ", "\n"+spaces(inner), 1) + g.eol()
	case m.kind == Scalar:
		return g.properties() + g.pick(" ", " ", " !!str ", "   ") + g.scalar(m.text, false) + g.eol()
	case len(m.kids) == 0 || g.oneIn(4):
		return g.properties() + " " + g.flow(m, inner) + g.eol()
	case g.oneIn(8):
		m.embedded = true
		content, header := g.block(m, 0), g.pick("|", "|-")
		if mayEndOpen(content) {
			header = "|"
		}
		return " " + header + g.eol() + indented(content, inner)
	case parent == List && !g.oneIn(5):
		return g.block(m, inner+1)[indent+1:]
	case parent == Map && m.kind == List && g.oneIn(2):
		inner = indent
	}
	return g.properties() + g.eol() + g.gap(inner) + g.block(m, inner)
}

// mayEndOpen reports whether src has a block scalar that a list could not grow after, were it last
// and without a newline.
func mayEndOpen(src string) bool { return strings.Count(src, "|") > strings.Count(src, "|-") }

func indented(lines string, by int) string {
	var b strings.Builder
	for line := range strings.Lines(lines) {
		b.WriteString(spaces(by) + line)
	}
	return b.String()
}

func (g *generator) flow(m *model, indent int) string {
	switch m.kind {
	case Null:
		return "null"
	case Scalar:
		return g.scalar(m.text, true)
	}
	layout := g.upTo(3)
	space := func() string {
		if layout == 2 || layout == 3 && g.oneIn(2) {
			return g.eol() + spaces(indent)
		}
		return spaces(min(layout, 1))
	}
	out := brackets(m.kind)[:1]
	for i, kid := range m.kids {
		if out += space(); m.kind == Map {
			out += g.scalar(m.keys[i], true) + ": "
		}
		if out += g.flow(kid, indent+1); i < len(m.kids)-1 || g.oneIn(3) {
			out += ","
		}
	}
	return out + space() + brackets(m.kind)[1:]
}

// file returns a map, and a file whose first document it is.
func (g *generator) file() (*model, string) {
	root := &model{kind: Map}
	g.fill(root, 1+g.upTo(3), 3)
	src := g.gap(0) + g.pick("", "---\n", "%YAML 1.1\n---\n") + g.block(root, 0) + g.gap(0) + g.pick("", "", "...\n", "---\nother: 1\n")
	if g.oneIn(4) && !mayEndOpen(src) {
		src = strings.TrimSuffix(src, "\n")
	}
	return root, g.pick("", "", bom) + strings.ReplaceAll(src, "\n", g.pick("\n", "\n", "\r\n", "\r"))
}
