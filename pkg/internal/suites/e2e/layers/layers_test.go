//go:build e2e

// Package layers holds what portctl works out for a cluster to what the real kustomize and flux build.
package layers

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/deployers"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/testkit/layouts"
	"portctl/pkg/internal/yamledit"
)

const seeds = 40

func TestResolveGivesWhatTheToolsBuild(t *testing.T) {
	kinds := []string{"Service", "Gateway", "GatewayClass", "TCPRoute", "UDPRoute", "HelmRelease", "HelmRepository", "GitRepository", "Kustomization", "ConfigMap"}
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			layout, dir := layouts.Generate(seed), t.TempDir()
			layout.Files.Write(t, dir)
			d, err := deployers.Resolve(layout.Files.Open(t), kinds, &manifest.Cache{}, helm.Options{})
			if err != nil || len(d.Clusters) != len(layout.Clusters) {
				t.Fatalf("got %d clusters and %v, want %v", len(d.Clusters), err, layout.Clusters)
			}
			for _, cluster := range layout.Clusters {
				got, want := map[manifest.ID]string{}, map[manifest.ID]string{}
				for _, doc := range layout.Build(t, dir, cluster) {
					want[manifest.IDOf(doc)] = content(doc, func(key string) string { return doc.Get("data", key).Text() })
				}
				c := d.Clusters[slices.IndexFunc(d.Clusters, func(c *deploy.Cluster) bool { return c.Name == cluster.Name })]
				for _, kind := range kinds {
					for _, o := range c.Objects(kind) {
						got[o.ID] = content(o.Doc(), func(key string) string { text, _, _ := o.Text(key); return text })
					}
				}
				all := maps.Clone(got)
				maps.Copy(all, want)
				for id := range all {
					if got[id] != want[id] {
						t.Errorf("%s in %s:\n got %s\nwant %s", id, cluster.Name, got[id], want[id])
					}
				}
			}
			if unread := d.Unread(); len(unread) > 0 {
				t.Errorf("unread: %v", unread)
			}
		})
	}
}

// content prints an object's spec, data and labels, but for the labels that Flux adds.
func content(doc *yamledit.Node, data func(key string) string) string {
	text := "spec " + canonical(doc.Get("spec")) + " tier " + doc.Get("metadata", "labels", "tier").Text()
	for _, e := range doc.Get("data").Entries() {
		text += fmt.Sprintf(" %s=%q", e.Key.Text(), data(e.Key.Text()))
	}
	return text
}

func canonical(n *yamledit.Node) string {
	var parts []string
	for _, e := range n.Entries() {
		parts = append(parts, e.Key.Text()+": "+canonical(e.Value))
	}
	slices.Sort(parts)
	for _, item := range n.Items() {
		parts = append(parts, canonical(item))
	}
	switch {
	case n.IsString():
		return fmt.Sprintf("%q", n.Text())
	case n.Kind() == yamledit.Scalar:
		return n.Text()
	}
	return "(" + strings.Join(parts, ", ") + ")"
}
