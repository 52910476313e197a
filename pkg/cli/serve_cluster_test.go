package cli_test

import (
	"net/http"
	"slices"
	"testing"

	"portctl/pkg/internal/testkit/apitest"
	"portctl/pkg/internal/testkit/clitest"
	"portctl/pkg/internal/testkit/gittest"
)

func TestServeKeepsToItsCluster(t *testing.T) {
	const overlay = "resources:\n  - ../../base\n"
	repo := gittest.NewRepo(t, gittest.Files{
		"base/ingress.yaml": "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata:\n  name: ingress\n  namespace: edge\n" +
			"spec:\n  chart:\n    spec:\n      chart: ingress-nginx\n",
		"base/kustomization.yaml":             "resources:\n  - ingress.yaml\n",
		"overlays/prod/kustomization.yaml":    overlay,
		"overlays/staging/kustomization.yaml": overlay,
	})
	mappedIn := func() (clusters []string) {
		for _, p := range (clitest.CLI{T: t}).Run("list", "--all", "--repo", repo.Dir).Ports {
			if p.Status == "mapped" {
				clusters = append(clusters, p.Cluster)
			}
		}
		return clusters
	}
	server := apitest.Start(t, "--repo", repo.Dir, "--cluster", "staging")
	held := server.Reserve()
	server.Allocate(held.Port, "app/web", held.Secret).Want(t, http.StatusOK)
	if got := mappedIn(); !slices.Equal(got, []string{"staging"}) {
		t.Errorf("the port is mapped in %v, want staging alone", got)
	}
	server.Remove(held.Port, "app/web").Want(t, http.StatusOK)
	if got := mappedIn(); got != nil {
		t.Errorf("the port is still mapped in %v", got)
	}
}
