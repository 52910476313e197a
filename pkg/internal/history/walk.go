package history

import (
	"context"
	"fmt"
	"slices"

	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/store/gitremote"
)

// firstBatch is how many commits the first fetch asks for. Later ones ask for more.
const firstBatch = 32

// walker goes back along the first parents, and works out the ports before each commit that may have changed them.
type walker struct {
	Reader
	// ports are those of the last commit that was looked at.
	ports *report.Inventory

	commits, workedOut int
}

// visitor is shown the ports on both sides of a commit, and reports whether to go on.
type visitor func(rev gitremote.Revision, before, after *report.Inventory) bool

func (w *walker) walk(ctx context.Context, visit visitor) error {
	from, err := w.Past.Head(ctx)
	if err == nil {
		err = w.workOut(ctx, from)
	}
	for count, more := firstBatch, true; err == nil && more && !from.IsZero(); count = min(4*count, maxBatch) {
		var line []gitremote.Revision
		if line, err = w.Past.FirstParents(ctx, from, count); err == nil {
			from = line[len(line)-1].Parent
			more, err = w.batch(ctx, line, visit)
		}
	}
	return err
}

func (w *walker) batch(ctx context.Context, line []gitremote.Revision, visit visitor) (more bool, err error) {
	changes := make([][]gitremote.FileChange, len(line))
	var blobs []gitremote.ID
	for i, rev := range line {
		if changes[i], err = w.Past.Changes(rev); err != nil {
			return false, err
		}
		for _, c := range changes[i] {
			if inventory.AlwaysReads(c.Path) || w.ports.Repo.Files.Fetched(c.Path) {
				blobs = append(blobs, c.Old, c.New)
			}
		}
	}
	if err := w.Past.Prefetch(ctx, blobs); err != nil {
		return false, err
	}
	for i, rev := range line {
		if err := w.Past.Progress(ctx, fmt.Sprintf("read %d commits, back to %s", w.commits, rev.Time.Format("2006-01-02"))); err != nil {
			return false, err
		}
		w.commits++
		if !slices.ContainsFunc(changes[i], w.matters) {
			continue
		}
		w.workedOut++
		after := w.ports
		if err := w.workOut(ctx, rev.Parent); err != nil {
			return false, err
		}
		if !visit(rev, w.ports, after) {
			return false, nil
		}
	}
	return true, nil
}

// matters reports false only for a change that cannot alter the ports. That a file exists may
// matter, whatever it is, as Argo CD makes an application of a folder.
func (w *walker) matters(c gitremote.FileChange) bool {
	return c.Old.IsZero() || c.New.IsZero() || c.Old != c.New && w.ports.Repo.Files.Fetched(c.Path)
}

func (w *walker) workOut(ctx context.Context, commit gitremote.ID) error {
	snap, err := w.Past.Snapshot(commit)
	if err != nil {
		return err
	}
	files, err := w.Env.Open(ctx, snap)
	if err != nil {
		return err
	}
	w.ports, err = report.TakeInventory(files, w.Where, w.Env)
	return err
}
