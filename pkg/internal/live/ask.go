package live

import (
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

const (
	// passDelay gathers a burst of events into one pass, and retryDelay paces probes and a server that is away.
	passDelay  = 200 * time.Millisecond
	retryDelay = time.Second
	// failureDelay is how long a failure must stand. A controller updates its objects one after the other.
	failureDelay = 2 * time.Second
)

// Question is what to ask a cluster.
type Question struct {
	Expected []Expected
	// Has reports whether a commit that the cluster names has a mapping as it is expected.
	Has func(ctx context.Context, commit string, e Expected, k ports.Key) (bool, error)
	// Address stands in for the ingress's own.
	Address      string
	Probe, Drift bool
}

// Status asks once.
func (c *Cluster) Status(ctx context.Context, q Question) (Report, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cache := newCache(ctx, c.client)
	report := judge(ctx, cache, q)
	if cache.broken != nil {
		return Report{}, c.unreachable(cache.broken)
	}
	if q.Probe {
		(&prober{passed: map[string]ingress.Verdict{}}).run(ctx, &report)
	}
	return report, nil
}

// Wait asks until the ports are live, a stage fails or ctx ends, and returns the last report. After each pass it
// tells progress the report, or why the cluster could not be read. It returns that error too, if it was the last news.
func (c *Cluster) Wait(ctx context.Context, q Question, progress func(Report, error)) (last Report, trouble error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cache, prober := newCache(ctx, c.client), &prober{waiting: true, passed: map[string]ingress.Verdict{}}
	cache.changed = make(chan struct{}, 1)
	last = Report{Ports: []Port{}, Drift: []Drift{}}
	for confirming := false; ; {
		// Watches are not in step with each other, so an outcome counts only if a fresh read after it agrees.
		cache.begin(confirming)
		report := judge(ctx, cache, q)
		if q.Probe && cache.broken == nil {
			prober.run(ctx, &report)
		}
		switch {
		case ctx.Err() != nil:
			last.Live = false
			return last, trouble
		case cache.broken != nil:
			trouble, confirming = c.unreachable(cache.broken), false
		case report.final() && confirming:
			progress(report, nil)
			return report, nil
		case report.final():
			if last, trouble, confirming = report, nil, true; report.has(ingress.Failed) {
				pause(ctx, failureDelay, nil)
			}
			continue
		default:
			last, trouble, confirming = report, nil, false
		}
		progress(last, trouble)
		pause(ctx, retryDelay, cache.changed)
	}
}

func pause(ctx context.Context, limit time.Duration, changed <-chan struct{}) {
	select {
	case <-ctx.Done():
	case <-time.After(limit):
	case <-changed:
		time.Sleep(passDelay)
	}
}

// Identify returns those of the repo's clusters that this one may be: the one whose root it applies, else
// the one that its context is named after, else all of them.
func (c *Cluster) Identify(ctx context.Context, clusters []*deploy.Cluster) []*deploy.Cluster {
	if len(clusters) < 2 {
		return clusters
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	appliers, _ := newCache(ctx, c.client).List(queryFor(kustomization, "")) // the name may still tell
	for _, is := range []func(*deploy.Cluster) bool{
		func(cluster *deploy.Cluster) bool {
			return cluster.Root != "" && slices.ContainsFunc(appliers, func(o ingress.LiveObject) bool {
				return samePath(ingress.Decode[fluxObject](o).Spec.Path, cluster.Root)
			})
		},
		// Tools put a user or an account before the cluster's name.
		func(cluster *deploy.Cluster) bool {
			return cluster.Name == path.Base(strings.ReplaceAll(c.Context, "@", "/"))
		},
	} {
		if found := slices.DeleteFunc(slices.Clone(clusters), func(cluster *deploy.Cluster) bool { return !is(cluster) }); len(found) == 1 {
			return found
		}
	}
	return clusters
}
