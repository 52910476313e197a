package history

import (
	"context"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/gitremote"
	"portctl/pkg/internal/workspace"
)

// Reader works out the ports of a repo's revisions, as far as Where leaves them.
type Reader struct {
	Past  *Past
	Where workspace.Where
	Env   workspace.Env
}

// Diff compares two revisions. An empty to stands for the checkout's files, or for a remote's branch.
func (r Reader) Diff(ctx context.Context, from, to string) (Diff, error) {
	var after *report.Inventory
	var err error
	if to == "" {
		err = r.Past.Current(ctx, func(ctx context.Context, snap store.Snapshot) (err error) {
			after, err = r.take(ctx, snap)
			return err
		})
	} else {
		after, err = r.named(ctx, to)
	}
	if err != nil {
		return Diff{}, err
	}
	before, err := r.named(ctx, from)
	if err != nil {
		return Diff{}, err
	}
	if before.Unmatched != nil && after.Unmatched != nil {
		return Diff{}, after.Unmatched
	}
	d := Compare(before, after)
	d.Unread = append(d.Unread, changedUnread(before, after)...)
	return d, nil
}

// Revert returns the write that undoes what a commit did to the ports of its first parent.
func (r Reader) Revert(ctx context.Context, revision string) (Revert, error) {
	id, err := r.Past.Resolve(ctx, revision)
	if err != nil {
		return Revert{}, err
	}
	line, err := r.Past.FirstParents(ctx, id, 1)
	if err != nil {
		return Revert{}, err
	}
	var sides [2]*report.Inventory
	for i, commit := range []gitremote.ID{id, line[0].Parent} {
		if sides[i], err = r.at(ctx, commit); err != nil {
			return Revert{}, err
		}
	}
	after, before := sides[0], sides[1]
	if before.Unmatched != nil && after.Unmatched != nil {
		return Revert{}, after.Unmatched
	}
	d := Compare(before, after)
	// Ports that only came into view would otherwise be unmapped.
	for _, d := range []Diff{d, Compare(after, before)} {
		if i := slices.IndexFunc(d.Unknown, func(p inventory.Port) bool { return p.Status != inventory.Direct }); i >= 0 {
			return Revert{}, fault.New(fault.Refused, "cannot tell what %.10s did to port %d, as a file cannot be read on one side of it: %s",
				id, d.Unknown[i].Port, d.Unread[0].Reason).At(d.Unread[0].File, 0).WithHint("undo that commit with `git revert`")
		}
	}
	return Revert{
		Commit: id.String(), Subject: line[0].Subject, Differences: d.pairs,
		HadCluster: after.Repo.HasCluster, services: servicesOf(before.Repo),
	}, nil
}

func (r Reader) named(ctx context.Context, revision string) (*report.Inventory, error) {
	id, err := r.Past.Resolve(ctx, revision)
	if err != nil {
		return nil, err
	}
	return r.at(ctx, id)
}

func (r Reader) at(ctx context.Context, commit gitremote.ID) (*report.Inventory, error) {
	snap, err := r.Past.Snapshot(commit)
	if err != nil {
		return nil, err
	}
	return r.take(ctx, snap)
}

func (r Reader) take(ctx context.Context, snap store.Snapshot) (*report.Inventory, error) {
	files, err := repofiles.Open(ctx, snap)
	if err != nil {
		return nil, err
	}
	return report.TakeInventory(files, r.Where, r.Env)
}
