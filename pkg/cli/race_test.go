package cli_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"portctl/pkg/internal/testkit/gittest"
)

func TestManyReserveAtOnce(t *testing.T) {
	const writers = 32
	t.Parallel()
	bin := gittest.Binary(t)
	for _, mode := range []string{"remote", "local"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			repo, dir := gittest.NewRepo(t, gittest.Files{"ingress.yaml": gittest.Ingress(1)}), t.TempDir()
			where := "--repo=" + repo.Dir
			if mode == "local" {
				gittest.Run(t, dir, "", "git", "clone", "-q", repo.Dir, ".")
				where = "--local"
			}
			got := make([]string, writers)
			var wg sync.WaitGroup
			for i := range got {
				wg.Go(func() { got[i] = gittest.Run(t, dir, "", bin, "reserve", where, "--owner", fmt.Sprint("job-", i)) })
			}
			wg.Wait()

			// A port has one row, so finding every job there also shows that no two share one.
			owners := map[string]string{}
			for line := range strings.Lines(gittest.Run(t, dir, "", bin, "list", where)) {
				if f := strings.Fields(line); len(f) == 9 && f[2] == "reserved" {
					owners[f[0]] = f[5]
				}
			}
			for i, out := range got {
				if port, _, _ := strings.Cut(out, " "); owners[port] != fmt.Sprint("job-", i) {
					t.Errorf("job %d was given %q, which the repo records for %q", i, port, owners[port])
				}
			}
			if len(owners) != writers {
				t.Errorf("%d reservations, want %d", len(owners), writers)
			}
		})
	}
}
