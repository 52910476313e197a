package argocd_test

import (
	"fmt"
	"strings"
	"testing"

	"portctl/pkg/internal/deploy/argocd"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/testkit/layouts"
)

const files = `
-- apps/dns/service.yaml --
{kind: Service, metadata: {name: dns}}
-- apps/dns/deep/own.json --
{"kind": "Service", "metadata": {"name": "deep", "namespace": "own"}}
-- apps/dns/skipped.yaml --
# +argocd:skip-file-rendering
{kind: Service, metadata: {name: skipped}}
-- apps/Web_1/kustomization.yaml --
resources: [../dns/service.yaml]
-- apps/.hidden/config.json --
{"env": {"name": "prod"}}
-- secret.yaml --
kind: Secret
metadata:
  labels: {argocd.argoproj.io/secret-type: cluster, env: prod}
stringData: {name: prod, server: "https://prod.example.com"}
`

// open returns the object in root.yaml, and a cluster's Secret.
func open(t *testing.T, root string) (*argocd.ArgoCD, *manifest.Object, []*manifest.Object) {
	reader := manifest.NewReader(layouts.Parse(files+"-- root.yaml --\n"+root).Open(t), []string{"Service"}, &manifest.Cache{})
	var out manifest.Output
	reader.Read("root.yaml", &out)
	reader.Read("secret.yaml", &out)
	return argocd.New(reader, out.Objects[:1]), out.Objects[0], out.Objects[1:]
}

func summary(out *manifest.Output) string {
	var parts []string
	for _, o := range out.Objects {
		parts = append(parts, o.FullName())
	}
	for _, unread := range out.Unread {
		parts = append(parts, "unread:"+unread.File)
	}
	return strings.Join(parts, " ")
}

func TestApplications(t *testing.T) {
	for source, want := range map[string]string{
		"path: apps/dns": "ns/dns",
		"path: apps/dns, directory: {recurse: true}":                                        "own/deep ns/dns",
		"path: apps, directory: {recurse: true, include: 'dns/*', exclude: '*.{yml,yaml}'}": "own/deep",
		"path: apps/Web_1, kustomize: {namespace: forced, namePrefix: a-}":                  "forced/a-dns",
		"path: elsewhere": "unread:root.yaml",
		"chart: traefik":  "",
	} {
		argo, o, _ := open(t, "{kind: Application, metadata: {name: root}, spec: {destination: {namespace: ns}, source: {repoURL: fleet, "+source+"}}}")
		if _, out := argo.Build(o); summary(out) != want {
			t.Errorf("%s: got %q, want %q", source, summary(out), want)
		}
	}
}

func TestTheRepoWithMostOfItsPathsHereIsThisOne(t *testing.T) {
	argo, o, _ := open(t, `{kind: Application, spec: {sources: [
		{repoURL: "https://example.com/other", path: chart}, {repoURL: "git@example.com:fleet.git", ref: values},
		{repoURL: "https://example.com/fleet", path: apps/dns}, {chart: x, helm: {valueFiles: [$values/chart/values.yaml]}}]}}`)
	app, _ := argo.Build(o)
	var got []bool
	for _, source := range app.Sources {
		got = append(got, source.Local)
	}
	if fmt.Sprint(got) != "[false true true false]" {
		t.Errorf("got %v", got)
	}
}

func generate(t *testing.T, goTemplate bool, generator, name string) *manifest.Output {
	argo, o, secrets := open(t, fmt.Sprintf("{kind: ApplicationSet, spec: {goTemplate: %v, generators: [%s], template: {metadata: {name: '%s'}}}}", goTemplate, generator, name))
	return argo.Generate(o, secrets)
}

func TestGenerators(t *testing.T) {
	const list, folders = "{list: {elements: [{a: dns, n: 1}, {a: x, n: 2}]}}", "{git: {repoURL: fleet, directories: [{path: 'apps/*'}]}}"
	for _, c := range []struct{ generator, older, goTemplate, want string }{
		{list, "{{ a }}{{n}}", "{{ .a }}{{.n}}", "dns1 x2"},
		{folders, "{{path[0]}}-{{path.basenameNormalized}}", "{{index .path.segments 0}}-{{normalize .path.basename}}", "apps-web-1 apps-dns"},
		{"{git: {repoURL: fleet, directories: [{path: apps/dns, exclude: true}, {path: 'apps/*'}]}}", "{{path}}", "{{.path.path}}", "apps/Web_1"},
		{"{git: {repoURL: fleet, files: [{path: 'apps/*config.json'}]}}", "{{env.name}}", "{{.env.name}}", "prod"},
		{"{clusters: {values: {v: x}}}", "{{name}}{{values.v}}", "{{.name}}{{.values.v}}", "prodx in-clusterx"},
		{"{clusters: {selector: {matchLabels: {env: prod}}}}", "{{metadata.labels.env}}", "{{.metadata.labels.env}}", "prod"},
		{"{matrix: {generators: [" + list + ", {list: {elements: [{b: y}]}}]}, selector: {matchExpressions: [{key: a, operator: NotIn, values: [x]}]}}", "{{a}}{{b}}", "{{.a}}{{.b}}", "dnsy"},
		{"{merge: {mergeKeys: [a], generators: [" + list + ", {list: {elements: [{a: x, n: 3}]}}]}}", "{{n}}", "{{.n}}", "1 3"},
		{"{pullRequest: {}}", "x", "x", "unread:root.yaml"},
		{"{git: {repoURL: other, directories: [{path: 'none/*'}]}}", "x", "x", "unread:root.yaml"},
	} {
		if older, newer := summary(generate(t, false, c.generator, c.older)), summary(generate(t, true, c.generator, c.goTemplate)); older != c.want || newer != c.want {
			t.Errorf("%s: got %q and %q, want %q", c.generator, older, newer, c.want)
		}
	}
}

func TestTemplatesKeepWithinTheirLimits(t *testing.T) {
	for _, template := range []string{
		`{{ range 99999999999 }}{{ end }}`,
		`{{ $x := "a" }}{{ range 99 }}{{ $x = print $x $x }}{{ end }}`,
		`{{ $x := list }}{{ range 99 }}{{ $x = list $x $x }}{{ end }}{{ $x }}`,
		`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`,
		`{{ define "a" }}{{ template "a" }}{{ end }}{{ template "a" }}`,
		`{{ indent 99999999999 "a" }}`,
		`{{ env "HOME" }}`,
	} {
		if got := summary(generate(t, true, "{list: {elements: [{}]}}", template)); got != "unread:root.yaml" {
			t.Errorf("%s: got %q", template, got)
		}
	}
}

func TestDestination(t *testing.T) {
	for destination, want := range map[string]string{
		"server: 'https://kubernetes.default.svc'": "in-cluster", "name: edge": "edge",
		"server: 'https://prod.example.com'": "prod", "server: 'https://me:pw@example.com:6443'": "example.com:6443",
	} {
		_, o, secrets := open(t, "{kind: Application, spec: {destination: {"+destination+"}}}")
		if got := argocd.Destination(o, secrets); got != want {
			t.Errorf("%s: got %s", destination, got)
		}
	}
}
