package live_test

import (
	"fmt"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/fakecluster"
	"portctl/pkg/internal/testkit/gittest"
)

func TestDependencies(t *testing.T) {
	t.Parallel()
	s := newSite(t, fluxRepo(gittest.Files{releaseFile: writtenRelease("ingress-nginx", "tcp: {}")}))
	before := s.tip()
	s.run("map "+postgres, 0)
	held := condition("Ready", "False", "DependencyNotReady")
	named := func(name, text string) string { return strings.Replace(text, "name: infra", "name: "+name, 1) }
	crds := func(attempted, spec, condition string) string {
		return named("crds", kustomization(before, attempted, spec, condition))
	}
	broken := condition("Ready", "False", "BuildFailed")
	for name, c := range map[string]struct {
		objects       []string
		state, phrase string
	}{
		"missing":        {nil, "waiting", "has no Kustomization flux-system/crds"},
		"busy":           {[]string{crds(s.tip(), "", condition("Ready", "Unknown", "Progressing"))}, "waiting", "crds is not ready"},
		"failed":         {[]string{crds(s.tip(), "", broken)}, "failed", "crds failed: BuildFailed"},
		"failed earlier": {[]string{crds(before, "", broken)}, "waiting", "crds failed: BuildFailed"},
		"suspended":      {[]string{crds(before, "suspend: true", ready())}, "failed", "resume kustomization crds"},
		"a cycle":        {[]string{crds(before, "dependsOn: [{name: infra}]", held)}, "waiting", "in turn"},
		"two steps away": {[]string{crds(before, "dependsOn: [{name: base}]", held), named("base", kustomization(before, s.tip(), "", broken))}, "failed", "base failed"},
		"a release's": {[]string{applied(s.tip()), release("dependsOn: [{name: certs}]", held),
			strings.Replace(release("", condition("Ready", "False", "InstallFailed")), "ingress-nginx", "certs", 1)}, "failed", "ingress/certs failed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := site{t, s.repo, fakecluster.Start(t, fakecluster.Nginx("ingress"), database(true), release("", ready()),
				kustomization(before, before, "dependsOn: [{name: crds}]", held))}
			s.cluster.Set(c.objects...)
			s.status("", c.state+" waiting waiting ok", c.phrase)
		})
	}
}

func TestPatchComesThroughTheParent(t *testing.T) {
	t.Parallel()
	s := newSite(t, fluxRepo(gittest.Files{releaseFile: writtenRelease("ingress-nginx", "tcp: {}")}), fakecluster.Nginx("ingress"), database(true))
	before := s.tip()
	const patches = `patches: [{target: {kind: HelmRelease}, patch: '[{op: add, path: /spec/values/tcp/5432, value: "db/pg:5432"}]'}]`
	tip := s.repo.Commit("main", gittest.Files{
		"clusters/prod/infra.yaml": strings.Replace(writtenKustomization("infra", "./infra"), "spec: {", "spec: {"+patches+", ", 1),
	})
	parent := strings.NewReplacer("name: infra", "name: flux-system", "./infra", "./clusters/prod").Replace(kustomization(before, before, "suspend: true", ready()))
	s.cluster.Set(applied(tip), parent, release("", ready()))
	s.status("", "failed waiting waiting ok", "flux-system/flux-system is suspended")
	s.cluster.Set(kustomization(tip, tip, patches, ready()), fakecluster.Nginx("ingress", postgres))
	s.status("", "ok ok ok ok")
}

func TestChangesThatStartNoUpgrade(t *testing.T) {
	t.Parallel()
	const from = "valuesFrom: [{kind: ConfigMap, name: values}]"
	s := newSite(t, fluxRepo(gittest.Files{
		releaseFile:         strings.Replace(writtenRelease("ingress-nginx", ""), "values:", from, 1),
		"infra/values.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: values, namespace: ingress}\ndata:\n  values.yaml: |\n    tcp: {\"5432\": db/pg:5432}\n    udp: {\"5432\": db/pg:5432}\n",
	}), fakecluster.Nginx("ingress", "udp 5432 db/pg:5432"), database(true))
	for spec, phrase := range map[string]string{
		from: "does not watch its ConfigMap values",
		"chart: {spec: {sourceRef: {kind: GitRepository}, valuesFiles: [a.yaml]}}": "reconcileStrategy",
		"install: {serverSideApply: false}":                                        "TCP and UDP on one number",
		"upgrade: {serverSideApply: enabled}":                                      "something has changed the ingress",
	} {
		s.cluster.Set(applied(s.tip()), release(spec, ready()))
		s.status("tcp 5432", "ok waiting waiting ok", phrase)
	}
}

func TestApplicationOfTheRoute(t *testing.T) {
	t.Parallel()
	app := func(name, namespace, source string) string {
		return fmt.Sprintf("apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: %s, namespace: argocd}\nspec:\n"+
			"  destination: {name: in-cluster, namespace: %s}\n  syncPolicy: {automated: {prune: true}}\n  source: {%s}\n", name, namespace, source)
	}
	const (
		repo   = `repoURL: "https://git.example.com/infra", `
		folder = repo + "path: apps, directory: {recurse: true%s}"
		chart  = `repoURL: "https://traefik.github.io/charts", chart: traefik, targetRevision: 41.3.0, helm: {%s valuesObject: {ports: {tcp-5432: {port: 5432, expose: {default: true}}}}}`
	)
	root, db, traefik := app("root", "argocd", repo+"path: argocd"), app("db", "db", fmt.Sprintf(folder, "")), app("traefik", "ingress", fmt.Sprintf(chart, "skipCrds: false,"))
	s := newSite(t, gittest.Files{"root.yaml": root, "argocd/db.yaml": db, "argocd/traefik.yaml": traefik, "apps/route.yaml": ourRoute()})
	status := func(sync, health, compared, resource string) string {
		return fmt.Sprintf("status: {sync: {status: %s, revision: %q, comparedTo: {source: {%s}}}, health: {status: %s}, resources: [%s]}", sync, s.tip(), compared, health, resource)
	}
	route := func(sync, health, routeSync string) string {
		return db + status(sync, health, fmt.Sprintf(folder, ", jsonnet: {}"),
			"{kind: Job, namespace: db, name: backup, status: OutOfSync}, {kind: IngressRouteTCP, namespace: db, name: traefik-tcp-5432, status: "+routeSync+"}")
	}
	busyRoot := root + status("OutOfSync", "Healthy", repo+"path: argocd", "{kind: Application, namespace: argocd, name: traefik, status: Synced}")
	degraded := traefik + status("Synced", "Degraded", fmt.Sprintf(chart, ""), "")
	for name, c := range map[string]struct {
		objects        []string
		states, phrase string
	}{
		"empty values differ":      {nil, "ok ok", "argocd/db is synced to"},
		"another is out of sync":   {[]string{route("OutOfSync", "Healthy", "Synced"), busyRoot}, "ok ok", "as a whole it is OutOfSync"},
		"another is sick":          {[]string{route("Synced", "Degraded", "Synced")}, "ok ok", "Degraded"},
		"the route is out of sync": {[]string{route("OutOfSync", "Healthy", "OutOfSync")}, "waiting ok", "argocd/db is OutOfSync"},
		"a failure behind a wait":  {[]string{route("OutOfSync", "Healthy", "OutOfSync"), busyRoot, degraded, traefikService(false)}, "failed waiting", "argocd/traefik is Degraded"},
	} {
		t.Run(name, func(t *testing.T) {
			s := site{t, s.repo, fakecluster.Start(t, traefikService(true), ourRoute(), database(true), route("Synced", "Healthy", "Synced"),
				root+status("Synced", "Healthy", repo+"path: argocd", ""), traefik+status("Synced", "Healthy", fmt.Sprintf(chart, ""), ""))}
			s.cluster.Set(c.objects...)
			s.status("", c.states+" ok ok", c.phrase)
		})
	}
}
