package operation

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/testkit/layouts"
	"portctl/pkg/internal/workspace"
)

// rivalRepo has a release that three clusters share, a patch of it in one of them, and a second ingress in prod.
func rivalRepo(t *rapid.T) map[string]string {
	service := rapid.SampledFrom([]string{
		"{}", "{type: NodePort}", "{loadBalancerIP: 192.0.2.1, annotations: {metallb.io/allow-shared-ip: edge}}",
	}).Draw(t, "service")
	head := "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata:\n  name: %s\n  namespace: edge\nspec:\n"
	release := head + "  chart:\n    spec:\n      chart: ingress-nginx\n  values:\n    controller:\n      service: " + service + "\n"
	return layouts.Files{
		"base/kustomization.yaml":    "resources:\n- public.yaml\n",
		"base/public.yaml":           fmt.Sprintf(release, "public"),
		"prod/kustomization.yaml":    "resources:\n- ../base\n- private.yaml\n",
		"prod/private.yaml":          fmt.Sprintf(release, "private"),
		"staging/kustomization.yaml": "resources:\n- ../base\npatches:\n- path: patch.yaml\n",
		"staging/patch.yaml":         fmt.Sprintf(head+"  values:\n    controller:\n      replicaCount: 1\n", "public"),
		"dev/kustomization.yaml":     "resources:\n- ../base\n",
	}
}

// branch is a copy of a repo that takes writes of its own.
type branch struct {
	*world
	touched map[string]bool
	// claimed has a text for each number and node port that its writes took in some cluster.
	claimed map[string]bool
}

func branchOff(w *world) *branch {
	copied := *w
	copied.files = maps.Clone(w.files)
	return &branch{&copied, map[string]bool{}, map[string]bool{}}
}

func (b *branch) write(t *rapid.T, owner string) {
	b.where = rapid.SampledFrom([]workspace.Where{
		{Name: "public"}, {Name: "private"}, {Name: "public", Cluster: "prod"}, {Name: "public", Cluster: "dev"},
		{File: "base/public.yaml"}, {File: "staging/patch.yaml"},
	}).Draw(t, "where")
	pinned := mapOne(ports.TCP, rapid.SampledFrom([]ports.Port{7000, 7001}).Draw(t, "port"), owner)
	pinned.NodePort = 31000
	d, err := Alone(b.batch(Request{
		Verb: rapid.SampledFrom([]Verb{
			mapOne(ports.TCP, 7000, owner), mapOne(ports.UDP, 0, owner), pinned, Reserve{}, Reserve{Ports: ports.Single(7000)},
			Init{Pool: ledger.PoolSettings{MinOpen: new(0)}},
		}).Draw(t, "verb"),
		Guards: Guards{Owner: owner},
	}))
	if err != nil || len(d.Edits) == 0 {
		return
	}
	for _, e := range d.Edits {
		b.touched[e.Path] = true
	}
	for _, c := range d.After.Sides[0].Reach {
		in := d.After.In()
		for _, p := range d.Results[0].Ports {
			// Two ingresses that ask for one address share their numbers.
			on := cmp.Or(in.Service.LoadBalancerIP, c.Name)
			b.claimed[fmt.Sprint(c.Cluster.Name, " port ", p.Port, " on ", on)] = true
			if p.NodePort != 0 {
				b.claimed[fmt.Sprint(c.Cluster.Name, " node port ", p.NodePort)] = true
			} else if in.IsNodePort() {
				b.claimed[fmt.Sprint(c.Cluster.Name, " node port ", p.Port)] = true
			}
		}
	}
}

// Two branches that each took a port must both have changed one file, whose revision then conflicts in git.
func TestRacingBranchesConflictOrDrawApart(t *testing.T) {
	clashes := 0
	seeded(t, func(t *rapid.T) {
		trunk := branchOff(newWorld("", ""))
		trunk.files = rivalRepo(t)
		for range rapid.IntRange(0, 2).Draw(t, "earlier writes") {
			trunk.write(t, "earlier")
		}
		a, b := branchOff(trunk.world), branchOff(trunk.world)
		for range 2 {
			a.write(t, "a")
			b.write(t, "b")
			conflict := slices.ContainsFunc(slices.Collect(maps.Keys(a.touched)), func(name string) bool {
				return b.touched[name] && a.files[name] != b.files[name] && path.Ext(name) != ".yaml"
			})
			for claim := range a.claimed {
				if !b.claimed[claim] {
					continue
				}
				clashes++
				if !conflict {
					t.Fatalf("both took %s, one in %v and the other in %v", claim, a.touched, b.touched)
				}
			}
		}
	})
	if clashes < 20 {
		t.Errorf("only %d claims clashed", clashes)
	}
}
