package live_test

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"portctl/pkg/internal/live"
	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/fakecluster"
	"portctl/pkg/internal/testkit/gittest"
)

const ssh = "tcp 22 git/ssh:22"

func runningSite(t *testing.T) site {
	s := newSite(t, nginxRepo(), fakecluster.Nginx("ingress", postgres), database(true), fakecluster.Target("git", "ssh", "TCP", 22, true), release("", ready()))
	s.cluster.Set(applied(s.tip()))
	return s
}

// afterPush plays the controllers once the branch has moved.
func (s site) afterPush(play func(commit string)) {
	before, done := s.tip(), make(chan struct{})
	s.Cleanup(func() { <-done })
	go func() {
		defer close(done)
		for ; s.Context().Err() == nil; time.Sleep(50 * time.Millisecond) {
			if tip := s.tip(); tip != before {
				play(tip)
				return
			}
		}
	}()
}

func TestWaitTakesALaterCommit(t *testing.T) {
	t.Parallel()
	s := runningSite(t)
	s.afterPush(func(string) {
		s.cluster.Set(applied(s.repo.Commit("main", gittest.Files{"README": "later"})), fakecluster.Nginx("ingress", postgres, ssh))
	})
	if out := s.run("map --wait "+ssh, 0, "synced: ok", "live: tcp 22 is at 127.0.0.1:22").Stdout; out != "22\n127.0.0.1:22\n" {
		t.Errorf("stdout is %q", out)
	}
	wantPhrases(t, s.run("map --wait -o env "+ssh, 0, "nothing to change").Stdout, "PORTCTL_RESULT_PORT=22\n", "\nPORTCTL_RESULT_ADDRESS=127.0.0.1:22\n")
	if out := s.run("map -o env "+ssh, 0).Stdout; strings.Count(out, "\n") != 4 {
		t.Errorf("without --wait, stdout is %q", out)
	}
}

func TestWaitTakesNoOlderCommit(t *testing.T) {
	t.Parallel()
	s := runningSite(t)
	// The cluster stays at a commit that had the same mapping.
	s.run("unmap tcp 5432", 0)
	o := s.run("map --wait --timeout 3s -o json "+postgres, 7, "not live after 3s: synced: waiting", "hint: wait longer")
	var result struct {
		live.Report
		Commit, Address string
	}
	at.Check(t, json.Unmarshal([]byte(o.Stdout), &result))
	if result.Live || result.Commit != s.tip() || result.Address != "127.0.0.1:5432" || result.Ports[0].Stage(live.Synced).State != "waiting" {
		t.Errorf("the result is %s", o.Stdout)
	}
	if n := strings.Count(o.Stderr, "\nsynced: waiting"); n != 1 {
		t.Errorf("one state got %d lines:\n%s", n, o.Stderr)
	}
}

func TestWaitFailsEarly(t *testing.T) {
	t.Parallel()
	s := runningSite(t)
	s.afterPush(func(commit string) {
		s.cluster.Set(applied(commit), release("", condition("Ready", "False", "UpgradeFailed")))
	})
	if o := s.run("map --wait "+ssh, 7, "not live: synced: failed", "UpgradeFailed: the cluster's words", "hint: "); o.Stdout != "22\n" {
		t.Errorf("stdout is %q", o.Stdout)
	}
}

func TestWaitUntilGone(t *testing.T) {
	t.Parallel()
	s := runningSite(t)
	s.afterPush(func(commit string) { s.cluster.Set(applied(commit)) })
	s.run("unmap tcp 5432 --wait --timeout 4s", 7, "gone from git, and not from the cluster", "still has the port")
	s.cluster.Set(fakecluster.Nginx("ingress"))
	s.run("unmap tcp 5432 --ignore-not-found --wait", 0, "tcp 5432 is gone")
	s.run("open 5432", 0)
	s.cluster.Set(fakecluster.Nginx("ingress", postgres))
	s.run("unmap tcp 5432 --ignore-not-found --wait --timeout 2s", 7, "still has the port")
}

func TestSyncWaitsForAllThatItChanges(t *testing.T) {
	t.Parallel()
	s := runningSite(t)
	s.run("map tcp 2222 git/ssh:22 --owner git", 0)
	s.afterPush(func(commit string) {
		s.cluster.Set(applied(commit), fakecluster.Nginx("ingress", ssh, "tcp 2222 git/ssh:22"))
	})
	command := "sync --owner git --wait --timeout 4s -f " + at.Write(t, filepath.Join(t.TempDir(), "ports.yaml"), "ports: [{port: 22, protocol: tcp, target: 'git/ssh:22'}]\n")
	s.run(command, 7, "tcp 2222 is gone from git")
	s.run(command, 0, "live: tcp 22")
}

func TestWaitRefusesBeforeThePush(t *testing.T) {
	t.Parallel()
	s := runningSite(t)
	before := s.tip()
	s.run("map --wait --context nowhere "+ssh, 2, "nowhere", "get-contexts")
	s.run("map --probe "+ssh, 2, "--probe needs --wait")
	s.run("map --wait --address http://x "+ssh, 2, "without a port")
	s.run("map --wait --dry-run "+ssh, 0, "dry run")
	var gone string
	t.Run("a server that ends", func(t *testing.T) { gone = at.Read(t, fakecluster.Start(t).Kubeconfig) })
	at.Write(t, s.cluster.Kubeconfig, gone)
	s.run("map --wait "+ssh, 5, "cannot read the context test")
	s.run("status", 5, "cannot read the context test")
	at.Write(t, s.cluster.Kubeconfig, "")
	s.run("map --wait "+ssh, 2, "names no cluster")
	if s.tip() != before {
		t.Error("something was pushed")
	}
}

func TestWhichClusterTheContextIs(t *testing.T) {
	t.Parallel()
	files := nginxRepo()
	for _, name := range []string{"flux-system/gotk-sync.yaml", "infra.yaml"} {
		files["clusters/staging/"+name] = strings.ReplaceAll(files["clusters/prod/"+name], "prod", "staging")
	}
	s := newSite(t, files, fakecluster.Nginx("ingress", postgres), database(true))
	s.run("status", 2, "give --cluster one of these: prod, staging")
	s.run("map --wait "+postgres, 2, "give --wait-cluster")
	s.run("map --wait --wait-cluster test "+postgres, 2, "give --wait-cluster")
	s.run("map --wait --wait-cluster staging "+postgres, 0)
	s.cluster.Set(writtenKustomization("flux-system", "./clusters/staging"), applied(s.tip()), release("", ready()))
	if report := s.status("", "ok ok ok ok"); len(report.Ports) != 1 || report.Ports[0].Cluster != "staging" {
		t.Errorf("the ports are %+v", report.Ports)
	}
}

func TestRequestsDoNotGrowWithMappings(t *testing.T) {
	t.Parallel()
	requests := func(count int) int {
		values, mappings, targets := "tcp:", []string{}, []string{}
		for i := range count {
			values += fmt.Sprintf("\n  \"%d\": app-%d/db:5432", 20000+i, i)
			mappings, targets = append(mappings, fmt.Sprintf("tcp %d app-%d/db:5432", 20000+i, i)), append(targets, fakecluster.Target(fmt.Sprint("app-", i), "db", "TCP", 5432, true))
		}
		s := newSite(t, fluxRepo(gittest.Files{releaseFile: writtenRelease("ingress-nginx", values)}), targets...)
		s.cluster.Set(fakecluster.Nginx("ingress", mappings...), applied(s.tip()), release("", ready()))
		if got := len(s.status("", "ok ok ok ok").Ports); got != count {
			t.Errorf("%d ports, want %d", got, count)
		}
		return s.cluster.Requests()
	}
	if few, many := requests(2), requests(1000); many != few {
		t.Errorf("2 mappings take %d requests, and 1000 take %d", few, many)
	}
}
