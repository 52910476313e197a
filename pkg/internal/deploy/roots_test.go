package deploy_test

import (
	"fmt"
	"strings"
	"testing"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/deployers"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/testkit/layouts"
)

func file(name string, docs ...string) string {
	return "-- " + name + " --\n" + strings.Join(docs, "\n---\n") + "\n"
}

func service(dir, name string) string {
	return file(dir+"/"+name+".yaml", "apiVersion: v1\nkind: Service\nmetadata:\n  name: "+name)
}

func lists(dir, resources string) string {
	return file(dir+"/kustomization.yaml", "resources: ["+resources+"]")
}

func ks(name, path, more string) string {
	return fmt.Sprintf("apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: %s, namespace: flux-system}\n"+
		"spec: {path: %s, sourceRef: {kind: GitRepository, name: flux-system}, %s}", name, path, more)
}

func app(name, path, cluster string) string {
	return fmt.Sprintf("apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: %s, namespace: argocd}\n"+
		"spec: {source: {repoURL: 'https://example.com/fleet', path: %s}, destination: {name: %s}}", name, path, cluster)
}

func resolve(t testing.TB, archive string) *deploy.Deployment {
	t.Helper()
	d, err := deployers.Resolve(layouts.Parse(archive).Open(t), []string{"Service"}, &manifest.Cache{}, helm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// summary prints each cluster with its Services.
func summary(d *deploy.Deployment) string {
	var clusters []string
	for _, c := range d.Clusters {
		text := c.Name + ":"
		for _, o := range c.Objects("Service") {
			text += " " + o.FullName()
		}
		clusters = append(clusters, text)
	}
	for _, u := range d.Unread() {
		clusters = append(clusters, "unread "+u.File)
	}
	return strings.Join(clusters, "; ")
}

type rootCase struct{ name, want, archive string }

func rootCases() []rootCase {
	ab := service("apps/a", "a") + service("apps/b", "b")
	boot := file("clusters/prod/sync.yaml", ks("flux-system", "clusters/prod", ""))
	return []rootCase{
		{"no deployer", "", ab},
		{"overlays, beside a base that is not used", "prod: a", ab + lists("base/a", "../../apps/a/a.yaml") + lists("base/b", "../../apps/b/b.yaml") + lists("prod", "../base/a")},
		{"an app left out of a kustomization", "apps: a", ab + lists("apps", "a") + lists("apps/a", "a.yaml") + lists("apps/b", "b.yaml")},
		{"overlays of one name", "a: a; b: b", ab + lists("apps/a/prod", "../a.yaml") + lists("apps/b/prod", "../b.yaml")},
		{"bootstrap, with strays", "prod: a", ab + boot + file("clusters/prod/a.yaml", ks("a", "apps/a", "")) + lists("apps/b", "b.yaml") +
			file("apps/b/ks.yaml", ks("b", "apps/b", "")) + file("archive/apps/b/ks.yaml", ks("b", "apps/gone", ""))},
		{"a Kustomization that nothing applies", "prod:; unread scratch/b.yaml", ab + boot + file("scratch/b.yaml", ks("b", "apps/b", ""))},
		{"one that a cluster depends on", "prod: a b", ab + boot + file("setup/b.yaml", ks("b", "apps/b", "")) +
			file("clusters/prod/a.yaml", ks("a", "apps/a", "dependsOn: [{name: b}]"))},
		{"a cluster in a folder that is set aside", "prod:; unread clusters/attic/a.yaml", ab + boot +
			file("clusters/attic/a.yaml", ks("a", "apps/a", "")) + file("clusters/attic/b.yaml", ks("b", "apps/b", ""))},
		{"a bootstrap that was moved there", "prod:; unread old/clusters/dev/a.yaml", ab + boot +
			file("old/clusters/dev/a.yaml", ks("flux-system", "clusters/dev", ""), ks("a", "apps/a", ""))},
		{"a bootstrap that names that folder", "attic: a; prod:", ab + boot +
			file("clusters/attic/a.yaml", ks("flux-system", "clusters/attic", ""), ks("a", "apps/a", ""))},
		{"a FluxInstance that names it", "docs: a", service("clusters/docs", "a") +
			file("clusters/docs/flux.yaml", "kind: FluxInstance\nspec: {sync: {path: clusters/docs}}")},
		{"an Application that names it", "in-cluster: a", ab + file("docs/apps.yaml", app("root", "docs", "in-cluster"), app("a", "apps/a", "in-cluster"))},
		{"Applications and an overlay that are set aside", "unread apps-disabled/a.yaml; unread envs/attic/kustomization.yaml",
			ab + file("apps-disabled/a.yaml", app("a", "apps/a", "in-cluster")) + lists("envs/attic", "../../apps/b/b.yaml")},
		{"clusters that share folders' names", "dev-00: a; dev-01: a; prod-00: a; prod-01: a", ab + lists("dev/00", "../../apps/a/a.yaml") +
			lists("dev/01", "../../apps/a/a.yaml") + lists("prod/00", "../../apps/a/a.yaml") + lists("prod/01", "../../apps/a/a.yaml")},
		{"an Argo CD for each file", "prod: a; test: b", ab + file("app-prod.yaml", app("app", "apps/a", "in-cluster")) + file("app-test.yaml", app("app", "apps/b", "in-cluster"))},
		{"Applications whose root is outside the repo", "one: a; two: b a", ab + file("one/root.yaml", app("root", "one/apps", "in-cluster")) +
			file("one/apps/a.yaml", app("a", "apps/a", "in-cluster")) + file("two/0.yaml", app("b", "apps/b", "in-cluster")) + file("two/a.yaml", app("a", "apps/a", "in-cluster"))},
		{"a cluster whose bootstrap is not committed", "new: b; prod:", ab + boot + file("clusters/new/b.yaml", ks("b", "apps/b", ""))},
		{"no bootstrap, and an app commented out", "cluster: a", ab + file("flux/cluster/apps.yaml", ks("apps", "apps", "")) + lists("apps", "a/ks.yaml") +
			file("apps/a/ks.yaml", ks("a", "apps/a", "")) + file("apps/b/ks.yaml", ks("b", "apps/b", ""))},
		{"only Kustomizations that lie with their apps", "apps: a b", service("apps/a/app", "a") + service("apps/b/app", "b") +
			file("apps/a/ks.yaml", ks("a", "apps/a/app", "")) + file("apps/b/ks.yaml", ks("b", "apps/b/app", ""))},
		{"a Kustomization at the repo's root", "root: ns/a", ab + file("sync.yaml", ks("a", "apps/a", "targetNamespace: ns"))},
		{"clusters that patch shared Kustomizations", "one: a; two: b", ab + file("shared/apps.yaml", ks("apps", "apps/a", "")) + lists("shared", "apps.yaml") + lists("envs/one", "../../shared") +
			file("envs/two/kustomization.yaml", "resources: [../../shared]\npatches: [{target: {name: apps}, patch: '[{op: replace, path: /spec/path, value: apps/b}]'}]")},
		{"a FluxInstance whose artifact starts at a folder", "prod: a", service("k8s/apps", "a") + file("k8s/prod/apps.yaml", ks("apps", "apps", "")) +
			file("k8s/setup/instance.yaml", "kind: FluxInstance\nspec: {sync: {path: ./prod}}")},
		{"variables that a later Kustomization brings", "prod: late", boot + file("apps/a.yaml", "kind: Service\nmetadata:\n  name: ${NAME}") +
			file("clusters/prod/a.yaml", ks("a", "apps", "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"), ks("b", "more", "")) +
			file("more/c.yaml", ks("c", "vars", "")) + file("vars/v.yaml", "{kind: ConfigMap, metadata: {name: vars, namespace: flux-system}, data: {NAME: late}}")},
		{"a remote cluster", "edge: b; prod:", ab + boot + file("clusters/prod/b.yaml", ks("b", "apps/b", "kubeConfig: {secretRef: {name: edge}}"))},
		{"only another repo", "", file("flux/other.yaml", ks("other", "elsewhere", ""))},
		{"an app of apps, with strays", "in-cluster: a", ab + file("setup/root.yaml", app("root", "argo", "in-cluster")) + lists("argo", "a.yaml, a-self.yaml") + lists("setup", "") +
			file("argo/a-self.yaml", app("argocd", "setup", "in-cluster")) + file("argo/a.yaml", app("a", "apps/a", "in-cluster")) +
			file("argo/b.yaml", app("b", "apps/b", "in-cluster")) + file("scratch/a.yaml", app("a", "apps/b", "in-cluster"))},
		{"Applications that are applied by hand", "edge: b; in-cluster: a b", ab + file("x/a.yaml", app("a", "apps/a", "in-cluster")) +
			file("y/b.yaml", app("b", "apps/b", "in-cluster"), app("c", "apps/b", "edge"))},
		{"an Application left out of a kustomization", "in-cluster: a", ab + lists("argo", "a.yaml") + file("argo/a.yaml", app("a", "apps/a", "in-cluster")) + file("argo/b.yaml", app("b", "apps/b", "in-cluster"))},
		{"an Argo CD in each cluster", "one: a; two: b", ab + file("one/app.yaml", app("app", "apps/a", "in-cluster")) + file("two/app.yaml", app("app", "apps/b", "in-cluster"))},
		{"Applications in the values of Argo CD's chart", "in-cluster: a b", ab + file("argocd/values.yaml", `argocd-apps:
  applicationsets:
    root:
      generators: [{git: {repoURL: fleet, directories: [{path: apps/*}]}}]
      template: {metadata: {name: '{{path.basename}}'}, spec: {source: {repoURL: fleet, path: '{{path}}'}}}`)},
		{"a chart of Applications with values for each cluster", "dev: b; prod: a", ab + file("envs/Chart.yaml", "{apiVersion: v2, name: envs, version: 1.0.0}") +
			file("envs/templates/app.yaml", app("app", "'apps/{{ .Values.app }}'", "in-cluster")) + file("envs/values-prod.yaml", "app: a") + file("envs/values-dev.yaml", "app: b")},
		{"Flux installs an Application", "prod: a", ab + boot + file("clusters/prod/a.yaml", app("a", "apps/a", "in-cluster"))},
		{"Flux beside Argo CD", "in-cluster: a; prod:", ab + boot + file("argo/a.yaml", app("a", "apps/a", "in-cluster"))},
		{"k3s", "manifests: a", service("server/manifests/deep", "a") + service("server/manifests", ".b") +
			file("server/manifests/traefik.yaml", "apiVersion: helm.cattle.io/v1\nkind: HelmChartConfig")},
	}
}

func TestRoots(t *testing.T) {
	for _, c := range rootCases() {
		for _, archive := range []string{c.archive, strings.ReplaceAll(strings.ReplaceAll(c.archive, " --\n", " --\n\ufeff# saved on Windows\n"), "\n", "\r\n")} {
			if d := resolve(t, archive); summary(d) != c.want {
				t.Errorf("%s: got %q, want %q; unread %v", c.name, summary(d), c.want, d.Unread())
			}
		}
	}
}
