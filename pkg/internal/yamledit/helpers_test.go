package yamledit

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"portctl/pkg/internal/fault"
)

// failer is what testing.T and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// op is one edit, made from the first document.
type op func(t failer, e *Editor, f *File)

func mustParse(t failer, src string) *File {
	t.Helper()
	f, err := Parse("f.yaml", []byte(src))
	if err != nil {
		t.Fatalf("Parse(%q): %v", src, err)
	}
	return f
}

// resolve reads a path such as "a.[0].|.b", where | enters a string and @1 names a document. It
// returns the node at the last such step, and the keys after it.
func resolve(t failer, f *File, dotted string) (*Node, []string) {
	t.Helper()
	base, path := f.Docs()[0], []string(nil)
	for step := range strings.FieldsFuncSeq(dotted, func(r rune) bool { return r == '.' }) {
		index, _ := strconv.Atoi(strings.Trim(step, "@[]"))
		switch step[0] {
		case '@':
			base = f.Docs()[index]
		case '[':
			base, path = base.Get(path...).Items()[index], nil
		case '>':
			base, path = base.Get(path...), nil
		case '|':
			inner, err := base.Get(path...).Embedded()
			if err != nil {
				t.Fatalf("Embedded: %v", err)
			}
			base, path = inner, nil
		default:
			path = append(path, step)
		}
	}
	return base, path
}

func at(path string, do func(e *Editor, base *Node, path []string)) op {
	return func(t failer, e *Editor, f *File) {
		base, keys := resolve(t, f, path)
		do(e, base, keys)
	}
}

func set(path string, v Value) op {
	return at(path, func(e *Editor, base *Node, path []string) { e.Set(base, path, v) })
}

func put(path string) op { return set(path, String("x")) }

func putEmbedded(host string, inner ...string) op {
	return at(host, func(e *Editor, base *Node, path []string) { e.SetEmbedded(base, path, inner, String("x")) })
}

func del(path string) op { return at(path, (*Editor).Delete) }

func quoteKey(path string) op { return at(path, (*Editor).QuoteKey) }

func push(path string, v Value) op {
	return at(path, func(e *Editor, base *Node, path []string) { e.Append(base, path, v) })
}

func removeItem(path string) op {
	return at(path, func(e *Editor, base *Node, _ []string) { e.RemoveItem(base) })
}

func appendDoc(v Value) op { return func(_ failer, e *Editor, _ *File) { e.AppendDoc(v) } }

func removeDoc(i int) op { return func(_ failer, e *Editor, f *File) { e.RemoveDoc(f.Docs()[i]) } }

func all(ops ...op) op {
	return func(t failer, e *Editor, f *File) {
		for _, do := range ops {
			do(t, e, f)
		}
	}
}

func try(t failer, src string, do op) (string, error) {
	t.Helper()
	f := mustParse(t, src)
	e := f.Edit()
	do(t, e, f)
	out, err := e.Apply()
	return string(out), err
}

func apply(t failer, src string, do op) string {
	t.Helper()
	out, err := try(t, src, do)
	if err != nil {
		t.Fatalf("edit of %q: %v", src, err)
	}
	return out
}

// change is an edit with its result, and if there is one, the edit that restores the bytes.
type change struct {
	name, src string
	do        op
	want      string
	undo      op
}

// runChanges checks each change, and those with LF line ends also with CRLF, CR and a BOM.
func runChanges(t *testing.T, changes []change) {
	t.Helper()
	variants := []func(string) string{
		func(s string) string { return s },
		strings.NewReplacer("\n", "\r\n").Replace,
		strings.NewReplacer("\n", "\r").Replace,
		func(s string) string { return bom + s },
	}
	for _, c := range changes {
		t.Run(c.name, func(t *testing.T) {
			for _, variant := range variants {
				src, want := variant(c.src), variant(c.want)
				if got := apply(t, src, c.do); got != want {
					t.Fatalf("from %q\n got %q\nwant %q", src, got, want)
				}
				if c.undo != nil {
					if got := apply(t, want, c.undo); got != src {
						t.Fatalf("undo of %q\n got %q\nwant %q", want, got, src)
					}
				}
				if strings.Contains(c.src, "\r") || !strings.Contains(c.src, "\n") {
					break
				}
			}
		})
	}
}

// wantBadFile checks that err is a one-line refusal with a place and a hint.
func wantBadFile(t *testing.T, err error, line int, cause string) {
	t.Helper()
	var e *fault.Error
	if !errors.As(err, &e) || e.Kind != fault.BadFile || e.File != "f.yaml" || e.Hint == "" {
		t.Fatalf("got %#v, want a BadFile with a file and a hint", err)
	}
	if e.Line != line || !strings.Contains(e.Error(), cause) || strings.Contains(e.Error(), "\n") {
		t.Errorf("got %q, want line %d and %q", e, line, cause)
	}
}
