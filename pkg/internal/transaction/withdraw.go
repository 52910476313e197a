package transaction

import (
	"context"
	"errors"
	"slices"

	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/gitremote"
)

// maxUpdates is how many branches one push moves.
const maxUpdates = 50

// withdrawPicked closes the picked proposals and deletes their branches, those that are merged too.
// It returns errLost if the base has moved meanwhile, as one of them may just have been merged.
func (w *writer) withdrawPicked(ctx context.Context, picks func(store.Proposal) bool) error {
	branches, err := w.allBranches(ctx)
	if err != nil {
		return err
	}
	var deletions []gitremote.Update
	for _, b := range branches {
		switch {
		case b.Branch == w.PushBranch || b.to.Base != w.tip.Branch || !picks(store.Proposal{Branch: b.Branch, Record: b.record}):
			continue
		case b.amended && !b.merged:
			w.warn("branch %s holds commits that are not portctl's, and was not withdrawn: close its request by hand", b.Branch)
			continue
		case b.amended:
			continue
		case w.forge != nil && !b.merged:
			// Every forge also closes a request whose branch is deleted, if a moment later.
			if _, err := w.forge.Close(ctx, b.Branch, w.tip.Branch); err != nil {
				return err
			}
		}
		deletions = append(deletions, gitremote.Update{Branch: b.Branch, Old: b.ID})
	}
	if len(deletions) == 0 {
		return nil
	}
	failed := w.deliverAll(ctx, deletions)
	for _, u := range deletions {
		switch err := failed[u.Branch]; {
		case errors.Is(err, errLost):
			return err
		case err != nil:
			w.warn("branch %s was not withdrawn: delete it (%v)", u.Branch, err)
		case !slices.Contains(w.withdrawn, u.Branch):
			w.withdrawn = append(w.withdrawn, u.Branch)
		}
	}
	now, err := w.lookup(ctx, w.tip.Branch)
	if err == nil && now != w.tip.ID {
		return errLost
	}
	return err
}

// allBranches is branches, with the commits of those that the base contains read as well.
func (w *writer) allBranches(ctx context.Context) (branches []branch, err error) {
	relist := false
	err = w.retry(ctx, "reading the proposals", func() error {
		if branches, err = w.branches(ctx, w.tip, relist); err != nil {
			return err
		}
		relist = true
		return w.readContained(ctx, branches)
	})
	return branches, err
}

func (w *writer) readContained(ctx context.Context, branches []branch) error {
	var ids []gitremote.ID
	for _, b := range branches {
		if b.contained {
			ids = append(ids, b.ID)
		}
	}
	if len(ids) == 0 {
		return nil
	}
	commits, err := w.git.Commits(ctx, ids)
	for i, b := range branches {
		if b.contained {
			branches[i] = readBranch(b.Tip, map[gitremote.ID]gitremote.Commit{b.ID: commits[b.ID]})
			branches[i].merged = true
		}
	}
	return err
}

// deliverAll moves many branches in few pushes, and returns the error of each that did not move.
// An update that the server does not accept along with the others goes again alone, to a known end.
func (w *writer) deliverAll(ctx context.Context, updates []gitremote.Update) map[string]error {
	failed := map[string]error{}
	for chunk := range slices.Chunk(updates, maxUpdates) {
		var accepted map[string]bool
		if w.connect(); len(chunk) > 1 && w.push.Ready(ctx) == nil {
			accepted, w.push = w.push.SendMany(ctx, chunk), nil
		}
		for _, u := range chunk {
			if w.refusals = 0; !accepted[u.Branch] {
				failed[u.Branch] = w.deliver(ctx, u)
			}
		}
	}
	return failed
}
