package transaction

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/gitremote"
)

// retry calls try until it ends in something other than a transient failure, or ctx ends.
func (r *remote) retry(ctx context.Context, what string, try func() error) error {
	var pauses backoff
	var last error
	for ctx.Err() == nil {
		r.Progress(what)
		err := try()
		transient, ok := errors.AsType[*gitremote.Transient](err)
		if err != nil && ctx.Err() != nil {
			break
		}
		if !ok {
			return err
		}
		last = err
		if err := r.pause(ctx, pauses.next(transient), last); err != nil {
			return err
		}
	}
	if last == nil {
		last = fault.New(fault.Failed, "still %s", what).WithHint("run this again, with a longer --timeout if the server is slow")
	}
	return ended(ctx, last)
}

// pause waits because of cause, and fails at once where the wait would outlast ctx.
func (r *remote) pause(ctx context.Context, wait time.Duration, cause error) error {
	if wait <= 0 {
		return nil
	}
	transient, ok := errors.AsType[*gitremote.Transient](cause)
	if deadline, bounded := ctx.Deadline(); bounded && ok && transient.After > time.Until(deadline) {
		return fault.New(fault.Failed, "%v, and asks for a pause of %s", cause, transient.After.Round(time.Second)).
			WithDetails(fault.From(cause).Details...).WithHint("run this again later, or with a longer --timeout")
	}
	r.Progress(fmt.Sprintf("%v; trying again in %s", cause, wait.Round(100*time.Millisecond)))
	if !sleep(ctx, wait) {
		return ended(ctx, cause)
	}
	return nil
}

// ended is the error for a context that ran out with nothing changed. Its cause may be nil.
func ended(ctx context.Context, cause error) error {
	if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fault.New(fault.Failed, "%w", stopped{"interrupted, and nothing was changed", ctx.Err()}).WithHint("run this again")
	}
	timeout := stopped{"timed out, and nothing was changed", ctx.Err()}
	if cause == nil {
		return fault.New(fault.Failed, "%w", timeout).WithHint("run this again with a longer --timeout")
	}
	known := fault.From(cause)
	return fault.New(fault.Failed, "%w: %v", timeout, cause).WithDetails(known.Details...).WithHint("%s", known.Hint)
}

// stopped puts a context's error in users' words.
type stopped struct {
	text string
	err  error
}

func (s stopped) Error() string { return s.text }

func (s stopped) Unwrap() error { return s.err }

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}

// outlast returns a context that ends grace after ctx does.
func outlast(ctx context.Context, grace time.Duration) (lasting context.Context, stop func()) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	release := context.AfterFunc(ctx, func() {
		sleep(lasting, grace)
		cancel()
	})
	return lasting, func() {
		release()
		cancel()
	}
}

// backoff spaces out the tries after transient failures.
type backoff struct {
	step time.Duration
}

func (b *backoff) next(failure *gitremote.Transient) time.Duration {
	b.step = min(max(2*b.step, 100*time.Millisecond), 4*time.Second)
	return failure.After + b.step/2 + rand.N(b.step/2)
}

// jitter is the pause after a lost race. Only one writer wins in the time that an attempt takes, so
// a crowd has to spread over many such times.
func (w *writer) jitter(ctx context.Context, losses int, attempt time.Duration) time.Duration {
	slots := time.Duration(16)
	switch {
	case w.behind >= 3: // Only a writer on a known tip is that fast. Waiting would just miss its gaps.
		slots = 1
	case losses == 1: // One loss may be bad luck.
		slots = 3
	case w.ReuseTip: // Clients are waiting.
		slots = 6
	}
	spread := min(slots*max(attempt, 10*time.Millisecond), 20*time.Second)
	if deadline, ok := ctx.Deadline(); ok {
		spread = min(spread, time.Until(deadline)/3)
	}
	return rand.N(max(spread, attempt, 1))
}

// turns keeps a writer that pushes on a known tip from shutting out all others. It needs one round
// trip for a commit where they need four, so under steady load they would lose every race.
type turns struct {
	streak             int
	took               time.Duration
	lastPush, lastLoss time.Time
}

func (t *turns) lost() { t.streak, t.lastLoss = 0, time.Now() }

func (t *turns) pushed(took time.Duration) {
	t.streak++
	t.took, t.lastPush = took, time.Now()
}

// wait leaves a gap after a run of pushes, and does so more often while others are known to write.
func (t *turns) wait(ctx context.Context) error {
	quota := 24
	if time.Since(t.lastLoss) < 10*time.Second {
		quota = 4
	}
	gap := min(6*t.took, 2*time.Second) - time.Since(t.lastPush)
	if gap > 0 && t.streak < quota {
		return nil
	}
	t.streak = 0
	if gap > 0 && !sleep(ctx, gap) {
		return ended(ctx, nil)
	}
	return nil
}
