package transaction

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/testkit/gittest"
)

func TestWriteMakesOneCommit(t *testing.T) {
	repo := newRepo(t)
	base := repo.Tip("main")
	r := open(t, Config{Repo: repo.Dir})
	out := mustWrite(t, r, appendLine("a"))
	if got := repo.Commits(base + "..main"); !slices.Equal(got, []string{out.Commit}) || !out.Changed || out.Branch != "main" || out.Attempts != 1 {
		t.Errorf("outcome %+v for commits %v", out, got)
	}
	if got := repo.Git("log", "-1", "--format=%an <%ae> %s", "main"); got != "Test <test@example.com> log: add a" {
		t.Errorf("commit is %q", got)
	}
	wantLog(t, repo, "main", "a\n")

	sameBytes := func(context.Context, store.Snapshot) (store.Change, error) {
		return store.Change{Files: []store.File{{Path: logFile, Data: []byte("a\n")}}}, nil
	}
	for _, decide := range []Decide{nothing, sameBytes} {
		if again := mustWrite(t, r, decide); again.Changed || again.Commit != out.Commit || repo.Tip("main") != out.Commit {
			t.Errorf("no change gave %+v", again)
		}
	}
}

func TestDecideErrorComesBackWithTheTip(t *testing.T) {
	repo := newRepo(t)
	refusal := errors.New("taken")
	out, err := open(t, Config{Repo: repo.Dir}).Write(t.Context(), func(context.Context, store.Snapshot) (store.Change, error) {
		return store.Change{}, refusal
	})
	if !errors.Is(err, refusal) || out.Commit != repo.Tip("main") || out.Branch != "main" {
		t.Errorf("got %+v, %v", out, err)
	}
}

func TestLostRaceDecidesAgain(t *testing.T) {
	repo := newRepo(t)
	var results []string
	r := open(t, Config{Repo: repo.Dir, OnPush: func(result string) { results = append(results, result) }})
	out := mustWrite(t, r, beforePush(func() { repo.Commit("main", gittest.Files{logFile: "theirs\n"}) }, appendLine("ours")))
	wantLog(t, repo, "main", "theirs\nours\n")
	if out.Attempts != 2 || !slices.Equal(results, []string{"lost", "landed"}) {
		t.Errorf("%d attempts with pushes %v", out.Attempts, results)
	}
}

// The writers ask for the same change under the same name, so only the trailer tells their commits apart.
func TestIdenticalWritersEachLand(t *testing.T) {
	repo := newRepo(t)
	const writers = 8
	var group sync.WaitGroup
	for range writers {
		times := longTimeouts()
		times.lockWait = 5 * time.Second
		r := openTimed(t, Config{Repo: repo.Dir}, times)
		group.Go(func() {
			if _, err := r.Write(t.Context(), appendLine("x")); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	wantLog(t, repo, "main", strings.Repeat("x\n", writers))
}

func TestDeletedBranchIsNotRecreated(t *testing.T) {
	repo := newRepo(t)
	r := open(t, Config{Repo: repo.Dir, AllowEmpty: true})
	_, err := r.Write(t.Context(), beforePush(func() { repo.Git("update-ref", "-d", "refs/heads/main") }, appendLine("a")))
	wantFault(t, err, fault.Failed)
	if tip := repo.Tip("main"); tip != "" {
		t.Errorf("main is back, at %s", tip)
	}
}

func TestRewoundBranchIsNotRestored(t *testing.T) {
	repo := newRepo(t)
	base := repo.Tip("main")
	repo.Commit("main", gittest.Files{logFile: "mistake\n"})
	out := mustWrite(t, open(t, Config{Repo: repo.Dir}), beforePush(func() { repo.Git("update-ref", "refs/heads/main", base) }, appendLine("a")))
	wantLog(t, repo, "main", "a\n")
	if got := repo.Commits("main"); !slices.Equal(got, []string{base, out.Commit}) {
		t.Errorf("history is %v", got)
	}
}

func TestFirstCommit(t *testing.T) {
	t.Parallel()
	repo := gittest.NewRepo(t, nil)
	repo.Git("symbolic-ref", "HEAD", "refs/heads/trunk")
	_, err := open(t, Config{Repo: repo.Dir}).Write(t.Context(), appendLine("a"))
	wantFault(t, err, fault.Failed, "is empty", "push a first commit")

	r := open(t, Config{Repo: repo.Dir, AllowEmpty: true})
	out := mustWrite(t, r, beforePush(func() {
		mustWrite(t, open(t, Config{Repo: repo.Dir, AllowEmpty: true}), appendLine("first"))
	}, appendLine("second")))
	wantLog(t, repo, "trunk", "first\nsecond\n")
	if out.Branch != "trunk" {
		t.Errorf("wrote to %s", out.Branch)
	}
}

func TestRefusalShowsTheReason(t *testing.T) {
	for _, transport := range []string{"path", "http"} {
		t.Run(transport, func(t *testing.T) {
			repo := newRepo(t)
			repo.Hook("pre-receive", `echo run >>runs; printf '\033[31mmain is\007 protected\033[0m\n' >&2; exit 1`)
			var results []string
			c := Config{Repo: repo.Dir, OnPush: func(result string) { results = append(results, result) }}
			if transport == "http" {
				c.Repo = proxied(t, repo, gittest.OnPushes())
			}
			_, err := open(t, c).Write(t.Context(), appendLine("a"))
			wantFault(t, err, fault.Failed, "refused the push to main", "remote: main is protected\n", "--pr")
			wantLog(t, repo, "main", "")
			if runs, _ := os.ReadFile(filepath.Join(repo.Dir, "runs")); string(runs) != "run\nrun\n" || !slices.Equal(results, []string{"refused"}) {
				t.Errorf("hook runs %q, pushes %v", runs, results)
			}
		})
	}
}

// Each look right after a refusal finds the branch as it was, and each later one finds it moved.
func TestRefusalOnABusyBranchEnds(t *testing.T) {
	repo := newRepo(t)
	repo.Hook("pre-receive", "echo no >&2; exit 1")
	pushes := 0
	url := proxied(t, repo, func(r gittest.Request) gittest.Fault {
		if r.Push {
			if pushes++; pushes%2 == 0 {
				repo.Commit("main", gittest.Files{"other.txt": fmt.Sprint(pushes)})
			}
		}
		return gittest.None
	})
	_, err := open(t, Config{Repo: url, ReuseTip: true}).Write(t.Context(), appendLine("a"))
	wantFault(t, err, fault.Failed, "refused", "remote: no")
}

func TestHeldLockIsNoRefusal(t *testing.T) {
	repo := newRepo(t)
	lock := filepath.Join(repo.Dir, "refs", "heads", "main.lock")
	if err := os.WriteFile(lock, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	pushes := 0
	url := proxied(t, repo, func(r gittest.Request) gittest.Fault {
		if r.Push {
			if pushes++; pushes == 2 {
				_ = os.Remove(lock)
			}
		}
		return gittest.None
	})
	mustWrite(t, open(t, Config{Repo: url}), appendLine("a"))
	wantLog(t, repo, "main", "a\n")
}

func TestReuseTip(t *testing.T) {
	repo := newRepo(t)
	server := gittest.Serve(t, repo, gittest.ServerOptions{})
	r := open(t, Config{Repo: server.URL, ReuseTip: true})
	mustWrite(t, r, appendLine("a"))
	server.Traffic()
	mustWrite(t, r, appendLine("b"))
	if got := server.Traffic().Requests; got != 1 {
		t.Errorf("a write on a known tip took %d requests", got)
	}

	repo.Commit("main", gittest.Files{logFile: "theirs\n"})
	mustWrite(t, r, appendLine("c"))
	wantLog(t, repo, "main", "theirs\nc\n")

	for _, verdict := range []error{nil, errors.New("taken")} {
		text := fmt.Sprintln(verdict)
		tip := repo.Commit("main", gittest.Files{logFile: text})
		var seen string
		out, err := r.Write(t.Context(), func(ctx context.Context, files store.Snapshot) (store.Change, error) {
			blobs, err := files.Read(ctx, logFile)
			if err != nil {
				return store.Change{}, err
			}
			seen = string(blobs[0].Data)
			return store.Change{}, verdict
		})
		if !errors.Is(err, verdict) || seen != text || out.Commit != tip {
			t.Errorf("answered %+v, %v from %q", out, err, seen)
		}
	}
}

func TestStreakOfPushesLeavesAGap(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel() // So any wait shows as an error.
	streak := func(pacer *pushPacer) (pushes int) {
		for ; pacer.wait(ctx) == nil; pushes++ {
			pacer.pushed(time.Second)
		}
		return pushes
	}
	var pacer pushPacer
	alone := streak(&pacer)
	pacer.lost()
	if contested := streak(&pacer); contested == 0 || contested >= alone {
		t.Errorf("a gap after %d pushes alone, and after %d beside others", alone, contested)
	}
}

func TestPathsThatNoRepoHolds(t *testing.T) {
	repo := newRepo(t)
	for _, c := range []Config{{Repo: repo.Dir}, {Dir: t.TempDir()}} {
		r := open(t, c)
		for _, path := range []string{"", ".", "../x", "/x", "a//b", ".git/config", "a/.GIT/x", "git~1/x", `a\.git\x`, ".g\u200cit/x", "a\x00b"} {
			_, err := r.Write(t.Context(), func(ctx context.Context, files store.Snapshot) (store.Change, error) {
				blobs, err := files.Read(ctx, "a", path, "b")
				if err != nil || len(blobs) != 3 || blobs[0].Err != nil || blobs[1].Err == nil || blobs[2].Err != nil {
					t.Errorf("reading %q gave %v, %v", path, blobs, err)
				}
				return store.Change{Files: []store.File{{Path: path}}}, nil
			})
			wantFault(t, err, fault.BadFile, "cannot be the path")
		}
	}
}

func TestBadConfig(t *testing.T) {
	for want, c := range map[string]Config{
		"name of a branch":      {Repo: "x", Branch: "a b"},
		`"HEAD" cannot`:         {Repo: "x", Branch: "HEAD"},
		"commit's author":       {Repo: "x", AuthorName: "A\ncommitter B"},
		"without < or >":        {Repo: "x", AuthorEmail: "<a@example.com>"},
		"control characters":    {Repo: "x", Appendix: "a\x00b"},
		"--local makes no comm": {Signoff: true},
	} {
		_, err := Open(c)
		wantFault(t, err, fault.Usage, want)
	}
}

func TestCheckoutWritersTakeTurns(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const writers = 16
	var group sync.WaitGroup
	for range writers {
		r := open(t, Config{Dir: dir})
		group.Go(func() {
			if out, err := r.Write(t.Context(), appendLine("x")); err != nil || !out.Changed || out.Commit != "" {
				t.Errorf("got %+v, %v", out, err)
			}
		})
	}
	group.Wait()
	if got, _ := os.ReadFile(filepath.Join(dir, logFile)); string(got) != strings.Repeat("x\n", writers) {
		t.Errorf("the file holds %q", got)
	}
}
