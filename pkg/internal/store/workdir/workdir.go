// Package workdir reads and writes the plain files of a checkout. Of git's own data it reads only the
// remotes' URLs, so it works in linked worktrees and outside git.
package workdir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/access/gitconfig"
)

// Dir is a checkout. It is a store.Snapshot of whatever is on disk.
type Dir struct {
	root *os.Root
}

// Open opens the checkout around dir: the nearest folder that has a .git, else dir itself.
func Open(dir string) (*Dir, error) {
	abs, err := filepath.Abs(dir)
	if err == nil {
		abs, err = filepath.EvalSymlinks(abs)
	}
	var root *os.Root
	if err == nil {
		root, err = os.OpenRoot(findRoot(abs))
	}
	if err != nil {
		return nil, fault.New(fault.Failed, "cannot open the checkout: %w", err).
			WithHint("run portctl inside a checkout, or name a remote with --repo")
	}
	return &Dir{root: root}, nil
}

// InCheckout reports whether dir or a folder above it has a .git.
func InCheckout(dir string) bool {
	abs, err := filepath.Abs(dir)
	if err == nil {
		_, err = os.Lstat(filepath.Join(findRoot(abs), ".git"))
	}
	return err == nil
}

func findRoot(start string) string {
	for dir := start; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return start
		}
	}
}

// Path returns the checkout's root.
func (d *Dir) Path() string { return d.root.Name() }

// Close releases the root.
func (d *Dir) Close() error { return d.root.Close() }

// List implements store.Snapshot. It leaves out .git, nested checkouts, node_modules and folders
// that it may not read.
func (d *Dir) List(ctx context.Context) (store.Listing, error) {
	l := store.Listing{Links: map[string]string{}, URLs: gitconfig.RemoteURLs(d.Path())}
	err := fs.WalkDir(d.root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == ".":
			return err
		case errors.Is(err, fs.ErrPermission), errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case entry.IsDir() && d.isSkipped(name):
			return fs.SkipDir
		case entry.Type().IsRegular() && entry.Name() != ".git":
			l.Paths = append(l.Paths, name)
		case entry.Type()&fs.ModeSymlink != 0:
			if target, err := d.root.Readlink(name); err == nil {
				l.Links[name] = filepath.ToSlash(target)
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return l, fault.New(fault.Failed, "cannot list the files of %s: %w", d.Path(), err).
			WithHint("name the ingress file with --file")
	}
	slices.Sort(l.Paths)
	return l, nil
}

// isSkipped reports whether a folder's files are not this checkout's own.
func (d *Dir) isSkipped(dir string) bool {
	base := path.Base(dir)
	return base == ".git" || base == "node_modules" || d.isCheckout(dir)
}

func (d *Dir) isCheckout(dir string) bool {
	_, err := d.root.Lstat(path.Join(dir, ".git"))
	return err == nil
}

// withoutPath drops the system call and path from an error, for messages that name the file themselves.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// Reverts implements store.Snapshot. Plain files have no history.
func (*Dir) Reverts(context.Context, string) ([]store.Revert, error) { return nil, nil }
