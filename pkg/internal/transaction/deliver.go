package transaction

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/gitremote"
)

// maxRefusals ends a write on a branch so busy that each refusal is followed by somebody else's commit.
const maxRefusals = 5

var errNoAnswer = errors.New("the server has not answered the push")

// delivery takes one update to a known end. It never reads meaning into a server's words. Where the
// answer is anything but "ok", it looks at the branch:
//
//   - the commit is in its history: landed;
//   - it has moved elsewhere: lost, and no copy can land now, as each names the old tip;
//   - it has not moved: the same update goes again, which can be applied only once.
type delivery struct {
	*Writer
	update gitremote.Update
	began  time.Time

	// sending ends with the grace period, or as soon as a copy is accepted.
	sending     context.Context
	stopSending context.CancelFunc
	senders     sync.WaitGroup
	answers     chan gitremote.Answer
	accepted    atomic.Bool

	// open counts the copies that still wait for an answer. unanswered is set once one has ended without.
	open       int
	unanswered bool
	// overloaded is the doubt that a bare 503 leaves, until a pause and a check of the branch show that nothing came of it.
	overloaded bool
	// answerTimeout is how long to wait for an answer before looking.
	answerTimeout time.Duration
	pauses        backoff
	// firstRefusal is when the server first gave an answer that another try is unlikely to change.
	firstRefusal time.Time
	// last is the latest thing that went wrong, and refused says that it is the server's decision.
	last    error
	refused bool
}

// Deliver returns nil once update has landed, or ErrLost, or an error for users.
func (w *Writer) Deliver(ctx context.Context, update gitremote.Update) error {
	d := &delivery{Writer: w, update: update, began: time.Now(), answers: make(chan gitremote.Answer), answerTimeout: w.stallTimeout}
	d.sending, d.stopSending = context.WithCancel(w.graceCtx)
	err := d.run(ctx)
	d.stopSending()
	d.senders.Wait()

	result := "failed"
	switch {
	case err == nil || d.accepted.Load():
		result, err = "landed", nil
	case errors.Is(err, ErrLost):
		result = "lost"
	case d.inDoubt():
		result, err = "unknown", d.unknown(err)
	case d.refused:
		result = "refused"
	}
	w.Verbose("push of %s to %s: %s", update.New, update.Branch, result)
	w.OnPush(result)
	return err
}

func (d *delivery) inDoubt() bool { return d.open > 0 || d.unanswered || d.overloaded }

// contextFor returns the context to go on under. Only doubt is worth the grace period.
func (d *delivery) contextFor(ctx context.Context) context.Context {
	if d.inDoubt() {
		return d.sending
	}
	return ctx
}

func (d *delivery) run(ctx context.Context) error {
	for {
		// After a refusal, the copies under way have to come back, or a slow refusal would stay in doubt for ever.
		if d.open == 0 || d.firstRefusal.IsZero() {
			if err := d.send(d.contextFor(ctx)); err != nil {
				return err
			}
		}
		if d.listing.relistSoon {
			d.listing.relistSoon = false
			_ = d.Git.Rewatch(d.sending, d.Tip.Branch) // It ends once the push is accepted, and a draw can list them itself.
		}
		answer := d.await(ctx)
		if answer.Verdict == gitremote.Accepted {
			return nil
		}
		if err := d.noteAnswer(d.contextFor(ctx), answer); err != nil {
			return err
		}
		if moved, err := d.look(ctx); moved || err != nil {
			return err
		}
		if d.overloaded = false; answer.Overloaded && ctx.Err() != nil && !d.inDoubt() {
			return ContextError(ctx, d.last)
		}
		if err := d.allowResend(d.contextFor(ctx), answer); err != nil {
			return err
		}
	}
}

// send starts one more copy of the update on its way.
func (d *delivery) send(ctx context.Context) error {
	err := d.Retry(ctx, "pushing to "+d.Source(), func() error {
		d.connect()
		err := d.push.Ready(ctx)
		if err != nil {
			d.disconnect()
		}
		return err
	})
	if err != nil {
		return err
	}
	push := d.push
	d.push = nil
	d.open++
	d.senders.Go(func() {
		defer context.AfterFunc(d.sending, push.Abort)()
		answer := push.Send(d.update)
		if answer.Verdict == gitremote.Accepted {
			d.accepted.Store(true)
			d.stopSending()
		}
		select {
		case d.answers <- answer:
		case <-d.sending.Done():
		}
	})
	return nil
}

// await returns the next answer, or an Unanswered one that stands for silence.
func (d *delivery) await(ctx context.Context) gitremote.Answer {
	silence, interrupted := time.NewTimer(d.answerTimeout), ctx.Done()
	defer silence.Stop()
	for {
		select {
		case answer := <-d.answers:
			d.open--
			d.overloaded = answer.Overloaded
			d.unanswered = d.unanswered || answer.Verdict == gitremote.Unanswered && !answer.Overloaded
			return answer
		case <-interrupted:
			interrupted = nil
			d.Progress("finding out whether the push has landed")
			silence.Reset(d.grace / 5)
			continue
		case <-silence.C:
			d.answerTimeout *= 2
		case <-d.sending.Done():
		}
		if d.accepted.Load() {
			return gitremote.Answer{Verdict: gitremote.Accepted}
		}
		return gitremote.Answer{Err: errNoAnswer}
	}
}

// noteAnswer notes an answer, and waits for as long as it calls for before the branch is looked at.
func (d *delivery) noteAnswer(ctx context.Context, answer gitremote.Answer) error {
	d.last, d.refused = answer.Err, answer.Verdict == gitremote.Rejected
	if d.refused {
		d.reason = answer.Reason
		d.last = fault.New(fault.Failed, "%s refused the push to %s", d.Source(), d.update.Branch).
			WithDetails(answer.Reason...).WithHint("%s", refusalHint(answer.Reason, d.update.Branch != d.Tip.Branch))
	}
	d.Verbose("push: %v", d.last)
	var pause time.Duration
	transient, ok := errors.AsType[*gitremote.Transient](d.last)
	switch {
	case ok:
		pause = d.pauses.next(transient)
	case answer.Verdict == gitremote.NotTaken && !d.inDoubt():
		return d.last
	case d.refused && !d.firstRefusal.IsZero():
		pause = d.lockWait - time.Since(d.firstRefusal)
	}
	return d.pause(ctx, pause, d.last)
}

// allowResend returns nil if the update should go again, now that the branch is known not to have moved.
// A first refusal may come from another writer's lock. A second one, once any lock would have moved the
// branch, is final.
func (d *delivery) allowResend(ctx context.Context, answer gitremote.Answer) error {
	if _, transient := errors.AsType[*gitremote.Transient](d.last); transient || errors.Is(answer.Err, errNoAnswer) {
		return nil
	}
	first := d.firstRefusal.IsZero()
	if first {
		d.firstRefusal = time.Now()
	}
	d.refusals++
	switch {
	case !d.inDoubt() && (!first || d.refusals >= maxRefusals):
		return d.last
	case d.open == 0 && time.Since(d.firstRefusal) > d.grace:
		return d.last
	case first:
		return d.pause(ctx, d.lockWait/4, d.last)
	}
	return d.pause(ctx, 2*d.lockWait, d.last)
}

func (d *delivery) unknown(err error) error {
	cause := fault.From(err)
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		cause = fault.From(d.last) // Its message would claim that nothing was changed.
	}
	what, hint := "commit "+d.update.New.String(), fmt.Sprintf(
		"before running this again, see in a clone whether it has landed: `git fetch && git branch -r --contains %s`", d.update.New)
	if d.update.New.IsZero() {
		what, hint = "the deletion", "see `git ls-remote` for whether the branch is still there"
	}
	return fault.New(fault.Unknown, "%s was sent to branch %s of %s, and its outcome is unknown: %v", what, d.update.Branch, d.Source(), cause).
		WithDetails(cause.Details...).WithHint("%s", hint)
}
