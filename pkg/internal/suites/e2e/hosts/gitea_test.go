//go:build e2e && unix

package hosts

import (
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"portctl/pkg/internal/testkit/gittest"
)

func TestGitea(t *testing.T) {
	t.Parallel()
	g := startGitea(t, 2)
	run := func(name string, test func(*testing.T, *gitea)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, g)
		})
	}
	for name, base := range map[string]string{"http": g.http, "https": g.https, "ssh": g.ssh} {
		run("main job over "+name, func(t *testing.T, g *gitea) {
			repo := g.newRepo(t)
			u := repo.user(base)
			u.mainJob(repo.fetched)
			u.race(3, repo.fetched)
			repo.protect()
			tip := repo.fetched().Tip("main")
			if u.exit(5, "reserve", "protected branch"); repo.fetched().Tip("main") != tip {
				t.Error("the protected branch moved")
			}
			u.exit(5, "list --branch missing", "missing")
			newUser(t, base+"/team/missing.git").withFlags(u.flags[2:]...).withEnv("HOME="+u.home).exit(5, "list", "repository not found")
		})
	}
	run("access", testHTTPAccess)
	run("charts", testCharts)
	run("empty repo", testEmptyRepo)
	run("life of a pull request", testPullRequest)
	run("revert by pull request", testRevert)
	run("pull requests that claim one number", testRivalRequests)
	run("requests that are closed, or merge by themselves", testEndedRequests)
	run("waiting for the checks, the merge and the port", testWaitForMerge)
}

func (h *hosted) protect() {
	h.api(h.t, "POST /repos"+h.path+"/branch_protections", map[string]any{"rule_name": "main", "enable_push": false}, nil)
}

func testHTTPAccess(t *testing.T, g *gitea) {
	repo := g.newRepo(t)
	plain, secure := g.http+repo.path+".git", g.https+repo.path+".git"
	newUser(t, plain).exit(5, "list", "authentication required", "--token-file")
	newUser(t, secure).withEnv("PORTCTL_TOKEN="+g.token).exit(5, "list", "certificate", "--ca-file")
	wrong := strings.Repeat("0", len(g.token))
	if r := newUser(t, plain).withEnv("PORTCTL_TOKEN="+wrong).exit(5, "reserve --verbose", "rejected the token"); strings.Contains(r.stderr, wrong) {
		t.Errorf("the token is in:\n%s", r.stderr)
	}
	if r := newUser(t, repo.urlWithToken()).run("list --verbose"); strings.Contains(r.stderr, g.token) {
		t.Errorf("the token is in:\n%s", r.stderr)
	}
	u := newUser(t, plain)
	u.write(".netrc", "machine 127.0.0.1 login team password "+g.token)
	u.run("list")

	g.api(t, "PATCH /repos"+repo.path, map[string]any{"name": "renamed"}, nil)
	repo.path = "/team/renamed"
	u = newUser(t, plain)
	u.install("git")
	u.write(".git-credentials", strings.TrimSuffix(repo.urlWithToken(), repo.path+".git")+"\n")
	u.write(".gitconfig", "[credential]\nhelper = store\n[user]\nname = Configured\nemail = configured@example.com")
	r := u.run("map tcp 53 dns/coredns:53")
	if got := repo.fetched().Git("log", "-1", "--format=%H %an %ae", "main"); got != r.Commit+" Configured configured@example.com" {
		t.Errorf("main is at %s, but portctl reported %s", got, r.Commit)
	}
}

func testEmptyRepo(t *testing.T, g *gitea) {
	repo := g.emptyRepo(t)
	u := repo.user(g.https)
	u.exit(5, "list", "empty")
	if r := u.run("init --create"); repo.fetched().Tip("main") != r.Commit {
		t.Errorf("main is not at %s", r.Commit)
	}
}

// openRequests returns the numbers of the open pull requests, lowest first.
func (h *hosted) openRequests() []string {
	var numbers []string
	for page := 1; ; page++ {
		var pulls []struct{ Number int }
		if h.api(h.t, "GET /repos"+h.path+"/pulls?state=open&sort=oldest&page="+strconv.Itoa(page), nil, &pulls); len(pulls) == 0 {
			return slices.Sorted(slices.Values(numbers))
		}
		for _, p := range pulls {
			numbers = append(numbers, strconv.Itoa(p.Number))
		}
	}
}

func (h *hosted) wantOpen(results ...result) {
	h.t.Helper()
	var want []string
	for _, r := range results {
		want = append(want, path.Base(r.PullRequest))
	}
	if got := h.openRequests(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		h.t.Errorf("the open requests are %v, want %v", got, want)
	}
}

func testPullRequest(t *testing.T, g *gitea) {
	repo := g.newRepo(t)
	const command = "map tcp 53 dns/coredns:53"
	u, base := repo.user(g.https).withFlags("--pr", "--forge", "gitea"), repo.fetched().Tip("main")
	u.exit(2, "reserve")

	first := u.run(command)
	if now := repo.fetched(); !first.Provisional || now.Tip("main") != base || now.Tip(first.Branch) != first.Commit {
		t.Fatalf("got %+v", first)
	}
	again := repo.user(g.ssh).withFlags("--pr", "--api-url", g.http+"/api/v1").run(command)
	if repo.wantOpen(first); again.PullRequest != first.PullRequest {
		t.Errorf("the second run names %s, the first %s", again.PullRequest, first.PullRequest)
	}

	base = repo.fetched().Commit("main", gittest.Files{"README.md": "moved on\n"})
	repo.push("main")
	rebuilt := u.run(command)
	if repo.wantOpen(first); repo.fetched().Git("rev-parse", first.Branch, first.Branch+"^") != rebuilt.Commit+"\n"+base {
		t.Errorf("branch %s is not one commit on top of %s", first.Branch, base)
	}

	repo.user(g.http).run(command)
	if closed := u.run(command); closed.Changed {
		t.Errorf("got %+v", closed)
	}
	repo.wantOpen()

	const other = "map tcp 54 dns/coredns:53"
	second := u.run(other)
	foreign := repo.fetched().Commit(second.Branch, gittest.Files{"note": "a reviewer's commit\n"})
	repo.push(second.Branch)
	if u.exit(3, other, foreign[:12]); repo.fetched().Tip(second.Branch) != foreign {
		t.Error("the reviewer's commit was overwritten")
	}
	repo.wantOpen(second)
}

func testRivalRequests(t *testing.T, g *gitea) {
	repo := g.newRepo(t)
	repo.user(g.http).run("init")
	repo.protect()
	u := repo.user(g.http).withFlags("--pr", "--forge", "forgejo")

	// The same command twice at once opens one request.
	const command = "map tcp 7000 one/app:80"
	var first, twin result
	var both sync.WaitGroup
	both.Go(func() { first = u.exit(0, command) })
	both.Go(func() { twin = u.exit(0, command) })
	both.Wait()
	// The two edits of the ingress file lie in different maps, and would merge.
	second, third := u.run("map udp 7000 two/app:80"), u.run("map tcp 7001 three/app:80")
	if again := u.run(command); again.PullRequest != first.PullRequest || twin.PullRequest != first.PullRequest { // found on the second page
		t.Errorf("three requests for one command: %s, %s, %s", first.PullRequest, twin.PullRequest, again.PullRequest)
	}
	repo.wantOpen(first, second, third)

	merge := func(r result) bool {
		_, ok := g.try(t, "POST /repos"+repo.path+"/pulls/"+path.Base(r.PullRequest)+"/merge", map[string]any{"Do": "merge"})
		return ok
	}
	eventually(t, "the first request is merged", func() bool { return merge(first) })
	conflicts, err := exec.Command("git", "-C", repo.fetched().Dir, "merge-tree", "--write-tree", "--name-only", "main", second.Branch).Output()
	if err == nil || !strings.Contains(string(conflicts), "Merge conflict in "+stateFile) || merge(second) {
		t.Errorf("the second claim does not conflict: %v\n%s", err, conflicts)
	}
	u.exit(3, "map udp 7000 two/app:80", "7000")
}
