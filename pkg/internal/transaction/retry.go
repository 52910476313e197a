package transaction

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/gitremote"
)

// Retry calls try until it ends in something other than a transient failure, or ctx ends.
func (r *Remote) Retry(ctx context.Context, what string, try func() error) error {
	defer r.OnStep(what)()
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
	return ContextError(ctx, cmp.Or(last, r.outpaced))
}

// pause waits because of cause, and fails at once where the wait would outlast ctx.
func (r *Remote) pause(ctx context.Context, wait time.Duration, cause error) error {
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
		return ContextError(ctx, cause)
	}
	return nil
}

// ErrSlow marks a timeout before which nothing went wrong.
var ErrSlow = errors.New("the work took too long")

// ContextError is the error for a context that ran out with nothing changed. Its cause may be nil.
func ContextError(ctx context.Context, cause error) error {
	if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fault.New(fault.Failed, "%w", stoppedError{"interrupted, and nothing was changed", ctx.Err()}).WithHint("run this again")
	}
	timeout := stoppedError{"timed out, and nothing was changed", ctx.Err()}
	if cause == nil {
		timeout.err = errors.Join(ctx.Err(), ErrSlow)
		return fault.New(fault.Failed, "%w", timeout).WithHint("run this again with a longer --timeout")
	}
	known := fault.From(cause)
	return fault.New(fault.Failed, "%w: %v", timeout, cause).WithDetails(known.Details...).WithHint("%s", known.Hint)
}

// stoppedError puts a context's error in users' words.
type stoppedError struct {
	text string
	err  error
}

func (s stoppedError) Error() string { return s.text }

func (s stoppedError) Unwrap() error { return s.err }

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}

// withGrace returns a context that ends grace after ctx does.
func withGrace(ctx context.Context, grace time.Duration) (graceCtx context.Context, stop func()) {
	graceCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	release := context.AfterFunc(ctx, func() {
		sleep(graceCtx, grace)
		cancel()
	})
	return graceCtx, func() {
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
