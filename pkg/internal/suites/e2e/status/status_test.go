//go:build e2e && unix

package status

import (
	"fmt"
	"strings"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/cluster"
	"portctl/pkg/internal/testkit/fakecluster"
	"portctl/pkg/internal/testkit/gittest"
)

const (
	onTraefik = " --file infra/traefik.yaml"
	onGateway = " --file infra/gateway.yaml"
)

// The steps share one cluster, and each builds on those before it.
func TestStatus(t *testing.T) {
	s := newSite(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"from map to an answer", s.toAnAnswer},
		{"synced fails", s.syncedFails},
		{"target fails", s.targetFails},
		{"probe fails", s.probeFails},
		{"a Gateway", s.gateway},
		{"RBAC", s.withoutARole},
		{"Argo CD and 1,000 mappings", s.manyMappings},
		{"a dropped watch and a restart", s.outages},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

func (s *site) toAnAnswer(t *testing.T) {
	p := s.portctl(t, "map tcp 5432 db/pg:5432 --wait --probe --allow cannot-apply"+onTraefik).says("synced: waiting")
	s.apply(t)
	p.says("not reported on the HelmRelease")
	s.repo.Commit("main", gittest.Files{"README": "a later commit"})
	s.deploy(t)
	lines := strings.Fields(p.ends(0, "the context direct", "synced: ok", "exposed: ok", "routed: ok", "target: ok", "probe: ok"))
	if answer, err := (cluster.Probe{Protocol: "tcp"}).Ask(lines[len(lines)-1]); answer != "tcp db/pg:5432" {
		t.Errorf("%q is answered with %q, %v", lines, answer, err)
	}

	s.portctl(t, "map udp 8125 db/pg:8125"+onTraefik).ends(0)
	s.portctl(t, "map tcp 5433 db/pg:5433 --sni db.example.com"+onTraefik).ends(0)
	s.deploy(t)
	s.traefik.AwaitAnswer(t, cluster.Probe{Protocol: "udp", Port: 8125}, "udp db/pg:8125")
	s.portctl(t, "status --wait --probe -o json").ends(0, s.traefik.IP+":8125 answers", "shows a certificate", `"drift": []`)
}

func (s *site) syncedFails(t *testing.T) {
	p := s.portctl(t, "map tcp 6000 db/idle:5432 --wait -o env"+onTraefik).says("synced: waiting")
	s.MustApply(t, infra(true))
	p.ends(7, "synced: failed", "is suspended", "flux -n flux-system resume", "PORTCTL_RESULT_PORT=6000\n", "PORTCTL_RESULT_COMMIT="+s.repo.Tip("main"))

	s.apply(t)
	p = s.portctl(t, "status tcp 6000 --wait").says("exposed: waiting: the Service ingress/traefik has no port tcp 6000")
	s.report(t, s.release(), "False", "UpgradeFailed", "Helm upgrade failed: the Service is invalid", "")
	p.ends(7, "synced: failed", "UpgradeFailed: Helm upgrade failed: the Service is invalid")
}

func (s *site) targetFails(t *testing.T) {
	s.deploy(t)
	s.portctl(t, "status tcp 6000 --wait --timeout 3s").ends(7, "after 3s: target: waiting: the Service db/idle has no ready endpoint")
	s.MustApply(t, strings.Replace(services[strings.Index(services, "---"):], "5432", "5000", 1))
	s.portctl(t, "status tcp 6000 --wait").ends(7, "target: failed: the Service db/idle has no port tcp 5432")
}

// probeFails takes away routes behind Flux's back, and lets a real Traefik answer for their ports.
func (s *site) probeFails(t *testing.T) {
	for _, name := range strings.Fields(s.repo.Git("ls-tree", "-r", "--name-only", "main", "infra")) {
		for _, m := range cluster.Manifests(t, s.repo.File("main", name)) {
			if m.Kind == "IngressRouteTCP" && !strings.Contains(m.Text, "idle") {
				at.Check(t, s.Delete(m))
			}
		}
	}
	cluster.Await(t, func() error {
		if answer, _ := (cluster.Probe{Protocol: "tcp", ServerName: "db.example.com"}).Ask(s.traefik.IP + ":5433"); strings.HasPrefix(answer, "tcp ") {
			return fmt.Errorf("the route is still there: %s", answer)
		}
		return nil
	})
	s.portctl(t, "status --probe -o json").ends(7, "the cluster has no route for tcp 5432", "an ingress does that has no route", "default certificate")
	s.portctl(t, "unmap tcp 6000"+onTraefik).ends(0)
	s.portctl(t, "status").ends(7, "not-in-git", "routes tcp 6000, and the repo does not")
	s.deploy(t)
}

func (s *site) gateway(t *testing.T) {
	p := s.portctl(t, "map tcp 7000 db/pg:5432 --wait --probe -o env"+onGateway).says("exposed: waiting")
	s.deploy(t)
	p.ends(0, "the listener tcp-7000", "TCPRoute", "probe: ok", "PORTCTL_RESULT_ADDRESS="+s.traefik.IP+":7000\n")

	// Traefik refuses a listener that has no entry point, and then a backend in a namespace that grants nothing.
	s.repo.Commit("main", gittest.Files{
		"infra/gateway.yaml": strings.Replace(s.repo.File("main", "infra/gateway.yaml"), "listeners:", "listeners:\n    - {name: closed, protocol: TCP, port: 7001}", 1),
	})
	s.deploy(t)
	s.portctl(t, "status tcp 7001 --wait"+onGateway).ends(7, "exposed: failed", "PortUnavailable")
	s.portctl(t, "status tcp 7000 --wait"+onGateway).ends(0)
	for _, name := range strings.Fields(s.repo.Git("ls-tree", "-r", "--name-only", "main", "infra")) {
		if text := s.repo.File("main", name); strings.Contains(text, "kind: TCPRoute") {
			s.repo.Commit("main", gittest.Files{name: strings.Replace(text, "- name: pg", "- namespace: vault\n          name: pg", 1)})
		}
	}
	s.deploy(t)
	s.portctl(t, "status tcp 7000 --wait"+onGateway).ends(7, "routed: failed", "RefNotPermitted")
}

func (s *site) withoutARole(t *testing.T) {
	s.portctl(t, "status tcp 5432 --wait --context nobody"+onTraefik).ends(7, "synced: unknown: RBAC", "exposed: unknown: RBAC", "docs/status.md")
	before := s.repo.Tip("main")
	p := s.portctl(t, "map tcp 6001 db/pg:5432 --wait --context stranger"+onTraefik)
	if p.ends(5, "cannot read the context stranger"); s.repo.Tip("main") != before || strings.Contains(at.Read(t, p.stderr), "not-a-known-token") {
		t.Error("it pushed, or showed the token")
	}
}

func (s *site) manyMappings(t *testing.T) {
	s.InstallKinds(t, "argoproj.io/v1alpha1", "Application")
	const app = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: ingress-nginx, namespace: argocd}
spec:
  destination: {name: in-cluster, namespace: ingress}
  sources:
    - {repoURL: "https://kubernetes.github.io/ingress-nginx", chart: ingress-nginx, targetRevision: 4.12.0, helm: {valueFiles: [$values/values.yaml]}}
    - {repoURL: "https://git.example.com/infra", ref: values}
`
	s.MustApply(t, app)
	const teams = 10
	for team := range teams {
		s.MustApply(t, fakecluster.Target(fmt.Sprint("team-", team), "db", "TCP", 5432, true))
	}
	requests := func(count int, sync string, code int, phrase string) int64 {
		values, mappings := "tcp:\n", []string{}
		for i := range count {
			values += fmt.Sprintf("  \"%d\": team-%d/db:5432\n", 20000+i, i%teams)
			mappings = append(mappings, fmt.Sprintf("tcp %d team-%d/db:5432", 20000+i, i%teams))
		}
		if sync != "Synced" {
			mappings = mappings[:count-1] // a port that works is live, whatever became of the sync
		}
		repo, objects := gittest.NewRepo(t, gittest.Files{"apps/ingress.yaml": app, "values.yaml": values}), fakecluster.Nginx("ingress", mappings...)
		s.MustApply(t, strings.Replace(objects, "type: LoadBalancer", "externalIPs: [192.0.2.1]", 1))
		revisions := fmt.Sprintf("revisions: [4.12.0, %q]", repo.Tip("main"))
		s.SetStatus(t, app[:strings.Index(app, "spec:")]+fmt.Sprintf("status: {sync: {status: %s, %s}, health: {status: Healthy}, "+
			"operationState: {phase: Failed, message: the Service is invalid, syncResult: {%[2]s}}}", sync, revisions))
		before := s.requests.Load()
		if rows := strings.Count(s.start(t, repo, "status --context proxied").ends(code, phrase), "\n"); rows != count+1 {
			t.Errorf("%d lines for %d mappings", rows, count)
		}
		return s.requests.Load() - before
	}
	few, many := requests(2, "OutOfSync", 7, "the Service is invalid"), requests(1000, "Synced", 0, "192.0.2.1:20999")
	if t.Logf("2 mappings take %d requests, and 1,000 take %d", few, many); few != many {
		t.Fail()
	}
}

func (s *site) outages(t *testing.T) {
	before := s.watches.Load()
	p := s.portctl(t, "unmap udp 8125 --wait --context proxied"+onTraefik).says("still has the port")
	cluster.Await(t, func() error {
		if n := s.watches.Load() - before; n < 4 {
			return fmt.Errorf("only %d watches have begun", n)
		}
		return nil
	})
	s.proxy.CloseClientConnections()
	s.deploy(t)
	p.ends(0, "udp 8125 is gone")

	p = s.portctl(t, "unmap tcp 5432 --wait"+onTraefik).says("still has the port")
	s.restart(func() { p.says("cluster: waiting: cannot read the context direct") })
	s.deploy(t)
	p.ends(0, "tcp 5432 is gone")
}
