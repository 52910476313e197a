//go:build bench && unix

package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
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

// build is a binary of portctl, and its name in a table.
type build struct{ name, binary string }

func builds(t *testing.T) (now, then build) {
	return build{"portctl", gittest.Binary(t)}, build{"844d77c", released(t)}
}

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
func (s servedRepo) mapAuto(t *testing.T, b build, writer int, flags ...string) reply {
	r := reply{target: fmt.Sprintf("crowd/web-%d:80", writer)}
	args := []string{"map", "tcp", "auto", r.target, "--repo", s.URL, "--file", ingressFile, "--verbose", "-o", "json"}
	cmd := exec.Command(b.binary, append(args, flags...)...)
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
		t.Errorf("%s: %v\n%s%s", b.name, err, out, &log)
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

func measureCrowd(t *testing.T, b build, writers int) (c crowdCost) {
	t.Setenv("PORTCTL_TOKEN", token)
	s := medium().serve(t)
	base, replies, done := s.Tip("main"), make([]reply, writers), make([]time.Duration, writers)
	var group sync.WaitGroup
	start := time.Now()
	for i := range writers {
		group.Go(func() {
			replies[i] = s.mapAuto(t, b, i)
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

func newCrowdTable() *table {
	return newTable("build", "landed", "attempts", "requests", "writers' CPU", "half done after", "all done after")
}

func (c crowdCost) addTo(figures *table, b build) {
	figures.row("%s | %d | %d | %d | %.1f s | %.1f s | %.1f s", b.name, c.landed, c.attempts, c.Requests, c.cpu.Seconds(), c.half.Seconds(), c.all.Seconds())
}

func TestCrowdOf32(t *testing.T) {
	const writers, rounds = 32, 3
	now, then := builds(t)
	costs := map[build][]crowdCost{}
	for range rounds {
		for _, b := range []build{then, now} {
			costs[b] = append(costs[b], measureCrowd(t, b, writers))
		}
	}
	figures, targets := newCrowdTable(), newTargets(t)
	for _, b := range []build{then, now} {
		slices.SortFunc(costs[b], func(a, b crowdCost) int { return int(a.all - b.all) })
		costs[b][rounds/2].addTo(figures, b)
	}
	ratio := float64(costs[then][rounds/2].all) / float64(costs[now][rounds/2].all)
	allLanded := !slices.ContainsFunc(costs[now], func(c crowdCost) bool { return c.landed != writers })
	targets.target("all land, 2x as fast as "+then.name, allLanded && ratio >= 2, "%.2fx", ratio)
	show("32 writers at once on medium", figures, targets)
}

// The released build is left out, as it would take up to the whole timeout.
func TestCrowdOf256(t *testing.T) {
	const writers = 256
	now := build{"portctl", gittest.Binary(t)}
	c := measureCrowd(t, now, writers)
	figures, targets := newCrowdTable(), newTargets(t)
	c.addTo(figures, now)
	targets.target("all land within the default timeout", c.landed == writers, "%d, after %.0f s", c.landed, c.all.Seconds())
	show("256 writers at once on medium", figures, targets)
}

func TestWriterAmongForeignCommits(t *testing.T) {
	const rounds, mean, timeout = 7, 200 * time.Millisecond, 30 * time.Second
	now, then := builds(t)
	repo := medium().serve(t).Repo
	s := servedRepo{repo, gittest.Serve(t, repo, gittest.ServerOptions{RoundTrip: 2 * roundTrip})}
	base, start := s.Tip("main"), time.Now()
	stop := keepCommitting(t, repo, mean)
	replies := map[build][]reply{}
	for i := range rounds {
		replies[now] = append(replies[now], s.mapAuto(t, now, i, "--timeout", timeout.String()))
		if i%3 == 0 { // Fewer runs, as most of them take long.
			replies[then] = append(replies[then], s.mapAuto(t, then, rounds+i, "--timeout", (timeout/2).String()))
		}
	}
	interval := time.Since(start) / time.Duration(max(1, stop()))

	s.checkReplies(t, base, slices.Concat(replies[now], replies[then]))
	figures, targets := newTable("build", "landed", "median attempts", "median time", "longest"), newTargets(t)
	for _, b := range []build{then, now} {
		all := replies[b]
		slices.SortFunc(all, func(a, b reply) int { return int(a.wall - b.wall) })
		landed := len(slices.DeleteFunc(slices.Clone(all), func(r reply) bool { return r.code != 0 }))
		middle := all[len(all)/2]
		figures.row("%s | %d of %d | %d | %.1f s | %.1f s", b.name, landed, len(all), middle.attempts, middle.wall.Seconds(), all[len(all)-1].wall.Seconds())
		if b == now {
			targets.target("lands every time", landed == rounds, "%d of %d, under a commit every %d ms", landed, rounds, interval.Milliseconds())
		}
	}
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
