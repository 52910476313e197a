//go:build bench && unix

package bench

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"portctl/pkg/internal/testkit/bigrepo"
	"portctl/pkg/internal/testkit/gittest"
)

// reply is how one writer's map ended.
type reply struct {
	Commit string
	Ports  []struct{ Port int }

	target    string
	code      int
	attempts  int
	wall, cpu time.Duration
}

// mapAuto maps a drawn port to a target of its own. It may fail only by saying that nothing landed.
func (s servedRepo) mapAuto(t *testing.T, writer int, flags ...string) reply {
	r := reply{target: fmt.Sprintf("crowd/web-%d:80", writer)}
	args := []string{"map", "tcp", "auto", r.target, "--repo", s.URL, "--file", ingressFile, "--verbose", "-o", "json"}
	cmd := exec.Command(s.binary, append(args, flags...)...)
	var log bytes.Buffer
	cmd.Stderr = &log
	start := time.Now()
	out, err := cmd.Output()
	if cmd.ProcessState == nil {
		t.Error(err)
		return reply{code: -1}
	}
	r.wall, r.cpu, r.code = time.Since(start), cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime(), cmd.ProcessState.ExitCode()
	r.attempts = len(regexp.MustCompile(`attempt \d+ on `).FindAll(log.Bytes(), -1))
	if r.code != 5 && (err != nil || json.Unmarshal(out, &r) != nil || len(r.Ports) != 1) {
		t.Errorf("%v\n%s%s", err, out, &log)
		r.code = -1
	}
	return r
}

// checkReplies compares each reply with the history since base, and returns how many landed.
func (s servedRepo) checkReplies(t *testing.T, base string, replies []reply) (landed int) {
	commits, final := s.Commits(base+"..main"), s.File("main", ingressFile)
	ports := map[int]bool{}
	for _, r := range replies {
		if r.code != 0 {
			if r.code == 5 && strings.Contains(final, r.target) {
				t.Errorf("%s landed, though its writer said that nothing did", r.target)
			}
			continue
		}
		landed++
		port := r.Ports[0].Port
		entry := regexp.MustCompile(fmt.Sprintf(`"?%d"?: "?%s`, port, r.target))
		if ports[port] || !slices.Contains(commits, r.Commit) || !entry.MatchString(final) || !entry.MatchString(s.Git("show", "-U0", r.Commit, "--", ingressFile)) {
			t.Errorf("the history does not bear out that commit %s alone gives port %d to %s", r.Commit, port, r.target)
		}
		ports[port] = true
	}
	if made := len(strings.Fields(s.Git("rev-list", base+"..main", "--", ingressFile))); made != landed {
		t.Errorf("%d commits for %d successes", made, landed)
	}
	return landed
}

// crowdCost is what it took for writers that started at once.
type crowdCost struct {
	landed, attempts int
	half, all, cpu   time.Duration
	gittest.Traffic
}

func measureCrowd(t *testing.T, size repoSize, binary string, writers int) (c crowdCost) {
	t.Setenv("PORTCTL_TOKEN", token)
	s := size.serveFor(t, binary)
	base, replies, done := s.Tip("main"), make([]reply, writers), make([]time.Duration, writers)
	var group sync.WaitGroup
	start := time.Now()
	for i := range writers {
		group.Go(func() {
			replies[i] = s.mapAuto(t, i)
			done[i] = time.Since(start)
		})
	}
	group.Wait()
	slices.Sort(done)
	c = crowdCost{half: done[writers/2], all: done[writers-1], Traffic: s.Traffic(), landed: s.checkReplies(t, base, replies)}
	for _, r := range replies {
		c.attempts, c.cpu = c.attempts+r.attempts, c.cpu+r.cpu
	}
	return c
}

func (c crowdCost) table() *table {
	figures := newTable("landed", "attempts", "requests", "writers' CPU", "half done after", "all done after")
	figures.row("%d | %d | %d | %.1f s | %.1f s | %.1f s",
		c.landed, c.attempts, c.Requests, c.cpu.Seconds(), c.half.Seconds(), c.all.Seconds())
	return figures
}

func TestCrowdOf32(t *testing.T) {
	const writers, rounds = 32, 3
	baseline := os.Getenv("BENCH_BASELINE")
	var costs, earlier []crowdCost
	for range rounds {
		costs = append(costs, measureCrowd(t, medium(), gittest.Binary(t), writers))
		if baseline != "" {
			earlier = append(earlier, measureCrowd(t, medium(), baseline, writers))
		}
	}
	middleOf := func(costs []crowdCost) crowdCost {
		return slices.SortedFunc(slices.Values(costs), func(a, b crowdCost) int { return cmp.Compare(a.all, b.all) })[rounds/2]
	}
	middle, targets := middleOf(costs), newTargets(t)
	allLanded := !slices.ContainsFunc(costs, func(c crowdCost) bool { return c.landed != writers })
	targets.target("all land (goal: within 5 s)", allLanded, "after %.1f s", middle.all.Seconds())
	if baseline == "" {
		t.Log("BENCH_BASELINE names no earlier build to compare with")
	} else {
		was := middleOf(earlier).all
		targets.target("no slower than the baseline", middle.all <= was, "%.2fx as fast as its %.1f s", float64(was)/float64(middle.all), was.Seconds())
	}
	show("32 writers at once on medium", middle.table(), targets)
}

// On medium, so many writers would need about 25 GiB.
func TestCrowdOf256(t *testing.T) {
	const writers = 256
	c, targets := measureCrowd(t, small(), gittest.Binary(t), writers), newTargets(t)
	targets.target("all land within the default timeout", c.landed == writers, "%d, after %.0f s", c.landed, c.all.Seconds())
	show("256 writers at once on small", c.table(), targets)
}

func TestWriterAmongForeignCommits(t *testing.T) {
	const rounds, mean, timeout = 7, 200 * time.Millisecond, 30 * time.Second
	repo := medium().serve(t).Repo
	s := servedRepo{repo, gittest.Serve(t, repo, gittest.ServerOptions{RoundTrip: 2 * roundTrip}), gittest.Binary(t)}
	base, start := s.Tip("main"), time.Now()
	stop := keepCommitting(t, repo, mean)
	var replies []reply
	for i := range rounds {
		replies = append(replies, s.mapAuto(t, i, "--timeout", timeout.String()))
	}
	interval := time.Since(start) / time.Duration(max(1, stop()))

	landed := s.checkReplies(t, base, replies)
	slices.SortFunc(replies, func(a, b reply) int { return int(a.wall - b.wall) })
	middle, longest := replies[rounds/2], replies[rounds-1]
	figures, targets := newTable("median attempts", "median time", "longest"), newTargets(t)
	figures.row("%d | %.1f s | %.1f s", middle.attempts, middle.wall.Seconds(), longest.wall.Seconds())
	targets.target("lands every time", landed == rounds,
		"%d of %d, under a commit every %d ms", landed, rounds, interval.Milliseconds())
	show("One writer at 100 ms among foreign commits", figures, targets)
}

// keepCommitting revises an app's manifest at random times, which are mean apart on average. Stop returns how often.
func keepCommitting(t *testing.T, repo *gittest.Repo, mean time.Duration) (stop func() int) {
	files, random := bigrepo.Files(medium().files), rand.New(rand.NewPCG(1, 0))
	paths := slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(path string) bool { return bigrepo.Revise(files[path], random) == files[path] })
	ctx, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	commits := 0
	group.Go(func() {
		for due := time.Now(); ctx.Err() == nil; commits++ {
			due = due.Add(time.Duration(random.ExpFloat64() * float64(mean)))
			time.Sleep(time.Until(due))
			var stream strings.Builder
			stream.WriteString(commitHeader + "from refs/heads/main^0\n")
			path := paths[random.IntN(len(paths))]
			putFile(&stream, path, bigrepo.Revise(files[path], random))
			for landed := false; !landed && ctx.Err() == nil; { // It fails where a writer got in between.
				cmd := exec.Command("git", "-C", repo.Dir, "fast-import", "--quiet", "--date-format=now")
				cmd.Stdin = strings.NewReader(stream.String())
				landed = cmd.Run() == nil
			}
		}
	})
	return func() int {
		cancel()
		group.Wait()
		return commits
	}
}
