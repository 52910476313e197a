package history

import (
	"context"
	"errors"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/gitremote"
	"portctl/pkg/internal/transaction"
)

// Past is a repo's commits. A checkout's come from its own git data.
type Past struct {
	remote *transaction.Remote
	git    *gitremote.Past
	// checkout is nil for a remote.
	checkout *transaction.Repo
	head     gitremote.Tip
}

// Look hands look the repo's commits. It needs no right to push. The outcome has a remote's branch, if it was read.
func Look(ctx context.Context, repo *transaction.Repo, look func(context.Context, *Past) error) (
	out transaction.Outcome, err error,
) {
	p := &Past{remote: repo.Remote}
	if repo.Remote == nil {
		own, err := transaction.Open(transaction.Config{Repo: repo.Source(), Progress: repo.Progress, StallTimeout: ownDataTimeout})
		if err != nil {
			return out, err
		}
		defer own.Close()
		p.remote, p.checkout = own.Remote, repo
	}
	defer p.remote.Git.Idle()
	p.git = p.remote.Git.Past()
	err = look(ctx, p)
	if !p.head.ID.IsZero() {
		out.Branch, out.Commit = p.head.Branch, p.head.ID.String()
	}
	return out, err
}

// Progress says what is being worked on, and fails once time has run out.
func (p *Past) Progress(ctx context.Context, text string) error {
	if ctx.Err() != nil {
		return transaction.ContextError(ctx, nil)
	}
	p.remote.Progress(text)
	return nil
}

// Current hands inspect the files on disk, or those of a remote's branch.
func (p *Past) Current(ctx context.Context, inspect transaction.Inspect) error {
	if p.checkout != nil {
		_, err := p.checkout.Read(ctx, inspect)
		return err
	}
	head, err := p.Head(ctx)
	if err != nil {
		return err
	}
	files, err := p.Snapshot(head)
	if err != nil {
		return err
	}
	return inspect(ctx, files)
}

// Head fetches the tip of a remote's branch, or a checkout's HEAD.
func (p *Past) Head(ctx context.Context) (gitremote.ID, error) {
	if p.checkout != nil {
		return p.Resolve(ctx, "HEAD")
	}
	if p.head.ID.IsZero() {
		tip, err := p.remote.Fetch(ctx)
		if err != nil {
			return tip.ID, err
		}
		p.head = tip
	}
	return p.find(ctx, p.head.ID.String())
}

// Snapshot returns the files of a commit that the last call of Head, Resolve or FirstParents fetched.
func (p *Past) Snapshot(commit gitremote.ID) (store.Snapshot, error) {
	files, err := p.git.Snapshot(commit)
	return p.remote.Files(files), err
}

// FirstParents fetches a commit and its first parents, at least one and at most count.
// Snapshots from before the call must not be used afterwards.
func (p *Past) FirstParents(ctx context.Context, from gitremote.ID, count int) (line []gitremote.Revision, err error) {
	err = p.remote.Retry(ctx, "reading the history of "+p.remote.Source(), func() (err error) {
		line, err = p.git.FirstParents(ctx, from, count)
		return err
	})
	if errors.Is(err, gitremote.ErrShallow) {
		return nil, fault.New(fault.Usage, "%s is a shallow clone, and lacks the commits before %.10s", p.remote.Source(), from).WithHint(hintDeepen)
	}
	return line, err
}

// Changes returns the paths that one of FirstParents' commits changed.
func (p *Past) Changes(rev gitremote.Revision) ([]gitremote.FileChange, error) {
	return p.git.Changes(rev)
}

// Prefetch gets blobs in one round trip.
func (p *Past) Prefetch(ctx context.Context, blobs []gitremote.ID) error {
	return p.remote.Retry(ctx, "reading files from "+p.remote.Source(), func() error { return p.git.Prefetch(ctx, blobs) })
}
