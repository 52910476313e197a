package transaction

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/gitremote"
	"portctl/pkg/internal/testkit/gittest"
)

func TestRetryTakesTheTipTheChangesAndThePush(t *testing.T) {
	repo := newRepo(t)
	server := gittest.Serve(t, repo, gittest.ServerOptions{})
	out := mustWrite(t, open(t, Config{Repo: server.URL}), beforePush(func() {
		repo.Commit("main", gittest.Files{logFile: "theirs\n", "large": strings.Repeat("x", 3<<20)})
	}, appendLine("ours")))
	wantLog(t, repo, "main", "theirs\nours\n")
	if got := server.Traffic(); out.Attempts != 2 || got.Requests != 5+3 || got.Bytes > 10<<10 {
		t.Errorf("%d attempts took %+v", out.Attempts, got)
	}
}

// From the second loss to another portctl on, the pause comes before the look. Only the list beside the fetch is added.
func TestRetryInACrowd(t *testing.T) {
	repo := newRepo(t)
	rival, server := open(t, Config{Repo: repo.Dir}), gittest.Serve(t, repo, gittest.ServerOptions{})
	attempts := 0
	mustWrite(t, open(t, Config{Repo: server.URL}), func(ctx context.Context, files store.Snapshot) (store.Change, error) {
		if attempts++; attempts == 2 {
			server.Traffic()
		}
		if attempts <= 2 {
			mustWrite(t, rival, appendLine("theirs"))
		}
		return appendLine("ours")(ctx, files)
	})
	wantLog(t, repo, "main", "theirs\ntheirs\nours\n")
	if got := server.Traffic().Requests; attempts != 3 || got != 1+4 {
		t.Errorf("%d attempts, with %d requests from the second push on", attempts, got)
	}
}

// A commit lands while the third attempt's tip is fetched. That attempt is made on the new one, and not lost.
func TestARetryFollowsATipThatMovesMeanwhile(t *testing.T) {
	repo := newRepo(t)
	var pushes, lists atomic.Int64
	moved := make(chan struct{})
	url := proxied(t, repo, func(r gittest.Request) gittest.Fault {
		switch listing := bytes.Contains(r.Body, []byte("ls-refs")); {
		case r.Push && pushes.Add(1) <= 2:
			repo.Commit("main", gittest.Files{"other.txt": fmt.Sprint(pushes.Load())})
		case pushes.Load() == 2 && listing && lists.Add(1) == 2:
			repo.Commit("main", gittest.Files{logFile: "theirs\n"})
			close(moved)
		case pushes.Load() == 2 && !listing:
			<-moved
			time.Sleep(200 * time.Millisecond) // The list is waited for only half as long as the fetch took.
		}
		return gittest.None
	})
	if out := mustWrite(t, open(t, Config{Repo: url}), appendLine("ours")); out.Attempts != 3 {
		t.Errorf("took %d attempts", out.Attempts)
	}
	wantLog(t, repo, "main", "theirs\nours\n")
}

// The winner brings back a file and a folder that only the history before the first attempt had.
func TestRetryAfterARevert(t *testing.T) {
	t.Parallel()
	for _, off := range []string{"uploadpack.keepAlive", "uploadpack.allowFilter", "uploadpack.allowAnySHA1InWant", "uploadpackfilter.blob:limit.allow"} {
		for _, v0 := range []bool{false, true} {
			t.Run(fmt.Sprint(off, " v0 ", v0), func(t *testing.T) {
				repo := newRepo(t)
				repo.Git("config", off, "0")
				for i := range 13 {
					repo.Commit("main", gittest.Files{logFile: fmt.Sprintln(i)})
				}
				url := gittest.Serve(t, repo, gittest.ServerOptions{V0: v0}).URL
				mustWrite(t, open(t, Config{Repo: url}), beforePush(func() {
					repo.Commit("main", gittest.Files{logFile: "0\n"})
					repo.Git("repack", "-adq", "--write-bitmap-index")
				}, appendLine("ours")))
				wantLog(t, repo, "main", "0\nours\n")
			})
		}
	}
}

func TestTimeoutAfterLostRacesNamesThem(t *testing.T) {
	t.Parallel()
	// Time runs out in each of the three requests of the second attempt and what follows it.
	for last := range int64(3) {
		t.Run(fmt.Sprint(last), func(t *testing.T) {
			repo := newRepo(t)
			ctx := newManualDeadline(t)
			var pushes, since atomic.Int64
			url := proxied(t, repo, func(r gittest.Request) gittest.Fault {
				if r.Push {
					repo.Commit("main", gittest.Files{"other.txt": fmt.Sprint(pushes.Add(1))})
				}
				if pushes.Load() >= 2 && since.Add(1) == last+1 {
					ctx.expire()
				}
				return gittest.None
			})
			_, err := open(t, Config{Repo: url}).Write(ctx, appendLine("a"))
			wantFault(t, err, fault.Failed, "timed out, and nothing was changed: main kept moving through 2 attempts", "--timeout")
			wantLog(t, repo, "main", "")
		})
	}
}

// A proxy sends the push twice, and time runs out before the no to the second copy arrives.
func TestTimeoutDoesNotHideALandedPush(t *testing.T) {
	repo := newRepo(t)
	ctx := newManualDeadline(t)
	url := proxied(t, repo, func(r gittest.Request) gittest.Fault {
		if !r.Push {
			return gittest.None
		}
		ctx.expire()
		return gittest.Replay
	})
	if out, err := open(t, Config{Repo: url}).Write(ctx, appendLine("a")); err != nil || out.Commit != repo.Tip("main") {
		t.Errorf("got %+v, %v", out, err)
	}
}

// manualDeadline is a context whose time runs out when a test says so.
type manualDeadline struct {
	context.Context
	expire func()
}

func newManualDeadline(t *testing.T) manualDeadline {
	ctx, cancel := context.WithCancel(t.Context())
	return manualDeadline{ctx, cancel}
}

func (d manualDeadline) Err() error {
	if d.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

func TestSpreadOfPauses(t *testing.T) {
	const window, ours, theirs = 200 * time.Millisecond, "ingress: map\n\n" + IDKey + "A-1\n", "Update\n"
	for name, c := range map[string]struct {
		winners             []string
		first               bool
		window, paused, age time.Duration
		firstSpread         time.Duration
		crowded             bool
		want                time.Duration
	}{
		"another tool":           {winners: []string{theirs, theirs}},
		"another tool, for long": {winners: []string{theirs}, age: time.Minute, want: 2 * crowdWindows * window},
		"serve":                  {winners: []string{ours, ours, ours}},
		"unknown winners":        {want: crowdWindows * window, crowded: true},
		"a crowd":                {winners: []string{ours, theirs}, want: crowdWindows * window, crowded: true},
		"a crowd, after a pause": {winners: []string{ours, ours, ours}, paused: 3 * window, crowded: true},
		"a crowd, after a read":  {winners: []string{ours, ours, ours}, first: true, window: time.Minute, want: 3 * window * 7 / 4, crowded: true},
		"a crowd that thins":     {winners: []string{ours}, firstSpread: 4 * time.Second, age: 5 * time.Second, want: 2 * time.Second, crowded: true},
		"a crowd that stays":     {winners: []string{ours}, age: patience + 10*time.Second, want: 5 * time.Second},
	} {
		l := loss{window: max(window, c.window), push: window, paused: c.paused, winners: map[gitremote.ID]gitremote.Commit{}}
		for i, message := range c.winners {
			l.winners[gitremote.ID{byte(i)}] = gitremote.Commit{Message: message}
		}
		synctest.Test(t, func(t *testing.T) {
			p := retryPacer{firstSpread: c.firstSpread}
			if !c.first {
				p.firstLoss = time.Now().Add(-c.age)
			}
			if got := p.spreadAfter(l); got != c.want || p.crowded != c.crowded {
				t.Errorf("%s: pauses of up to %s, crowded %t; want %s", name, got, p.crowded, c.want)
			}
		})
	}
}
