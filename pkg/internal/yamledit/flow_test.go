package yamledit

import "testing"

func TestFlow(t *testing.T) {
	add, undo := put("t.5"), del("t.5")
	runChanges(t, []change{
		{"last", "t: {1: a} # c\n", add, "t: {1: a, \"5\": x} # c\n", undo},
		{"first", "t: { 9: a }\n", add, "t: { \"5\": x, 9: a }\n", undo},
		{"between", "t: {1: a,9: b}\n", add, "t: {1: a,\"5\": x,9: b}\n", undo},
		{"trailing comma", "t: {1: a, }\n", add, "t: {1: a, \"5\": x, }\n", undo},
		{"lines", "t: {\n  1: a # c\n}\n", add, "t: {\n  1: a, # c\n  \"5\": x\n}\n", undo},
		{"lines with a trailing comma", "t: {\n  1: a,\n}\n", add, "t: {\n  1: a,\n  \"5\": x,\n}\n", undo},
		{"lines, first", "t: { # t\n  # nine\n  9: a\n}\n", add, "t: { # t\n  \"5\": x,\n  # nine\n  9: a\n}\n", undo},
		{"brace on the last line", "t: {0: a,\n    1: b}\n", add, "t: {0: a,\n    1: b,\n    \"5\": x}\n", undo},
		{"comment beside the first line", "t: {1: a, # one\n    9: b}\n", add, "t: {1: a, # one\n    \"5\": x,\n    9: b}\n", undo},
		{"leading commas", "t: { 1: a\n   , 9: b\n   }\n", add, "t: { 1: a, \"5\": x\n   , 9: b\n   }\n", undo},
		{"only a comment", "t: { # c\n}\n", add, "t: { # c\n  \"5\": x\n}\n", undo},
		{"needs quotes", "t: {1: a}\n", set("t.5", String("a,b")), "t: {1: a, \"5\": \"a,b\"}\n", undo},
		{"parents", "v: { a: b }\n", put("v.t.5"), "v: { a: b, t: { \"5\": x } }\n", del("v.t")},
		{"braces", "v: {t: {}}\n", put("v.t.5"), "v: {t: {\"5\": x}}\n", del("v.t.5")},
		{"null", "v: {t: , u}\n", all(put("v.t.5"), put("v.u")), "v: {t: {\"5\": x} , u: x}\n", nil},
		{"after a null", "t: {1: }\n", add, "t: {1: , \"5\": x}\n", undo},
		{"before a null at a line's end", "t: {1:\n}\n", add, "t: {\"5\": x, 1:\n}\n", undo},
		{"pair", "- [a: 1]\n", put("[0].[0].b"), "- [{a: 1, b: x}]\n", nil},
		{"list", "l: [a, b]\n", push("l", listener()), "l: [a, b, {name: b, port: 2}]\n", removeItem("l.[2]")},
		{"delete several", "t: {1: a, 2: b, 3: c, 4: d}\n", all(del("t.1"), del("t.2"), del("t.4")), "t: {3: c}\n", nil},
		{"delete all", "t: {\n  1: a, # c\n}\n", del("t.1"), "t: {}\n", nil},
		{"delete all and add", "t: {1: a, 2: b}\n", all(del("t.1"), del("t.2"), add), "t: {\"5\": x}\n", nil},
		{"delete a line's first", "t: {1: a,\n  2: b, 3: c}\n", del("t.2"), "t: {1: a,\n  3: c}\n", nil},
		{"delete keeps a comment", "t: {1: a, # one\n  2: b}\n", del("t.2"), "t: {1: a # one\n  }\n", nil},
	})
}

func TestJSON(t *testing.T) {
	runChanges(t, []change{
		{"indented", "{\n\t\"a\": 1\n}\n", put("t.5"), "{\n\t\"a\": 1,\n\t\"t\": {\n\t\t\"5\": \"x\"\n\t}\n}\n", del("t")},
		{"braces", "{\n    \"t\": {}\n}", put("t.5"), "{\n    \"t\": {\n        \"5\": \"x\"\n    }\n}", del("t.5")},
		{"null", "{\n  \"l\": null\n}\n", push("l", Int(1)), "{\n  \"l\": [\n    1\n  ]\n}\n", nil},
		{"compact", `{"t":{"1":2}}`, all(put("t.5"), push("l", listener())), `{"t":{"1":2,"5":"x"},"l":[{"name":"b","port":2}]}`, all(del("t.5"), del("l"))},
		{"compact list", `{"l":[1]}`, push("l", listener()), `{"l":[1,{"name":"b","port":2}]}`, removeItem("l.[1]")},
		{"escapes", `{"a": 1}`, set("a", String("\x01\t\"\n")), `{"a": "\u0001\u0009\"\n"}`, nil},
	})
}

func TestEmptyJSONFile(t *testing.T) {
	f, err := Parse("values.json", []byte("{}\n"))
	if err != nil {
		t.Fatal(err)
	}
	e := f.Edit()
	e.Set(f.Docs()[0], []string{"t", "5"}, String("x"))
	if got, err := e.Apply(); err != nil || string(got) != `{"t": {"5": "x"}}`+"\n" {
		t.Errorf("got %q, %v", got, err)
	}
}
