//go:build e2e && unix

package hosts

import (
	"strings"
	"testing"
)

// testRevert undoes a commit through a pull request, and reads the result back over SSH.
func testRevert(t *testing.T, g *gitea) {
	repo := g.newRepo(t)
	u := repo.user(g.http)
	u.run("map tcp 5432 db/pg:5432 --owner db")
	unmapped := u.run("unmap tcp 5432 --owner db")
	u.run("map tcp 53 dns/coredns:53")

	command := "revert " + unmapped.Commit[:10] + " --pr --forge gitea"
	proposed := u.run(command)
	u.run("map tcp 54 dns/coredns:53")
	again := u.run(command)
	if repo.wantOpen(proposed); !again.Provisional || again.PullRequest != proposed.PullRequest {
		t.Fatalf("got %+v, and then %+v", proposed, again)
	}
	reader := repo.user(g.ssh)
	reader.exit(0, "diff "+again.Branch+"^ main --exit-code")
	repo.merge(again, "merge", true)
	reader.exit(0, "diff "+again.Commit+" --exit-code")
	reader.exit(0, "log --verbose", "worked out 6 of 6 commits")
	if text := repo.fetched().File("main", ingressFile); !strings.Contains(text, "db/pg:5432") {
		t.Errorf("not mapped again in:\n%s", text)
	}
	u.exit(3, "unmap tcp 5432", `the owner "db"`)
}
