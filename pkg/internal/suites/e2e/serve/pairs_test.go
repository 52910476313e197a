//go:build e2e

// Package serve_test holds the tests of `portctl serve` that are too slow for every run.
package serve_test

import (
	"fmt"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/apitest"
	"portctl/pkg/internal/testkit/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m) }

func TestManyPairsInARow(t *testing.T) {
	const pairs, file = 400, "ingress.yaml"
	repo := gittest.NewRepo(t, gittest.Files{file: gittest.Ingress(1)})
	s := apitest.Start(t, "--repo", repo.Dir, "--timeout=2m")
	var want strings.Builder
	want.WriteString(gittest.Ingress(1))
	for i := 0; i < pairs && !t.Failed(); i++ {
		held, service := s.Reserve(), fmt.Sprint("app/web-", i)
		held.Want(t, 200)
		s.Allocate(held.Port, service, held.Secret).Want(t, 200)
		fmt.Fprintf(&want, "      \"%d\": %s:80\n", held.Port, service)
	}
	if got := repo.File("main", file); got != want.String() {
		t.Errorf("the ingress is not the original and the %d mappings:\n%s", pairs, got)
	}
	counts := map[string]int{}
	for _, state := range apitest.Holdings(t, repo) {
		counts[state]++
	}
	if open := counts["open"]; counts["reserved"] != 0 || open < 5 || open >= 15 || len(counts) != 1+pairs+1 {
		t.Errorf("%d reserved, %d open and %d targets are left", counts["reserved"], open, len(counts)-1)
	}
}
