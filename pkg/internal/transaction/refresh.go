package transaction

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/forge"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/gitremote"
)

// Rebuild works out a proposal's change again. A change without files says that nothing is left of it.
type Rebuild = func(context.Context, store.Stale) (store.Change, error)

// Action is what Refresh did with a branch.
type Action string

// The actions. A branch is Skipped where it is not Refresh's to touch, and Failed where it should have been rebuilt.
const (
	Current Action = "current"
	Rebuilt Action = "rebuilt"
	Deleted Action = "deleted"
	Skipped Action = "skipped"
	Failed  Action = "failed"
)

// Refreshed is what became of one branch.
type Refreshed struct {
	Branch string
	Action Action
	// Commit is the branch's tip afterwards.
	Commit string
	Reason string
	// Err is set where it Failed.
	Err error
}

// Refresh rebuilds every open proposal on the tip, oldest first, and deletes the branches of those that are over.
// It keeps to the branches in only, if there are any. With dryRun it only says what it would do.
func (r *Repo) Refresh(ctx context.Context, only []string, dryRun bool, rebuild Rebuild) ([]Refreshed, Outcome, error) {
	remote, ok := r.place.(*remote)
	if !ok {
		return nil, Outcome{}, usage("refresh needs --repo").WithHint("pass --repo URL or set PORTCTL_REPO")
	}
	defer remote.git.Idle()
	f := &refresher{writer: &writer{remote: remote}, rebuild: rebuild, only: only, dryRun: dryRun}
	defer f.disconnect()
	var stop func()
	f.graceCtx, stop = withGrace(ctx, remote.grace)
	defer stop()
	err := f.prepare(ctx)
	if err == nil {
		err = f.run(ctx)
	}
	return f.report, f.out, err
}

// refresher is one call of Refresh.
type refresher struct {
	*writer
	rebuild Rebuild
	only    []string
	dryRun  bool

	files retryingSnapshot
	// open are the proposals that hold ports, with the records of those that were rebuilt.
	open    []branch
	report  []Refreshed
	updates []gitremote.Update
	// retitled are the requests whose text no longer fits their change.
	retitled []forge.Request
}

func (f *refresher) run(ctx context.Context) (err error) {
	if f.tip, f.files, err = f.current(ctx, gitremote.Tip{Branch: f.Branch}, func() {}); err != nil {
		return err
	}
	f.out, f.base = outcomeAt(f.tip), f.tip.Branch
	if n := len(f.git.Watched().Tips); n > maxBranches {
		f.warn("there are %d branches under %s, and only the first %d by name are looked at", n, BranchPrefix, maxBranches)
	}
	branches, err := f.allBranches(ctx)
	if err != nil {
		return err
	}
	for _, name := range f.only {
		if !slices.ContainsFunc(branches, func(b branch) bool { return b.Branch == name }) {
			return fault.New(fault.NotFound, "there is no branch %q under %s", name, BranchPrefix).WithHint("`portctl refresh --dry-run` lists them")
		}
	}
	stale := f.sort(branches, f.ended(ctx, branches))
	parents := map[gitremote.ID]gitremote.ID{}
	for _, b := range stale {
		parents[b.ID] = b.commit.Parents[0]
	}
	var compared map[gitremote.ID]gitremote.Comparison
	if err := f.retry(ctx, "reading the proposals", func() (err error) {
		compared, err = f.git.Compare(ctx, parents)
		return err
	}); err != nil {
		return err
	}
	for _, b := range stale {
		f.Progress("rebuilding " + b.Branch)
		if err := f.rebuildOne(ctx, b, compared[b.ID]); ctx.Err() != nil {
			f.report = nil
			return contextError(ctx, err)
		} else if err != nil {
			f.report = append(f.report, Refreshed{Branch: b.Branch, Action: Failed, Commit: b.ID.String(), Reason: err.Error(), Err: err})
		}
	}
	if !f.dryRun {
		f.pushAll(ctx)
	}
	slices.SortFunc(f.report, func(a, b Refreshed) int { return strings.Compare(a.Branch, b.Branch) })
	return nil
}

// ended asks the forge which requests are over. Without one, git alone has to do.
func (f *refresher) ended(ctx context.Context, branches []branch) (ended map[string]forge.State) {
	asked := askedTimes(slices.DeleteFunc(slices.Clone(branches), func(b branch) bool { return b.merged || b.to.Base != f.base }))
	if len(asked) == 0 {
		return nil
	}
	var err error
	if f.forge, err = f.openForge(ctx); err == nil {
		ended, err = f.forge.Ended(ctx, f.base, asked)
	}
	if err != nil {
		f.forge = nil
		f.warn("closed pull requests are taken for open ones, and no title is updated: %v; %s", err, fault.From(err).Hint)
	}
	return ended
}

// sort settles every branch that needs no rebuild, and returns the others.
func (f *refresher) sort(branches []branch, ended map[string]forge.State) (stale []branch) {
	for _, b := range branches {
		note := func(action Action, reason string) {
			f.report = append(f.report, Refreshed{Branch: b.Branch, Action: action, Commit: b.ID.String(), Reason: reason})
		}
		if b.holdsPorts(f.base) && ended[b.Branch] == "" {
			f.open = append(f.open, b)
		}
		switch {
		case len(f.only) > 0 && !slices.Contains(f.only, b.Branch):
		case b.amended:
			note(Skipped, "it holds a commit that is not as portctl proposed it")
		case b.record != "" && b.to.Base != f.base:
			note(Skipped, "it is for another branch")
		case b.merged:
			f.remove(b, "it is merged")
		case ended[b.Branch] != "":
			f.remove(b, "its pull request is "+string(ended[b.Branch]))
		case b.record == "":
			note(Skipped, "it records no request: run its command again")
		case b.commit.Parents[0] == f.tip.ID:
			note(Current, "")
		case !b.holdsPorts(f.base):
			note(Skipped, "it is over 30 days old: run its command again, or delete it")
		default:
			stale = append(stale, b)
		}
	}
	return stale
}

func (f *refresher) remove(b branch, reason string) {
	f.report = append(f.report, Refreshed{Branch: b.Branch, Action: Deleted, Reason: reason})
	f.updates = append(f.updates, gitremote.Update{Branch: b.Branch, Old: b.ID})
	f.open = slices.DeleteFunc(f.open, func(o branch) bool { return o.Branch == b.Branch })
}

// withProposals is a snapshot whose open proposals are known.
type withProposals struct {
	store.Snapshot
	open store.Proposals
}

func (s withProposals) Unwrap() store.Snapshot { return s.Snapshot }

func (s withProposals) Proposals(context.Context) (store.Proposals, error) { return s.open, nil }

func (f *refresher) rebuildOne(ctx context.Context, b branch, c gitremote.Comparison) error {
	files := func(s *gitremote.Snapshot, open store.Proposals) store.Snapshot {
		return withProposals{pathChecked{retryingSnapshot{Snapshot: s, remote: f.remote}}, open}
	}
	open := around(f.open, b.Branch)
	change, err := f.rebuild(ctx, store.Stale{
		Proposal: open.Own, Changed: c.Changed, Parent: b.commit.Parents[0].String(),
		Before: files(c.Before, store.Proposals{Own: open.Own}), After: files(c.After, store.Proposals{}), Base: files(f.files.Snapshot, open),
	})
	if errors.Is(err, store.ErrNotRepeatable) {
		f.report = append(f.report, Refreshed{Branch: b.Branch, Action: Skipped, Commit: b.ID.String(), Reason: err.Error()})
		return nil
	}
	for i := 0; i < len(change.Files) && err == nil; i++ {
		err = checkFile(change.Files[i])
	}
	if err != nil {
		return err
	}
	draft, err := f.files.Draft(change.Files)
	if err != nil {
		return err
	}
	if !draft.Changed {
		f.remove(b, "nothing is left to change")
		return nil
	}
	update, err := f.finish(b, draft, change)
	if err != nil {
		return err
	}
	f.updates = append(f.updates, update)
	f.report = append(f.report, Refreshed{Branch: b.Branch, Action: Rebuilt, Commit: update.New.String()})
	f.open[slices.IndexFunc(f.open, func(o branch) bool { return o.Branch == b.Branch })].record = change.Record
	if title, body := f.describe(change); b.to.PullRequest && !strings.HasPrefix(b.commit.Message, title+"\n\n"+body) {
		f.retitled = append(f.retitled, forge.Request{Head: b.Branch, Base: f.base, Title: title, Body: body})
	}
	return nil
}

// finish makes the commit as a rebase would: the author and what the author added stay, and the committer is new.
func (f *refresher) finish(b branch, draft *gitremote.Draft, change store.Change) (update gitremote.Update, err error) {
	committer, author := f.author, gitremote.ParseAuthor(b.commit.Author)
	if err := checkAuthor(Config{AuthorName: author.Name, AuthorEmail: author.Email}); err != nil {
		return update, err
	}
	defer func(own gitremote.Author) { f.author = own }(committer)
	f.author, f.PushBranch, f.PullRequest, f.Signoff, f.Appendix = author, b.Branch, b.to.PullRequest, b.to.Signoff, b.to.Appendix
	committer.When = time.Now()
	err = f.signedIfPossible(change, func() (err error) {
		draft.Author, draft.Message = b.commit.Author, f.message(change, f.fingerprint(change))
		draft.Message += idTrailer(b.Branch, draft.Commit)
		update, err = draft.Finish(b.Tip, committer, f.signer())
		return err
	})
	return update, err
}

func (f *refresher) pushAll(ctx context.Context) {
	failed := f.deliverAll(ctx, f.updates)
	for _, r := range f.retitled {
		if f.forge != nil && failed[r.Head] == nil {
			if err := f.forge.Update(ctx, r); err != nil {
				f.warn("the pull request of %s still has its old title and text: %v", r.Head, err)
			}
		}
	}
	for i, r := range f.report {
		switch err := failed[r.Branch]; {
		case errors.Is(err, errLost):
			f.report[i] = Refreshed{Branch: r.Branch, Action: Skipped, Reason: "somebody else has just changed it"}
		case err != nil:
			f.report[i] = Refreshed{Branch: r.Branch, Action: Failed, Reason: err.Error(), Err: err}
		}
	}
}
