package render

import (
	"reflect"
	"strings"
	"testing"
)

func request(values string, files ...string) Request {
	r := Request{Name: "rel", Namespace: "ns", Values: values}
	r.Files = []File{{"Chart.yaml", []byte("apiVersion: v2\nname: app\nversion: 1.0.0\n")}}
	for i := 0; i < len(files); i += 2 {
		r.Files = append(r.Files, File{files[i], []byte(files[i+1])})
	}
	return r
}

func mustRender(t *testing.T, r Request) Result {
	t.Helper()
	result, err := Chart(r)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestWhatIsInstalled(t *testing.T) {
	object := func(name, annotations string) string {
		return "apiVersion: v1\nkind: Pod\nmetadata: {name: " + name + ", annotations: {" + annotations + "}}\n"
	}
	result := mustRender(t, request(`{"name": "given"}`,
		"values.yaml", "name: default\nother: kept",
		".helmignore", "drafts/",
		"templates/a.yaml", "\ufeff"+object("{{ .Values.name }}", "")+"---\n# nothing\n---\r\n"+object("{{ .Values.other }}", ""),
		"templates/hooks.yaml", object("test", "helm.sh/hook: test")+"---\n"+object("setup", "helm.sh/hook: pre-install"),
		"templates/list.yaml", "kind: List\nitems: [{kind: Pod, metadata: {name: item}}]",
		"templates/drafts/a.yaml", object("ignored", ""),
		"templates/NOTES.txt", "kind: [",
	))
	var names []string
	for _, o := range result.Objects {
		names = append(names, o.Name)
	}
	if got := strings.Join(names, " "); got != "given kept setup item" {
		t.Errorf("got %q; %s", got, result.Failure)
	}
}

func TestMissingDependenciesThatAreOn(t *testing.T) {
	r := request(`{"b": {"enabled": no}}`, "charts/here/Chart.yaml", "name: here\nversion: 1.0.0\ndependencies: [{name: deep}]")
	r.Files[0].Data = append(r.Files[0].Data, `dependencies:
- {name: here, version: 1.x, alias: near}
- {name: db, version: ^2, repository: "https://charts.example.com", alias: a, condition: a.enabled}
- {name: db, version: ^2, repository: "https://charts.example.com", alias: b, condition: b.enabled}`...)
	want := []Dependency{{"db", "^2", "https://charts.example.com", []string{"a"}}, {Name: "deep", Keys: []string{"near", "deep"}}}
	if got := mustRender(t, r); !reflect.DeepEqual(got.Missing, want) {
		t.Errorf("got %+v", got)
	}
}

func TestATemplateSeesNothingOutsideAndIsSteady(t *testing.T) {
	r := request("", "values.schema.json", `{"$ref": "file:///no/such/schema.json"}`, "templates/a.yaml", `kind: Secret
data: [{{ randAlphaNum 4 }}, {{ (genSignedCert "a" nil nil 1 (genCA "ca" 1)).Key }}, {{ now | unixEpoch }},
  "{{ getHostByName "localhost" }}", {{ lookup "v1" "Secret" "a" "b" | len }}, "{{ .Files.Get "../go.mod" }}"]`)
	want := `{"data":["xxxx","generated",0,"",0,""],"kind":"Secret"}`
	if got := mustRender(t, r); len(got.Objects) != 1 || string(got.Objects[0].JSON) != want {
		t.Errorf("got %s", got)
	}
}

func TestAFailureGivesItsReasonAndNoValue(t *testing.T) {
	for template, want := range map[string]string{
		`{{ required "a host is needed" .Values.host }}`: "templates/a.yaml:1 fails: a host is needed",
		`{{ .Values.a.b }}`: "templates/a.yaml:1 fails: nil pointer evaluating interface {}.b",
		`{{ fail (printf "bad login %s" .Values.password) }}`:      "templates/a.yaml:1 fails: bad login ...",
		`{{ fail (b64enc .Values.password) }}`:                     "templates/a.yaml:1 fails: ...",
		`{{ fail .Values.weak }} postgres`:                         "templates/a.yaml:1 fails: ...",
		`{{ env "HOME" }}`:                                         `templates/a.yaml:1 fails: function "env" not defined`,
		`a: *{{ .Values.password }}`:                               "templates/a.yaml does not make well-formed objects",
		`{{ range until 1000000000 }}{{ end }}`:                    "it needs more than 192 MiB of memory",
		`{{ $a := "x" }}{{ range 99 }}{{ $a = cat $a $a }}{{end}}`: "it needs more than 192 MiB of memory",
	} {
		got := mustRender(t, request(`{"password": "hunter2", "weak": "postgres"}`, "templates/a.yaml", template))
		if got.Failure != want {
			t.Errorf("%s\n got %q\nwant %q", template, got.Failure, want)
		}
	}
}
