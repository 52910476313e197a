//go:build e2e && unix

package hosts

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"portctl/pkg/internal/testkit/fakecluster"
)

var refreshAll = flag.Bool("refresh-all", false, "refresh every preview between merges, and not only the next")

// merge merges a request as soon as Gitea has seen that it can be.
func (h *hosted) merge(r result, style string, deleteBranch bool) {
	h.t.Helper()
	eventually(h.t, r.PullRequest+" is merged", func() bool {
		// Looking at a request makes Gitea check it for conflicts.
		h.api(h.t, "GET /repos"+h.path+"/pulls/"+path.Base(r.PullRequest), nil, nil)
		_, ok := h.try(h.t, "POST /repos"+h.path+"/pulls/"+path.Base(r.PullRequest)+"/merge", map[string]any{"Do": style, "delete_branch_after_merge": deleteBranch})
		return ok
	})
}

func atOnce(count int, do func(i int)) {
	var all sync.WaitGroup
	for i := range count {
		all.Go(func() { do(i) })
	}
	all.Wait()
}

// TestPreviews takes many preview environments through a protected branch, from opening to teardown.
func TestPreviews(t *testing.T) {
	const previews = 10
	g := startGitea(t, 50)
	repo := g.newRepo(t)
	repo.protect()
	repo.quickenHooks()
	bot := repo.user(g.http).withFlags("--forge", "gitea")
	bot.exit(5, "map tcp auto a/b:1", "protected branch")
	start := time.Now()
	lap := func(what string) { t.Logf("%s after %s", what, time.Since(start).Round(time.Second)) }

	opened := make([]result, previews)
	atOnce(previews, func(i int) {
		opened[i] = bot.exit(0, fmt.Sprintf("map tcp auto pr-%d/app:80 --owner preview-%[1]d --pr", i))
	})
	if t.Failed() {
		return
	}
	repo.wantOpen(opened...)
	holder := map[int]int{}
	for i, r := range opened {
		if other, taken := holder[r.Ports[0].Port]; taken {
			t.Fatalf("previews %d and %d both have port %d", other, i, r.Ports[0].Port)
		}
		holder[r.Ports[0].Port] = i
	}
	lap("opened")

	random := rand.New(rand.NewPCG(1, 2))
	for turn, i := range random.Perm(previews) {
		// Gitea takes long over each branch that moves, and a whole refresh in every turn moves 45.
		if turn == 1 || *refreshAll {
			bot.run("refresh")
		} else {
			bot.run("refresh " + opened[i].Branch)
		}
		repo.merge(opened[i], []string{"merge", "squash", "rebase"}[random.IntN(3)], false)
	}
	lap("merged")
	text := repo.fetched().File("main", ingressFile)
	for port, i := range holder {
		if !strings.Contains(text, fmt.Sprintf(`"%d": pr-%d/app:80`, port, i)) {
			t.Errorf("preview %d has lost port %d:\n%s", i, port, text)
		}
	}

	// One preview has a further request open when it ends.
	bot.run("map udp auto pr-0/late:80 --owner preview-0 --pr")
	for i := range previews {
		repo.merge(bot.run(fmt.Sprintf("unmap --owner preview-%d --all --pr", i)), "merge", false)
	}
	bot.run("refresh")
	lap("torn down")
	repo.wantOpen()
	if now := repo.fetched(); now.File("main", ingressFile) != release || now.Git("branch", "--list", "portctl/*") != "" {
		t.Errorf("teardown left:\n%s\n%s", now.File("main", ingressFile), now.Git("branch"))
	}
}

func testEndedRequests(t *testing.T, g *gitea) {
	repo := g.newRepo(t)
	repo.protect()
	u := repo.user(g.http).withFlags("--forge", "gitea")
	closed := u.run("map tcp auto a/a:1 --pr")
	g.api(t, "PATCH /repos"+repo.path+"/pulls/"+path.Base(closed.PullRequest), map[string]any{"state": "closed"}, nil)
	next := u.run("map tcp auto b/b:1 --pr")
	if next.Ports[0].Port != closed.Ports[0].Port {
		t.Errorf("a closed request still holds port %d", closed.Ports[0].Port)
	}

	// The request that loses its port to one that names it learns of the new one in its title.
	named := u.run(fmt.Sprintf("map tcp %d c/c:1 --pr --auto-merge", next.Ports[0].Port))
	eventually(t, "Gitea has merged by itself", func() bool { return strings.Contains(repo.fetched().File("main", ingressFile), "c/c:1") })
	u.run("refresh")
	var request struct{ Title string }
	g.api(t, "GET /repos"+repo.path+"/pulls/"+path.Base(next.PullRequest), nil, &request)
	if want := fmt.Sprintf("map tcp %d to b/b:1", named.Ports[0].Port+1); !strings.HasSuffix(request.Title, want) {
		t.Errorf("the title is %q, want %q", request.Title, want)
	}
	if branches := strings.TrimSpace(repo.fetched().Git("branch", "--list", "portctl/*")); branches != next.Branch {
		t.Errorf("the branches are %s, want only %s", branches, next.Branch)
	}
	repo.wantOpen(next)
}

func testWaitForMerge(t *testing.T, g *gitea) {
	repo := g.newRepo(t)
	g.api(t, "POST /repos"+repo.path+"/branch_protections", map[string]any{"rule_name": "main", "enable_status_check": true, "status_check_contexts": []string{"ci"}}, nil)
	cluster := fakecluster.Start(t, fakecluster.Nginx("ingress", "tcp 49152 a/a:1"), fakecluster.Target("a", "a", "TCP", 1, true))
	u := repo.user(g.http).withFlags("--forge", "gitea", "--pr", "--auto-merge")
	const command = "map tcp auto a/a:1"
	proposed := u.run(command)
	u = u.withFlags("--wait", "--kubeconfig", cluster.Kubeconfig)
	u.withFlags("--timeout", "10s").exit(7, command, "is not merged yet")

	done := make(chan result)
	go func() { done <- u.exit(0, command, "live: tcp 49152") }()
	time.Sleep(2 * time.Second) // The result is the same if the merge comes first.
	g.api(t, "POST /repos"+repo.path+"/statuses/"+proposed.Commit, map[string]any{"context": "ci", "state": "success"}, nil)
	if r := <-done; r.Provisional || r.Commit != repo.fetched().Tip("main") {
		t.Errorf("main is at %s, and the result is %+v", repo.fetched().Tip("main"), r)
	}
}
