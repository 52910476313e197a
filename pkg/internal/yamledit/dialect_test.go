package yamledit

import (
	"strings"
	"testing"
)

func TestYAML12(t *testing.T) {
	const head = "# c\n%YAML 1.2 # c\n%TAG ! tag:example.com,2000:\n\n---\n"
	runChanges(t, []change{
		{"first line", "%YAML 1.2\n---\nt: 1\n", put("u"), "%YAML 1.2\n---\nt: 1\nu: x\n", del("u")},
		{"each document", head + "t: 1\n...\n" + head + "t: 2\n", put("@1.u"), head + "t: 1\n...\n" + head + "t: 2\nu: x\n", del("@1.u")},
		{"new document", head + "t: 1\n", appendDoc(listener()), head + "t: 1\n---\nname: b\nport: 2\n", removeDoc(1)},
		{"in a string", "v: |\n  %YAML 1.2\n  ---\n  t: 1\n", put("v.|.u"), "v: |\n  %YAML 1.2\n  ---\n  t: 1\n  u: x\n", del("v.|.u")},
	})
	if got := mustParse(t, "a: \"b\n%YAML 1.2\n c\"\n").Docs()[0].Get("a").Text(); got != "b %YAML 1.2 c" {
		t.Errorf("a string became %q", got)
	}
}

func TestEscapesOfJSON(t *testing.T) {
	const src = `{"a": "x\/y \\/ \ud83d\uDE00"}`
	if got := mustParse(t, src).Docs()[0].Get("a").Text(); got != `x/y \/ 😀` {
		t.Errorf("got %q", got)
	}
	runChanges(t, []change{{"they stay", src, put("b"), strings.Replace(src, "}", `, "b": "x"}`, 1), del("b")}})
}

func TestJSONTakesNoSecondDocument(t *testing.T) {
	for _, src := range []string{`{"kind":"Gateway"}`, bom + "{\r\n    \"kind\": \"Gateway\"\r\n}\r\n"} {
		_, err := try(t, src, appendDoc(listener()))
		wantBadFile(t, err, 0, "the file is JSON")
	}
	empty, _ := Parse("routes.json", nil)
	e := empty.Edit()
	e.AppendDoc(listener())
	if out, err := e.Apply(); err == nil {
		t.Errorf("wrote %q to routes.json", out)
	}
}

func TestItemsOfAList(t *testing.T) {
	const (
		yaml = "kind: List\nitems:\n- kind: Gateway\n  l:\n  - name: a\n"
		json = "{\n    \"items\": [\n        {\n            \"l\": [\n                {\n                    \"name\": \"a\"\n                }"
		end  = "\n            ]\n        }\n    ],\n    \"kind\": \"List\"\n}\n"
	)
	add, undo := push("items.[0].l", listener()), removeItem("items.[0].l.[1]")
	removeRoute := at("items.[1]", func(e *Editor, item *Node, _ []string) { e.RemoveDoc(item) })
	runChanges(t, []change{
		{"YAML", yaml + "- kind: Other\n", add, yaml + "  - name: b\n    port: 2\n- kind: Other\n", undo},
		{"JSON", json + end, add, json + ",\n                {\n                    \"name\": \"b\",\n                    \"port\": 2\n                }" + end, undo},
		{"compact JSON", `{"items":[{"l":[1]}]}`, add, `{"items":[{"l":[1,{"name":"b","port":2}]}]}`, undo},
		{"remove one", yaml + "- kind: TCPRoute\n", removeRoute, yaml, nil},
	})
}
