package transaction

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/testkit/gittest"
)

func shortStall() timing {
	times := longTimeouts()
	times.stallTimeout = 300 * time.Millisecond
	return times
}

func shortGrace() timing {
	times := longTimeouts()
	times.grace = 500 * time.Millisecond
	return times
}

func TestFaultyPushLandsOnce(t *testing.T) {
	t.Parallel()
	for _, faults := range [][]gittest.Fault{
		{gittest.CutBefore}, {gittest.CutDuring}, {gittest.CutAfter}, {gittest.BadGateway},
		{gittest.EmptyBefore}, {gittest.EmptyAfter}, {gittest.TooMany}, {gittest.Unavailable},
		{gittest.Bare503}, {gittest.Bare503After},
		{gittest.Abandon}, {gittest.Replay}, {gittest.Stall}, {gittest.StallAfter},
		{gittest.CutBefore, gittest.EmptyBefore, gittest.BadGateway},
	} {
		t.Run(fmt.Sprint(faults), func(t *testing.T) {
			repo := newRepo(t)
			r := openTimed(t, Config{Repo: proxied(t, repo, gittest.OnPushes(faults...))}, shortStall())
			out := mustWrite(t, r, appendLine("a"))
			wantLog(t, repo, "main", "a\n")
			if out.Commit != repo.Tip("main") || out.Attempts != 1 {
				t.Errorf("got %+v", out)
			}
		})
	}
}

func TestFaultyReadIsTriedAgain(t *testing.T) {
	t.Parallel()
	for _, broken := range []gittest.Fault{gittest.CutBefore, gittest.CutDuring, gittest.BadGateway, gittest.EmptyBefore, gittest.Stall} {
		t.Run(string(broken), func(t *testing.T) {
			repo := newRepo(t)
			var reads atomic.Int64
			url := proxied(t, repo, func(r gittest.Request) gittest.Fault {
				if n := reads.Add(1); !r.Push && slices.Contains([]int64{1, 2, 6}, n) {
					return broken
				}
				return gittest.None
			})
			mustWrite(t, openTimed(t, Config{Repo: url}, shortStall()), appendLine("a"))
			wantLog(t, repo, "main", "a\n")
		})
	}
}

// After a push with no answer, the branch moves on, with or without the commit.
func TestUnansweredPushOnAMovingBranch(t *testing.T) {
	t.Parallel()
	for broken, attempts := range map[gittest.Fault]int{gittest.CutAfter: 1, gittest.CutBefore: 2} {
		t.Run(string(broken), func(t *testing.T) {
			repo := newRepo(t)
			var pushed, moved atomic.Bool
			url := proxied(t, repo, func(r gittest.Request) gittest.Fault {
				if r.Push && !pushed.Swap(true) {
					return broken
				}
				if pushed.Load() && !moved.Swap(true) {
					repo.Commit("main", gittest.Files{"other.txt": "1"})
					repo.Commit("main", gittest.Files{"other.txt": "2"})
				}
				return gittest.None
			})
			out := mustWrite(t, open(t, Config{Repo: url}), appendLine("a"))
			wantLog(t, repo, "main", "a\n")
			if out.Attempts != attempts || !slices.Contains(repo.Commits("main"), out.Commit) {
				t.Errorf("got %+v", out)
			}
		})
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	repo := newRepo(t)
	var turnedAway, next atomic.Int64
	url := proxied(t, repo, func(r gittest.Request) gittest.Fault {
		if r.Push && turnedAway.CompareAndSwap(0, time.Now().UnixNano()) {
			return gittest.TooMany
		}
		if turnedAway.Load() != 0 {
			next.CompareAndSwap(0, time.Now().UnixNano())
		}
		return gittest.None
	})
	mustWrite(t, open(t, Config{Repo: url}), appendLine("a"))
	if waited := time.Duration(next.Load() - turnedAway.Load()); waited < time.Second {
		t.Errorf("asked again after %s", waited)
	}
}

func TestTurnedAwayUntilTheTimeout(t *testing.T) {
	repo := newRepo(t)
	url := proxied(t, repo, func(gittest.Request) gittest.Fault { return gittest.Unavailable })
	ctx, cancel := context.WithTimeout(t.Context(), 900*time.Millisecond)
	defer cancel()
	_, err := open(t, Config{Repo: url}).Write(ctx, appendLine("a"))
	wantFault(t, err, fault.Failed, "--timeout")
}

func TestBare503IsNoUnknownOutcome(t *testing.T) {
	repo := newRepo(t)
	ctx, giveUp := context.WithCancel(t.Context())
	url := proxied(t, repo, func(r gittest.Request) gittest.Fault {
		if !r.Push {
			return gittest.None
		}
		giveUp()
		return gittest.Bare503
	})
	_, err := open(t, Config{Repo: url}).Write(ctx, appendLine("a"))
	wantFault(t, err, fault.Failed, "nothing was changed")
	wantLog(t, repo, "main", "")
}

func TestInterruptBeforeThePushChangesNothing(t *testing.T) {
	repo := newRepo(t)
	ctx, interrupt := context.WithCancel(t.Context())
	_, err := open(t, Config{Repo: repo.Dir}).Write(ctx, beforePush(interrupt, appendLine("a")))
	wantFault(t, err, fault.Failed, "interrupted")
	wantLog(t, repo, "main", "")
}

func TestInterruptDuringThePushWaitsForIt(t *testing.T) {
	repo := newRepo(t)
	entered, release := repo.HoldFirstPush()
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		<-entered
		interrupt()
		release()
	}()
	out, err := open(t, Config{Repo: repo.Dir}).Write(ctx, appendLine("a"))
	if err != nil || out.Commit != repo.Tip("main") {
		t.Errorf("got %+v, %v", out, err)
	}
	wantLog(t, repo, "main", "a\n")
}

// The first copy sits in a hook while a second one lands. Let go, it must not land as well.
func TestLatePushCannotLandTwice(t *testing.T) {
	t.Parallel()
	repo := gittest.NewRepo(t, gittest.Files{logFile: ""})
	t.Run("write", func(t *testing.T) {
		url := proxied(t, repo, gittest.OnPushes(gittest.Abandon))
		_, release := repo.HoldFirstPush()
		defer release()
		mustWrite(t, openTimed(t, Config{Repo: url}, shortStall()), appendLine("a"))
	})
	wantLog(t, repo, "main", "a\n")
}

// A second copy is refused while the first can still land, so "nothing landed" would be a lie.
func TestRefusalDoesNotSettleAnEarlierCopy(t *testing.T) {
	t.Parallel()
	repo := gittest.NewRepo(t, gittest.Files{logFile: ""})
	t.Run("write", func(t *testing.T) {
		entered, release := repo.HoldFirstPush()
		defer release()
		var pushes atomic.Int64
		url := proxied(t, repo, func(r gittest.Request) gittest.Fault {
			if r.Push && pushes.Add(1) == 1 {
				return gittest.Abandon
			}
			if r.Push {
				<-entered
				repo.Git("config", "receive.maxInputSize", "1")
			}
			return gittest.None
		})
		_, err := openTimed(t, Config{Repo: url}, shortGrace()).Write(t.Context(), appendLine("a"))
		wantFault(t, err, fault.Unknown, "refused")
	})
	wantLog(t, repo, "main", "a\n")
}

// The hook takes so long that a second copy is sent. Both are refused, which leaves no doubt.
func TestSlowRefusal(t *testing.T) {
	repo := newRepo(t)
	repo.Hook("pre-receive", `echo >>runs; while [ "$(wc -l <runs)" -lt 2 ]; do sleep 0.02; done; echo no >&2; exit 1`)
	_, err := openTimed(t, Config{Repo: repo.Dir}, shortStall()).Write(t.Context(), appendLine("a"))
	wantFault(t, err, fault.Failed, "remote: no")
}

func TestUnknownWhereTheRemoteCannotBeAsked(t *testing.T) {
	t.Parallel()
	for _, afterwards := range []gittest.Fault{gittest.CutBefore, gittest.Stall} {
		t.Run(string(afterwards), func(t *testing.T) {
			repo := newRepo(t)
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			var pushed atomic.Bool
			url := proxied(t, repo, func(r gittest.Request) gittest.Fault {
				if pushed.Load() {
					interrupt()
					return afterwards
				}
				if pushed.Store(r.Push); r.Push {
					return gittest.CutAfter
				}
				return gittest.None
			})
			var results []string
			c := Config{Repo: url, OnPush: func(result string) { results = append(results, result) }}
			_, err := openTimed(t, c, shortGrace()).Write(ctx, appendLine("a"))
			wantFault(t, err, fault.Unknown, "commit "+repo.Tip("main"), "--contains")
			if strings.Contains(err.Error(), "nothing was changed") || !slices.Equal(results, []string{"unknown"}) {
				t.Errorf("%v, with pushes %v", err, results)
			}
		})
	}
}

func TestSlowHookAfterTheUpdateIsNoFailure(t *testing.T) {
	repo := newRepo(t)
	repo.Hook("post-receive", "exec sleep 600")
	out := mustWrite(t, openTimed(t, Config{Repo: repo.Dir}, shortStall()), appendLine("a"))
	if out.Commit != repo.Tip("main") {
		t.Errorf("got %+v", out)
	}
}
