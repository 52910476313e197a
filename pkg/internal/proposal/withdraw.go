package proposal

import (
	"context"
	"errors"
	"slices"

	"portctl/pkg/internal/store/gitremote"
	"portctl/pkg/internal/transaction"
)

// withdrawOwned closes the proposals that the change takes back, and deletes their branches, those that are merged too.
// It returns ErrLost if the base has moved meanwhile, as one of them may just have been merged.
func (w writer) withdrawOwned(ctx context.Context, change Change) error {
	branches, err := w.allBranches(ctx)
	if err != nil {
		return err
	}
	var deletions []gitremote.Update
	for _, b := range branches {
		switch {
		case b.Branch == w.repo.ownBranch() || b.to.Base != w.Tip.Branch || !change.Withdraws(b.proposal()):
			continue
		case b.amended && !b.merged:
			w.Warn("branch %s holds commits that are not portctl's, and was not withdrawn: close its request by hand", b.Branch)
			continue
		case b.amended:
			continue
		case w.repo.forge != nil && !b.merged:
			// Every forge also closes a request whose branch is deleted, if a moment later.
			if _, err := w.repo.forge.Close(ctx, b.Branch, w.Tip.Branch); err != nil {
				return err
			}
		}
		deletions = append(deletions, gitremote.Update{Branch: b.Branch, Old: b.ID})
	}
	if len(deletions) == 0 {
		return nil
	}
	failed := w.DeliverAll(ctx, deletions)
	for _, u := range deletions {
		switch err := failed[u.Branch]; {
		case errors.Is(err, transaction.ErrLost):
			return err
		case err != nil:
			w.Warn("branch %s was not withdrawn: delete it (%v)", u.Branch, err)
		case !slices.Contains(w.out.Withdrawn, u.Branch):
			w.out.Withdrawn = append(w.out.Withdrawn, u.Branch)
		}
	}
	return w.RequireSameTip(ctx)
}

// allBranches is branches, with the commits of those that the base contains read as well.
func (w writer) allBranches(ctx context.Context) (branches []branch, err error) {
	relist := false
	err = w.Retry(ctx, "reading the proposals", func() error {
		if branches, err = w.repo.branches(ctx, w.Reading(), relist); err != nil {
			return err
		}
		relist = true
		return w.readContained(ctx, branches)
	})
	return branches, err
}

func (w writer) readContained(ctx context.Context, branches []branch) error {
	var ids []gitremote.ID
	for _, b := range branches {
		if b.contained {
			ids = append(ids, b.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	commits, err := w.Git.Commits(ctx, ids)
	for i, b := range branches {
		if b.contained {
			branches[i] = readBranch(b.Tip, map[gitremote.ID]gitremote.Commit{b.ID: commits[b.ID]})
			branches[i].merged = true
		}
	}
	return err
}
