package yamledit_test

import (
	"strings"
	"testing"

	"portctl/pkg/internal/yamledit"
)

func TestDiff(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{`{a: 1, b: [x, y]}`, `{b: [y, x], a: "1"}`, ""},
		{`{a: {b: 1, c: 2}}`, `{a: {b: 3, d: {e: 4}}}`, "a.b a.c a.d"},
		{`[{name: a, p: 1}, {name: b, p: 2}]`, `[{name: c, p: 1}, {name: b}, {name: a, p: 1}]`, "b.p c"},
		{`[{p: 1}, {p: 2}]`, `[{p: 2}, {p: 3}]`, "0 1"},
		{`[{name: a, p: 1}, {name: a, p: 2}]`, `[{name: a, p: 2}]`, "a"},
		{`{a: null}`, `{a: {b: 1}}`, "a"},
	} {
		file, err := yamledit.Parse("f.yaml", []byte(c.before+"\n---\n"+c.after+"\n"))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, d := range yamledit.Diff(file.Docs()[0], file.Docs()[1]) {
			got = append(got, strings.Join(d.Path, "."))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s to %s: got %q, want %q", c.before, c.after, got, c.want)
		}
	}
}
