package yamledit

import (
	"strings"
	"testing"
)

func rootIn(t *testing.T, name, text string) *Node {
	t.Helper()
	file, err := Parse(name, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return file.Docs()[0]
}

func TestTraceLeadsToWhatSuppliedEachValue(t *testing.T) {
	before := rootIn(t, "base", "kept: {a: 1}\nsame: 1\nports:\n- {port: 1, name: a}\n- {port: 2, name: b}\n")
	patch := rootIn(t, "patch", "same: 1\nports:\n- {port: 2, name: c, node: 9}\nnew: x\n")
	result := rootIn(t, "result", "{new: x, made: y, same: 1, kept: {a: 1}, ports: [{port: 2, name: c, node: 9}, {port: 1, name: a}]}")
	traced := Trace(result, before, patch, patch)
	if !Equal(traced, result) || traced.Get("kept") != before.Get("kept") || traced.Entries()[0].Key.Text() != "kept" {
		t.Error("the content differs, or what did not change is not shared in its order")
	}
	for want, n := range map[string]*Node{
		"base:1": traced, "patch:1": traced.Get("same"), "patch:4": traced.Get("new").Key(),
		"patch:3": traced.Get("ports").Items()[0].Get("node"), "base:4": traced.Get("ports").Items()[1],
	} {
		if got := n.Position().String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTraceFollowsASubstitutedKey(t *testing.T) {
	written := rootIn(t, "values", "a: 1\n${PORT}: ${APP}\n")
	value := Trace(rootIn(t, "result", "{a: 1, 53: dns}"), written, nil, nil).Get("53")
	if value.Written() != written.Get("${PORT}") || value.Key().Written().Text() != "${PORT}" {
		t.Errorf("the entry stands for %s", value.Position())
	}
}

func TestDerivedTreesLeaveTheWrittenOneAlone(t *testing.T) {
	const text = "a: {b: x, c: [y]}\n"
	root := rootIn(t, "file", text)
	for want, got := range map[string]*Node{
		"a: {b: x, c: [y], d: {e: x}}": With(root, root, []string{"a", "d", "e"}, root.Get("a", "b")),
		"A: {B: X, C: [Y]}":            Rewrite(root, strings.ToUpper),
		"a: {b: x, c: [z]}":            Overlay(root, rootIn(t, "upper", "a: {c: [z]}")),
		text:                           root,
	} {
		if !Equal(got, rootIn(t, "want", want)) {
			t.Errorf("the tree is not %s", want)
		}
	}
	if Rewrite(root, strings.ToLower) != root || Equal(rootIn(t, "a", "53"), rootIn(t, "b", `"53"`)) {
		t.Error("an unchanged tree was copied, or a number equals a string")
	}
}
