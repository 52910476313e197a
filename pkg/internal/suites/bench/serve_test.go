//go:build bench && unix

package bench

import (
	"cmp"
	"fmt"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"portctl/pkg/internal/testkit/apitest"
	"portctl/pkg/internal/testkit/gittest"
)

const (
	serveClients  = 256
	serveMappings = 1000
)

// startServer serves an ingress with many mappings, with git at a distance.
func startServer(t *testing.T, flags ...string) (*apitest.Process, servedRepo) {
	s := serve(t, gittest.NewRepo(t, gittest.Files{ingressFile: gittest.Ingress(serveMappings)}))
	t.Setenv("PORTCTL_TOKEN", token)
	args := append([]string{"serve", "--listen=127.0.0.1:0", "--repo", s.URL, "--file", ingressFile, "--timeout=2m"}, flags...)
	return apitest.StartCommand(t, exec.Command(gittest.Binary(t), args...)), s
}

// load is the latency of each operation in a run, in order, and the time of them all.
type load struct {
	latencies []time.Duration
	wall      time.Duration
}

func (l load) rate() float64 { return float64(len(l.latencies)) / l.wall.Seconds() }

func (l load) percentile(p int) int64 { return l.latencies[(len(l.latencies)-1)*p/100].Milliseconds() }

// runClients has the clients share this many rounds of reserve, allocate and remove.
func runClients(t *testing.T, server *apitest.Process, rounds int64) (l load) {
	var mu sync.Mutex
	timed := func(call func() apitest.Reply) {
		start := time.Now()
		call().Want(t, 200)
		mu.Lock()
		defer mu.Unlock()
		l.latencies = append(l.latencies, time.Since(start))
	}
	var group sync.WaitGroup
	var begun atomic.Int64
	start := time.Now()
	for i := range serveClients {
		group.Go(func() {
			for service := fmt.Sprint("app/web-", i); begun.Add(1) <= rounds && !t.Failed(); {
				var held apitest.Reservation
				timed(func() apitest.Reply { held = server.Reserve(); return held.Reply })
				timed(func() apitest.Reply { return server.Allocate(held.Port, service, held.Secret) })
				timed(func() apitest.Reply { return server.Remove(held.Port, service) })
			}
		})
	}
	group.Wait()
	l.wall = time.Since(start)
	slices.Sort(l.latencies)
	return l
}

func TestServeThroughput(t *testing.T) {
	const turns = 3
	type result struct {
		load
		commits int
	}
	run := func(rounds int64, flags ...string) result {
		server, s := startServer(t, flags...)
		base := s.Tip("main")
		return result{runClients(t, server, rounds), len(s.Commits(base + "..main"))}
	}
	figures := newTable("server", "operations", "commits", "operations/s", "median ms", "99th percentile ms")
	addMedian := func(name string, results ...result) float64 {
		slices.SortFunc(results, func(a, b result) int { return cmp.Compare(a.wall, b.wall) })
		r := results[len(results)/2]
		figures.row("%s | %d | %d | %.0f | %d | %d", name, len(r.latencies), r.commits, r.rate(), r.percentile(50), r.percentile(99))
		return r.rate()
	}
	var results []result
	for range turns {
		results = append(results, run(8*serveClients))
	}
	batched := addMedian("`serve`", results...)
	single := addMedian("`serve --max-batch 1`", run(64, "--max-batch=1"))
	targets := newTargets(t)
	targets.target("batches give 10x the rate", batched >= 10*single, "%.0fx", batched/single)
	targets.target("600 operations a second (goal: 1,000)", batched >= 600, "%.0f", batched)
	show("serve: 256 clients, 1,000 mappings", figures, targets)
}

func TestServeMemory(t *testing.T) {
	const stages, rounds = 5, 667
	server, _ := startServer(t)
	figures := newTable("operations", "median ms", "resident MiB", "heap goal MiB", "goroutines")
	var resident, latencies []float64
	for stage := 1; stage <= stages; stage++ {
		l := runClients(t, server, rounds)
		// The rate would depend on whether one of the gaps that serve leaves for other writers falls into the stage.
		latencies = append(latencies, float64(l.percentile(50)))
		// Only Linux reports the resident size. The heap goal is twice what the last collection found alive.
		resident = append(resident, server.Metric("process_resident_memory_bytes")/(1<<20))
		figures.row("%d | %.0f | %.0f | %.0f | %.0f", stage*len(l.latencies), latencies[stage-1], resident[stage-1],
			server.Metric("go_memstats_next_gc_bytes")/(1<<20), server.Metric("go_goroutines"))
	}
	growth := resident[stages-1] / resident[0]
	targets := newTargets(t)
	targets.target("flat: the last within 1.25x of the first", growth <= 1.25, "%.2fx", growth)
	speed := latencies[0] / latencies[stages-1]
	// Two stages of one run differ by up to a tenth.
	targets.target("no slower after 10,000", speed >= 0.9, "%.2fx as fast as at first", speed)
	show("serve: memory over 10,000 operations", figures, targets)
}
