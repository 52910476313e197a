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
	// folders are those that the last List has found to be plain ones of this checkout.
	folders map[string]bool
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
	d.folders = map[string]bool{}
	if err := d.listFolder(ctx, d.root, ".", &l); err != nil {
		return l, fault.New(fault.Failed, "cannot list the files of %s: %w", d.Path(), err).
			WithHint("name the ingress file with --file")
	}
	slices.Sort(l.Paths)
	return l, nil
}

// listFolder adds all that is below a folder, which is open and has the path dir.
func (d *Dir) listFolder(ctx context.Context, folder *os.Root, dir string, l *store.Listing) error {
	entries, err := fs.ReadDir(folder.FS(), ".")
	isCheckout := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" })
	if err != nil || isCheckout && dir != "." {
		return err
	}
	d.folders[dir] = true
	for _, entry := range entries {
		switch name := path.Join(dir, entry.Name()); {
		case entry.Name() == ".git", entry.IsDir() && entry.Name() == "node_modules":
		case entry.IsDir():
			inner, err := folder.OpenRoot(entry.Name())
			if err == nil {
				err = errors.Join(d.listFolder(ctx, inner, name, l), inner.Close())
			}
			if err != nil && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		case entry.Type().IsRegular():
			l.Paths = append(l.Paths, name)
		case entry.Type()&fs.ModeSymlink != 0:
			if target, err := folder.Readlink(entry.Name()); err == nil {
				l.Links[name] = filepath.ToSlash(target)
			}
		}
	}
	return ctx.Err()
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
