package kustomize_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/testkit/layouts"
	"portctl/pkg/internal/yamledit"
)

const base = `
-- base/kustomization.yaml --
resources: [release.yaml, service.yaml]
configMapGenerator:
  - {name: values, files: [values.yaml=ports.yaml], literals: [a=1], envs: [more.env]}
-- base/ports.yaml --
udp: {}
-- base/more.env --
# remark
b=2
-- base/release.yaml --
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: nginx
spec:
  valuesFrom: [{kind: ConfigMap, name: values}]
  values:
    tcp:
      53: dns/dns:53
      22: git/git:22
-- base/service.yaml --
apiVersion: v1
kind: Service
metadata: {name: dns}
spec:
  ports:
    - {port: 53, protocol: TCP}
    - {port: 53, protocol: UDP}
`

func buildFiles(t *testing.T, files layouts.Files) *manifest.Output {
	return kustomize.Build(manifest.NewReader(files.Open(t), []string{"HelmRelease", "Service"}, &manifest.Cache{}), "top", kustomize.Options{})
}

// build builds an overlay of the base, whose settings start at line 2.
func build(t *testing.T, overlay string) *manifest.Output {
	return buildFiles(t, layouts.Parse(base+"-- top/kustomization.yaml --\nresources: [../base]"+overlay))
}

func find(out *manifest.Output, kind string) *manifest.Object {
	return out.Objects[slices.IndexFunc(out.Objects, func(o *manifest.Object) bool { return o.Kind == kind })]
}

func wantAt(t *testing.T, n *yamledit.Node, text, position string) {
	t.Helper()
	if n.Text() != text || n.Position().String() != position {
		t.Errorf("got %q at %s, want %q at %s", n.Text(), n.Position(), text, position)
	}
}

func TestPatchedValuesLeadToTheirLayers(t *testing.T) {
	o := find(build(t, `
patches:
  - path: ports.yaml
  - target: {kind: HelmRelease, name: ng.*}
    patch: |
      - op: add
        path: /spec/values/tcp/25
        value: mail/mail:25
  - target: {labelSelector: absent}
    patch: '[{op: remove, path: /spec}]'
-- top/ports.yaml --
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: nginx}
spec:
  values:
    tcp:
      22: null
      80: web/web:80
`), "HelmRelease")
	tcp := o.Doc().Get("spec", "values", "tcp")
	wantAt(t, tcp.Get("53"), "dns/dns:53", "base/release.yaml:9")
	wantAt(t, tcp.Get("80"), "web/web:80", "top/ports.yaml:8")
	wantAt(t, tcp.Get("25"), "mail/mail:25", "top/kustomization.yaml:8")
	var layers []string
	for _, layer := range o.Layers() {
		layers = append(layers, fmt.Sprint(layer.Role, " ", layer.Root.Position()))
	}
	if want := []string{"0 base/release.yaml:1", "1 top/ports.yaml:1", "2 top/kustomization.yaml:6"}; len(tcp.Entries()) != 3 || !slices.Equal(layers, want) {
		t.Errorf("got %d entries from %q", len(tcp.Entries()), layers)
	}
	if !o.Mentions("mail") || !slices.Equal(o.Via, []string{"base/kustomization.yaml", "top/kustomization.yaml"}) || o.ListedBy != o.Via[0] {
		t.Errorf("got via %q, listed by %s", o.Via, o.ListedBy)
	}
}

func TestServicePortsMergeByKey(t *testing.T) {
	ports := find(build(t, `
patchesStrategicMerge:
  - |
    apiVersion: v1
    kind: Service
    metadata: {name: dns}
    spec:
      ports:
        - {port: 53, protocol: UDP, nodePort: 30053}
`), "Service").Doc().Get("spec", "ports").Items()
	if len(ports) != 2 {
		t.Fatalf("got %d ports", len(ports))
	}
	udp := slices.IndexFunc(ports, func(n *yamledit.Node) bool { return n.Get("protocol").Text() == "UDP" })
	wantAt(t, ports[udp].Get("nodePort"), "30053", "top/kustomization.yaml:9")
	wantAt(t, ports[1-udp].Get("protocol"), "TCP", "base/service.yaml:6")
}

func TestReferencesFollowAPrefixOnlyWhenConfigured(t *testing.T) {
	const renames = "\nnamespace: edge\nnamePrefix: a-\n"
	for overlay, want := range map[string]string{
		renames: "values",
		renames + "configurations: [c.yaml]\n-- top/c.yaml --\nnameReference: [{kind: ConfigMap, fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]}]": "a-values",
	} {
		o := find(build(t, overlay), "HelmRelease")
		wantAt(t, o.Doc().Get("spec", "valuesFrom").Items()[0].Get("name"), want, "base/release.yaml:6")
		if o.FullName() != "edge/a-nginx" || o.NamespaceSet.Line != 2 || o.NameSet.Line != 3 {
			t.Errorf("got %s, set at %s and %s", o.ID, o.NamespaceSet, o.NameSet)
		}
	}
}

func TestGenerators(t *testing.T) {
	for behavior, want := range map[string]string{"merge": "a b values.yaml", "replace": "values.yaml"} {
		o := find(build(t, "\nconfigMapGenerator: [{name: values, behavior: "+behavior+", files: [values.yaml]}]\n-- top/values.yaml --\ntcp: x\n"), "ConfigMap")
		effective, written, err := o.Data("values.yaml")
		if keys := strings.Join(slices.Sorted(slices.Values(o.Keys())), " "); keys != want || err != nil || effective != written {
			t.Errorf("%s: got keys %q and %v", behavior, keys, err)
		}
		wantAt(t, written.Get("tcp"), "x", "top/values.yaml:1")
	}
}

func TestChangesOfIdentity(t *testing.T) {
	out := build(t, `
patches:
  - {target: {kind: HelmRelease}, patch: '[{op: add, path: /metadata/namespace, value: moved}]'}
replacements:
  - source: {kind: ConfigMap, name: values, fieldPath: data.b}
    targets: [{select: {kind: Service}, fieldPaths: [metadata.name, spec.ports.0.port]}]
transformers:
  - '{kind: PatchTransformer, target: {kind: ConfigMap}, patch: "$patch: delete"}'
helmCharts: [{name: traefik, namespace: own}]
`)
	if len(out.Objects) != 2 || out.Objects[0].FullName() != "moved/nginx" || out.Objects[1].Name != "2" || out.Charts[0].Namespace != "own" {
		t.Fatalf("got %d objects, %s and %s; unread %v", len(out.Objects), out.Objects[0].ID, out.Objects[1].ID, out.Unread)
	}
	wantAt(t, out.Objects[1].Doc().Get("spec", "ports").Items()[0].Get("port"), "2", "top/kustomization.yaml:5")
}

func TestFaultsStopNothingElse(t *testing.T) {
	for overlay, want := range map[string]string{
		"bases: [gone]": "does not exist",
		"bases: ['https://me:pw@example.com/a.yaml']":                               "includes https://example.com/a.yaml, which is not in this repo",
		"bases: [../../outside]":                                                    "no path in this repo",
		"bases: [.]":                                                                "includes it in turn",
		"bases: [bare]\n-- top/bare/a.yaml --":                                      "has no kustomization",
		"bases: [bad]\n-- top/bad/kustomization.yaml --\n[":                         "YAML",
		"patches: [{path: gone.yaml, target: {kind: Service}}]":                     "does not exist",
		"patches: [{path: p.yaml, target: {name: '('}}]":                            "no regular expression",
		"patches: [{patch: '{kind: Service, metadata: {name: x}}'}]":                "not among the resources",
		"patches: [{patch: 'sops: {}', target: {kind: Service}}]":                   "encrypted",
		"replacements: [{source: {name: x}, targets: [{select: {kind: Service}}]}]": "source is not among",
		"transformers: ['kind: Plugin']":                                            "does not run",
	} {
		out := build(t, "\n"+overlay+"\n")
		if len(out.Objects) != 3 || len(slices.CompactFunc(out.Unread, sameReason)) != 1 || !strings.Contains(out.Unread[0].Reason, want) {
			t.Errorf("%s: got %d objects and %v", overlay, len(out.Objects), out.Unread)
		}
	}
}

func TestAPatchThatFailsCostsOnlyItsObject(t *testing.T) {
	out := build(t, "\npatches: [{target: {kind: Service}, patch: '[{op: remove, path: /spec/none}]'}]\n")
	if o := find(out, "Service"); o.Doc() != nil || !strings.Contains(o.Err().Error(), "top/kustomization.yaml:2: the patch cannot be applied") {
		t.Errorf("got %v", o.Err())
	}
	if o := find(out, "HelmRelease"); o.Doc() != o.Layers()[0].Root {
		t.Error("an object that nothing changes is not the written one")
	}
}

func TestLimits(t *testing.T) {
	for want, c := range map[string]struct{ levels, includes int }{"nested more than": {200, 1}, "includes more than": {40, 2}} {
		files := layouts.Files{"top/kustomization.yaml": "resources: [../0]"}
		for i := range c.levels {
			files[fmt.Sprint(i, "/kustomization.yaml")] = "resources:\n" + strings.Repeat(fmt.Sprintf("- ../%d\n", i+1), c.includes)
		}
		if unread := buildFiles(t, files).Unread; len(unread) != 1 || !strings.Contains(unread[0].Reason, want) {
			t.Errorf("got %v, want %q", unread, want)
		}
	}
}

func sameReason(a, b manifest.Unread) bool { return a.Reason == b.Reason }
