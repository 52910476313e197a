package yamledit

import (
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"
)

// TestMain seeds the properties. Flags on the command line still win.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// reread returns y as plain values, and opens the strings that the model says hold YAML.
func reread(t failer, y *yaml.Node, m *model) any {
	if m.embedded && y.Kind == yaml.ScalarNode {
		return rereadText(t, y.Value, &model{kind: m.kind, keys: m.keys, kids: m.kids})
	}
	kid := func(i int) *model {
		if i < 0 || i >= len(m.kids) {
			return &model{}
		}
		return m.kids[i]
	}
	switch {
	case y.Kind == yaml.SequenceNode:
		items := []any{}
		for i, item := range y.Content {
			items = append(items, reread(t, item, kid(i)))
		}
		return items
	case y.Kind == yaml.MappingNode:
		entries := map[string]any{}
		for entry := range slices.Chunk(y.Content, 2) {
			entries[entry[0].Value] = reread(t, entry[1], kid(slices.Index(m.keys, entry[0].Value)))
		}
		return entries
	case tagOf(y) == strTag:
		return y.Value
	}
	return nil
}

func rereadText(t failer, src string, m *model) any {
	var doc yaml.Node
	if err := yaml.Unmarshal([]byte(src), &doc); err != nil {
		t.Fatalf("%v in\n%s", err, src)
	}
	return reread(t, doc.Content[0], m)
}

func wantModel(t failer, src, out string, m *model) {
	t.Helper()
	if got, want := rereadText(t, out, m), m.plain(); !reflect.DeepEqual(got, want) {
		t.Fatalf("from\n%s\ngot\n%s\nwhich is %v, want %v", src, out, got, want)
	}
}

// open returns the node that holds m's content.
func open(t failer, n *Node, m *model) *Node {
	if !m.embedded {
		return n
	}
	root, err := n.Embedded()
	if err != nil {
		t.Fatalf("Embedded: %v", err)
	}
	return root
}

func child(n *Node, m *model, i int) *Node {
	if m.kind == Map {
		return n.Get(m.keys[i])
	}
	return n.Items()[i]
}

// mutate makes random edits all over the tree, in the model and through the editor alike.
func (g *generator) mutate(e *Editor, n *Node, m *model) {
	n = open(g, n, m)
	for i := len(m.kids) - 1; i >= 0; i-- {
		switch kid := child(n, m, i); g.upTo(7) {
		case 7, 6:
			if m.kids = slices.Delete(m.kids, i, i+1); m.kind == List {
				e.RemoveItem(kid)
			} else {
				e.Delete(n, m.keys[i:i+1])
				m.keys = slices.Delete(m.keys, i, i+1)
			}
		case 5:
			m.kids[i] = g.model(2)
			e.Set(kid, nil, m.kids[i].value())
		default:
			g.mutate(e, kid, m.kids[i])
		}
	}
	for m.kind != Scalar && g.oneIn(3) {
		g.add(e, n, m)
	}
}

func (g *generator) add(e *Editor, n *Node, m *model) {
	if m.kind == Null {
		m.kind = []Kind{Map, List}[g.upTo(1)]
	}
	g.fill(m, 1, 2)
	if last := len(m.kids) - 1; m.kind == Map {
		e.Set(n, m.keys[last:], m.kids[last].value())
	} else {
		e.Append(n, nil, m.kids[last].value())
	}
}

func TestAnyBatchMatchesTheModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := &generator{T: t}
		root, src := g.file()
		out := apply(t, src, func(_ failer, e *Editor, f *File) { g.mutate(e, f.Docs()[0], root) })
		wantModel(t, src, out, root)
		if strings.Contains(src, "\r") && strings.Count(src, "\n") == 0 && strings.Contains(out, "\n") ||
			strings.Contains(src, "\r\n") && strings.Count(out, "\n") != strings.Count(out, "\r\n") {
			t.Fatalf("line ends changed from %q to %q", src, out)
		}
	})
}

// descend picks a collection that has entries, and returns how to find it in any version of the file.
func (g *generator) descend(root *model) (*model, func(*File) *Node) {
	m, find := root, func(f *File) *Node { return f.Docs()[0] }
	for {
		parent, above, i := m, find, g.upTo(len(m.kids)-1)
		if len(m.kids[i].kids) == 0 {
			return m, find
		}
		m = m.kids[i]
		find = func(f *File) *Node { return open(g, child(above(f), parent, i), parent.kids[i]) }
	}
}

func TestAddingKeepsTheRestAndRemovingRestoresIt(t *testing.T) {
	comments := regexp.MustCompile(`# c\d+;`)
	rapid.Check(t, func(t *rapid.T) {
		g := &generator{T: t}
		root, src := g.file()
		m, find := g.descend(root)
		old := len(m.kids)
		out := apply(t, src, func(_ failer, e *Editor, f *File) {
			for range 1 + g.upTo(2) {
				g.add(e, find(f), m)
			}
		})
		wantModel(t, src, out, root)
		if !isSubsequence([]byte(src), []byte(out)) || !slices.Equal(comments.FindAllString(src, -1), comments.FindAllString(out, -1)) {
			t.Fatalf("bytes were lost from\n%s\nto\n%s", src, out)
		}
		if n := find(mustParse(t, src)); n.style == block && text(src).opensLine(n.body()) && !isSubsequence(lines(src), lines(out)) {
			t.Fatalf("lines changed from\n%s\nto\n%s", src, out)
		}
		back := apply(t, out, func(_ failer, e *Editor, f *File) {
			for i := old; i < len(m.kids); i++ {
				if m.kind == Map {
					e.Delete(find(f), m.keys[i:i+1])
				} else {
					e.RemoveItem(find(f).Items()[i])
				}
			}
		})
		if back != src {
			t.Fatalf("started with\n%q\nthen\n%q\nended with\n%q", src, out, back)
		}
	})
}

func TestJSONStaysJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g := &generator{T: t}
		root := &model{kind: Map}
		g.fill(root, 1+g.upTo(3), 3)
		src, err := json.Marshal(root.plain())
		if indent := g.pick("", "  ", "\t"); indent != "" {
			src, err = json.MarshalIndent(root.plain(), "", indent)
		}
		if err != nil {
			t.Fatal(err)
		}
		out := apply(t, string(src), func(_ failer, e *Editor, f *File) { g.mutate(e, f.Docs()[0], root) })
		var got any
		if err := json.Unmarshal([]byte(out), &got); err != nil || !reflect.DeepEqual(got, root.plain()) {
			t.Fatalf("from\n%s\ngot\n%s\n%v", src, out, err)
		}
	})
}

func lines(s string) []string {
	return strings.FieldsFunc(strings.TrimPrefix(s, bom), func(r rune) bool { return r == '\n' || r == '\r' })
}

func isSubsequence[T comparable](part, whole []T) bool {
	for _, item := range whole {
		if len(part) > 0 && part[0] == item {
			part = part[1:]
		}
	}
	return len(part) == 0
}
