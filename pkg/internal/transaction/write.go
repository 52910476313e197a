package transaction

import (
	"context"
	"errors"
	"slices"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/gitremote"
)

// ErrLost says that a branch moved, and that nothing of this attempt has landed or can.
var ErrLost = errors.New("the branch moved")

// Step is one attempt at a write, on the files of the Writer's tip. It returns ErrLost to get another.
type Step = func(ctx context.Context, w *Writer, files store.Snapshot) error

// Writer is one write on a remote.
type Writer struct {
	*Remote
	step Step

	// Tip is what the current attempt builds on, and Outcome is what it has done.
	Tip     gitremote.Tip
	Outcome Outcome
	files   *gitremote.Snapshot
	// graceCtx outlives the caller's context by the grace period.
	graceCtx context.Context
	// push was connected ahead of need, or is nil.
	push *gitremote.Push
	// refusals counts the rejections that left the tip where it was, and reason is the last of any kind.
	refusals int
	reason   []string
	// asked is when the server was asked for the newest tip that is known.
	asked time.Time
	// lost is how the last attempt was lost, until the next one begins.
	lost    loss
	retries retryPacer
	// keyFailure is why the key in git's configuration did not sign. The next write tries it again.
	keyFailure *fault.Error
}

func (r *Remote) write(ctx context.Context, decide Decide) (Outcome, error) {
	return r.Attempt(ctx, func(ctx context.Context, w *Writer, files store.Snapshot) error {
		change, err := decide(ctx, files)
		return w.Land(ctx, change, err)
	})
}

// Attempt runs step on the branch's tip, and again on a newer one for as long as it loses.
func (r *Remote) Attempt(ctx context.Context, step Step) (Outcome, error) {
	return r.withWriter(ctx, func(w *Writer) error {
		w.step = step
		reuse := r.ReuseTip && !r.known.ID.IsZero()
		r.listing.backToBack = time.Since(r.listing.lastWrite) < backToBack
		if reuse {
			w.Tip = r.known
			if err := r.pacer.wait(ctx); err != nil {
				return err
			}
		}
		r.known = gitremote.Tip{}
		return w.attemptUntilSettled(ctx, reuse)
	})
}

// Once runs a step that may push nothing at all, so it connects for a push only when there is one.
func (r *Remote) Once(ctx context.Context, step Step) (Outcome, error) {
	return r.withWriter(ctx, func(w *Writer) (err error) {
		if w.Tip, w.files, err = r.current(ctx, w.Tip, func() {}); err != nil {
			return err
		}
		w.Outcome = outcomeAt(w.Tip)
		return step(ctx, w, r.Files(w.files))
	})
}

// withWriter fails on what is wrong with the setup before anything is pushed.
func (r *Remote) withWriter(ctx context.Context, use func(*Writer) error) (Outcome, error) {
	defer r.Git.Idle()
	w := &Writer{Remote: r, Tip: gitremote.Tip{Branch: r.Branch}, Outcome: Outcome{Branch: r.Branch}}
	if r.author.Name == "" {
		author, err := findAuthor(r.Config, r.Link)
		if err == nil {
			r.key, err = loadSigningKey(r.Config, author)
		}
		if err != nil {
			return w.Outcome, err
		}
		r.author = author
	}
	var stop func()
	w.graceCtx, stop = withGrace(ctx, r.grace)
	defer stop()
	defer w.disconnect()
	err := use(w)
	return w.Outcome, err
}

// attempt reads, decides and pushes once. With reuse it trusts w.Tip until that matters.
func (w *Writer) attempt(ctx context.Context, reuse bool) error {
	err := w.fetch(ctx, reuse)
	attempts := w.Outcome.Attempts + 1
	w.Outcome = outcomeAt(w.Tip)
	w.Outcome.Attempts = attempts
	if err != nil {
		return err
	}
	w.Verbose("attempt %d on %s at %s", attempts, w.Tip.Branch, w.Tip.ID)
	return w.step(ctx, w, w.Files(w.files))
}

func (w *Writer) fetch(ctx context.Context, reuse bool) error {
	known := gitremote.Tip{Branch: w.Tip.Branch, ID: w.lost.tip}
	w.lost = loss{}
	if reuse {
		known = w.Tip
	}
	if !known.ID.IsZero() {
		w.connect()
		if files, err := w.Git.NextSnapshot(ctx, known.ID); err == nil {
			w.Tip, w.files = known, files
			w.listing.tip, w.listing.reused = known, reuse
			return nil
		}
	}
	w.asked = time.Now()
	tip, files, err := w.current(ctx, w.Tip, w.connect)
	if err == nil {
		w.Tip, w.files = tip, files
	}
	return err
}

// Draft builds the trees of a change on the tip.
func (w *Writer) Draft(change store.Change) (*gitremote.Draft, error) {
	if err := checkFiles(change.Files); err != nil {
		return nil, err
	}
	return w.files.Draft(change.Files)
}

// Land commits a change to the branch itself. Where the decision ended in a refusal, it returns that
// once the tip on which it rests is known to be current.
func (w *Writer) Land(ctx context.Context, change store.Change, refusal error) error {
	if refusal != nil {
		return w.confirmTip(ctx, refusal)
	}
	draft, err := w.Draft(change)
	if err != nil || !draft.Changed {
		return w.confirmTip(ctx, err)
	}
	err = w.SignedIfPossible(change, w.Tip.Branch, func() error {
		start := time.Now()
		commit, err := w.Commit(ctx, w.Tip, draft, w.Message(change))
		if err != nil {
			return err
		}
		w.Git.Adopt(commit)
		w.listing.landed(w.Tip.ID, commit)
		w.known = gitremote.Tip{Branch: w.Tip.Branch, ID: commit}
		w.pacer.pushed(time.Since(start))
		return nil
	})
	if err != nil && fault.From(err).Kind == fault.Refused {
		return w.confirmTip(ctx, err)
	}
	return err
}

// confirmTip returns the result of an attempt that pushes nothing, once its tip is known to be current.
func (w *Writer) confirmTip(ctx context.Context, result error) error {
	if w.listing.reused {
		if err := w.RequireSameTip(ctx); err != nil {
			return err
		}
	}
	w.known = w.Tip
	return result
}

// RequireSameTip returns ErrLost if the branch has moved since the attempt began.
func (w *Writer) RequireSameTip(ctx context.Context) error {
	return w.Retry(ctx, "reading "+w.Source(), func() error {
		now, err := w.Git.Lookup(ctx, w.Tip.Branch)
		if err == nil && now != w.Tip.ID {
			return ErrLost
		}
		return err
	})
}

// Finish makes the commit of a draft, and returns the update that moves target to it.
func (w *Writer) Finish(target gitremote.Tip, draft *gitremote.Draft, message Message) (gitremote.Update, error) {
	committer := w.author
	committer.When = time.Now()
	draft.Message = message.String()
	draft.Message += idTrailer(target.Branch, draft.Commit)
	return draft.Finish(target, committer, w.signer())
}

// Commit finishes a draft and moves target to it.
func (w *Writer) Commit(ctx context.Context, target gitremote.Tip, draft *gitremote.Draft, message Message) (
	gitremote.ID, error,
) {
	update, err := w.Finish(target, draft, message)
	if err == nil {
		err = w.Deliver(ctx, update)
	}
	if err == nil {
		w.Outcome.Commit, w.Outcome.Changed = update.New.String(), true
	}
	return update.New, err
}

// maxUpdates is how many branches one push moves.
const maxUpdates = 50

// DeliverAll moves many branches in few pushes, and returns the error of each that did not move.
// An update that the server does not accept along with the others goes again alone, to a known end.
func (w *Writer) DeliverAll(ctx context.Context, updates []gitremote.Update) map[string]error {
	failed := map[string]error{}
	for chunk := range slices.Chunk(updates, maxUpdates) {
		var accepted map[string]bool
		w.connect()
		if len(chunk) > 1 && w.push.Ready(ctx) == nil {
			accepted = w.push.SendMany(ctx, chunk)
			w.push = nil
		}
		for _, u := range chunk {
			w.refusals = 0
			if !accepted[u.Branch] {
				failed[u.Branch] = w.Deliver(ctx, u)
			}
		}
	}
	return failed
}

func (w *Writer) connect() {
	if w.push == nil {
		w.push = w.Git.Connect(w.graceCtx)
	}
}

func (w *Writer) disconnect() {
	if w.push != nil {
		w.push.Close()
		w.push = nil
	}
}
