package deploy_test

import (
	"fmt"
	"strings"
	"testing"

	"portctl/pkg/internal/deploy/deployers"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/testkit/layouts"
)

const patchedRepo = `
-- clusters/one/flux.yaml --
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: apps, namespace: flux-system}
spec:
  path: ./apps
  sourceRef: {kind: GitRepository, name: flux-system}
  postBuild: {substitute: {WORD: variable-1}}
-- apps/kustomization.yaml --
resources: [a.yaml, b.yaml, source.yaml]
labels: [{pairs: {label: label-1}}]
patches:
  - {path: merge.yaml, target: {kind: Service}}
  - {path: json.yaml, target: {kind: Service}}
replacements:
  - source: {kind: ConfigMap, fieldPath: data.value}
    targets: [{select: {kind: Service}, fieldPaths: [spec.copied], options: {create: true}}]
-- apps/a.yaml --
{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {own: own-1, word: "${WORD}", merged: {kept: a}}}
-- apps/b.yaml --
{apiVersion: v1, kind: Service, metadata: {name: b}, spec: {own: b, word: "${WORD}", merged: {kept: b}}}
-- apps/source.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: source}, data: {value: source-1}}
-- apps/merge.yaml --
{apiVersion: v1, kind: Service, metadata: {name: any}, spec: {merged: {added: merge-1}}}
-- apps/json.yaml --
[{op: add, path: /spec/json, value: json-1}]
`

// Each edit changes one thing that an object's content depends on, and leaves all other files as they were parsed.
func TestACacheHidesNoEdit(t *testing.T) {
	files, cache := layouts.Parse(patchedRepo).Open(t), &manifest.Cache{}
	content := func() (text string) {
		d, err := deployers.Resolve(files, []string{"Service"}, cache, helm.Options{})
		if err != nil || len(d.Clusters) != 1 {
			t.Fatal(d, err)
		}
		for _, o := range d.Clusters[0].Objects("Service") {
			spec := o.Doc().Get("spec")
			text += fmt.Sprintln(spec.Get("own").Text(), spec.Get("merged", "kept").Text(), spec.Get("merged", "added").Text(), spec.Get("json").Text(),
				spec.Get("copied").Text(), spec.Get("word").Text(), o.Doc().Get("metadata", "labels", "label").Text())
		}
		return text
	}
	want := "own-1 a merge-1 json-1 source-1 variable-1 label-1\nb b merge-1 json-1 source-1 variable-1 label-1\n"
	for _, edit := range [][2]string{
		{"apps/a.yaml", "nothing"}, {"apps/a.yaml", "own"}, {"apps/merge.yaml", "merge"}, {"apps/json.yaml", "json"},
		{"apps/source.yaml", "source"}, {"clusters/one/flux.yaml", "variable"}, {"apps/kustomization.yaml", "label"},
	} {
		change := strings.NewReplacer(edit[1]+"-1", edit[1]+"-2").Replace
		data, _ := files.Read(edit[0])
		files, want = files.With(repofiles.Edit{Path: edit[0], New: []byte(change(string(data)))}), change(want)
		if got := content(); got != want {
			t.Errorf("after an edit of %s:\n%swant:\n%s", edit[1], got, want)
		}
	}
}
