// Package workdir reads and writes the plain files of a checkout. It never opens git's own data,
// so it works in linked worktrees and outside git.
package workdir

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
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
func (d *Dir) List(ctx context.Context, keep func(string) bool) ([]string, error) {
	var paths []string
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
		case entry.Type().IsRegular() && entry.Name() != ".git" && keep(name):
			paths = append(paths, name)
		}
		return ctx.Err()
	})
	if err != nil {
		return nil, fault.New(fault.Failed, "cannot list the files of %s: %w", d.Path(), err).
			WithHint("name the ingress file with --file")
	}
	slices.Sort(paths)
	return paths, nil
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

// Read implements store.Snapshot.
func (d *Dir) Read(_ context.Context, paths ...string) ([]store.Blob, error) {
	blobs := make([]store.Blob, len(paths))
	for i, name := range paths {
		blobs[i] = d.read(name)
	}
	return blobs, nil
}

func (d *Dir) read(name string) store.Blob {
	info, err := d.stat(name)
	if info == nil {
		return store.Blob{Exists: err != nil, Err: err}
	}
	data, err := d.readFile(name)
	return store.Blob{Data: data, Exists: true, Err: err}
}

// stat describes the regular file at name, or returns nil where one could be made.
// It follows no symlink, as git would not.
func (d *Dir) stat(name string) (fs.FileInfo, error) {
	for end := 1; ; end++ {
		if end < len(name) && name[end] != '/' {
			continue
		}
		part, last := name[:end], end == len(name)
		info, err := d.root.Lstat(part)
		var what string
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil, nil
		case err != nil:
			return nil, unreadable(name, err)
		case info.Mode()&fs.ModeSymlink != 0:
			what = "a symlink"
		case info.IsDir() && d.isCheckout(part):
			what = "a submodule or another checkout"
		case info.IsDir() && !last:
			continue
		case info.IsDir():
			what = "a folder"
		case !last:
			what = "not a folder"
		case !info.Mode().IsRegular():
			what = "not a regular file"
		default:
			return info, nil
		}
		return nil, fault.New(fault.BadFile, "%s is %s", part, what).
			WithHint("name a regular file by its real path in this checkout")
	}
}

func (d *Dir) readFile(name string) ([]byte, error) {
	file, err := d.root.Open(name)
	if err != nil {
		return nil, unreadable(name, err)
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, store.MaxFileSize+1))
	if err != nil {
		return nil, unreadable(name, err)
	}
	if len(data) > store.MaxFileSize {
		return nil, fault.New(fault.BadFile, "the file is over %d MiB", store.MaxFileSize>>20).At(name, 0).
			WithHint("move the ingress into a file of its own")
	}
	return data, nil
}

func unreadable(name string, err error) error {
	return fault.New(fault.BadFile, "cannot read the file: %w", withoutPath(err)).At(name, 0).
		WithHint("check its permissions and those of its folders")
}

// withoutPath drops the system call and path from an error, for messages that name the file themselves.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
