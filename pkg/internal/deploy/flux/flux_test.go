package flux_test

import (
	"fmt"
	"strings"
	"testing"

	"portctl/pkg/internal/deploy/flux"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/testkit/layouts"
)

// objects are those of root.yaml.
type objects []*manifest.Object

func (all objects) Objects(kind string) (found []*manifest.Object) {
	for _, o := range all {
		if o.Kind == kind {
			found = append(found, o)
		}
	}
	return found
}

func (all objects) Generators() []*manifest.Object { return all.Objects("ArtifactGenerator") }

func (all objects) FindFor(_ *manifest.Object, kind, _, name string) *manifest.Object {
	for _, o := range all.Objects(kind) {
		if o.Name == name {
			return o
		}
	}
	return nil
}

// apply returns what the Kustomization at the start of root.yaml applies.
func apply(t *testing.T, rest string) (*flux.Flux, *manifest.Output) {
	reader := manifest.NewReader(layouts.Parse("-- k8s/root.yaml --\nkind: Kustomization\nmetadata: {name: apps}\nspec:"+rest).Open(t), []string{"Service"}, &manifest.Cache{})
	var root manifest.Output
	reader.Read("k8s/root.yaml", &root)
	f := flux.New(reader, objects(root.Objects))
	out := f.Build(root.Objects[0])
	f.Substitute(root.Objects[0], out.Objects)
	return f, out
}

func names(out *manifest.Output) (text string) {
	for _, o := range out.Objects {
		text += o.FullName() + " "
	}
	return strings.TrimSpace(text)
}

func service(file, name string) string {
	return fmt.Sprintf("-- %s --\n{kind: Service, metadata: {name: '%s'}}\n", file, name)
}

func TestAFolderWithoutAKustomization(t *testing.T) {
	_, out := apply(t, `
  path: ./apps
  sourceRef: {kind: GitRepository, name: fleet}
  targetNamespace: ns
---
kind: GitRepository
metadata: {name: fleet}
spec: {ignore: /apps/by-spec.yaml}
-- apps/.sourceignore --
old/
-- apps/listed/kustomization.yaml --
resources: [in.yaml]
`+service("apps/.dot/a.yml", "a")+service("apps/by-spec.yaml", "no")+service("apps/old/b.yaml", "no")+service("apps/c.json", "no")+
		service("apps/listed/in.yaml", "in")+service("apps/listed/out.yaml", "no"))
	if got := names(out); got != "ns/a ns/in" || out.Objects[0].ListedBy != "" || out.Objects[0].AppliedBy.Name != "apps" || out.Objects[0].NamespaceSet.Line != 6 {
		t.Errorf("got %s, unread %v", got, out.Unread)
	}
	if takes := out.Folders[0].Takes; !takes("apps/new.yaml") || takes("apps/new.json") || takes("apps/listed/new.yaml") {
		t.Error("Takes differs from what was read")
	}
}

func TestVariables(t *testing.T) {
	_, out := apply(t, `
  path: apps
  sourceRef: {kind: GitRepository, name: fleet}
  postBuild:
    substitute: {NAME: dns}
    substituteFrom: [{kind: ConfigMap, name: a}, {kind: Secret, name: b}, {kind: Secret, name: missing}]
---
{kind: ConfigMap, metadata: {name: a}, data: {NAME: loses, PORT: "53", HIDDEN: loses, TYPE: NodePort}}
---
{kind: Secret, metadata: {name: b}, stringData: {HIDDEN: "ENC[AES256_GCM,data:x]"}, sops: {}}
-- apps/kustomization.yaml --
resources: [a.yaml]
configMapGenerator: [{name: values, files: [values.yaml]}]
-- apps/values.yaml --
tcp:
  ${PORT}: ${NAME}/x:1
-- apps/a.yaml --
kind: Service
metadata:
  name: ${NAME}
spec:
  - "${PORT}"
  - ${HIDDEN:=1}
  - ${UNKNOWN}
  - ${UNKNOWN:=2}
  - $${NAME}
  - ${TYPE}
  - ${broken
---
kind: Service
metadata:
  name: ${NAME}
  labels: {kustomize.toolkit.fluxcd.io/substitute: disabled}
`)
	var got []string
	spec := out.Objects[0].Doc().Get("spec").Items()
	for _, n := range spec {
		got = append(got, n.Text())
	}
	if text := names(out) + " " + strings.Join(got, " "); text != "dns ${NAME} values 53 ${HIDDEN} ${UNKNOWN} 2 ${NAME} NodePort ${broken" {
		t.Errorf("got %s", text)
	}
	if spec[0].IsString() || spec[0].Written().Text() != "${PORT}" || !out.Objects[0].Mentions("NodePort") {
		t.Error("the port is no number that leads to its variable, or Mentions misses a variable")
	}
	effective, written, err := out.Objects[2].Data("values.yaml")
	if entry := effective.Get("tcp", "53"); err != nil || entry.Text() != "dns/x:1" || entry.Written() != written.Get("tcp", "${PORT}") {
		t.Errorf("got %q, %v", entry.Text(), err)
	}
}

func TestWhichSourcesAreThisRepo(t *testing.T) {
	f, _ := apply(t, `
  path: ./apps
  sourceRef: {kind: GitRepository, name: fleet}
---
{kind: GitRepository, metadata: {name: fleet}, spec: {url: "https://example.com/a/fleet.git"}}
---
{kind: GitRepository, metadata: {name: again}, spec: {url: "ssh://git@example.com/a/fleet"}}
---
{kind: GitRepository, metadata: {name: other}, spec: {url: "https://example.com/a/other"}}
---
kind: ArtifactGenerator
spec:
  sources: [{alias: repo, kind: GitRepository, name: fleet}]
  artifacts: [{name: part, copy: [{from: "@repo/apps/**", to: "@artifact/all/"}]}]
-- apps/web/a.yaml --
-- k8s/infra/a.yaml --
`)
	for _, c := range [][4]string{
		{"GitRepository", "fleet", "gone", "gone"}, {"GitRepository", "again", ".", "."}, {"GitRepository", "other", "apps", ""},
		{"OCIRepository", "foreign", ".", ""}, {"OCIRepository", "folder", "./infra", "k8s/infra"},
		{"ExternalArtifact", "part", "all/web", "apps/web"}, {"GitRepository", "fleet", "../up", ""},
	} {
		if got, own := f.Locate(manifest.ID{Kind: c[0], Name: c[1]}, c[2], "k8s/root.yaml"); got != c[3] || own != (got != "") {
			t.Errorf("%q: got %q, %v", c, got, own)
		}
	}
}
