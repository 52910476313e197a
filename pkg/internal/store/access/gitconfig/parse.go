package gitconfig

import (
	"errors"
	"strings"
)

// parser reads git's config syntax. go-git's reader rejects files that git accepts, such as
// aliases with backslashes, and loses the order in which includes take effect.
type parser struct {
	text                string
	pos                 int
	section, subsection string
}

// parse returns the entries of text, or the line of the first syntax error.
func parse(text string) (entries []entry, line int, err error) {
	p := parser{text: text + "\n"}
	for err == nil && p.pos < len(p.text) {
		switch p.text[p.pos] {
		case ' ', '\t', '\r', '\n':
			p.pos++
		case '#', ';':
			p.skipLine()
		case '[':
			err = p.header()
		default:
			var e entry
			e, err = p.entry()
			entries = append(entries, e)
		}
	}
	return entries, strings.Count(p.text[:p.pos], "\n") + 1, err
}

func (p *parser) skipLine() { p.pos += strings.IndexByte(p.text[p.pos:], '\n') }

func (p *parser) take(accept func(byte) bool) string {
	start := p.pos
	for accept(p.text[p.pos]) {
		p.pos++
	}
	return p.text[start:p.pos]
}

func (p *parser) eat(c byte) bool {
	if p.text[p.pos] != c {
		return false
	}
	p.pos++
	return true
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }

func isNameByte(c byte) bool {
	return c == '-' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func (p *parser) header() error {
	p.pos++
	name := p.take(func(c byte) bool { return isNameByte(c) || c == '.' })
	p.section, p.subsection, _ = strings.Cut(strings.ToLower(name), ".")
	if p.take(isBlank) != "" && p.eat('"') {
		var quoted []byte
		for !p.eat('"') {
			p.eat('\\')
			if p.text[p.pos] == '\n' {
				return errors.New("unclosed quote")
			}
			quoted = append(quoted, p.text[p.pos])
			p.pos++
		}
		p.subsection = string(quoted)
	}
	if !p.eat(']') {
		return errors.New("bad section header")
	}
	return nil
}

func (p *parser) entry() (e entry, err error) {
	e = entry{section: p.section, subsection: p.subsection, key: strings.ToLower(p.take(isNameByte)), value: "true"}
	p.take(isBlank)
	switch {
	case e.key != "" && p.eat('='):
		e.value, err = p.value()
	case e.key == "" || !strings.Contains("\n#;", p.text[p.pos:p.pos+1]):
		err = errors.New("expected name = value")
	}
	return e, err
}

func (p *parser) value() (string, error) {
	var value []byte
	keep, quoted := 0, false // keep leaves out trailing blanks
	for ; p.pos < len(p.text) && p.text[p.pos] != '\n'; p.pos++ {
		switch c := p.text[p.pos]; {
		case !quoted && (c == '#' || c == ';'):
			p.skipLine()
			return string(value[:keep]), nil
		case !quoted && isBlank(c):
			if len(value) > 0 {
				value = append(value, c)
			}
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\':
			p.pos++
			if i := strings.IndexByte(`ntb"\`, p.text[p.pos]); i >= 0 {
				value = append(value, "\n\t\b\"\\"[i])
			} else if p.text[p.pos] != '\n' {
				return "", errors.New("bad escape")
			}
		default:
			value = append(value, c)
		}
		keep = len(value)
	}
	if quoted {
		return "", errors.New("unclosed quote")
	}
	return string(value[:keep]), nil
}
