package transaction

import (
	"context"
	"errors"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/gitremote"
)

// Past is a repo's commits. A checkout's come from its own git data.
type Past struct {
	// Outcome has the branch, once Head has looked it up on a remote.
	Outcome
	remote *remote
	git    *gitremote.Past
	// checkout is nil for a remote.
	checkout *checkout
	head     gitremote.ID
}

// Look hands look the repo's commits. It needs no right to push.
func (r *Repo) Look(ctx context.Context, look func(context.Context, *Past) error) (Outcome, error) {
	p := &Past{}
	switch place := r.place.(type) {
	case *remote:
		p.remote = place
	case checkout:
		c := Config{Repo: place.source(), Progress: place.progress, Verbose: func(string, ...any) {}}
		own, err := openRemote(c, timing{stallTimeout: ownDataTimeout})
		if err != nil {
			return Outcome{}, err
		}
		defer own.close()
		p.remote, p.checkout = own.(*remote), &place
	}
	defer p.remote.git.Idle()
	p.git = p.remote.git.Past()
	err := look(ctx, p)
	return p.Outcome, err
}

// Progress says what is being worked on, and fails once time has run out.
func (p *Past) Progress(ctx context.Context, text string) error {
	if ctx.Err() != nil {
		return contextError(ctx, nil)
	}
	p.remote.Progress(text)
	return nil
}

// Current hands inspect the files on disk, or those of a remote's branch.
func (p *Past) Current(ctx context.Context, inspect Inspect) error {
	if p.checkout != nil {
		_, err := (&Repo{place: *p.checkout}).Read(ctx, inspect)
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
	if p.head.IsZero() {
		tip, _, err := p.remote.current(ctx, gitremote.Tip{Branch: p.remote.Branch}, func() {})
		if err != nil {
			return tip.ID, err
		}
		p.head, p.Outcome = tip.ID, outcomeAt(tip)
	}
	return p.find(ctx, p.head.String())
}

// Snapshot returns the files of a commit that the last call of Head, Resolve or FirstParents fetched.
func (p *Past) Snapshot(commit gitremote.ID) (store.Snapshot, error) {
	files, err := p.git.Snapshot(commit)
	return pathChecked{retryingSnapshot{Snapshot: files, remote: p.remote}}, err
}

// FirstParents fetches a commit and its first parents, at least one and at most count.
// Snapshots from before the call must not be used afterwards.
func (p *Past) FirstParents(ctx context.Context, from gitremote.ID, count int) (line []gitremote.Revision, err error) {
	err = p.remote.retry(ctx, "reading the history of "+p.remote.source(), func() (err error) {
		line, err = p.git.FirstParents(ctx, from, count)
		return err
	})
	if errors.Is(err, gitremote.ErrShallow) {
		return nil, fault.New(fault.Usage, "%s is a shallow clone, and lacks the commits before %.10s", p.remote.source(), from).WithHint(hintDeepen)
	}
	return line, err
}

// Changes returns the paths that one of FirstParents' commits changed.
func (p *Past) Changes(rev gitremote.Revision) ([]gitremote.FileChange, error) {
	return p.git.Changes(rev)
}

// Prefetch gets blobs in one round trip.
func (p *Past) Prefetch(ctx context.Context, blobs []gitremote.ID) error {
	return p.remote.retry(ctx, "reading files from "+p.remote.source(), func() error { return p.git.Prefetch(ctx, blobs) })
}
