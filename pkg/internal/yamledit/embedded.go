package yamledit

import "strings"

// Embedded returns the root of the YAML document inside this string, as in `values: |`. A blank
// or null string holds a Null. Edits under the root go through the file's Editor, which takes them
// for literal block scalars and blank strings, and refuses them for any other style.
func (n *Node) Embedded() (*Node, error) {
	n = n.resolved()
	switch {
	case n == nil:
		return nil, nil
	case n.inner() != nil:
		return n.inner(), nil
	case n.kind == Map || n.kind == List:
		return nil, n.src.errorf(n.Line(), "%s is not a string", n.describe()).
			WithHint("write it as a block string: put | after the colon")
	}
	src := &source{name: n.src.name, host: n, text: n.src.text, margin: n.indent(), bareEnd: -1}
	docs, err := src.parse(n.Text())
	if err != nil {
		return nil, err
	}
	src.docs = docs
	if n.style == literal && n.src.located && !n.isBlank() {
		if !strings.HasSuffix(n.text, "\n") {
			src.bareEnd = n.end()
		}
		line := n.Line() + strings.Count(string(src.text[n.start():n.body()]), "\n")
		src.frames, src.located = src.locate(docs, src.text.lineEnd(n.body()), n.end(), line)
	}
	if len(src.docs) == 0 {
		src.docs = []*Node{{src: src, kind: Null, tag: nullTag, line: n.line,
			at: span{mark: -1, start: n.at.end, head: n.at.end, body: n.at.end, end: n.at.end}}}
	}
	for _, extra := range src.docs[1:] {
		if extra.kind != Null {
			return nil, src.errorf(extra.Line(), "%s holds more than one YAML document", n.describe()).
				WithHint("join them into one")
		}
	}
	n.editExtras().inner = src.docs[0]
	return n.inner(), nil
}

func (n *Node) isBlank() bool { return strings.Trim(n.Text(), " \n") == "" }
