package proposal

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/forge"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/gitremote"
	"portctl/pkg/internal/transaction"
)

// pushed is what the push branch holds beyond the base.
type pushed struct {
	gitremote.Tip
	commits map[gitremote.ID]gitremote.Commit
}

// foreign returns a commit that portctl did not propose in that form, if there is one.
func (p pushed) foreign() (gitremote.ID, bool) {
	if c, ok := p.commits[p.ID]; ok && proposalFingerprint(p.Branch, c) == "" {
		return p.ID, true
	}
	for id, c := range p.commits {
		if proposalFingerprint(p.Branch, c) == "" {
			return id, true
		}
	}
	return gitremote.ID{}, false
}

func (p pushed) holds(base gitremote.ID, fingerprint string) bool {
	c, ok := p.commits[p.ID]
	return ok && slices.Equal(c.Parents, []gitremote.ID{base}) && proposalFingerprint(p.Branch, c) == fingerprint
}

// propose makes the push branch the base plus one commit, or withdraws it if there is nothing to change.
func (w writer) propose(ctx context.Context, files store.Snapshot, decide Decide) error {
	change, err := w.decide(ctx, files, decide)
	if err != nil {
		return err
	}
	draft, err := w.Draft(change.Change)
	if err != nil {
		return err
	}
	old, err := w.readProposal(ctx)
	if err != nil {
		return err
	}
	if !draft.Changed {
		return w.withdraw(ctx, old)
	}
	if id, found := old.foreign(); found {
		return fault.New(fault.Refused, "branch %s holds commit %.12s, which is not as portctl proposed it", old.Branch, id.String()).
			WithHint("merge or delete that branch, or name another with --push-branch")
	}
	var same bool
	err = w.SignedIfPossible(change.Change, old.Branch, func() error {
		message, fingerprint := withTrailers(w.Writer, w.Message(change.Change), change, w.repo.config.PullRequest)
		if same = old.holds(w.Tip.ID, fingerprint); same {
			w.Outcome.Commit, w.Outcome.Changed = old.ID.String(), true
			return nil
		}
		_, err := w.Commit(ctx, old.Tip, draft, message)
		return err
	})
	if err != nil {
		return err
	}
	w.out.PushedBranch = w.repo.ownBranch()
	if !same {
		if err := w.yieldToOthers(ctx, change); err != nil {
			return err
		}
	}
	return w.request(ctx, w.Message(change.Change), same)
}

func (w writer) readProposal(ctx context.Context) (pushed, error) {
	p := pushed{Tip: gitremote.Tip{Branch: w.repo.ownBranch()}}
	err := w.Retry(ctx, "reading branch "+p.Branch, func() (err error) {
		if p.ID, err = w.Git.Lookup(ctx, p.Branch); err != nil || p.ID.IsZero() {
			return err
		}
		p.commits, err = w.Git.History(ctx, p.ID, w.Tip.ID)
		return err
	})
	return p, err
}

// request opens or updates the pull request, if one is wanted.
func (w writer) request(ctx context.Context, message transaction.Message, same bool) error {
	if w.repo.forge == nil {
		return nil
	}
	w.Progress("opening the pull request")
	r := forge.Request{Head: w.repo.ownBranch(), Base: w.Tip.Branch, Title: message.Subject, Body: message.Text()}
	url, created, err := w.repo.forge.Ensure(ctx, r)
	if err != nil {
		cause := fault.From(err)
		return fault.New(cause.Kind, "pushed branch %s, but cannot open its pull request: %v", w.repo.ownBranch(), err).
			WithDetails(cause.Details...).WithHint("%s", cmp.Or(cause.Hint, "run this again"))
	}
	w.out.PullRequestURL, w.out.PullRequestState = url, "updated"
	if created {
		w.out.PullRequestState = "opened"
	} else if same {
		w.out.PullRequestState = "unchanged"
	}
	if !w.repo.config.AutoMerge {
		return nil
	}
	w.Progress("asking for the merge")
	if err := w.repo.forge.AutoMerge(ctx, w.repo.ownBranch(), w.Tip.Branch); err != nil {
		return fault.New(fault.Failed, "%s is open, but will not merge by itself: %v", url, err).WithHint("%s", fault.From(err).Hint)
	}
	return nil
}

// withdraw takes back a proposal that nobody wants any more, so that it cannot be merged later.
func (w writer) withdraw(ctx context.Context, old pushed) error {
	warn := func(format string, args ...any) { w.Warn("nothing is left to change, "+format, args...) }
	if _, found := old.foreign(); found {
		warn("but branch %s holds commits that are not portctl's, and was left as it is", old.Branch)
		return nil
	}
	if w.repo.forge != nil && !old.ID.IsZero() {
		w.Progress("closing the pull request")
		url, err := w.repo.forge.Close(ctx, old.Branch, w.Tip.Branch)
		if err != nil {
			return err
		}
		if url != "" {
			w.out.PullRequestURL, w.out.PullRequestState = url, "closed"
		}
	}
	if len(old.commits) == 0 {
		return nil
	}
	switch err := w.Deliver(ctx, gitremote.Update{Branch: old.Branch, Old: old.ID}); {
	case errors.Is(err, transaction.ErrLost):
		return err
	case err != nil:
		warn("but branch %s still holds an earlier proposal: delete it (%v)", old.Branch, err)
	default:
		warn("so branch %s, which held an earlier proposal, was deleted", old.Branch)
	}
	return nil
}
