package proposal

import (
	"context"
	"errors"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/forge"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/gitremote"
	"portctl/pkg/internal/transaction"
	"portctl/pkg/internal/workspace"
)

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
	// Result is that of its request, where it was Rebuilt.
	Result operation.Result
}

// Refresh rebuilds every open proposal on the tip, oldest first, and deletes the branches of those that are over.
// It keeps to the branches in only, if there are any. With dryRun it only says what it would do.
func (r *Repo) Refresh(ctx context.Context, env workspace.Env, only []string, dryRun bool) ([]Refreshed, Outcome, error) {
	if r.Remote == nil {
		return nil, Outcome{}, fault.New(fault.Usage, "refresh needs --repo").
			WithHint("proposals are branches of the remote: pass --repo URL or set PORTCTL_REPO")
	}
	f := &refresher{rebuilder: rebuilder{env: env}, only: only, dryRun: dryRun}
	out, err := r.Remote.Once(ctx, func(ctx context.Context, w *transaction.Writer, files store.Snapshot) error {
		f.writer, f.files = writer{Writer: w, repo: r}, files
		return f.run(ctx)
	})
	return f.report, Outcome{Outcome: out}, err
}

// refresher is one call of Refresh.
type refresher struct {
	writer
	rebuilder rebuilder
	only      []string
	dryRun    bool

	files store.Snapshot
	// open are the proposals that hold ports, with the records of those that were rebuilt.
	open    []branch
	report  []Refreshed
	updates []gitremote.Update
	// retitled are the requests whose text no longer fits their change.
	retitled []forge.Request
}

func (f *refresher) run(ctx context.Context) error {
	if n := len(f.Git.Watched().Tips); n > maxBranches {
		f.Warn("there are %d branches under %s, and only the first %d by name are looked at", n, BranchPrefix, maxBranches)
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
	if err := f.Retry(ctx, "reading the proposals", func() (err error) {
		compared, err = f.Git.Compare(ctx, parents)
		return err
	}); err != nil {
		return err
	}
	for _, b := range stale {
		f.Progress("rebuilding " + b.Branch)
		if err := f.rebuildOne(ctx, b, compared[b.ID]); ctx.Err() != nil {
			f.report = nil
			return transaction.ContextError(ctx, err)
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
	asked := askedTimes(slices.DeleteFunc(slices.Clone(branches), func(b branch) bool { return b.merged || b.to.Base != f.Tip.Branch }))
	if len(asked) == 0 {
		return nil
	}
	var err error
	if f.repo.forge, err = f.repo.openForge(ctx); err == nil {
		ended, err = f.repo.forge.Ended(ctx, f.Tip.Branch, asked)
	}
	if err != nil {
		f.repo.forge = nil
		f.Warn("closed pull requests are taken for open ones, and no title is updated: %v; %s", err, fault.From(err).Hint)
	}
	return ended
}

// sort settles every branch that needs no rebuild, and returns the others.
func (f *refresher) sort(branches []branch, ended map[string]forge.State) (stale []branch) {
	for _, b := range branches {
		note := func(action Action, reason string) {
			f.report = append(f.report, Refreshed{Branch: b.Branch, Action: action, Commit: b.ID.String(), Reason: reason})
		}
		if b.holdsPorts(f.Tip.Branch) && ended[b.Branch] == "" {
			f.open = append(f.open, b)
		}
		switch {
		case len(f.only) > 0 && !slices.Contains(f.only, b.Branch):
		case b.amended:
			note(Skipped, "it holds a commit that is not as portctl proposed it")
		case b.record != "" && b.to.Base != f.Tip.Branch:
			note(Skipped, "it is for another branch")
		case b.merged:
			f.remove(b, "it is merged")
		case ended[b.Branch] != "":
			f.remove(b, "its pull request is "+string(ended[b.Branch]))
		case b.record == "":
			note(Skipped, "it records no request: run its command again")
		case b.commit.Parents[0] == f.Tip.ID:
			note(Current, "")
		case !b.holdsPorts(f.Tip.Branch):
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

func (f *refresher) rebuildOne(ctx context.Context, b branch, c gitremote.Comparison) error {
	d, err := f.rebuilder.rebuild(ctx, staleProposal{
		open: around(f.open, b.Branch), changed: c.Changed, parent: b.commit.Parents[0].String(),
		before: f.Files(c.Before), after: f.Files(c.After), base: f.files,
	})
	if errors.Is(err, errNotRepeatable) {
		f.report = append(f.report, Refreshed{Branch: b.Branch, Action: Skipped, Commit: b.ID.String(), Reason: err.Error()})
		return nil
	}
	if err != nil {
		return err
	}
	change := ChangeOf(d)
	draft, err := f.Draft(change.Change)
	if err != nil {
		return err
	}
	if !draft.Changed {
		f.remove(b, "nothing is left to change")
		return nil
	}
	// As in a rebase, the author and what the author added stay, and the committer is new.
	message, err := f.Message(change.Change).By(gitremote.ParseAuthor(b.commit.Author), b.to.Appendix, b.to.Signoff)
	if err != nil {
		return err
	}
	draft.Author = b.commit.Author
	var update gitremote.Update
	err = f.SignedIfPossible(change.Change, b.Branch, func() (err error) {
		whole, _ := withTrailers(f.Writer, message, change, b.to.PullRequest)
		update, err = f.Finish(b.Tip, draft, whole)
		return err
	})
	if err != nil {
		return err
	}
	f.updates = append(f.updates, update)
	f.report = append(f.report, Refreshed{Branch: b.Branch, Action: Rebuilt, Commit: update.New.String(), Result: d.Results[0]})
	f.open[slices.IndexFunc(f.open, func(o branch) bool { return o.Branch == b.Branch })].record = change.record
	if title, body := message.Subject, message.Text(); b.to.PullRequest && !strings.HasPrefix(b.commit.Message, title+"\n\n"+body) {
		f.retitled = append(f.retitled, forge.Request{Head: b.Branch, Base: f.Tip.Branch, Title: title, Body: body})
	}
	return nil
}

func (f *refresher) pushAll(ctx context.Context) {
	failed := f.DeliverAll(ctx, f.updates)
	for _, r := range f.retitled {
		if f.repo.forge != nil && failed[r.Head] == nil {
			if err := f.repo.forge.Update(ctx, r); err != nil {
				f.Warn("the pull request of %s still has its old title and text: %v", r.Head, err)
			}
		}
	}
	for i, r := range f.report {
		switch err := failed[r.Branch]; {
		case errors.Is(err, transaction.ErrLost):
			f.report[i] = Refreshed{Branch: r.Branch, Action: Skipped, Reason: "somebody else has just changed it"}
		case err != nil:
			f.report[i] = Refreshed{Branch: r.Branch, Action: Failed, Reason: err.Error(), Err: err}
		}
	}
}
