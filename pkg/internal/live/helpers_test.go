package live_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"portctl/pkg/internal/live"
	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/clitest"
	"portctl/pkg/internal/testkit/fakecluster"
	"portctl/pkg/internal/testkit/gittest"
)

func TestMain(m *testing.M) {
	// In a pod, an empty kubeconfig would lead to the pod's own cluster.
	_ = os.Unsetenv("KUBERNETES_SERVICE_HOST")
	gittest.Main(m)
}

const (
	releaseFile = "infra/release.yaml"
	postgres    = "tcp 5432 db/pg:5432"
)

// fluxRepo deploys the folder infra to the cluster prod.
func fluxRepo(files gittest.Files) gittest.Files {
	files["clusters/prod/flux-system/gotk-sync.yaml"] = `apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {url: "https://git.example.com/infra"}
---
` + writtenKustomization("flux-system", "./clusters/prod")
	files["clusters/prod/infra.yaml"] = writtenKustomization("infra", "./infra")
	return files
}

func writtenKustomization(name, path string) string {
	return fmt.Sprintf(`apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s, namespace: flux-system}
spec: {path: %s, sourceRef: {kind: GitRepository, name: flux-system}}
`, name, path)
}

func writtenRelease(chart, values string) string {
	return fmt.Sprintf(`apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: %s
  namespace: ingress
spec:
  chart:
    spec:
      chart: %[1]s
      version: %s
  values:
    %s
`, chart, map[string]string{"traefik": "39.0.0", "ingress-nginx": "4.12.0"}[chart], strings.ReplaceAll(values, "\n", "\n    "))
}

func nginxRepo() gittest.Files {
	return fluxRepo(gittest.Files{releaseFile: writtenRelease("ingress-nginx", "tcp:\n  \"5432\": db/pg:5432")})
}

// condition is about generation 2, which all objects here have.
func condition(kind, status, reason string) string {
	return fmt.Sprintf("{type: %s, status: %q, reason: %s, message: the cluster's words, observedGeneration: 2}", kind, status, reason)
}

func stale(condition string) string {
	return strings.Replace(condition, "Generation: 2", "Generation: 1", 1)
}

func ready() string { return condition("Ready", "True", "Succeeded") }

func kustomization(applied, attempted, spec string, conditions ...string) string {
	return fmt.Sprintf(`apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: infra, namespace: flux-system, generation: 2}
spec: {path: ./infra, sourceRef: {kind: GitRepository, name: flux-system}, %s}
status: {lastAppliedRevision: "main@sha1:%s", lastAttemptedRevision: "main@sha1:%s", conditions: [%s]}
`, spec, applied, attempted, strings.Join(conditions, ", "))
}

func applied(commit string) string { return kustomization(commit, commit, "", ready()) }

func release(spec string, conditions ...string) string {
	return fmt.Sprintf(`apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: ingress-nginx, namespace: ingress, generation: 2}
spec: {%s}
status: {conditions: [%s]}
`, spec, strings.Join(conditions, ", "))
}

func database(ready bool) string { return fakecluster.Target("db", "pg", "TCP", 5432, ready) }

// site is a repo and a cluster.
type site struct {
	*testing.T
	repo    *gittest.Repo
	cluster *fakecluster.Cluster
}

func newSite(t *testing.T, files gittest.Files, objects ...string) site {
	return site{t, gittest.NewRepo(t, files), fakecluster.Start(t, objects...)}
}

func (s site) tip() string { return s.repo.Tip("main") }

// run requires an exit code, and phrases on stderr.
func (s site) run(command string, code int, phrases ...string) clitest.Outcome {
	s.Helper()
	args := append(strings.Fields(command), "--repo", s.repo.Dir)
	if strings.HasPrefix(command, "status") || strings.Contains(command, "--wait") {
		args = append(args, "--kubeconfig", s.cluster.Kubeconfig)
	}
	o := clitest.CLI{T: s.T, Dir: s.TempDir()}.Try(args...)
	if o.Code != code {
		s.Fatalf("%s: exit %d, want %d\n%s%s", command, o.Code, code, o.Stdout, o.Stderr)
	}
	wantPhrases(s.T, o.Stderr, phrases...)
	return o
}

func wantPhrases(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("want %q in:\n%s", phrase, text)
		}
	}
}

// status requires the states of the first port's stages, as in "ok ok waiting ok", and phrases in their messages.
func (s site) status(flags, states string, phrases ...string) (report live.Report) {
	s.Helper()
	code := 0
	if strings.Contains(states, "waiting") || strings.Contains(states, "failed") || strings.Fields(states)[1] != "ok" {
		code = 7
	}
	at.Check(s.T, json.Unmarshal([]byte(s.run("status -o json "+flags, code).Stdout), &report))
	var got []string
	messages := ""
	for _, stage := range report.Ports[0].Stages {
		got, messages = append(got, string(stage.State)), messages+stage.Message+"\n"+stage.Hint+"\n"
	}
	if strings.Join(got, " ") != states || report.Live != (code == 0) {
		s.Errorf("live is %t and the stages are %s, want %s:\n%s", report.Live, got, states, messages)
	}
	wantPhrases(s.T, messages, phrases...)
	return report
}

func (s site) wantDrift(report live.Report, want ...string) {
	s.Helper()
	var got []string
	for _, d := range report.Drift {
		got = append(got, strings.Join(strings.Fields(fmt.Sprintln(d.Kind, d.Protocol, d.Port, d.SNI, d.Target)), " "))
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		s.Errorf("the drift is %q, want %q", got, want)
	}
}
