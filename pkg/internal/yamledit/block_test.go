package yamledit

import "testing"

func listener() Value { return MapOf(Field{"name", String("b")}, Field{"port", Int(2)}) }

func TestAddToBlockMap(t *testing.T) {
	add, undo := put("t.5"), del("t.5")
	runChanges(t, []change{
		{"last", "t:\n  \"1\": a\nz: 1\n", add, "t:\n  \"1\": a\n  \"5\": x\nz: 1\n", undo},
		{"in numeric order", "t:\n  1: a\n  10: b\n", add, "t:\n  1: a\n  \"5\": x\n  10: b\n", undo},
		{"out of order", "t:\n  10: b\n  1: a\n", add, "t:\n  10: b\n  1: a\n  \"5\": x\n", undo},
		{"first, above a comment", "t: # t\n  # nine\n  9: a\n", add, "t: # t\n  \"5\": x\n  # nine\n  9: a\n", undo},
		{"between comments", "t:\n  1: a # one\n       # more\n\n  # nine\n  9: b\n", add,
			"t:\n  1: a # one\n       # more\n  \"5\": x\n\n  # nine\n  9: b\n", undo},
		{"single quotes", "t:\n  '1': 'a'\n", add, "t:\n  '1': 'a'\n  '5': 'x'\n", undo},
		{"forced quotes set no style", "t:\n  1: \"true\"\n", add, "t:\n  1: \"true\"\n  \"5\": x\n", undo},
		{"odd indentation", "t:\n     1: a  \t\n", add, "t:\n     1: a  \t\n     \"5\": x\n", undo},
		{"tabs", "t:\t# t\n  1:\ta\n   \t\nz: 1\n", set("t.5", String("on")), "t:\t# t\n  1:\ta\n   \t\n  \"5\": \"on\"\nz: 1\n", undo},
		{"no final newline", "t:\n  1: a", add, "t:\n  1: a\n  \"5\": x", undo},
		{"no final newline after a comment", "t:\n  1: a\n# c", add, "t:\n  1: a\n  \"5\": x\n# c", undo},
		{"mixed line ends", "a: 1\nt:\r\n  1: a\r\nz: 1\n", add, "a: 1\nt:\r\n  1: a\r\n  \"5\": x\r\nz: 1\n", undo},
		{"non-ASCII", "é: {ü: 世界}\nt:\n  1: \"😀\" # ß\n", add, "é: {ü: 世界}\nt:\n  1: \"😀\" # ß\n  \"5\": \"x\"\n", undo},
		{"NEL and LS", "# a\u0085# b\nt:\n  1: a # c\u2028\n", add, "# a\u0085# b\nt:\n  1: a # c\u2028\n  \"5\": x\n", undo},
		{"variables", "t:\n  ${PORT}: ${NS}/a:1\n", add, "t:\n  ${PORT}: ${NS}/a:1\n  \"5\": x\n", undo},
		{"explicit keys", "? t\n: ? 1\n  : a\n  ? 2\n", add, "? t\n: ? 1\n  : a\n  ? 2\n  \"5\": x\n", undo},
		{"tags and an unused anchor", "t: !!map &t\n  !!str 9: !x a\n", add, "t: !!map &t\n  \"5\": x\n  !!str 9: !x a\n", undo},
		{"aliases elsewhere", "a: &a {k: v}\nt:\n  1: *a\n", add, "a: &a {k: v}\nt:\n  1: *a\n  \"5\": x\n", undo},
		{"merge of other keys", "a: &a {1: v}\nt:\n  <<: *a\n", add, "a: &a {1: v}\nt:\n  <<: *a\n  \"5\": x\n", undo},
		{"after a null", "t:\n  1:\nz:\n", add, "t:\n  1:\n  \"5\": x\nz:\n", undo},
		{"after a plain scalar of lines", "t:\n  1: a\n\n    b\n", add, "t:\n  1: a\n\n    b\n  \"5\": x\n", undo},
		{"after a quoted scalar of lines", "t:\n  1: \"a\\\"\n # b\"\n", add, "t:\n  1: \"a\\\"\n # b\"\n  \"5\": x\n", undo},
		{"after a block scalar", "t:\n  1: |\n    a\n    # b\n\nz: 1\n", add, "t:\n  1: |\n    a\n    # b\n  \"5\": x\n\nz: 1\n", undo},
		{"after kept blank lines", "t:\n  1: |+\n    a\n\nz: 1\n", add, "t:\n  1: |+\n    a\n\n  \"5\": x\nz: 1\n", undo},
		{"after an indentation indicator", "t:\n  1: >1\n     a\n   b\n", add, "t:\n  1: >1\n     a\n   b\n  \"5\": x\n", undo},
		{"before an open block scalar", "t:\n  1: |\n    a", add, "t:\n  \"5\": x\n  1: |\n    a", undo},
		{"after a stripped block scalar", "t:\n  1: |-\n    a", add, "t:\n  1: |-\n    a\n  \"5\": x", undo},
		{"beside a dash", "- 9: a\n", put("[0].5"), "- \"5\": x\n  9: a\n", del("[0].5")},
		{"second document", "%YAML 1.1\n---\nt: 1\n...\n---\nt:\n 1: a\n...\n", put("@1.t.5"),
			"%YAML 1.1\n---\nt: 1\n...\n---\nt:\n 1: a\n \"5\": x\n...\n", del("@1.t.5")},
		{"quoted numbers", "t:\n  1: \"30001\"\n", set("t.5", Number(7)), "t:\n  1: \"30001\"\n  \"5\": \"7\"\n", undo},
		{"bare numbers", "a: '1'\nt:\n  1: 30001\n", set("t.5", Number(7)), "a: '1'\nt:\n  1: 30001\n  \"5\": 7\n", undo},
		{"integers stay bare", "t:\n  1: \"1\"\n", set("t.5", Int(7)), "t:\n  1: \"1\"\n  \"5\": 7\n", undo},
	})
}

func TestCreateParents(t *testing.T) {
	add := put("t.5")
	runChanges(t, []change{
		{"missing", "a:\n    b: c\n", put("a.t.u.5"), "a:\n    b: c\n    t:\n        u:\n            \"5\": x\n", del("a.t")},
		{"below commented-out children", "a:\n  b: c\n  # d: e\n# z\n", add, "a:\n  b: c\n  # d: e\nt:\n  \"5\": x\n# z\n", del("t")},
		{"shared", "a: 1\n", all(put("t.7"), put("u.1"), add), "a: 1\nt:\n  \"5\": x\n  \"7\": x\nu:\n  \"1\": x\n", all(del("t"), del("u"))},
		{"quoted as other ports", "k: v\nl: v\nu:\n  '1': 'a'\n", add, "k: v\nl: v\nu:\n  '1': 'a'\nt:\n  '5': 'x'\n", del("t")},
		{"quoted as the file", "k: \"v\"\n", add, "k: \"v\"\nt:\n  \"5\": \"x\"\n", del("t")},
		{"inner and outer at one place", "a:\n  b: 1\n", all(put("c"), put("a.d")), "a:\n  b: 1\n  d: x\nc: x\n", all(del("c"), del("a.d"))},
		{"empty", "t:\nz: 1\n", add, "t:\n  \"5\": x\nz: 1\n", nil},
		{"empty at the end", "a: 1\nt:", add, "a: 1\nt:\n  \"5\": x", nil},
		{"tilde", "t: ~ # none\n", add, "t: # none\n  \"5\": x\n", nil},
		{"null on its own line", "t: # c\n  null\n", add, "t: # c\n  \"5\": x\n", nil},
		{"tagged null", "t: &a !!null\nu: !!null ~\n", all(add, put("u.5")), "t: &a\n  \"5\": x\nu:\n  \"5\": x\n", nil},
		{"commented-out entries", "t:\n#  1: a\n", add, "t:\n  \"5\": x\n#  1: a\n", nil},
		{"key without a colon", "? t\nz: 1\n", add, "? t\n:\n  \"5\": x\nz: 1\n", nil},
		{"braces", "t: {}\n#  1: a\n", add, "t:\n  \"5\": x\n#  1: a\n", del("t.5")},
		{"braces with a comment", "t: &a {}  # none\n", add, "t: &a  # none\n  \"5\": x\n", del("t.5")},
		{"braces as an item", "- {}\n", put("[0].5"), "- \"5\": x\n", del("[0].5")},
		{"braces as the root", "# c\n{}\n", put("t"), "# c\nt: x\n", del("t")},
		{"braces beside the marker", "--- {}\n", put("t"), "---\nt: x\n", nil},
		{"empty document", "---\n# c\n\n---\na: 1\n", put("t"), "---\n# c\nt: x\n\n---\na: 1\n", nil},
		{"numbers follow siblings only", "h: '1'\nt: {}\nu:\n", all(set("t.5", Number(7)), set("u.5", Number(7))), "h: '1'\nt:\n  \"5\": 7\nu:\n  \"5\": 7\n", nil},
		{"null base", "v:\n", put("v.>.t.5"), "v:\n  t:\n    \"5\": x\n", nil},
	})
}

func TestReplace(t *testing.T) {
	runChanges(t, []change{
		{"plain", "5:   a   # c\nb: 'q'\n", put("5"), "5:   x   # c\nb: 'q'\n", set("5", String("a"))},
		{"quoted", "a: 'a'\nb: c\n", put("a"), "a: 'x'\nb: c\n", nil},
		{"needs quotes", "a: b\n", set("a", String("on")), "a: \"on\"\n", nil},
		{"quoted number", "a: '1'\n", set("a", Number(2)), "a: '2'\n", nil},
		{"empty", "a: # c\n", put("a"), "a: x # c\n", nil},
		{"alias", "a: &v b\nc: *v # c\n", put("c"), "a: &v b\nc: x # c\n", nil},
		{"tag", "a: !!int 1\n", put("a"), "a: x\n", nil},
		{"several lines", "a: b\n  c\nz: 1\n", put("a"), "a: x\nz: 1\n", nil},
		{"block scalar", "a: | # c\n  b\nz: 1\n", put("a"), "a: x # c\nz: 1\n", nil},
		{"block scalar by a map", "a: | # c\n  b\nz: 1\n", set("a", listener()), "a: # c\n  name: b\n  port: 2\nz: 1\n", nil},
		{"map by a scalar", "a: # c\n  b: 1\n", put("a"), "a: x # c\n", nil},
		{"map by a map", "a:\n   b: 1\n", set("a", listener()), "a:\n   name: b\n   port: 2\n", nil},
		{"list by a map", "a:\n- 1\n", set("a", listener()), "a:\n  name: b\n  port: 2\n", nil},
		{"duplicates", "5: a\n\"5\": \"b\"\n", put("5"), "5: x\n\"5\": \"x\"\n", nil},
		{"override of a merge", "a: &a {k: 1}\nb:\n  <<: *a\n  k: 2\n", put("b.k"), "a: &a {k: 1}\nb:\n  <<: *a\n  k: x\n", nil},
		{"key", "t:\n  5: a # c\n  '6': b\n", all(quoteKey("t.5"), quoteKey("t.6"), quoteKey("t.7")), "t:\n  '5': a # c\n  '6': b\n", nil},
		{"tagged key", "!!int 5: a\n", all(quoteKey("5"), put("5")), "\"5\": x\n", nil},
	})
}

func TestDelete(t *testing.T) {
	runChanges(t, []change{
		{"own lines only", "# a\na: 1 # one\n\n# b\nb: 2\n", del("a"), "# a\n\n# b\nb: 2\n", nil},
		{"duplicates", "5: a\nb: 1\n\"5\": c\n", del("5"), "b: 1\n", nil},
		{"absent", "a: &a {}\nb: *a\nc: 1", all(del("z.y"), del("b.k"), del("c.d")), "a: &a {}\nb: *a\nc: 1", nil},
		{"the last entry", "t: # c\n  # one\n  1: a\n", del("t.1"), "t: {} # c\n  # one\n", nil},
		{"all, and add others", "t:\n  1: a\n  9: b\n", all(del("t.1"), del("t.9"), put("t.5")), "t:\n  \"5\": x\n", nil},
		{"and set again", "a: 1 # c\nb: 2\n", all(del("a"), put("a")), "a: x # c\nb: 2\n", nil},
		{"and fill again", "a:\n  b: 1\n", all(del("a"), put("a.c")), "a:\n  c: x\n", nil},
		{"what was just set", "a: 1\n", all(put("b"), del("b")), "a: 1\n", nil},
		{"beside a dash", "- a: 1 # c\n  b: 2\n  c: 3\n", all(del("[0].a"), del("[0].b")), "- c: 3\n", nil},
		{"beside a dash, above a comment", "- a: 1\n  # b\n  b: 2\n", del("[0].a"), "-\n  # b\n  b: 2\n", nil},
		{"beside a dash, and add", "- a: 1\n", all(del("[0].a"), put("[0].b")), "- b: x\n", nil},
		{"beside a dash, all", "- a: 1\n  b: 2\n", all(del("[0].a"), del("[0].b")), "- {}\n", nil},
		{"an anchor with its aliases", "a:\n  b: &x 1\n  c: *x\nz: 1\n", del("a"), "z: 1\n", nil},
		{"a block scalar keeps its newline", "a: |\n  b\nz: 1", del("z"), "a: |\n  b\n", nil},
	})
}

func TestBlockLists(t *testing.T) {
	add, undo := push("l", listener()), removeItem("l.[1]")
	runChanges(t, []change{
		{"indented", "l:\n  - name: a\n# z\nz: 1\n", add, "l:\n  - name: a\n  - name: b\n    port: 2\n# z\nz: 1\n", undo},
		{"indentless", "l:\n- name: 'a'\nz: 1\n", add, "l:\n- name: 'a'\n- name: 'b'\n  port: 2\nz: 1\n", undo},
		{"wide dashes", "l:\n-   name: a\n", add, "l:\n-   name: a\n-   name: b\n    port: 2\n", undo},
		{"flow items", "l:\n- { name: a }\n", add, "l:\n- { name: a }\n- { name: b, port: 2 }\n", undo},
		{"brackets", "k:\n- a\nl: [] # c\n", add, "k:\n- a\nl: # c\n- name: b\n  port: 2\n", removeItem("l.[0]")},
		{"missing", "k:\n    a: b\n", add, "k:\n    a: b\nl:\n    - name: b\n      port: 2\n", del("l")},
		{"null", "l:\n", push("l", Int(1)), "l:\n  - 1\n", nil},
		{"nested", "- - a\n  - b\n", removeItem("[0].[0]"), "- - b\n", nil},
		{"remove all and append", "l:\n- a\n", all(removeItem("l.[0]"), push("l", Int(1))), "l:\n- 1\n", nil},
	})
}

func TestDocuments(t *testing.T) {
	add := appendDoc(MapOf(Field{"k", ListOf(String("v"))}))
	runChanges(t, []change{
		{"append", "a:\n- 1\n\n# end\n", add, "a:\n- 1\n\n# end\n---\nk:\n- v\n", removeDoc(1)},
		{"no final newline", "a: 1\nb: 2", add, "a: 1\nb: 2\n---\nk:\n  - v", removeDoc(1)},
		{"after an end marker", "a: 1\n...\n", add, "a: 1\n...\n---\nk:\n  - v\n", removeDoc(1)},
		{"after an empty document", "a: 1\n---\n", add, "a: 1\n---\n---\nk:\n  - v\n", removeDoc(2)},
		{"empty file", "", all(add, add), "k:\n  - v\n---\nk:\n  - v\n", all(removeDoc(0), removeDoc(1))},
		{"comments only", "# c\n", add, "# c\nk:\n  - v\n", removeDoc(0)},
		{"remove the first", "# c\na: 1\n---\nb: 2\n", removeDoc(0), "# c\n---\nb: 2\n", nil},
		{"remove one between", "a: 1\n---\n# b\nb: 2\n# c\n---\nc: 3\n", removeDoc(1), "a: 1\n# c\n---\nc: 3\n", nil},
		{"remove directives", "a: 1\n...\n%YAML 1.1\n---\nb: 2\n...\n", removeDoc(1), "a: 1\n...\n", nil},
	})
}

func TestEmbeddedEdits(t *testing.T) {
	add, undo := put("v.|.t.5"), del("v.|.t.5")
	runChanges(t, []change{
		{"literal", "v: | # c\n  # t\n  t:\n\n      1: 'a'\n\nz: 1\n", add, "v: | # c\n  # t\n  t:\n\n      1: 'a'\n      \"5\": 'x'\n\nz: 1\n", undo},
		{"strip", "v: |-\n  t:\n    1: a\nz: 1\n", add, "v: |-\n  t:\n    1: a\n    \"5\": x\nz: 1\n", undo},
		{"keep", "v: |+\n  t: {}\n\nz: 1\n", add, "v: |+\n  t:\n    \"5\": x\n\nz: 1\n", undo},
		{"indicator", "v: |2\n    a: 1\n", add, "v: |2\n    a: 1\n    t:\n      \"5\": x\n", del("v.|.t")},
		{"no final newline", "v: |\n  t:\n    1: a", add, "v: |\n  t:\n    1: a\n    \"5\": x", undo},
		{"marker", "v: |\n  ---\n  t: {1: a}\n", add, "v: |\n  ---\n  t: {1: a, \"5\": x}\n", undo},
		{"open block scalar inside", "v: |-\n  a: |\n    b\nz: 1\n", add, "v: |-\n  t:\n    \"5\": x\n  a: |\n    b\nz: 1\n", del("v.|.t")},
		{"twice embedded", "v: |\n  w: |\n    a: 1\n", put("v.|.w.|.b"), "v: |\n  w: |\n    a: 1\n    b: x\n", del("v.|.w.|.b")},
		{"inside and beside", "v: |\n  a: 1\n", all(put("z"), put("v.|.b")), "v: |\n  a: 1\n  b: x\nz: x\n", nil},
		{"comments only", "v: |\n   # c\n", add, "v: |\n   # c\n   t:\n     \"5\": x\n", nil},
		{"blank literal", "v: |-\nz: 1\n", add, "v: |-\n  t:\n    \"5\": x\nz: 1\n", nil},
		{"empty string", "v: \"\" # c\n", add, "v: | # c\n  t:\n    \"5\": x\n", nil},
		{"null", "a:\n  v:\n", put("a.v.|.t"), "a:\n  v: |\n    t: x\n", nil},
		{"blank in JSON", `{"v": ""}`, put("v.|.t"), `{"v": "t: x\n"}`, nil},
		{"missing", "a: 1\n", set("v", Document(listener())), "a: 1\nv: |\n  name: b\n  port: 2\n", del("v")},
		{"created", "a: 1\n", all(putEmbedded("v", "t", "7"), putEmbedded("v", "t", "5")), "a: 1\nv: |\n  t:\n    \"5\": x\n    \"7\": x\n", del("v")},
		{"not created twice", "v: |\n  a: 1\n", putEmbedded("v", "b"), "v: |\n  a: 1\n  b: x\n", nil},
		{"emptied", "v: |\n  a: 1\n", del("v.|.a"), "v: |\n  {}\n", set("v.|.a", Int(1))},
	})
}
