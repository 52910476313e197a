package yamledit

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"
	"pgregory.net/rapid"
)

func TestRead(t *testing.T) {
	root := mustParse(t, `base: &base {a: 1, b: 2, c: 3}
more: &more {c: 30, d: "40"}
m:
  b: own
  <<: [*base, *more, *base]
  53: x
  "53": y
alias: *base
list: [~, true]
`).Docs()[0]
	var entries []string
	for _, e := range root.Get("m").Entries() {
		entries = append(entries, fmt.Sprintf("%s=%s@%d", e.Key.Text(), e.Value.Text(), e.Key.Line()))
	}
	missing := root.Get("m", "b", "deeper")
	inner, err := missing.Embedded()
	for i, c := range [][2]any{
		{strings.Join(entries, " "), "b=own@4 a=1@1 c=3@1 d=40@2 53=x@6 53=y@7"},
		{root.Get("m", "53").Text(), "y"},
		{root.Get("m", "c").Text(), "3"},
		{root.Get("m", "a").IsString(), false},
		{root.Get("m", "d").IsString(), true},
		{root.Get("alias").Kind(), Map},
		{root.Get("alias").Line(), 8},
		{root.Get("alias", "b").Text(), "2"},
		{root.Get("list").Items()[0].Kind(), Null},
		{root.Get("list").Items()[0].Text(), ""},
		{missing.Kind(), Missing},
		{missing.Line() + len(missing.Items()) + len(missing.Entries()) + len(missing.Text()), 0},
		{inner == nil && err == nil, true},
		{len(mustParse(t, "# c\n").Docs()), 0},
		{mustParse(t, "a: 1\n---\n").Docs()[1].Kind(), Null},
	} {
		if c[0] != c[1] {
			t.Errorf("%d: got %v, want %v", i, c[0], c[1])
		}
	}
}

func TestLinesAreThoseOfTheFile(t *testing.T) {
	f := mustParse(t, "# \u2028# \u0085\r\nv: |\r\n\r\n  w: |\r\n    k: 1\r\nq: \"a: 1\\nk: 2\"\r\ne:\r\n")
	for path, want := range map[string]int{"v": 2, "v.|.w": 4, "v.|.w.|.k": 5, "q.|.k": 6, "e": 7, "e.|": 7} {
		base, keys := resolve(t, f, path)
		if got := base.Get(keys...).Line(); got != want {
			t.Errorf("%s is on line %d, want %d", path, got, want)
		}
	}
	first, _ := resolve(t, f, "v.|")
	if second, _ := resolve(t, f, "v.|"); first != second {
		t.Error("Embedded returned two nodes for one string")
	}
}

func TestParseRefuses(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	long := "top:\n" + strings.Repeat("  key: value\n", 2000)
	for _, c := range []struct {
		src   string
		line  int
		cause string
	}{
		{"a: 1\nb: c: d\n", 2, "mapping values are not allowed"},
		{"a: b: c\n", 1, "mapping values are not allowed"},
		{"z: 1\na:\n  b:\n    c: 1\n   d: 2\ne: 1\n", 5, "expected key"},
		{long + " odd: 1\n" + long, 2002, "expected key"},
		{"a: 1\nb: [1, 2\nc: 3\n", 2, "expected ','"},
		{"a: 1\nb: \"c\n", 2, "end of stream"},
		{"a:\n\tb: 1\n", 2, "cannot start any token"},
		{"a: 1\nb: *c\nd: 1\n", 2, "an alias has no anchor"},
		{"a: 1\nb: \xe9\nc: 1\n", 2, "UTF-8"},
		{"\xff\xfea\x00", 1, "UTF-16"},
		{"a\x00:\x00", 1, "UTF-16"},
		{"a: &a\n  - *a\n", 2, "around it"},
		{"a: &a 1\n---\nb: *a\n", 3, "another document"},
		{bomb, 18, "aliases expand"},
		{strings.Repeat("[", 300) + strings.Repeat("]", 300), 1, "levels deep"},
		{strings.Repeat("[", 100_000), 1, "max depth"},
		{strings.Repeat("#", maxSize+1), 0, "8 MiB"},
	} {
		_, err := Parse("f.yaml", []byte(c.src))
		wantBadFile(t, err, c.line, c.cause)
	}
}

func TestEmbeddedRefuses(t *testing.T) {
	root := mustParse(t, "a: |\n  b: 1\n  c: d: e\nm: {}\ntwo: |\n  a: 1\n  ---\n  b: 2\n").Docs()[0]
	_, err := root.Get("a").Embedded()
	wantBadFile(t, err, 3, "invalid YAML")
	_, err = root.Get("m").Embedded()
	wantBadFile(t, err, 4, "m is not a string")
	_, err = root.Get("two").Embedded()
	wantBadFile(t, err, 8, "more than one")
}

func TestEncode(t *testing.T) {
	v, err := FromJSON([]byte(`{"z": true, "9": 1.5, "1": null, "l": [{"a": "on", "b": []}, ["1:20"]], "m": {}, "s": "a\nb"}`))
	const want = "z: true\n\"9\": 1.5\n\"1\": null\nl:\n  - a: \"on\"\n    b: []\n  - - \"1:20\"\nm: {}\ns: \"a\\nb\"\n"
	if got := string(Encode(v)); err != nil || got != want {
		t.Errorf("got %q, %v", got, err)
	}
	for _, bad := range []string{"", `{"a":`, "1 2"} {
		if _, err := FromJSON([]byte(bad)); err == nil {
			t.Errorf("FromJSON(%q) succeeded", bad)
		}
	}
}

func TestStringsThatYAML11Misreads(t *testing.T) {
	for s := range strings.FieldsSeq("y N yes On OFF ~ null 1:20 0777 0o7 0x1F 1_000 1e3 .5 +1 -1 .inf .NaN 2001-12-14 2001-12-14T21:59:43Z = <<") {
		if got := string(Encode(String(s))); got != `"`+s+"\"\n" {
			t.Errorf("%s was written as %q", s, got)
		}
	}
	for s := range strings.FieldsSeq("dns/coredns:53 1password/connect:8080::PROXY tcp-53 gateway.networking.k8s.io/v1") {
		if got := string(Encode(String(s))); got != s+"\n" {
			t.Errorf("%s was written as %q", s, got)
		}
	}
}

func TestAnyStringReadsBack(t *testing.T) {
	tricky := rapid.StringOf(rapid.RuneFrom([]rune("a1 \t\n\r:#-?,.[]{}'\"\\&*!|>%@`~<=\x00\x7f\u0085\u00a0\u2028\ufeff😀")))
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.OneOf(tricky, rapid.StringN(0, 20, -1)).Filter(func(s string) bool { return len(s) < 100 }).Draw(t, "s")
		src := rapid.SampledFrom([]string{"k0: v\n", "'k0': 'v'\n", "{k0: v}", `{"k0": "v"}`}).Draw(t, "src")
		out := apply(t, src, func(_ failer, e *Editor, f *File) { e.Set(f.Docs()[0], []string{s}, String(s)) })
		want := map[string]any{"k0": "v"}
		want[s] = s
		var got map[string]any
		if err := yaml.Unmarshal([]byte(out), &got); s != "<<" && (err != nil || !reflect.DeepEqual(got, want)) {
			t.Fatalf("%q reads as %q, %v", out, got, err)
		}
	})
}
