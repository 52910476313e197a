package yamledit

import (
	"errors"
	"testing"
)

func TestRefusals(t *testing.T) {
	const shared = "a: &a\n  t:\n    1: x\nb: *a\nc:\n  <<: *a\n"
	for _, c := range []struct {
		name, src string
		do        op
		line      int
		cause     string
	}{
		{"through an alias", shared, put("b.t.5"), 4, "b is the alias *a"},
		{"from a node behind an alias", shared, put("b.t.>.5"), 1, "its alias on line 4"},
		{"through a used anchor", shared, del("a.t.1"), 1, "a has the anchor &a"},
		{"through a merge", shared, put("c.t.5"), 6, `"t" in c comes from a merge key`},
		{"shadowing a merge", shared, put("c.t"), 6, "merge key"},
		{"deleting from a merge", shared, del("c.t"), 6, "merge key"},
		{"uncovering a merge", shared + "  t: own\n", del("c.t"), 6, "merge key"},
		{"an override above its merge", "t: 1\n<<: {t: 2}\n", put("t"), 2, "merge key"},
		{"inside a merge", "<<: {t: {}}\n", put("t.>.5"), 1, "inside a merge key"},
		{"a null with a used anchor", "a: &a\nb: *a\n", put("a.5"), 1, "anchor &a"},
		{"replacing a used anchor", "a: &a 1\nb: *a\n", put("a"), 1, "anchor &a"},
		{"deleting an anchor that would rebind", "a: &x 1\nb: [&x 2]\nc: *x\n", del("b"), 2, "b[0] has the anchor &x"},
		{"quoting a used key", "&k 5: a\nb: *k\n", quoteKey("5"), 1, "anchor &k"},
		{"a list as parent", "t:\n- a\n", put("t.5"), 2, "t is not a map"},
		{"a string as parent", "t: ${PORTS}\n", put("t.5"), 1, "t is not a map"},
		{"a map as list", "t: {}\n", push("t", Int(1)), 1, "t is not a list"},
		{"a duplicate parent", "t: {}\nu: 1\nt: {}\n", put("t.5"), 3, "duplicate key, also on line 1"},
		{"a duplicate above the base", "t: {}\nt: {u: {}}\n", put("t.u.>.5"), 2, "duplicate key"},
		{"a folded string", "v: >\n  a: 1\n", put("v.|.b"), 1, "cannot be edited in place"},
		{"a shared string", "v: &v |\n  a: 1\nw: *v\n", put("w.|.b"), 1, "anchor &v"},
		{"an item after an open scalar", "l:\n- |\n  a", push("l", Int(1)), 2, "no final newline"},
		{"a document after an open scalar", "a: |\n  b", appendDoc(Int(1)), 1, "no final newline"},
		{"a comment that would join a scalar", "a: |\n  b\nc: 1\n  # d\n", del("c"), 3, "alter something else"},
	} {
		t.Run(c.name, func(t *testing.T) {
			out, err := try(t, c.src, c.do)
			wantBadFile(t, err, c.line, c.cause)
			if out != "" {
				t.Errorf("got %q beside the error", out)
			}
		})
	}
}

func TestMisuse(t *testing.T) {
	const src = "a:\n  b: {}\n"
	foreign := mustParse(t, src).Docs()[0]
	for name, c := range map[string]struct {
		do   op
		want error
	}{
		"a missing base":       {put("z.>.c"), errNoNode},
		"another file's node":  {func(_ failer, e *Editor, _ *File) { e.Set(foreign, []string{"c"}, Int(1)) }, errNoNode},
		"no item":              {removeItem("a.>"), errNoNode},
		"inside a deleted map": {all(del("a"), put("a.b.>.c")), errConflict},
	} {
		if _, err := try(t, src, c.do); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestVerifyAcceptsOnlyTheIntendedTree(t *testing.T) {
	f := mustParse(t, "a: &a 1\nb: &b 1\nc: *a\nl: [1, 2]\nv: |\n  k: 1\nold: 1\n")
	e := f.Edit()
	all(put("new"), del("old"), put("v.|.k"), push("l", Int(3)))(t, e, f)
	const head, list, tail = "a: &a 1\nb: &b 1\nc: *a\n", "l: [1, 2, 3]\n", "v: |\n  k: x\nnew: x\n"
	if !e.verify(head + list + tail) {
		t.Error("the intended tree was rejected")
	}
	for _, wrong := range []text{
		"a: &a 1\nb: &b 1\nc: *b\n" + list + tail,
		"a: &a 1\nb: &b 1\nc: 1\n" + list + tail,
		"a: &a '1'\nb: &b 1\nc: *a\n" + list + tail,
		"b: &b 1\na: &a 1\nc: *a\n" + list + tail,
		"a: &a 1\nb: 1\nc: *a\n" + list + tail,
		head + "l: [1, 3, 2]\n" + tail,
		head + "l: [1, 2, '3']\n" + tail,
		head + list + "v: |\n  k: 1\nnew: x\n",
		head + list + "v: |\n  k: x\nnew: y\n",
		head + list + "v: |\n  k: x\n  new: x\n",
		head + list + "new: x\nnew: x\n",
		head + list + tail + "old: 1\n",
		head + list + tail + "---\n",
		head + list + tail + "[",
	} {
		if e.verify(wrong) {
			t.Errorf("accepted %q", wrong)
		}
	}
}
