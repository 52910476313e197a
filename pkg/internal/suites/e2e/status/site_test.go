//go:build e2e && unix

// Package status tests `status` and --wait against kube-apiserver and Traefik. The tests play Flux and Argo CD.
package status

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/cluster"
	"portctl/pkg/internal/testkit/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m) }

const (
	source = `apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {interval: 1m, url: "https://git.example.com/infra"}
`
	kustomizationText = `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s, namespace: flux-system}
spec: {interval: 10m, prune: true, path: %s, sourceRef: {kind: GitRepository, name: flux-system}, suspend: %t}
`
	releaseText = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: traefik
  namespace: ingress
spec:
  interval: 10m
  chart:
    spec:
      chart: traefik
      version: %s
      sourceRef: {kind: HelmRepository, name: traefik}
  values:
    gateway:
      enabled: false
    providers:
      kubernetesGateway:
        enabled: true
        experimentalChannel: true
`
	gatewayText = `apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: public
  namespace: ingress
spec:
  gatewayClassName: traefik
  listeners:
    - name: http
      protocol: HTTP
      port: 8000
`
	services = `apiVersion: v1
kind: Service
metadata: {name: pg, namespace: db}
spec:
  ports: [{name: sql, port: 5432}, {name: stats, port: 8125, protocol: UDP}, {name: tls, port: 5433}]
---
apiVersion: v1
kind: Service
metadata: {name: idle, namespace: db}
spec:
  ports: [{name: sql, port: 5432}]
`
)

func infra(suspended bool) string {
	return fmt.Sprintf(kustomizationText, "infra", "./infra", suspended)
}

// site is a repo that Flux would deploy, and the Traefik that follows it.
type site struct {
	*server
	repo    *gittest.Repo
	clone   string
	traefik *cluster.Traefik
}

func newSite(t *testing.T) *site {
	s := &site{server: startServer(t), clone: t.TempDir()}
	s.installFlux()
	s.repo = gittest.NewRepo(t, gittest.Files{
		"clusters/prod/flux-system/gotk-sync.yaml": source + "---\n" + fmt.Sprintf(kustomizationText, "flux-system", "./clusters/prod", false),
		"clusters/prod/infra.yaml":                 infra(false),
		"infra/kustomization.yaml":                 "resources:\n  - traefik.yaml\n  - gateway.yaml\n  - db\n",
		"infra/traefik.yaml":                       fmt.Sprintf(releaseText, cluster.ChartVersion(t)),
		"infra/gateway.yaml":                       gatewayText,
		"infra/db/kustomization.yaml":              "resources:\n  - services.yaml\n",
		"infra/db/services.yaml":                   services,
	})
	gittest.Run(t, s.clone, "", "git", "clone", "--quiet", s.repo.Dir, ".")
	s.traefik = s.NewTraefik(t)
	s.traefik.InstallGatewayAPI()
	s.MustApply(t, source+"---\n"+infra(false))
	s.deploy(t)
	s.Echo(t, "db", "pg")
	return s
}

func (s *server) installFlux() {
	text, err := cluster.Run(s.t, "", "flux", "install", "--export", "--components", "source-controller,kustomize-controller,helm-controller")
	at.Check(s.t, err)
	paths := map[string]string{
		"gitrepositories.source.toolkit.fluxcd.io":   "source.toolkit.fluxcd.io/v1/gitrepositories",
		"kustomizations.kustomize.toolkit.fluxcd.io": "kustomize.toolkit.fluxcd.io/v1/kustomizations",
		"helmreleases.helm.toolkit.fluxcd.io":        "helm.toolkit.fluxcd.io/v2/helmreleases",
	}
	for _, m := range cluster.Manifests(s.t, text) {
		if path := paths[m.Metadata.Name]; path != "" {
			at.Check(s.t, s.Apply(m, nil))
			cluster.Await(s.t, func() error { return s.Call(http.MethodGet, "/apis/"+path, "", nil) })
		}
	}
}

// report applies an object, and gives it a Ready condition for its generation.
func (s *site) report(t *testing.T, text, status, reason, message, more string) {
	t.Helper()
	var stored struct{ Metadata struct{ Generation int } }
	m := cluster.Manifests(t, text)[0]
	at.Check(t, s.Apply(m, &stored))
	s.SetStatus(t, fmt.Sprintf(`apiVersion: %s
kind: %s
metadata: {name: %s, namespace: %s}
status:
  conditions: [{type: Ready, status: %q, reason: %s, message: %q, observedGeneration: %d, lastTransitionTime: "2026-01-01T00:00:00Z"}]
  %s
`, m.APIVersion, m.Kind, m.Metadata.Name, m.Metadata.Namespace, status, reason, message, stored.Metadata.Generation, more))
}

func (s *site) release() string { return s.repo.File("main", "infra/traefik.yaml") }

// apply does kustomize-controller's part. The release's status is stale afterwards, if its values changed.
func (s *site) apply(t *testing.T) {
	t.Helper()
	s.MustApply(t, s.release())
	s.report(t, infra(false), "True", "ReconciliationSucceeded", "Applied",
		fmt.Sprintf("lastAppliedRevision: main@sha1:%s\n  lastAttemptedRevision: main@sha1:%[1]s", s.repo.Tip("main")))
}

// deploy does the part of all controllers.
func (s *site) deploy(t *testing.T) {
	t.Helper()
	s.apply(t)
	gittest.Run(t, s.clone, "", "git", "pull", "--quiet")
	s.traefik.Sync(filepath.Join(s.clone, "infra"))
	s.report(t, s.release(), "True", "UpgradeSucceeded", "Helm upgrade succeeded", "")
}

// process is a portctl that runs while the test plays the controllers.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr string
}

func (s *server) start(t *testing.T, repo *gittest.Repo, command string) *process {
	t.Helper()
	dir, args := t.TempDir(), strings.Fields(command)
	if args[0] == "status" || slices.Contains(args, "--wait") {
		args = append(args, "--kubeconfig", s.kubeconfig)
	}
	p := &process{t, exec.CommandContext(t.Context(), gittest.Binary(t), append([]string{"--repo", repo.Dir, "--timeout", "1m"}, args...)...),
		filepath.Join(dir, "stdout"), filepath.Join(dir, "stderr")}
	create := func(path string) *os.File {
		file, err := os.Create(path)
		at.Check(t, err)
		t.Cleanup(func() { _ = file.Close() })
		return file
	}
	p.cmd.Stdout, p.cmd.Stderr = create(p.stdout), create(p.stderr)
	at.Check(t, p.cmd.Start())
	return p
}

func (s *site) portctl(t *testing.T, command string) *process { return s.start(t, s.repo, command) }

// says waits for a phrase on stderr.
func (p *process) says(phrase string) *process {
	p.t.Helper()
	cluster.Await(p.t, func() error {
		if log := at.Read(p.t, p.stderr); !strings.Contains(log, phrase) {
			return fmt.Errorf("want %q in:\n%s", phrase, log)
		}
		return nil
	})
	return p
}

// ends requires an exit code, and phrases on either stream. It returns stdout.
func (p *process) ends(code int, phrases ...string) string {
	p.t.Helper()
	_ = p.cmd.Wait() // the exit code tells
	stdout := at.Read(p.t, p.stdout)
	all := stdout + at.Read(p.t, p.stderr)
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		p.t.Fatalf("%s: exit %d, want %d\n%s", p.cmd.Args[5:], got, code, all)
	}
	for _, phrase := range phrases {
		if !strings.Contains(all, phrase) {
			p.t.Errorf("%s: want %q in:\n%s", p.cmd.Args[5:], phrase, all)
		}
	}
	return stdout
}
