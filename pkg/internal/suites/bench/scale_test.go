//go:build bench && unix

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"portctl/pkg/internal/testkit/gittest"
)

func TestManyMappings(t *testing.T) {
	figures, costs := newTable("mappings", "ms", "CPU ms", "peak MiB"), map[int]cost{}
	for _, mappings := range []int{1000, 10000} {
		s := serve(t, gittest.NewRepo(t, gittest.Files{ingressFile: gittest.Ingress(mappings)}))
		var all []cost
		for i := range runs {
			all = append(all, s.measure(t, "", s.portctl(t, "map tcp auto app/web-%d:80 --file %s", i, ingressFile)))
		}
		c := median(all)
		costs[mappings] = c
		figures.row("%d | %d | %d | %.0f", mappings, c.Wall.Milliseconds(), c.CPU.Milliseconds(), c.mib())
	}
	few, many := costs[1000], costs[10000]
	cpu, memory := float64(many.CPU)/float64(few.CPU), many.mib()/few.mib()
	targets := newTargets(t)
	targets.target("10,000: under one CPU-second", many.CPU < time.Second, "%.2f s", many.CPU.Seconds())
	targets.target("10,000: at most 12x the CPU and memory of 1,000", max(cpu, memory) <= 12, "%.1fx and %.1fx", cpu, memory)
	show("One map among many", figures, targets)
}

const sharedTraefik = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: traefik, namespace: edge}
spec:
  chart: {spec: {chart: traefik, version: 34.2.1}}
---
apiVersion: v1
kind: Service
metadata: {name: pg, namespace: db}
spec:
  ports: [{port: 5432}]
`

func TestManyClusters(t *testing.T) {
	figures, costs := newTable("clusters", "ms", "CPU ms", "peak MiB"), map[int]cost{}
	for _, clusters := range []int{200, 2000} {
		files := gittest.Files{"base/traefik.yaml": sharedTraefik, "base/kustomization.yaml": "resources: [traefik.yaml]\n"}
		for i := range clusters {
			files[fmt.Sprintf("overlays/c%d/kustomization.yaml", i)] = "resources: [../../base]\n"
		}
		s := serve(t, gittest.NewRepo(t, files))
		var all []cost
		for i := range runs {
			all = append(all, s.measure(t, "", s.portctl(t, "map tcp %d db/pg:5432", 7000+i)))
		}
		c := median(all)
		costs[clusters] = c
		figures.row("%d | %d | %d | %.0f", clusters, c.Wall.Milliseconds(), c.CPU.Milliseconds(), c.mib())
	}
	few, many := costs[200], costs[2000]
	cpu, memory := float64(many.CPU)/float64(few.CPU), many.mib()/few.mib()
	targets := newTargets(t)
	targets.target("2,000: at most 12x the CPU and memory of 200", max(cpu, memory) <= 12, "%.1fx and %.1fx", cpu, memory)
	show("One map on a Traefik that many clusters share", figures, targets)
}

func TestSyncOfManyServices(t *testing.T) {
	var input strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&input, `---
apiVersion: v1
kind: Service
metadata:
  name: service-%d
  annotations:
    portctl/expose: "true"
spec:
  ports:
  - name: main
    port: 8080
`, i)
	}
	var all []cost
	for range runs {
		s := serve(t, gittest.NewRepo(t, gittest.Files{ingressFile: gittest.Ingress(10)}))
		all = append(all, s.measure(t, input.String(), s.portctl(t, "sync -f - --owner app --namespace app --file %s", ingressFile)))
	}
	c := median(all)
	targets := newTargets(t)
	targets.target("one commit within a second", c.Wall <= time.Second, "%d ms, %d ms of CPU, %.0f MiB", c.Wall.Milliseconds(), c.CPU.Milliseconds(), c.mib())
	show("Sync of 1,000 Services", targets)
}
