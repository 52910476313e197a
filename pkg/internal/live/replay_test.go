package live_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"portctl/pkg/internal/live"
	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/clitest"
	"portctl/pkg/internal/testkit/fakecluster"
	"portctl/pkg/internal/testkit/gittest"
)

// traefikRepo has the release in the Kustomization infra, and the target in apps.
func traefikRepo() gittest.Files {
	return fluxRepo(gittest.Files{
		releaseFile:               writtenRelease("traefik", "deployment:\n  replicas: 2"),
		"clusters/prod/apps.yaml": writtenKustomization("apps", "./apps"),
		"apps/kustomization.yaml": "resources:\n  - pg.yaml\n",
		"apps/pg.yaml":            "apiVersion: v1\nkind: Service\nmetadata: {name: pg, namespace: db}\nspec: {ports: [{port: 5432}]}\n",
	})
}

func traefikService(open bool) string {
	return `{apiVersion: v1, kind: Service, metadata: {name: traefik, namespace: ingress}, status: {loadBalancer: {ingress: [{ip: 127.0.0.1}]}},
  spec: {type: LoadBalancer, selector: {app: traefik}, ports: [{name: web, port: 80}` + map[bool]string{true: ", {name: tcp-5432, port: 5432}"}[open] + "]}}"
}

func traefikRoute(namespace, name, service string) string {
	return fmt.Sprintf("apiVersion: traefik.io/v1alpha1\nkind: IngressRouteTCP\nmetadata: {name: %s, namespace: %s}\n"+
		"spec: {entryPoints: [tcp-5432], routes: [{match: 'HostSNI(`*`)', services: [{name: %s, port: 5432}]}]}\n", name, namespace, service)
}

func ourRoute() string { return traefikRoute("db", "traefik-tcp-5432", "pg") }

func apps(infra string) string { return strings.ReplaceAll(infra, "infra", "apps") }

func traefikRelease(conditions ...string) string {
	return strings.Replace(release("", conditions...), "ingress-nginx", "traefik", 1)
}

// event is a status as Flux's controllers wrote it, or the moment at which the Service got the port.
type event struct {
	T          float64
	Kind, Name string
	Generation int
	Suspend    bool
	Status     json.RawMessage
}

func (e event) object() string {
	switch e.Kind {
	case "Service":
		return traefikService(true)
	case "HelmRelease":
		return fmt.Sprintf(`{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, spec: {suspend: %t}, status: %s,
  metadata: {name: traefik, namespace: ingress, generation: %d, labels: {kustomize.toolkit.fluxcd.io/name: infra, kustomize.toolkit.fluxcd.io/namespace: flux-system}}}`,
			e.Suspend, e.Status, e.Generation)
	}
	return fmt.Sprintf(`{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: %s, namespace: flux-system, generation: %d},
  spec: {path: ./%[1]s, dependsOn: [%[3]s]}, status: %[4]s}`, e.Name, e.Generation, map[string]string{"apps": "{name: infra}"}[e.Name], e.Status)
}

// The recordings are of source-controller 1.9.1, kustomize-controller 1.9.4 and helm-controller 1.6.1.
func TestRecordings(t *testing.T) {
	t.Parallel()
	s := newSite(t, traefikRepo())
	before := s.tip()
	s.run("map "+postgres, 0)
	commits := strings.NewReplacer("BEFORE", before, "OURS", s.tip())
	for name, c := range map[string]struct {
		// had says that the Service has the port from the start. course is each state, and the second at which it begins.
		had            bool
		course, phrase string
	}{
		"upgrade-ok":                   {false, "waiting 0, live 7.9", "is ready"},
		"upgrade-failed-stalled":       {false, "waiting 0, failed 7.4", "provided port is already allocated"},
		"upgrade-failed-rollback":      {false, "waiting 0, failed 4.9", "provided port is already allocated"},
		"stalled-under-wait":           {false, "waiting 0, failed 7.5", "provided port is already allocated"},
		"retry-under-wait":             {false, "waiting 0, failed 4.3", "provided port is already allocated"},
		"depends-on-failed":            {false, "waiting 0, failed 2.8", "apps waits for flux-system/infra: the HelmRelease ingress/traefik failed"},
		"suspended-release":            {false, "failed 0, waiting 7.7, live 16.5", "is ready"},
		"chart-and-values-errors":      {false, "waiting 0", `secrets "absent" not found`},
		"values-from-unwatched":        {false, "waiting 0, live 54.5", "is ready"},
		"health-check-unrelated":       {false, "waiting 0, live 21", "Deployment/uh-sick/sick"},
		"upgrade-failed-stalled later": {true, "waiting 0, live 7.4", "the port works, though the HelmRelease ingress/traefik failed"},
		"retry-under-wait later":       {true, "waiting 0, live 4.3", "the port works"},
		"suspended-release later":      {true, "live 0, waiting 7.7, live 16.5", "is ready"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			events := recording(t, strings.Fields(name)[0], commits)
			// What a recording has no word of is done, and what it has begins without the change.
			start := map[string]string{"infra": s.tip(), "apps": s.tip()}
			for _, e := range events {
				start[e.Name] = before
			}
			cluster := fakecluster.Start(t, traefikService(c.had), ourRoute(), database(true),
				applied(start["infra"]), apps(applied(start["apps"])), traefikRelease(ready()))
			var course, states []string
			var port live.Port
			for _, e := range events {
				cluster.Set(e.object())
				var report live.Report
				o := clitest.CLI{T: t, Dir: t.TempDir()}.Try("status", "tcp", "5432", "-o", "json", "--repo", s.repo.Dir, "--kubeconfig", cluster.Kubeconfig)
				at.Check(t, json.Unmarshal([]byte(o.Stdout), &report))
				port = report.Ports[0]
				state := map[bool]string{true: "live", false: string(port.Blocker().State)}[port.Live]
				if len(states) == 0 || state != states[len(states)-1] {
					states, course = append(states, state), append(course, fmt.Sprint(state, " ", e.T))
				}
			}
			if got := strings.Join(course, ", "); got != c.course {
				t.Errorf("the course is %s, want %s", got, c.course)
			}
			wantPhrases(t, port.Stage(live.Synced).Message, c.phrase)
		})
	}
}

func recording(t *testing.T, name string, commits *strings.Replacer) []event {
	var all struct{ Events []event }
	at.Check(t, json.Unmarshal([]byte(commits.Replace(at.Read(t, "testdata/"+name+".json"))), &all))
	return all.Events
}

func TestPortThatAFailedUpgradeLeft(t *testing.T) {
	t.Parallel()
	s := newSite(t, traefikRepo(), traefikService(true), ourRoute(), database(true))
	events := recording(t, "client-side-leftover", strings.NewReplacer())
	stalled := events[slices.IndexFunc(events, func(e event) bool { return strings.Contains(string(e.Status), "Stalled") })]
	play := func(e event) {
		s.afterPush(func(commit string) { s.cluster.Set(applied(commit), apps(applied(commit)), e.object()) })
	}
	s.cluster.Set(applied(s.tip()), apps(applied(s.tip())))
	play(stalled)
	s.run("map --wait "+postgres, 7, "synced: failed", "the rollout timed out")
	play(events[len(events)-1])
	s.run("unmap tcp 5432 --wait --timeout 3s", 7, "a port that a failed upgrade added is left behind", "map the port again")
}
