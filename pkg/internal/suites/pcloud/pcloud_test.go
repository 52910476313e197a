package pcloud

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/apitest"
	"portctl/pkg/internal/testkit/clitest"
	"portctl/pkg/internal/testkit/gittest"
	"portctl/pkg/internal/testkit/layouts"
)

func TestMain(m *testing.M) { gittest.Main(m) }

const release = "infrastructure/ingress-public/resources/ingress-public.yaml"

const app = `
-- kustomization.yaml --
resources:
- infrastructure
-- infrastructure/kustomization.yaml --
resources:
- ingress-public
-- infrastructure/ingress-public/kustomization.yaml --
resources:
- resources
-- infrastructure/ingress-public/resources/kustomization.yaml --
resources:
- ingress-public.yaml
-- ` + release + ` --
apiVersion: helm.toolkit.fluxcd.io/v2beta1
kind: HelmRelease
metadata:
  name: ingress-public
  namespace: cloud-ingress-public
spec:
  chart:
    spec:
      chart: helm-charts/ingressNginx
      sourceRef:
        kind: GitRepository
        name: cloud
        namespace: cloud-flux
  interval: 1m0s
  values:
    controller:
      kind: Deployment
      service:
        nodePorts:
          http: 80
          https: 443
          tcp:
            "53": 53
          udp:
            "53": 53
        type: NodePort
    fullnameOverride: cloud-ingress-public
    tcp:
      "53": cloud-dns/coredns:53
    udp:
      "53": cloud-dns/coredns:53
`

const chart = `
-- helm-charts/ingressNginx/Chart.yaml --
apiVersion: v2
name: ingress-nginx
version: 4.12.1
-- helm-charts/ingressNginx/values.yaml --
controller:
  service:
    type: LoadBalancer
    nodePorts:
      tcp: {}
      udp: {}
tcp: {}
udp: {}
-- helm-charts/ingressNginx/templates/controller-service.yaml --
{{- if .Values.controller.service.enabled }}
apiVersion: v1
kind: Service
spec:
  type: {{ .Values.controller.service.type }}
{{- end }}
`

const flux = `
-- kustomization.yaml --
resources:
- flux.yaml
- infrastructure
-- flux.yaml --
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: cloud
  namespace: cloud-flux
spec:
  url: ssh://git.example.com/config
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: cloud
  namespace: cloud-flux
spec:
  path: ./
  sourceRef:
    kind: GitRepository
    name: cloud
`

const allocatorState = "-- " + release + "-state.json --\n" + `{"preOpenPorts":[],"blocklist":{},"reserve":{}}` + "\n"

func TestMainJob(t *testing.T) {
	variants := map[string]string{
		"chart elsewhere":          app,
		"chart in the repo":        app + chart,
		"flux, chart elsewhere":    app + flux,
		"flux, chart in the repo":  app + chart + flux,
		"the allocator's own file": app + chart + allocatorState,
	}
	for name, archive := range variants {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := gittest.NewRepo(t, gittest.Files(layouts.Parse(archive)))
			start := repo.Tip("main")
			withCommands(t, repo)
			withServer(t, repo)
			if changed, want := strings.Fields(repo.Git("diff", "--name-only", start, "main")), []string{release, release + "-state.json"}; !slices.Equal(changed, want) {
				t.Errorf("changed %v, want %v", changed, want)
			}
		})
	}
}

func withCommands(t *testing.T, repo *gittest.Repo) {
	cli := clitest.CLI{T: t, Flags: []string{"--repo", repo.Dir}}
	held := cli.Run("reserve").Ports[0]
	cli.Run("map", "tcp", strconv.Itoa(held.Port), "app/web:80", "--secret", held.Secret)
	requireMapped(t, repo, held.Port)
	cli.Run("unmap", "tcp", strconv.Itoa(held.Port))
	requireGone(t, repo, held.Port)
	cli.Run("check")
}

func withServer(t *testing.T, repo *gittest.Repo) {
	server := apitest.Start(t, "--repo", repo.Dir)
	held := server.Reserve()
	held.Want(t, http.StatusOK)
	server.Allocate(held.Port, "app/web", held.Secret).Want(t, http.StatusOK)
	requireMapped(t, repo, held.Port)
	server.Remove(held.Port, "app/web").Want(t, http.StatusOK)
	requireGone(t, repo, held.Port)
}

// requireMapped requires the mapping, and a node port of the same number for each protocol.
func requireMapped(t *testing.T, repo *gittest.Repo, port int) {
	t.Helper()
	text, number := repo.File("main", release), strconv.Itoa(port)
	if !strings.Contains(text, `"`+number+`": app/web:80`) || strings.Count(text, `"`+number+`": `+number) != 2 {
		t.Errorf("%d is not mapped and pinned:\n%s", port, text)
	}
}

func requireGone(t *testing.T, repo *gittest.Repo, port int) {
	t.Helper()
	held := apitest.Holdings(t, repo)
	maps.DeleteFunc(held, func(_ int, status string) bool { return status == "open" })
	if strings.Contains(repo.File("main", release), strconv.Itoa(port)) || !maps.Equal(held, map[int]string{53: "cloud-dns/coredns:53"}) {
		t.Errorf("after the removal of %d the list has %v:\n%s", port, held, repo.File("main", release))
	}
}
