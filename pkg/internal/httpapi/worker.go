package httpapi

import (
	"context"
	"fmt"
	"time"

	"portctl/pkg/internal/client"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/store"
)

// maxGather is the most that a batch is held back for more requests.
const maxGather = 20 * time.Millisecond

// worker is the only user of the repo.
type worker struct {
	*server
	// client's ingress is pinned by the start, so that discovery runs once.
	client  *client.Client
	started bool
	// counted is when the numbers were last counted.
	counted time.Time
	// expired is when it last closed what was due, and due is when the next port of its ingress is.
	expired, due time.Time
}

func newWorker(s *server) (*worker, error) {
	c := s.Repo
	c.ReuseTip, c.OnPush = true, s.metrics.pushed
	c.Verbose = func(format string, args ...any) { s.Log.Debug("git", "step", fmt.Sprintf(format, args...)) }
	c.Access.Verbose = c.Verbose
	opened, err := client.Open(client.Config{Repo: c, Where: s.Where, Env: s.Env, Timeout: s.Timeout})
	return &worker{server: s, client: opened}, err
}

// run works until ctx ends. It fails only where the start can never succeed.
func (w *worker) run(ctx context.Context) error {
	defer w.queue.close()
	for ctx.Err() == nil {
		if w.health.ready() && time.Since(w.counted) < w.refresh {
			if time.Now().Before(w.nextExpiry()) {
				w.work(ctx)
			} else {
				w.expire(ctx)
			}
			continue
		}
		err := w.check(ctx)
		if ctx.Err() != nil {
			break
		}
		if err != nil && !w.started && !passing(err) {
			return err
		}
		if w.learn(err); err != nil {
			w.queue.reject(ofRepo(err))
			w.idle(ctx, w.retry)
		}
	}
	return nil
}

// passing reports an error that may go away without a change to the flags or the files.
func passing(err error) bool {
	kind := fault.From(err).Kind
	return kind == fault.Failed || kind == fault.Unknown
}

// work runs the next batch, or waits for one.
func (w *worker) work(ctx context.Context) {
	jobs := w.queue.next(w.MaxBatch)
	if len(jobs) == 0 {
		w.idle(ctx, min(w.refresh-time.Since(w.counted), time.Until(w.nextExpiry())))
		return
	}
	if jobs[0].isListing() {
		w.list(ctx, jobs)
		return
	}
	start := time.Now()
	answers := w.write(ctx, jobs)
	w.metrics.batched(len(jobs), start)
	crowd := w.queue.length() + len(jobs)
	for j, a := range answers {
		j.done <- a
	}
	if crowd > 1 {
		w.gather(ctx, min(crowd, w.MaxBatch), min(time.Since(start)/8, maxGather))
	}
}

// gather gives the clients that were just answered a moment to send their next request. Otherwise
// they would miss the next commit by a hair, and each commit would carry only half of a crowd.
func (w *worker) gather(ctx context.Context, crowd int, limit time.Duration) {
	for end := time.Now().Add(limit); w.queue.length() < crowd && time.Now().Before(end) && ctx.Err() == nil; {
		w.idle(ctx, time.Until(end))
	}
}

// idle waits until a request comes or the time has passed.
func (w *worker) idle(ctx context.Context, wait time.Duration) {
	select {
	case <-w.queue.arrived:
	case <-time.After(wait):
	case <-ctx.Done():
	}
}

// check finds out whether the repo can be used, and counts what other writers have done.
func (w *worker) check(ctx context.Context) error {
	if !w.started {
		return w.start(ctx)
	}
	_, err := w.client.Read(ctx, func(ctx context.Context, snap store.Snapshot) error {
		census, err := report.Count(ctx, snap, w.client.Where, w.Env())
		if err == nil {
			w.publish(census)
		}
		return err
	})
	return err
}

// start finds the ingress, records the settings and fills the pool, in one commit.
func (w *worker) start(ctx context.Context) error {
	verbs := []operation.Verb{operation.Open{}}
	if w.Settings != nil {
		verbs = []operation.Verb{operation.Init{Pool: *w.Settings}, operation.Open{}}
	}
	var d decision
	out, err := w.client.Write(ctx, client.Options{}, func(ctx context.Context, snap store.Snapshot) (_ operation.Decision, err error) {
		d, err = w.decide(ctx, snap, verbs)
		for i := 0; i < len(d.Results) && err == nil; i++ {
			// A pool that a rule keeps from growing still leaves mappings to remove.
			if e := d.Results[i].Err; e != nil && (i < len(verbs)-1 || fault.From(e).Kind != fault.Refused) {
				err = e
			}
		}
		return d.Decision, err
	})
	if err != nil {
		return err
	}
	w.client.Where, w.started = d.Source.Again, true
	w.Log.Info("serving", "file", d.Source.File, "ingress", d.Source.Object, "branch", out.Branch)
	for _, r := range d.Results {
		if r.Err != nil {
			w.Log.Warn("cannot fill the pool", errorAttrs(r.Err)...)
		}
		for _, note := range r.Notes {
			w.Log.Info("note", "text", note)
		}
	}
	w.landed(d, out.Outcome)
	return nil
}

func (w *worker) publish(census report.Census) {
	w.metrics.count(census)
	w.counted, w.due = time.Now(), census.Due
}

// learn records how a use of the repo ended, and logs only what is news.
func (w *worker) learn(err error) {
	before, wasReady := w.health.failure(), w.health.ready()
	w.health.set(err)
	switch {
	case err == nil && !wasReady:
		w.Log.Info("ready")
	case err != nil && (before == nil || before.Error() != err.Error()):
		w.Log.Error("not ready", errorAttrs(err)...)
	}
}

func errorAttrs(err error) []any {
	f := fault.From(err)
	attrs := []any{"error", f.Error(), "hint", f.Hint}
	if len(f.Details) > 0 {
		attrs = append(attrs, "details", f.Details)
	}
	return attrs
}
