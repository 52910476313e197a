package history_test

import (
	"fmt"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/gittest"
)

func TestRevertsCostAnOrdinaryWriteNoRequest(t *testing.T) {
	for _, filter := range []bool{true, false} {
		t.Run(fmt.Sprint("filter=", filter), func(t *testing.T) {
			repo := gittest.NewRepo(t, gittest.Files{"ingress.yaml": gittest.Ingress(1)})
			repo.Git("config", "uploadpack.allowFilter", fmt.Sprint(filter))
			server, clone := gittest.Serve(t, repo, gittest.ServerOptions{}), t.TempDir()
			draw := func(target string) (port string, requests int64) {
				server.Traffic()
				out := gittest.Run(t, "", "", gittest.Binary(t), "--repo", server.URL, "map", "tcp", "auto", target)
				return strings.TrimSpace(out), server.Traffic().Requests
			}
			// A repo of one commit has no history to ask for.
			_, ordinary := draw("a/first:1")
			reverted, _ := draw("a/second:1")
			gittest.Run(t, clone, "", "sh", "-c", `git clone -q "$0" . && git revert --no-edit HEAD && git push -q`, repo.Dir)
			if port, _ := draw("a/third:1"); port == reverted {
				t.Errorf("%s was handed out again", port)
			}
			if _, requests := draw("a/fourth:1"); requests != ordinary {
				t.Errorf("%d requests once the revert is recorded, want %d", requests, ordinary)
			}
		})
	}
}
