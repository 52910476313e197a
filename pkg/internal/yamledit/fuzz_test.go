package yamledit

import (
	"strings"
	"testing"

	"portctl/pkg/internal/fault"
)

// values lists the values of a file, with those inside block strings.
func values(f *File) []*Node {
	var all []*Node
	var collect func(n *Node)
	collect = func(n *Node) {
		all = append(all, n)
		for _, kid := range n.kids {
			collect(kid)
		}
		if n.style == literal {
			if inner, err := n.Embedded(); err == nil {
				collect(inner)
			}
		}
	}
	for _, root := range f.Docs() {
		collect(root)
	}
	return all
}

// FuzzEdit makes one edit to any text. Nothing may panic, a refusal must explain itself, and
// removing what was added to a collection with other entries must restore the bytes.
func FuzzEdit(f *testing.F) {
	for _, src := range []string{
		"# c\nt:\n  1: a # one\n\n  '9': \"b\n   c\"\nu: {}\nn: ~\n",
		"l:\n- a: &x 1\n  b: *x\n- - !!str c\n  -\n? k\n: v\n? w",
		"%YAML 1.2\n--- !!map\na: {b: [1, c: d, {e}], # c\n  f: , }\n...\n---\n",
		"v: |\n  t:\n    1: |+\n      a\n\nw: >2-\n   x\nz: |\n  a: b",
		"\ufeffa: &a {k: v}\r\nb:\r\n  <<: *a\r\n  c: d\u0085  e: f\u2028\r\n",
		"! &a\n- ! x\n- {b, \"c\":}\n- ! : |#\n",
		"{\n\t\"a\": [1, {\"b\": null}],\n\t\"c\": {}\n}\n",
	} {
		for i := range uint8(16) {
			f.Add(src, i, i/2)
			f.Add(src, i/2, i)
		}
	}
	f.Fuzz(func(t *testing.T, src string, which, action uint8) {
		file, err := Parse("f.yaml", []byte(src))
		if err != nil {
			wantExplained(t, err)
			return
		}
		if len(file.Docs()) == 0 {
			return
		}
		all := values(file)
		index := int(which) % len(all)
		e := file.Edit()
		undo := fuzzEdit(e, all[index], action)
		out, err := e.Apply()
		if err != nil {
			wantExplained(t, err)
			return
		}
		edited := mustParse(t, string(out))
		if undo == nil {
			return
		}
		e = edited.Edit()
		undo(e, edited, values(edited)[index])
		if back, err := e.Apply(); err != nil || string(back) != src {
			t.Fatalf("started with %q, then %q, ended with %q, %v", src, out, back, err)
		}
	})
}

func wantExplained(t *testing.T, err error) {
	t.Helper()
	if e := fault.From(err); e.Kind != fault.BadFile || e.Hint == "" || strings.Contains(e.Error(), "\n") {
		t.Fatalf("unexplained: %q", err)
	}
}

// fuzzEdit edits n, and returns the edit that must restore the bytes, if there is one.
func fuzzEdit(e *Editor, n *Node, action uint8) (undo func(*Editor, *File, *Node)) {
	name, named := n.name()
	key := []string{"5"}
	restorable := len(n.kids) > 0 && n.style != pair && n.Get(key...) == nil
	for _, kid := range n.kids {
		// A blank may have to come between a missing value and a new comma, and it stays.
		restorable = restorable && (!n.isFlow() || !kid.needsBlank())
	}
	switch action % 8 {
	case 0:
		e.Set(n, key, String("x"))
		undo = func(e *Editor, _ *File, n *Node) { e.Delete(n, key) }
	case 1:
		e.Append(n, nil, listener())
		undo = func(e *Editor, _ *File, n *Node) { e.RemoveItem(n.Items()[len(n.Items())-1]) }
	case 2:
		e.AppendDoc(listener())
		return func(e *Editor, f *File, _ *Node) { e.RemoveDoc(f.Docs()[len(f.Docs())-1]) }
	case 3:
		e.Set(n, nil, String("x"))
	case 4:
		e.Set(n, nil, listener())
	case 5:
		if named {
			e.QuoteKey(n.parent, []string{name})
		}
	default:
		switch {
		case named:
			e.Delete(n.parent, []string{name})
		case n.parent.Kind() == List:
			e.RemoveItem(n)
		case n.outer() == nil:
			e.RemoveDoc(n)
		}
	}
	if !restorable {
		return nil
	}
	return undo
}
