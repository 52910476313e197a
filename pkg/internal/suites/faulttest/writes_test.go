//go:build e2e

package faulttest

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"portctl/pkg/internal/testkit/gittest"
)

// writeCase is one write against a repo of its own.
type writeCase struct {
	*testing.T
	command
	repo *gittest.Repo
	base string
	// after is what `list` shows once the write has been applied without faults.
	after []port
}

// forEachWrite runs each test for each command that writes.
func forEachWrite(t *testing.T, tests map[string]func(writeCase)) {
	t.Parallel()
	seed := gittest.NewRepo(t, gittest.Files{ingressFile: gittest.Ingress(2)})
	held := succeed(t, seed.Dir, "reserve").Ports[0]
	files := gittest.Files{ingressFile: seed.File("main", ingressFile), stateFile: seed.File("main", stateFile)}

	all := subtests{t: t}
	defer all.Wait()
	for _, c := range []command{
		{line: "init --cooldown 1h"},
		{line: "open --count 2"},
		{line: "reserve"},
		{line: fmt.Sprintf("release %d --secret %s", held.Port, held.Secret)},
		{line: "map tcp auto dns/coredns:53"},
		{line: "unmap tcp 20001"},
		{line: "sync -f - --owner app", input: "ports:\n- {port: auto, protocol: udp, target: app/game:7000}\n"},
	} {
		clean := gittest.NewRepo(t, files)
		start(t, clean.Dir, c).wait().want(t, 0)
		after := succeed(t, clean.Dir, "list").Ports
		for name, test := range tests {
			all.run(strings.Fields(c.line)[0]+"/"+name, func(t *testing.T) {
				repo := gittest.NewRepo(t, files)
				test(writeCase{T: t, command: c, repo: repo, base: repo.Tip("main"), after: after})
			})
		}
	}
}

// wantOnce checks that the repo holds the change in one commit, and returns that.
func (t writeCase) wantOnce() string {
	t.Helper()
	commits := t.repo.Commits(t.base + "..main")
	if len(commits) != 1 {
		t.Fatalf("%d commits were made", len(commits))
	}
	if got := succeed(t.T, t.repo.Dir, "list").Ports; !reflect.DeepEqual(got, t.after) {
		t.Errorf("the repo holds %+v, want %+v", got, t.after)
	}
	return commits[0]
}

func (t writeCase) wantReported(r result) {
	t.Helper()
	r.want(t.T, 0)
	if commit := t.wantOnce(); !r.Changed || r.Commit != commit {
		t.Errorf("reported %+v for commit %s", r, commit)
	}
	if t.line == "reserve" {
		if !succeed(t.T, t.repo.Dir, "release %d --secret %s", r.Ports[0].Port, r.Ports[0].Secret).Changed {
			t.Error("the secret is not that of a reservation")
		}
	}
}

func (t writeCase) wantNothing(r result, texts ...string) {
	t.Helper()
	r.want(t.T, 5, append(texts, "hint: ")...)
	if tip := t.repo.Tip("main"); tip != t.base {
		t.Errorf("exit 5, yet main is at %s", tip)
	}
}

// runWith runs the write behind a plan that can signal it.
func (t writeCase) runWith(plan func(gittest.Request, *os.Process) gittest.Fault) result {
	var p *process
	started := make(chan struct{})
	url := proxied(t.T, t.repo, func(r gittest.Request) gittest.Fault {
		<-started
		return plan(r, p.Process)
	})
	p = start(t.T, url, t.command)
	close(started)
	return p.wait()
}

func TestFaultyPushIsAppliedOnce(t *testing.T) {
	tests := map[string]func(writeCase){}
	for _, fault := range []gittest.Fault{
		gittest.CutBefore, gittest.CutDuring, gittest.CutAfter, gittest.BadGateway, gittest.EmptyBefore,
		gittest.TooMany, gittest.Unavailable, gittest.Stall, gittest.StallAfter,
	} {
		tests[string(fault)] = func(t writeCase) {
			t.wantReported(start(t.T, proxied(t.T, t.repo, gittest.OnPushes(fault)), t.command).wait())
		}
	}
	// The first push is in its hook when the proxy gives up, and lands only as a second one is sent.
	tests["lands late"] = func(t writeCase) {
		entered, release := t.repo.HoldFirstPush()
		defer release()
		var pushed atomic.Bool
		t.wantReported(t.runWith(func(r gittest.Request, _ *os.Process) gittest.Fault {
			if r.Push && !pushed.Swap(true) {
				return gittest.Abandon
			}
			if r.Push {
				<-entered
				release()
				for t.repo.Tip("main") == t.base {
					time.Sleep(10 * time.Millisecond)
				}
			}
			return gittest.None
		}))
	}
	forEachWrite(t, tests)
}

func TestFailureSaysWhatIsKnown(t *testing.T) {
	forEachWrite(t, map[string]func(writeCase){
		"stalled server": func(t writeCase) {
			t.line += " --timeout 1s"
			t.wantNothing(t.runWith(func(gittest.Request, *os.Process) gittest.Fault { return gittest.Stall }), "timed out")
		},
		"hook refuses": func(t writeCase) {
			t.repo.Hook("pre-receive", "echo 'main is frozen' >&2; exit 1")
			t.wantNothing(start(t.T, proxied(t.T, t.repo, gittest.OnPushes()), t.command).wait(), "remote: main is frozen")
		},
		"server gone after the push": func(t writeCase) {
			var pushed, interrupted atomic.Bool
			r := t.runWith(func(r gittest.Request, p *os.Process) gittest.Fault {
				if r.Push && !pushed.Swap(true) {
					return gittest.CutAfter
				}
				if !pushed.Load() {
					return gittest.None
				}
				if !interrupted.Swap(true) {
					_ = p.Signal(os.Interrupt) // in place of waiting for the timeout
				}
				return gittest.CutBefore
			})
			r.want(t.T, 6, "commit "+t.wantOnce(), "hint: ")
		},
	})
}

func TestInterrupt(t *testing.T) {
	forEachWrite(t, map[string]func(writeCase){
		"while reading": func(t writeCase) {
			var interrupted atomic.Bool
			t.wantNothing(t.runWith(func(_ gittest.Request, p *os.Process) gittest.Fault {
				if !interrupted.Swap(true) {
					_ = p.Signal(os.Interrupt)
				}
				return gittest.Stall
			}), "interrupted")
		},
		"while pushing": func(t writeCase) {
			entered, release := t.repo.HoldFirstPush()
			p := start(t.T, t.repo.Dir, t.command)
			<-entered
			_ = p.Process.Signal(os.Interrupt)
			release()
			t.wantReported(p.wait())
		},
	})
}

func TestKillLeavesAllOrNothing(t *testing.T) {
	tests := map[string]func(writeCase){}
	for fault, lands := range map[gittest.Fault]bool{gittest.CutBefore: false, gittest.CutDuring: false, gittest.None: true} {
		tests[fmt.Sprintf("push %q", fault)] = func(t writeCase) {
			// The subtest ends only when git has finished with what reached it.
			t.Run("kill", func(inner *testing.T) {
				killed := t
				killed.T = inner
				killed.runWith(func(r gittest.Request, p *os.Process) gittest.Fault {
					if !r.Push {
						return gittest.None
					}
					_ = p.Kill()
					return fault
				}).want(inner, -1)
			})
			if lands {
				t.wantOnce()
				return
			}
			if !slices.Equal(t.repo.Commits("main"), []string{t.base}) {
				t.Error("a push that never arrived whole has landed")
			}
			t.wantReported(start(t.T, t.repo.Dir, t.command).wait())
		}
	}
	forEachWrite(t, tests)
}
