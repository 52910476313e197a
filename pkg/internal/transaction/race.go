package transaction

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"portctl/pkg/internal/fault"
)

// attemptUntilSettled makes attempts until one is not lost, or ctx ends.
func (w *Writer) attemptUntilSettled(ctx context.Context, reuse bool) error {
	defer func() { w.outpaced = nil }()
	w.asked = time.Now()
	for ; ; reuse = false {
		err := w.attempt(ctx, reuse)
		if !errors.Is(err, ErrLost) {
			return err
		}
		w.pacer.lost()
		w.outpaced = w.tooManyRaces()
		if reuse {
			continue // An old tip is no sign of many writers.
		}
		w.lost.window = cmp.Or(w.lost.window, time.Since(w.asked))
		pause := drawPause(ctx, w.retries.spreadAfter(w.lost))
		w.Verbose("lost the race; next attempt in %s", pause.Round(time.Millisecond))
		if pause > 0 {
			w.lost = loss{} // Its tip will be old.
			w.awaitTurn(ctx, pause)
		}
		if ctx.Err() != nil {
			return ContextError(ctx, w.outpaced)
		}
	}
}

func (w *Writer) awaitTurn(ctx context.Context, pause time.Duration) {
	w.Progress(fmt.Sprintf("%s is busy; waiting for attempt %d", w.Tip.Branch, w.Outcome.Attempts+1))
	w.disconnect()
	sleep(ctx, pause)
}

func (w *Writer) tooManyRaces() error {
	return fault.New(fault.Failed, "%s kept moving through %d attempts", w.Tip.Branch, w.Outcome.Attempts).
		WithDetails(w.reason...).WithHint("run this again, with a longer --timeout if the repo stays this busy")
}
