//go:build bench && unix

package bench

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/bigrepo"
	"portctl/pkg/internal/testkit/gittest"
	"portctl/pkg/internal/testkit/layouts"
)

func checkout(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	layouts.Files(files).Write(t, dir)
	return dir
}

func medianCost(t *testing.T, dir string, count int, argv ...string) cost {
	var all []cost
	for range count {
		all = append(all, run(t, dir, "", argv))
	}
	return median(all)
}

func TestListOfAWholeRepo(t *testing.T) {
	if _, err := exec.LookPath("flux"); err != nil {
		t.Skip("the comparison needs flux on PATH")
	}
	const build = `for cluster; do
	flux build kustomization flux-system --dry-run --recursive --path "clusters/$cluster" \
		--kustomization-file "clusters/$cluster/flux-system/gotk-sync.yaml" --local-sources GitRepository/flux-system/flux-system=.
done`
	dir := checkout(t, bigrepo.Files(2000))
	list := medianCost(t, dir, runs, gittest.Binary(t), "list", "--all")
	flux := medianCost(t, dir, 1, append([]string{"sh", "-ec", build, "sh"}, bigrepo.Clusters()...)...)
	figures, targets := newTable("method", "ms", "CPU ms", "peak MiB"), newTargets(t)
	figures.row("`flux build --recursive`, for three clusters | %d | %d | %.0f", flux.Wall.Milliseconds(), flux.CPU.Milliseconds(), flux.mib())
	figures.row("`portctl list --all` | %d | %d | %.0f", list.Wall.Milliseconds(), list.CPU.Milliseconds(), list.mib())
	ratio := float64(flux.Wall) / float64(list.Wall)
	targets.target("10x as fast as flux (goal: 30x)", ratio >= 10, "%.0fx", ratio)
	show("All ports of a checkout of 2,000 files", figures, targets)
}

// manyIngresses is a cluster whose ingresses each pin ten node ports.
func manyIngresses(count int) map[string]string {
	files := bigrepo.Files(bigrepo.MinFiles)
	for i := range count {
		var pins, ports strings.Builder
		for j := range 10 {
			fmt.Fprintf(&pins, "            \"%d\": %d\n", 7000+j, 11000+10*i+j)
			fmt.Fprintf(&ports, "      \"%d\": apps/app-%d:80\n", 7000+j, j)
		}
		files[fmt.Sprintf("clusters/prod/edge-%d.yaml", i)] = fmt.Sprintf("apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n"+
			"metadata:\n  name: edge-%d\n  namespace: ingress\nspec:\n  chart:\n    spec:\n      chart: ingress-nginx\n  values:\n"+
			"    controller:\n      service:\n        type: NodePort\n        nodePorts:\n          tcp:\n%s    tcp:\n%s", i, &pins, &ports)
	}
	return files
}

func TestCheckOfManyIngresses(t *testing.T) {
	figures, costs := newTable("ingresses", "ms", "CPU ms", "peak MiB"), map[int]cost{}
	for _, count := range []int{200, 2000} {
		c := medianCost(t, checkout(t, manyIngresses(count)), 3, "sh", "-c", `exec "$0" check --allow node-port-range,node-daemon-port 2>/dev/null`, gittest.Binary(t))
		costs[count] = c
		figures.row("%d | %d | %d | %.0f", count, c.Wall.Milliseconds(), c.CPU.Milliseconds(), c.mib())
	}
	wall, memory := float64(costs[2000].Wall)/float64(costs[200].Wall), costs[2000].mib()/costs[200].mib()
	targets := newTargets(t)
	targets.target("ten times the ingresses: at most 12x the time and memory", max(wall, memory) <= 12, "%.1fx and %.1fx", wall, memory)
	show("Check of many ingresses", figures, targets)
}

func TestUnrelatedFilesCostNoMemory(t *testing.T) {
	figures, peak := newTable("unrelated 1 MiB ConfigMaps", "ms", "peak MiB"), map[int]float64{}
	for _, count := range []int{0, 20, 200} {
		files := bigrepo.Files(bigrepo.MinFiles)
		for i := range count {
			var text strings.Builder
			fmt.Fprintf(&text, "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: dashboard-%d\n  namespace: ingress\ndata:\n", i)
			for key := 0; text.Len() < 1<<20; key++ {
				fmt.Fprintf(&text, "  panel-%d: ingress-nginx-%d\n", key, i)
			}
			files[fmt.Sprintf("clusters/prod/dashboard-%d.yaml", i)] = text.String()
		}
		c := medianCost(t, checkout(t, files), 3, gittest.Binary(t), "map", "tcp", "53", "a/b:1", "--local", "--dry-run")
		peak[count] = c.mib()
		figures.row("%d | %d | %.0f", count, c.Wall.Milliseconds(), c.mib())
	}
	targets := newTargets(t)
	targets.target("twenty of them: at most 200 MiB", peak[20] <= 200, "%.0f MiB", peak[20])
	targets.target("ten times as many: at most 1.5x the memory", peak[200] <= 1.5*peak[20], "%.2fx", peak[200]/peak[20])
	show("One map beside large files", figures, targets)
}

func TestListOfManyCharts(t *testing.T) {
	if _, err := exec.LookPath("helm"); err != nil {
		t.Skip("the comparison needs helm on PATH")
	}
	const releases = 200
	dir := checkout(t, bigrepo.Charts(releases))
	if rows := gittest.Run(t, dir, "", gittest.Binary(t), "list", "--all"); strings.Count(rows, " direct ") != releases/50 {
		t.Fatalf("the charts' load balancers are not listed:\n%s", rows)
	}
	list := medianCost(t, dir, runs, gittest.Binary(t), "list", "--all")
	helm := medianCost(t, dir, 1, "sh", "-ec", `for chart in charts/*; do helm template app "$chart"; done`)
	targets := newTargets(t)
	ratio := float64(helm.Wall) / float64(list.Wall)
	targets.target("5x as fast as `helm template` on each (goal: 20x)", ratio >= 5,
		"%.0fx: %d ms against %d", ratio, list.Wall.Milliseconds(), helm.Wall.Milliseconds())
	show("All ports of 200 releases of charts in the repo", targets)
}
