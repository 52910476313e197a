package transaction

import (
	"context"

	"portctl/pkg/internal/store/workdir"
)

// checkout is the plain files around a folder.
type checkout struct {
	dir      *workdir.Dir
	progress func(string)
}

func openCheckout(c Config) (place, error) {
	if c.Signoff || c.SSHSigningKey != "" || c.GPGSigningKey != "" {
		return nil, usage("--local makes no commit, so there is nothing to sign, push or propose").
			WithHint("use --repo, or commit the change with git")
	}
	dir, err := workdir.Open(c.Dir)
	if err != nil {
		return nil, err
	}
	return checkout{dir: dir, progress: c.Progress}, nil
}

func (c checkout) Source() string { return c.dir.Path() }

func (c checkout) close() error { return c.dir.Close() }

func (c checkout) lock(ctx context.Context, exclusive bool) (unlock func(), err error) {
	return c.dir.Lock(ctx, exclusive, func() { c.progress("waiting for another portctl in " + c.Source()) })
}

func (c checkout) read(ctx context.Context, inspect Inspect) (Outcome, error) {
	unlock, err := c.lock(ctx, false)
	if err != nil {
		return Outcome{}, err
	}
	defer unlock()
	return Outcome{Attempts: 1}, inspect(ctx, pathChecked{c.dir})
}

func (c checkout) write(ctx context.Context, decide Decide) (Outcome, error) {
	unlock, err := c.lock(ctx, true)
	if err != nil {
		return Outcome{}, err
	}
	defer unlock()
	out := Outcome{Attempts: 1}
	change, err := decide(ctx, pathChecked{c.dir})
	if err == nil {
		err = checkFiles(change.Files)
	}
	if err != nil {
		return out, err
	}
	if ctx.Err() != nil {
		return out, ContextError(ctx, nil)
	}
	out.Changed, err = c.dir.Write(change.Files)
	return out, err
}
