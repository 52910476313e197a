package deploy_test

import (
	"fmt"
	"strings"
	"testing"
)

func resourceSet(spec string) string {
	return file("prod/set.yaml", "apiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSet\nmetadata: {name: the-set, namespace: ns}\nspec:\n"+spec) +
		file("prod/flux.yaml", "kind: FluxInstance\nspec: {sync: {path: prod}}")
}

func provider(name, spec string) string {
	return file("prod/"+name+".yaml", "apiVersion: fluxcd.controlplane.io/v1\nkind: ResourceSetInputProvider\n"+
		"metadata: {name: "+name+", namespace: ns, labels: {a: b}}\nspec: "+spec)
}

func TestResourceSets(t *testing.T) {
	named := func(name string) string {
		return "  resources:\n  - kind: Service\n    metadata:\n      name: " + name + "\n"
	}
	const two = "  inputs: [{n: a, use: true}, {n: b, use: false}]\n"
	static := provider("more", "{type: Static, defaultValues: {n: c}}")
	for _, c := range []rootCase{
		{"no inputs", "prod: ns/a", resourceSet(named("a"))},
		{"inputs", "prod: ns/a-ns ns/b-ns", resourceSet(two + named("<< inputs.n >>-<< inputs.provider.namespace >>"))},
		{"duplicates", "prod: ns/x", resourceSet(two + named("x"))},
		{"one turned off", "prod: ns/a", resourceSet(two + named("<< inputs.n >>") +
			"      annotations:\n        fluxcd.controlplane.io/reconcile: << if inputs.use >>enabled<< else >>disabled<< end >>")},
		{"a text, in a step", "prod: ns/a", resourceSet(two + `  steps:
  - resourcesTemplate: |
      <<- if inputs.use >>
      ---
      kind: Service
      metadata: {name: << inputs.n | quote >>}
      <<- end >>`)},
		{"a static provider", "prod: ns/c", static + resourceSet("  inputsFrom: [{selector: {matchLabels: {a: b}}}]\n"+named("<< inputs.n >>"))},
		{"permutations", "prod: ns/ac ns/bc", static + resourceSet(two+"  inputStrategy: {name: Permute}\n  inputsFrom: [{name: more}]\n"+
			named("<< inputs.the_set.n >><< inputs.more.n >>"))},
		{"a provider that asks a forge", "prod:; unread prod/set.yaml", provider("pulls", "{type: GitHubPullRequest}") +
			resourceSet("  inputsFrom: [{name: pulls}]\n"+named("a"))},
		{"a missing key", "prod:; unread prod/set.yaml", resourceSet(two + named("<< inputs.none >>"))},
		{"the environment", "prod:; unread prod/set.yaml", resourceSet(named(`<< env "HOME" >>`))},
		{"too much memory", "prod:; unread prod/set.yaml", resourceSet(named(`<< $x := "a" >><< range 99 >><< $x = print $x $x >><< end >>`))},
		{"a Kustomization for each input", "prod: a b", service("apps/a", "a") + service("apps/b", "b") + resourceSet(two+`  resources:
  - apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: << inputs.n >>}
    spec: {path: apps/<< inputs.n >>, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}`)},
	} {
		if d := resolve(t, c.archive); summary(d) != c.want {
			t.Errorf("%s: got %q, want %q; unread %v", c.name, summary(d), c.want, d.Unread())
		}
	}
	port := resolve(t, resourceSet("  inputs: [{port: 22}]\n"+named("a")+"    port: << inputs.port | int >>")).Clusters[0].Objects("Service")[0].Doc().Get("port")
	if port.Text() != "22" || port.IsString() || port.Line() != 10 {
		t.Errorf("got the port %q in line %d", port.Text(), port.Line())
	}
}

// releases prints each cluster's Services, then its releases with their value v, and then what is unread.
func releases(t *testing.T, archive string) string {
	d := resolve(t, archive)
	text := summary(d)
	for _, c := range d.Clusters {
		for _, r := range c.Releases() {
			text += fmt.Sprintf(" | %s %s/%s %s %s v=%s", c.Name, r.Namespace, r.Name, r.Chart.Repository, r.Chart.Name, r.Values.Get("v").Text())
		}
	}
	return text
}

func TestFleet(t *testing.T) {
	repo := func(name, paths, targets string) string {
		return file("repos/"+name+".yaml", fmt.Sprintf("apiVersion: fleet.cattle.io/v1alpha1\nkind: GitRepo\n"+
			"metadata: {name: %s, namespace: fleet-default}\nspec: {repo: 'https://example.com/a/b', paths: [%s], targets: [%s]}", name, paths, targets))
	}
	plain := service("apps/db", "a") + service("apps/db/overlays/prod", "b") + file("apps/db/fleet.yaml", `defaultNamespace: db
targetCustomizations:
- {name: prod, clusterSelector: {matchLabels: {management.cattle.io/cluster-display-name: prod}}, yaml: {overlays: [prod]}}`)
	chart := file("apps/web/values.yaml", "v: file") + file("apps/web/fleet.yaml", `namespace: web
helm: {repo: 'https://charts.example.com', chart: web, values: {v: inline}, valuesFiles: [values.yaml]}
targetCustomizations: [{clusterName: dev, helm: {values: {v: dev}}}]`)
	const both = "{clusterName: prod}, {clusterName: dev}"
	for _, c := range []rootCase{
		{"overlays", "dev: db/a; prod: db/a db/b", plain + repo("all", "apps", both)},
		{"values", "dev:; prod: | dev web/web https://charts.example.com web v=dev | prod web/web https://charts.example.com web v=file",
			chart + repo("all", "'apps/*'", both)},
		{"a folder that no GitRepo names", "prod: db/a db/b", plain + chart + repo("db", "apps/db", "{clusterName: prod}")},
		{"no GitRepo", "default: db/a; unread apps/db/fleet.yaml", plain + file("apps/db/overlays/prod/c.yaml", "type: NodePort")},
		{"a kustomization", "prod: default/a", service("k", "a") + service("k", "b") + lists("k", "a.yaml") + repo("k", "k", "{clusterName: prod}")},
		{"another file of that name", "", file("fleet.yaml", "ships: 3")},
	} {
		if got := releases(t, c.archive); got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestHelmfile(t *testing.T) {
	const repositories = "repositories: [{name: r, url: example.com/charts, oci: true}]\n"
	web := func(more string) string { return "releases:\n- {name: web, namespace: ns, chart: r/web, " + more + "}" }
	const templated = "releases:\n{{ range .Values.all }}\n- name: web\n{{ end }}"
	for _, c := range []rootCase{
		{"values in order", "root: | root ns/web oci://example.com/charts web v=file",
			file("v.yaml", "v: file") + file("helmfile.yaml", repositories+web("values: [{v: inline}, v.yaml]"))},
		{"set", "k8s: | k8s ns/web oci://example.com/charts web v=set", file("k8s/repos.yaml", repositories) +
			file("k8s/helmfile.d/web.yaml", "bases: [../repos.yaml]\n"+web("values: [{v: inline}], set: [{name: v, value: set}]"))},
		{"not installed", "root:", file("helmfile.yaml", web("installed: false"))},
		{"a folder of manifests", "root: ns/a", service("raw", "a") + file("helmfile.yaml", "releases: [{name: raw, namespace: ns, chart: ./raw}]")},
		{"a chart in the repo", "root: ns/a ns/web | root ns/web  c v=", service("c/templates", "a") + file("c/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}") +
			file("c/templates/b.yaml", "apiVersion: v1\nkind: Service\nmetadata: {name: {{ .Release.Name }} }") +
			file("helmfile.yaml", "releases: [{name: web, namespace: ns, chart: ./c}]")},
		{"a templated release", "root:; unread helmfile.yaml", file("helmfile.yaml", web("values: ['{{ .Environment.Name }}.yaml']"))},
		{"templates, of which one speaks of a port", "root:; unread helmfile.d/a/helmfile.yaml; unread helmfile.d/c/helmfile.yaml.gotmpl",
			file("helmfile.d/a/helmfile.yaml", templated) + file("helmfile.d/b/helmfile.yaml", templated) +
				file("helmfile.d/c/helmfile.yaml.gotmpl", templated+"\n  values: [{type: NodePort}]")},
		{"one that only bootstraps Flux's releases", "prod: | prod /web   v=", file("boot/helmfile.yaml", web("")) +
			file("prod/a.yaml", ks("flux-system", "prod", ""), "kind: HelmRelease\nmetadata: {name: web}")},
	} {
		for _, archive := range []string{c.archive, strings.ReplaceAll(strings.ReplaceAll(c.archive, " --\n", " --\n\ufeff"), "\n", "\r\n")} {
			if got := releases(t, archive); got != c.want {
				t.Errorf("%s: got %q, want %q", c.name, got, c.want)
			}
		}
	}
}

func TestWhatCannotHideAPortIsNotUnread(t *testing.T) {
	encrypted := func(values string) string {
		return lists("top", "a.yaml") + file("top/a.yaml", "kind: Service\nmetadata: {name: a}\nspec: "+values+"\nsops: {version: 3}")
	}
	for archive, want := range map[string]int{
		lists("top", "'https://example.com/a/b//config/crd?ref=v1', https://example.com/b/crds.yaml"): 0,
		lists("top", "https://example.com/b/install-with-crds.yaml, https://example.com/b/all.yaml"):  2,
		encrypted("{password: 'ENC[x]', support: 'ENC[x]'}"):                                          0,
		encrypted("{type: 'ENC[x]'}"):      1,
		encrypted("{tcp: {22: 'ENC[x]'}}"): 1,
	} {
		if unread := resolve(t, archive).Unread(); len(unread) != want {
			t.Errorf("%s: got %v", archive, unread)
		}
	}
}

func TestChartsThatNothingInstallsAreFewLines(t *testing.T) {
	var archive string
	var files []string
	for _, name := range []string{"a/templates/1", "a/templates/2", "b/templates/1", "c/templates/1", "d/templates/1"} {
		archive += file(name[:2]+"Chart.yaml") + file(name+".yaml", "kind: Service\n{{ if .Values.x }}\n{{ end }}")
		files = append(files, name+".yaml")
	}
	d := resolve(t, archive)
	if few := d.ByChart(d.Loose(files[:3]...).Unread()); len(few) != 2 || few[1].File != "b/Chart.yaml" {
		t.Errorf("got %v", few)
	}
	if many := d.ByChart(d.Loose(files...).Unread()); len(many) != 1 || !strings.Contains(many[0].Reason, "3 more charts") {
		t.Errorf("got %v", many)
	}
}
