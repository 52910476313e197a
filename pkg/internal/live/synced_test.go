package live_test

import (
	"fmt"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/clitest"
	"portctl/pkg/internal/testkit/fakecluster"
	"portctl/pkg/internal/testkit/gittest"
)

// rest takes the port out of a cluster that the change has not reached, and returns the states of the later stages.
func rest(s site, synced string) string {
	if synced == "ok" {
		return " ok ok ok"
	}
	s.cluster.Set(fakecluster.Nginx("ingress"))
	return " waiting waiting ok"
}

func TestFlux(t *testing.T) {
	t.Parallel()
	s := newSite(t, fluxRepo(gittest.Files{releaseFile: writtenRelease("ingress-nginx", "tcp: {}")}))
	before := s.tip()
	s.run("map "+postgres, 0)
	ours := s.tip()
	tip := s.repo.Commit("main", gittest.Files{"README": "later"})
	source := func(spec, condition string) string {
		return fmt.Sprintf("{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: flux-system, namespace: flux-system, generation: 2}, "+
			"spec: {%s}, status: {artifact: {revision: 'main@sha1:%s'}, conditions: [%s]}}", spec, before, condition)
	}
	broken, upgradeFailed := condition("Ready", "False", "BuildFailed"), condition("Ready", "False", "UpgradeFailed")
	for name, c := range map[string]struct {
		objects       []string
		state, phrase string
	}{
		"at the tip":                     {nil, "ok", "has applied " + tip[:10]},
		"at an older commit that has it": {[]string{applied(ours)}, "ok", "has applied " + ours[:10]},
		"at a commit that lacks it":      {[]string{applied(before)}, "waiting", "without the change"},
		"at a commit of another repo":    {[]string{applied(strings.Repeat("a", 40))}, "waiting", "cannot be read"},
		"a later commit failed":          {[]string{kustomization(ours, tip, "", broken)}, "ok", ours[:10]},
		"ours failed":                    {[]string{kustomization(before, ours, "", broken)}, "failed", "BuildFailed: the cluster's words"},
		"an earlier commit failed":       {[]string{kustomization(before, before, "", broken)}, "waiting", "BuildFailed"},
		"a stale failure":                {[]string{kustomization(before, ours, "", stale(broken))}, "waiting", "not reported"},
		"a stale success":                {[]string{kustomization(tip, tip, "", stale(ready()))}, "waiting", "not reported"},
		"a dependency":                   {[]string{kustomization(before, ours, "", condition("Ready", "False", "DependencyNotReady"))}, "waiting", "DependencyNotReady"},
		"suspended":                      {[]string{kustomization(before, before, "suspend: true", ready())}, "failed", "resume kustomization infra"},
		"suspended afterwards":           {[]string{kustomization(ours, ours, "suspend: true", ready())}, "ok", "has applied"},
		"another cluster's":              {[]string{strings.Replace(applied(tip), "./infra", "./staging", 1)}, "waiting", "--context"},
		"a suspended source":             {[]string{applied(before), source("suspend: true", ready())}, "failed", "resume source git"},
		"a source that cannot fetch":     {[]string{applied(before), source("", condition("Ready", "False", "GitOperationFailed"))}, "waiting", "GitOperationFailed"},
		"a failed upgrade":               {[]string{release("", upgradeFailed)}, "failed", "UpgradeFailed: the cluster's words"},
		"a failed upgrade before ours":   {[]string{applied(before), release("", upgradeFailed)}, "waiting", "without the change"},
		"a stale release":                {[]string{release("", stale(ready()))}, "waiting", "not reported on the HelmRelease"},
		"a suspended release":            {[]string{release("suspend: true", stale(ready()))}, "failed", "resume helmrelease"},
		"a rollback": {[]string{release("", condition("Ready", "False", "RollbackSucceeded"), condition("Released", "False", "UpgradeFailed"),
			condition("Remediated", "True", "RollbackSucceeded"))}, "failed", "rolled back: UpgradeFailed"},
		"a failed health check": {[]string{kustomization(before, ours, "", condition("Ready", "False", "HealthCheckFailed")), release("", upgradeFailed)}, "failed", "UpgradeFailed"},
	} {
		t.Run(name, func(t *testing.T) {
			s := site{t, s.repo, fakecluster.Start(t, fakecluster.Nginx("ingress", postgres), database(true), applied(tip), release("", ready()))}
			s.cluster.Set(c.objects...)
			s.status("", c.state+rest(s, c.state), c.phrase)
		})
	}
}

func TestArgoCD(t *testing.T) {
	t.Parallel()
	const sources = `[{repoURL: "https://kubernetes.github.io/ingress-nginx", chart: ingress-nginx, targetRevision: 4.12.0, helm: {valueFiles: [$values/values.yaml]}},
    {repoURL: "https://git.example.com/infra", ref: values}]`
	const head = "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: ingress-nginx, namespace: argocd}\n" +
		"spec:\n  destination: {name: in-cluster, namespace: ingress}\n  sources: " + sources + "\n"
	s := newSite(t, gittest.Files{"apps/ingress.yaml": head, "values.yaml": "tcp: {}\n"})
	before := s.tip()
	s.run("map "+postgres, 0)
	app := func(commit, sync, health, more string) string {
		return fmt.Sprintf("%s  syncPolicy: {automated: {}}\nstatus: {sync: {status: %s, revisions: [4.12.0, %q], comparedTo: {sources: %s}}, health: {status: %s}, %s}\n",
			head, sync, commit, sources, health, more)
	}
	failedAt := func(commit string) string {
		return fmt.Sprintf("operationState: {phase: Failed, message: a port is invalid, syncResult: {revisions: [4.12.0, %q]}}", commit)
	}
	for name, c := range map[string]struct{ app, state, phrase string }{
		"synced":               {app(s.tip(), "Synced", "Healthy", ""), "ok", "synced to"},
		"at an older commit":   {app(before, "Synced", "Healthy", ""), "waiting", "without the change"},
		"only compared":        {app(s.tip(), "OutOfSync", "Healthy", ""), "waiting", "OutOfSync"},
		"synced by hand":       {strings.Replace(app(s.tip(), "OutOfSync", "Healthy", ""), "automated: {}", "", 1), "waiting", "argocd app sync"},
		"compared to old spec": {strings.Replace(app(s.tip(), "Synced", "Healthy", ""), "4.12.0", "4.13.0", 1), "waiting", "not compared"},
		"rolling out":          {app(s.tip(), "Synced", "Progressing", ""), "waiting", "Progressing"},
		"degraded":             {app(s.tip(), "Synced", "Degraded", ""), "failed", "Degraded"},
		"the sync failed":      {app(s.tip(), "OutOfSync", "Healthy", failedAt(s.tip())), "failed", "a port is invalid"},
		"an old sync failed":   {app(s.tip(), "OutOfSync", "Healthy", failedAt(before)), "waiting", "OutOfSync"},
		"not in this cluster":  {strings.Replace(head, "name: ingress-nginx", "name: other", 1), "unknown", "it may run in another"},
		"not installed":        {"", "unknown", "does not run Argo CD"},
	} {
		t.Run(name, func(t *testing.T) {
			s := site{t, s.repo, fakecluster.Start(t, fakecluster.Nginx("ingress", postgres), database(true), c.app)}
			s.status("", c.state+rest(s, c.state), c.phrase)
		})
	}
}

func TestDeployerThatOnlyTheClusterShows(t *testing.T) {
	t.Parallel()
	s := newSite(t, gittest.Files{releaseFile: nginxRepo()[releaseFile]}, fakecluster.Nginx("ingress", postgres), database(true))
	s.status("", "unknown ok ok ok", "does not run Flux")
	labels := "generation: 2, labels: {kustomize.toolkit.fluxcd.io/name: infra, kustomize.toolkit.fluxcd.io/namespace: flux-system}"
	s.cluster.Set(applied(s.tip()), strings.Replace(release("", ready()), "generation: 2", labels, 1))
	s.status("", "ok ok ok ok", "the Kustomization flux-system/infra has applied")
}

func TestCheckout(t *testing.T) {
	t.Parallel()
	s := newSite(t, nginxRepo(), fakecluster.Nginx("ingress", postgres), database(true), release("", ready()))
	cli := clitest.CLI{T: t, Dir: t.TempDir(), Flags: []string{"--kubeconfig", s.cluster.Kubeconfig, "-o", "json"}}
	gittest.Run(t, cli.Dir, "", "git", "clone", "--quiet", s.repo.Dir, ".")
	s.cluster.Set(applied(s.tip()))
	wantPhrases(t, cli.Try("status").Stdout, "has applied "+s.tip()[:10]+";", `"live": true`)
	s.cluster.Set(applied(s.repo.Commit("main", gittest.Files{"README": "later"})))
	wantPhrases(t, cli.Try("status").Stdout, "git fetch", `"state": "unknown"`, `"live": true`)
}
