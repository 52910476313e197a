//go:build e2e

package layers

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/testkit/gittest"
	"portctl/pkg/internal/testkit/layouts"
	"portctl/pkg/internal/yamledit"
)

// chartFiles use what an imitation of Helm would get wrong: aliases, conditions, tags, globals, imported values,
// a library, nulls, YAML 1.1's booleans, tpl, .Files, capabilities and hooks.
const chartFiles = `
-- charts/app/Chart.yaml --
apiVersion: v2
name: app
version: 1.0.0
dependencies:
- {name: part, version: 1.x, alias: one, condition: one.enabled, import-values: [{child: offered, parent: imported}]}
- {name: part, version: 1.x, alias: two, tags: [extra]}
- {name: lib, version: 1.0.0}
-- charts/app/values.yaml --
type: LoadBalancer
ports: {dns: {port: 53, protocol: UDP}, web: {port: 8080}}
hostPorts: [9000]
suffix: "{{ .Release.Namespace }}"
tags: {extra: false}
one: {enabled: true}
-- charts/app/port.txt --
7777
-- charts/app/templates/service.yaml --
apiVersion: v1
kind: Service
metadata:
  name: {{ include "lib.name" . }}
  {{- if .Values.elsewhere }}
  namespace: elsewhere
  {{- end }}
  labels: {suffix: {{ tpl .Values.suffix . }}}
spec:
  type: {{ .Values.type }}
  ports:
  - {name: file, port: {{ .Files.Get "port.txt" | trim }}, protocol: TCP}
  {{- range $name, $p := .Values.ports }}
  {{- if $p }}
  - {name: {{ $name }}, port: {{ $p.port }}, protocol: {{ $p.protocol | default "TCP" }}{{ with $p.nodePort }}, nodePort: {{ . }}{{ end }}}
  {{- end }}
  {{- end }}
  {{- with .Values.imported }}
  - {name: imported, port: {{ .port }}, protocol: TCP}
  {{- end }}
  {{- if .Capabilities.APIVersions.Has "apps/v1" }}
  - {name: capable, port: 7778, protocol: TCP}
  {{- end }}
-- charts/app/templates/pods.yaml --
{{- range $hook := list "" "test" }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ $.Release.Name }}-pods{{ $hook }}
  annotations: { {{- if $hook }}helm.sh/hook: {{ $hook }}{{ end -}} }
spec:
  template:
    spec:
      containers:
      - name: app
        ports:
        {{- range $.Values.hostPorts }}
        - {containerPort: 80, hostPort: {{ . }}}
        {{- end }}
{{- end }}
-- charts/app/charts/lib/Chart.yaml --
{apiVersion: v2, name: lib, version: 1.0.0, type: library}
-- charts/app/charts/lib/templates/_name.tpl --
{{ define "lib.name" }}{{ .Release.Name }}-{{ .Chart.Name }}{{ end }}
-- charts/app/charts/part/Chart.yaml --
{apiVersion: v2, name: part, version: 1.2.0}
-- charts/app/charts/part/values.yaml --
{port: 6000, offered: {port: 6001}, global: {type: NodePort}}
-- charts/app/charts/part/templates/service.yaml --
apiVersion: v1
kind: Service
metadata: {name: {{ include "lib.name" . }}}
spec: {type: {{ .Values.global.type }}, ports: [{name: part, port: {{ .Values.port }}, protocol: TCP}]}
`

// chartRepo is a seeded repo of releases of one chart.
type chartRepo struct {
	*rand.Rand
	t     *testing.T
	dir   string
	files layouts.Files
}

func (r chartRepo) some(choices ...string) []string {
	return slices.DeleteFunc(slices.Clone(choices), func(string) bool { return r.IntN(2) == 0 })
}

// values returns a map in one line of YAML.
func (r chartRepo) values() string {
	one := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	port := func() string { return fmt.Sprint(1000 + r.IntN(4000)) }
	return "{" + strings.Join(r.some(
		"type: "+one("ClusterIP", "NodePort", "LoadBalancer"), "elsewhere: "+one("true", "false", "no"),
		"ports: {"+strings.Join(r.some("dns: null", "web: {port: "+port()+"}", "game: {port: "+port()+", protocol: UDP}"), ", ")+"}",
		"hostPorts: ["+port()+", "+port()+"]", "tags: {extra: "+one("true", "false")+"}",
		"one: {enabled: "+one("true", "off")+", port: "+port()+"}", "global: {type: "+one("ClusterIP", "LoadBalancer")+"}",
	), ", ") + "}"
}

// patches returns a list of patches for a release.
func (r chartRepo) patches(name string) string {
	return "[" + strings.Join(r.some(
		`{target: {kind: Service, name: `+name+`-app}, patch: '[{"op": "add", "path": "/spec/ports/-", "value": {"name": "added", "port": 99}}]'}`,
		`{target: {kind: Service, name: '.*-one'}, patch: '{kind: Service, metadata: {name: any}, spec: {type: LoadBalancer}}'}`,
		`{target: {kind: DaemonSet}, patch: '{$patch: delete, kind: DaemonSet, metadata: {name: any}}'}`,
	), ", ") + "]"
}

// template runs the real Helm. Each of the values is a file of its own.
func (r chartRepo) template(name string, values []string, args ...string) []*yamledit.Node {
	args = append([]string{"template", name, "charts/app", "--namespace", "apps", "--skip-tests"}, args...)
	scratch := r.t.TempDir()
	for i, text := range values {
		layouts.Files{fmt.Sprint(i): text}.Write(r.t, scratch)
		args = append(args, "--values", filepath.Join(scratch, fmt.Sprint(i)))
	}
	return layouts.Objects(r.t, r.dir, "helm", args...)
}

func (r chartRepo) argoCD(name string) []*yamledit.Node {
	file, inline := r.values(), r.values()
	var parameters, args []string
	for _, set := range r.some("ports.set.port=4444", "ports.set2.port=4445", "hostPorts[0]=4446", "one.enabled=false", "ports.web=null") {
		key, value, _ := strings.Cut(set, "=")
		parameters, args = append(parameters, fmt.Sprintf("{name: %q, value: %q}", key, value)), append(args, "--set", set)
	}
	r.files["values/"+name+".yaml"] = file
	r.files["apps/"+name+".yaml"] = fmt.Sprintf(`apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s, namespace: argocd}
spec:
  destination: {name: in-cluster, namespace: apps}
  source:
    repoURL: https://git.example.com/fleet
    path: charts/app
    helm: {valueFiles: [/values/%[1]s.yaml], valuesObject: %s, parameters: [%s]}
`, name, inline, strings.Join(parameters, ", "))
	return r.template(name, []string{file, inline}, args...)
}

func (r chartRepo) flux(name string) []*yamledit.Node {
	from, inline, patches := r.values(), r.values(), r.patches(name)
	r.files["clusters/prod/sync.yaml"] = `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: flux-system, namespace: flux-system}
spec: {path: clusters/prod, sourceRef: {kind: GitRepository, name: flux-system}}
`
	r.files["clusters/prod/"+name+".yaml"] = fmt.Sprintf(`apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: %s, namespace: apps}
spec:
  chart: {spec: {chart: charts/app, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}
  valuesFrom: [{kind: ConfigMap, name: %[1]s}]
  values: %s
  postRenderers: [{kustomize: {patches: %s}}]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s, namespace: apps}, data: {values.yaml: %[4]q}}
`, name, inline, patches, from)
	patched, scratch := layouts.Files{"kustomization.yaml": "resources: [all.yaml]\npatches: " + patches}, r.t.TempDir()
	for _, doc := range r.template(name, []string{from, inline}) {
		patched["all.yaml"] += "---\n" + yamledit.Flow(doc) + "\n"
	}
	patched.Write(r.t, scratch)
	return layouts.KustomizeBuild(r.t, scratch, ".")
}

func (r chartRepo) k3s(name string) []*yamledit.Node {
	values, scratch := r.values(), r.t.TempDir()
	gittest.Run(r.t, r.dir, "", "helm", "package", "charts/app", "--destination", scratch)
	archive, err := os.ReadFile(filepath.Join(scratch, "app-1.0.0.tgz"))
	if err != nil {
		r.t.Fatal(err)
	}
	r.files["k3s/manifests/"+name+".yaml"] = fmt.Sprintf(`apiVersion: helm.cattle.io/v1
kind: HelmChart
metadata: {name: %s, namespace: kube-system}
spec: {targetNamespace: apps, valuesContent: %q, set: {ports.set.port: 4444}, chartContent: %s}
`, name, values, base64.StdEncoding.EncodeToString(archive))
	return r.template(name, []string{values}, "--set", "ports.set.port=4444")
}

func (r chartRepo) kustomize(name string) []*yamledit.Node {
	// Kustomize has its own reading of YAML's old booleans, and of nulls.
	values := strings.NewReplacer("off", "false", ": no", ": false", "dns: null", "dns: {port: 54}").Replace(r.values())
	r.files[name+"/base/kustomization.yaml"] = fmt.Sprintf(`helmGlobals: {chartHome: ../../charts}
helmCharts: [{name: app, releaseName: %s, namespace: apps, skipTests: true, valuesInline: %s}]
patches: %s
`, name, values, r.patches(name))
	r.files[name+"/prod/kustomization.yaml"] = "resources: [../base]\n" + strings.Join(r.some("namePrefix: p-\n", "nameSuffix: -s\n"), "")
	r.files.Write(r.t, r.dir)
	return layouts.Objects(r.t, r.dir, "kustomize", "build", "--enable-helm", "--load-restrictor", "LoadRestrictionsNone", name+"/prod")
}

// outward returns a line for each port of the objects that is open to the outside.
func outward(objects []*yamledit.Node) (lines []string) {
	for _, doc := range objects {
		id, spec := manifest.IDOf(doc), doc.Get("spec")
		id.Namespace = cmp.Or(id.Namespace, "apps")
		for _, p := range spec.Get("ports").Items() {
			if port := p.Get("port").Text(); spec.Get("type").Text() != "ClusterIP" {
				lines = append(lines, line("", protocolOf(p), port, fullName(id)+":"+port))
			}
		}
		for _, container := range spec.Get("template", "spec", "containers").Items() {
			for _, p := range container.Get("ports").Items() {
				lines = append(lines, line("", protocolOf(p), p.Get("hostPort").Text(), fullName(id)+":80"))
			}
		}
	}
	return lines
}

func TestListShowsWhatHelmRenders(t *testing.T) {
	deployers := map[string]func(chartRepo, string) []*yamledit.Node{
		"argocd": chartRepo.argoCD, "flux": chartRepo.flux, "k3s": chartRepo.k3s, "kustomize": chartRepo.kustomize,
	}
	for name, release := range deployers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := chartRepo{t: t, dir: t.TempDir(), files: layouts.Parse(chartFiles)}
			r.files.Write(t, r.dir)
			var want, got []string
			for seed := range uint64(8) {
				r.Rand = rand.New(rand.NewPCG(seed, uint64(len(name))))
				want = append(want, outward(release(r, fmt.Sprint("r", seed)))...)
			}
			repo := gittest.NewRepo(t, gittest.Files(r.files))
			var listing struct {
				Ports []struct {
					Protocol, Target string
					Port             int
				}
				Unread []manifest.Unread
			}
			out := gittest.Run(t, r.dir, "", gittest.Binary(t), "list", "--all", "-o", "json", "--repo", repo.Dir)
			if err := json.Unmarshal([]byte(out), &listing); err != nil {
				t.Fatal(err)
			}
			for _, p := range listing.Ports {
				got = append(got, line("", p.Protocol, p.Port, p.Target))
			}
			slices.Sort(got)
			slices.Sort(want)
			if !slices.Equal(got, want) || len(listing.Unread) > 0 || len(want) < 16 {
				lacking := slices.DeleteFunc(slices.Clone(want), func(l string) bool { return slices.Contains(got, l) })
				extra := slices.DeleteFunc(slices.Clone(got), func(l string) bool { return slices.Contains(want, l) })
				t.Errorf("%d rows for %d\nlacking %q\nextra %q\nunread %v", len(got), len(want), lacking, extra, listing.Unread)
			}
		})
	}
}
