package client

import (
	"context"
	"errors"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/proposal"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// Decide works out a commit from the files. It runs again after each lost race.
type Decide = func(context.Context, store.Snapshot) (operation.Decision, error)

// Options say how far a write goes.
type Options struct {
	// DryRun decides once, and pushes nothing.
	DryRun bool
	// Watch, unless it is nil, follows the write through its pull request, and notes which ports to wait for.
	Watch *Watch
}

// Written is the last decision of a write, and what became of it.
type Written struct {
	Decision operation.Decision
	Outcome
	// WouldWithdraw are the branches of the proposals that a dry run leaves, and the write would take back.
	WouldWithdraw []string
	// NotMerged is why the wait for a pull request ended without its merge.
	NotMerged error
}

// Do makes one request. Its refusal is the error.
func (c *Client) Do(ctx context.Context, request operation.Request, options Options) (Written, error) {
	if err := request.Validate(); err != nil {
		return Written{}, err
	}
	return c.Write(ctx, options, func(ctx context.Context, snap store.Snapshot) (operation.Decision, error) {
		return operation.Alone(c.Decide(ctx, snap, request))
	})
}

// Decide decides valid requests as one commit, on the files of the Write under way.
// It reads the open proposals only if the decision depends on them.
func (c *Client) Decide(ctx context.Context, snap store.Snapshot, requests ...operation.Request) (operation.Decision, error) {
	r, err := workspace.Read(ctx, snap, c.Where, c.Env())
	if err != nil {
		return operation.Decision{}, err
	}
	return operation.DecideIn(r, func(w *workspace.Workspace, requests ...operation.Request) (operation.Decision, error) {
		if !requests[0].Propose {
			d, err := operation.DecideOn(w, operation.Proposals{Unknown: c.repo.Remote != nil}, requests...)
			if !errors.Is(err, operation.ErrNeedsProposals) {
				return d, err
			}
		}
		open, err := c.repo.Proposals(ctx)
		if err != nil {
			return operation.Decision{Source: w.Source()}, err
		}
		return open.Decide(w, requests...)
	}, requests...)
}

// Write runs decide until its change lands, or once for a dry run.
func (c *Client) Write(ctx context.Context, options Options, decide Decide) (_ Written, err error) {
	watched := decide
	if options.Watch != nil {
		if watched, err = options.Watch.follow(ctx, c.Config, decide); err != nil {
			return Written{}, err
		}
	}
	var w Written
	var outcome Outcome
	if options.DryRun {
		outcome, err = c.Read(ctx, func(ctx context.Context, snap store.Snapshot) (err error) {
			if w.Decision, err = watched(ctx, snap); err == nil {
				w.WouldWithdraw, err = c.withdrawals(ctx, proposal.ChangeOf(w.Decision))
			}
			return err
		})
		return c.written(&w, outcome), err
	}
	outcome, err = c.within(ctx, func(ctx context.Context, out *proposal.Outcome) (err error) {
		*out, err = c.repo.Write(ctx, func(ctx context.Context, snap store.Snapshot) (_ proposal.Change, err error) {
			defer c.steps.begin(stepDecide)()
			if w.Decision, err = watched(ctx, snap); err != nil {
				return proposal.Change{}, err
			}
			return proposal.ChangeOf(w.Decision), nil
		})
		if err == nil && options.Watch != nil && out.PushedBranch != "" {
			options.Watch.Say("waiting for the merge of " + out.PullRequestURL)
			w.NotMerged = c.awaitMerge(ctx, out, &w.Decision, decide, watched)
		}
		return err
	})
	return c.written(&w, outcome), err
}

// written completes what a call has filled in, unless abandoned work may still be at it.
func (c *Client) written(w *Written, outcome Outcome) Written {
	if c.abandoned != nil {
		return Written{Outcome: outcome}
	}
	w.Outcome = outcome
	return *w
}

func (c *Client) withdrawals(ctx context.Context, change proposal.Change) (branches []string, err error) {
	if !change.WithdrawsAny() {
		return nil, nil
	}
	open, err := c.repo.Proposals(ctx)
	for _, p := range open.Others() {
		if change.Withdraws(p) {
			branches = append(branches, p.Branch)
		}
	}
	return branches, err
}

// awaitMerge waits for the pull request, and then makes out and d those of the change as it was merged.
// watched is decide, extended to note the ports that the wait is for.
func (c *Client) awaitMerge(ctx context.Context, out *proposal.Outcome, d *operation.Decision, decide, watched Decide) error {
	commit, err := c.repo.AwaitMerge(ctx, out.PullRequestURL)
	if err != nil {
		return err
	}
	out.Commit, out.PushedBranch, out.PullRequestState = commit, "", "merged"
	if !d.Drew() {
		return nil
	}
	// A refresh may have had to give it another port.
	isNew := func(p inventory.Port) bool { return !slices.Contains(d.Results[0].Ports, p) }
	_, err = c.repo.Read(ctx, func(ctx context.Context, snap store.Snapshot) error {
		now, err := decide(ctx, snap)
		if err != nil || len(now.Edits) > 0 || !slices.ContainsFunc(now.Results[0].Ports, isNew) {
			return err
		}
		d.Results[0].Ports, d.Summary = now.Results[0].Ports, "it has another port than was proposed"
		_, err = watched(ctx, snap)
		return err
	})
	if err != nil {
		return fault.New(fault.NotLive, "it is merged, and its ports cannot be read back: %v", err).
			WithHint("see `portctl status --wait`")
	}
	return nil
}
