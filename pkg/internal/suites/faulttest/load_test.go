//go:build e2e

package faulttest

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"portctl/pkg/internal/testkit/gittest"
)

// randomFaults breaks half of the pushes and a few of the reads. The seed fixes the order of the
// faults; which request meets which is up to the race.
func randomFaults(seed uint64) gittest.Plan {
	faults := []gittest.Fault{
		gittest.CutBefore, gittest.CutDuring, gittest.CutAfter, gittest.BadGateway, gittest.EmptyBefore,
		gittest.EmptyAfter, gittest.TooMany, gittest.Unavailable, gittest.Abandon, gittest.Replay,
	}
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 0))
	return func(r gittest.Request) gittest.Fault {
		mu.Lock()
		defer mu.Unlock()
		if roll := random.IntN(100); roll < 3 || r.Push && roll < 50 {
			return faults[random.IntN(len(faults))]
		}
		return gittest.None
	}
}

// steps returns a writer's first command, and how to get its second from the result.
func steps(writer int) (first command, second func(port) string) {
	owner := fmt.Sprint("w", writer)
	switch writer % 4 {
	case 0:
		return command{line: "reserve"}, func(p port) string {
			return fmt.Sprintf("map tcp %d %s/web:80 --secret %s", p.Port, owner, p.Secret)
		}
	case 1:
		return command{line: "reserve"}, func(p port) string { return fmt.Sprintf("release %d --secret %s", p.Port, p.Secret) }
	case 2:
		return command{line: "map udp auto " + owner + "/dns:53"}, func(p port) string { return fmt.Sprint("unmap udp ", p.Port) }
	}
	input := "ports:\n- {port: auto, protocol: tcp, target: " + owner + "/db:5432}\n"
	return command{line: "sync -f - --owner " + owner, input: input}, func(port) string { return "open --count 1" }
}

type report struct {
	writer int
	result
}

func TestMixedLoadMatchesHistory(t *testing.T) {
	t.Parallel()
	const writers = 32
	repo := gittest.NewRepo(t, gittest.Files{ingressFile: gittest.Ingress(0)})
	base := repo.Tip("main")
	var mu sync.Mutex
	reports := map[string]report{}
	t.Run("load", func(t *testing.T) {
		url := proxied(t, repo, randomFaults(1))
		all := subtests{t: t}
		defer all.Wait()
		for writer := range writers {
			all.run(fmt.Sprint(writer), func(t *testing.T) {
				c, next := steps(writer)
				for range 2 {
					r := start(t, url, c).wait()
					r.want(t, 0)
					mu.Lock()
					reports[r.Commit] = report{writer, r}
					mu.Unlock()
					c = command{line: next(r.Ports[0])}
				}
			})
		}
	})

	commits := repo.Commits(base + "..main")
	if len(commits) != 2*writers || len(reports) != len(commits) {
		t.Fatalf("%d commits for %d different reports", len(commits), len(reports))
	}
	want := replay(t, commits, reports)
	got := map[int]string{}
	for _, p := range succeed(t, repo.Dir, "list").Ports {
		if p.Status == "mapped" || p.Status == "reserved" {
			got[p.Port] = p.Target
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("the repo holds %v, and the reports add up to %v", got, want)
	}
}

// replay goes through the reports in the order of their commits, and returns the target of each
// number that is held at the end.
func replay(t *testing.T, commits []string, reports map[string]report) map[int]string {
	holders, targets := map[int]int{}, map[int]string{}
	for _, commit := range commits {
		r, ok := reports[commit]
		if !ok || !r.Changed {
			t.Fatalf("nobody reported commit %s as theirs", commit)
		}
		for _, p := range r.Ports {
			if holder, held := holders[p.Port]; held && holder != r.writer {
				t.Errorf("commit %s gives writer %d port %d, which writer %d holds", commit, r.writer, p.Port, holder)
			}
			delete(holders, p.Port)
			delete(targets, p.Port)
			if slices.Contains([]string{"mapped", "reserved"}, p.Status) {
				holders[p.Port], targets[p.Port] = r.writer, p.Target
			}
		}
	}
	return targets
}
