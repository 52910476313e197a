package workdir

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"slices"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
)

// Lock keeps other portctl processes from writing to the checkout until unlock is called, and with
// exclusive also from reading. It calls waiting once if it has to wait.
func (d *Dir) Lock(ctx context.Context, exclusive bool, waiting func()) (unlock func(), err error) {
	lock := newLock(d.Path())
	try, wait := lock.TryRLock, lock.TryRLockContext
	if exclusive {
		try, wait = lock.TryLock, lock.TryLockContext
	}
	held, err := try()
	if err != nil && !exclusive {
		return func() {}, nil //nolint:nilerr // Where locks do not work, portctl cannot be writing either.
	}
	if err == nil && !held {
		waiting()
		_, err = wait(ctx, 5*time.Millisecond)
	}
	if err != nil {
		return nil, fault.New(fault.Failed, "cannot lock %s: %w", d.Path(), err).
			WithHint("wait for any other portctl in this checkout to finish, and run this again")
	}
	return func() { _ = lock.Unlock() }, nil
}

// Write replaces or deletes each file atomically, in order, and reports whether any differed. All are on disk
// under other names before the first is replaced, so a full disk or a missing permission changes
// nothing. The caller holds the lock.
func (d *Dir) Write(files []store.File) (changed bool, err error) {
	files = slices.DeleteFunc(slices.Clone(files), d.alreadyHas)
	defer func() {
		for _, file := range files {
			_ = d.root.Remove(stagedName(file.Path))
		}
	}()
	for _, file := range files {
		old, err := d.stat(file.Path)
		if err != nil {
			return false, err
		}
		if err := d.stage(file, old); err != nil {
			return false, fault.New(fault.Failed, "cannot write the file: %w", withoutPath(err)).At(file.Path, 0).
				WithHint("nothing was changed; check the folder's permissions and the free space")
		}
	}
	for _, file := range files {
		if err := d.apply(file); err != nil {
			return changed, fault.New(fault.Failed, "cannot change the file: %w", err).At(file.Path, 0).
				WithHint("see `git status` for the files that were already changed")
		}
		changed = true
	}
	return changed, nil
}

// apply moves a staged file into place, or deletes the file and the folders that this leaves empty.
func (d *Dir) apply(file store.File) error {
	dir := path.Dir(file.Path)
	defer func() { d.syncFolder(dir) }()
	if !file.Deleted {
		return d.root.Rename(stagedName(file.Path), file.Path)
	}
	if err := errors.Join(d.root.Remove(stagedName(file.Path)), d.root.Remove(file.Path)); err != nil {
		return err
	}
	for dir != "." && d.root.Remove(dir) == nil {
		dir = path.Dir(dir)
	}
	return nil
}

func (d *Dir) alreadyHas(file store.File) bool {
	blob := d.read(file.Path)
	if file.Deleted {
		return !blob.Exists
	}
	data, err := blob.Bytes()
	return blob.Exists && err == nil && bytes.Equal(data, file.Data)
}

// stagedName is always the same for one file, so the next write clears what a killed one left.
func stagedName(name string) string {
	return path.Join(path.Dir(name), "."+path.Base(name)+".portctl-new")
}

// stage writes a file under its staged name. For a deletion that only proves that the folder may be changed.
func (d *Dir) stage(file store.File, old fs.FileInfo) (err error) {
	if err := d.root.MkdirAll(path.Dir(file.Path), 0o777); err != nil {
		return err
	}
	name, mode := stagedName(file.Path), fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	_ = d.root.Remove(name)
	staged, err := d.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, staged.Close()) }()
	if old != nil {
		keepOwner(staged, old)
		_ = staged.Chmod(mode) // Undoes the umask. Some file systems have no modes.
	}
	if _, err := staged.Write(file.Data); err != nil {
		return err
	}
	return staged.Sync()
}

// syncFolder makes the order of renames survive a power cut, on systems that can.
func (d *Dir) syncFolder(dir string) {
	if folder, err := d.root.Open(dir); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}
