package transaction

import (
	"context"
	"errors"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/gitremote"
)

// errLost says that the tip moved, and that nothing of this attempt has landed or can.
var errLost = errors.New("the branch moved")

// writer is one call of Write on a remote.
type writer struct {
	*remote
	decide Decide

	// tip is what the current attempt builds on.
	tip gitremote.Tip
	out Outcome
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
	// withdrawn are the branches of other proposals that any attempt has taken back.
	withdrawn []string
}

func (r *remote) write(ctx context.Context, decide Decide) (Outcome, error) {
	defer r.git.Idle()
	w := &writer{remote: r, decide: decide, tip: gitremote.Tip{Branch: r.Branch}, out: Outcome{Branch: r.Branch}}
	if err := w.prepare(ctx); err != nil {
		return w.out, err
	}
	var stop func()
	w.graceCtx, stop = withGrace(ctx, r.grace)
	defer stop()

	reuse := r.ReuseTip && r.PushBranch == "" && !r.known.ID.IsZero()
	r.proposals.backToBack = time.Since(r.proposals.lastWrite) < backToBack
	if reuse {
		w.tip = r.known
		if err := r.pacer.wait(ctx); err != nil {
			return w.out, err
		}
	}
	r.known = gitremote.Tip{}
	err := w.attemptUntilSettled(ctx, reuse)
	w.out.Withdrawn = w.withdrawn
	return w.out, err
}

// prepare fails on what is wrong with the setup before anything is pushed.
func (w *writer) prepare(ctx context.Context) (err error) {
	if w.author.Name == "" {
		author, err := findAuthor(w.Config, w.link)
		if err == nil {
			w.key, err = loadSigningKey(w.Config, author)
		}
		if err != nil {
			return err
		}
		w.author = author
	}
	if w.PullRequest {
		w.forge, err = w.openForge(ctx)
	}
	return err
}

// attempt reads, decides and pushes once. With reuse it trusts w.tip until that matters.
func (w *writer) attempt(ctx context.Context, reuse bool) error {
	files, err := w.snapshot(ctx, reuse)
	attempts := w.out.Attempts + 1
	w.out = outcomeAt(w.tip)
	w.out.Attempts = attempts
	if err != nil {
		return err
	}
	w.Verbose("attempt %d on %s at %s", attempts, w.tip.Branch, w.tip.ID)
	if w.PushBranch != "" {
		return w.propose(ctx, files)
	}
	change, draft, err := w.draft(ctx, files)
	if err != nil || !draft.Changed {
		return w.confirmTip(ctx, reuse, err)
	}
	err = w.signedIfPossible(change, func() error { return w.commitToBranch(ctx, draft, change) })
	if err != nil && fault.From(err).Kind == fault.Refused {
		return w.confirmTip(ctx, reuse, err)
	}
	return err
}

func (w *writer) commitToBranch(ctx context.Context, draft *gitremote.Draft, change store.Change) error {
	start := time.Now()
	commit, err := w.commit(ctx, w.tip, draft, change, "")
	if err != nil {
		return err
	}
	w.git.Adopt(commit)
	w.proposals.follow(w.tip.ID, commit)
	w.known = gitremote.Tip{Branch: w.tip.Branch, ID: commit}
	w.pacer.pushed(time.Since(start))
	return nil
}

func (w *writer) snapshot(ctx context.Context, reuse bool) (retryingSnapshot, error) {
	known := gitremote.Tip{Branch: w.tip.Branch, ID: w.lost.tip}
	if w.lost = (loss{}); reuse {
		known = w.tip
	}
	if !known.ID.IsZero() {
		w.connect()
		if files, err := w.git.NextSnapshot(ctx, known.ID); err == nil {
			w.tip = known
			return retryingSnapshot{Snapshot: files, remote: w.remote, tip: w.tip, reused: reuse}, nil
		}
	}
	w.asked = time.Now()
	tip, files, err := w.current(ctx, w.tip, w.connect)
	if err == nil {
		w.tip = tip
	}
	return files, err
}

func (w *writer) draft(ctx context.Context, files retryingSnapshot) (store.Change, *gitremote.Draft, error) {
	change, err := w.decide(ctx, files)
	if err == nil && change.Withdraws != nil {
		err = w.withdrawPicked(ctx, change.Withdraws)
	}
	if err != nil {
		return change, nil, err
	}
	draft, err := files.Draft(change.Files)
	return change, draft, err
}

// confirmTip returns the result of an attempt that pushes nothing, once its tip is known to be current.
func (w *writer) confirmTip(ctx context.Context, reused bool, result error) error {
	if reused {
		now, err := w.lookup(ctx, w.tip.Branch)
		if err != nil {
			return err
		}
		if now != w.tip.ID {
			return errLost
		}
	}
	w.known = w.tip
	return result
}

func (w *writer) lookup(ctx context.Context, branch string) (id gitremote.ID, err error) {
	err = w.retry(ctx, "reading "+w.source(), func() (err error) {
		id, err = w.git.Lookup(ctx, branch)
		return err
	})
	return id, err
}

// commit finishes a draft and moves target to it. A proposal has a fingerprint.
func (w *writer) commit(ctx context.Context, target gitremote.Tip, draft *gitremote.Draft, change store.Change, fingerprint string) (gitremote.ID, error) {
	author := w.author
	author.When = time.Now()
	draft.Message = w.message(change, fingerprint)
	draft.Message += idTrailer(target.Branch, draft.Commit)
	update, err := draft.Finish(target, author, w.signer())
	if err == nil {
		err = w.deliver(ctx, update)
	}
	if err == nil {
		w.out.Commit, w.out.Changed = update.New.String(), true
	}
	return update.New, err
}

func (w *writer) connect() {
	if w.push == nil {
		w.push = w.git.Connect(w.graceCtx)
	}
}

func (w *writer) disconnect() {
	if w.push != nil {
		w.push.Close()
		w.push = nil
	}
}
