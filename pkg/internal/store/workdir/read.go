package workdir

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/parallel"
	"portctl/pkg/internal/store"
)

// Read implements store.Snapshot.
func (d *Dir) Read(_ context.Context, paths ...string) ([]store.Blob, error) {
	blobs := make([]store.Blob, len(paths))
	inFolder := map[string][]int{}
	for i, name := range paths {
		inFolder[path.Dir(name)] = append(inFolder[path.Dir(name)], i)
	}
	parallel.Each(slices.Collect(maps.Keys(inFolder)), func(_ int, dir string) { d.readFolder(dir, paths, inFolder[dir], blobs) })
	return blobs, nil
}

// readFolder reads some files of one folder. Where List has found the way to it sound, that is not checked again for each.
func (d *Dir) readFolder(dir string, paths []string, which []int, blobs []store.Blob) {
	var folder *os.Root
	if d.folders[dir] {
		if folder, _ = d.root.OpenRoot(dir); folder != nil {
			defer folder.Close()
		}
	}
	for _, i := range which {
		if base := path.Base(paths[i]); folder != nil {
			if info, err := folder.Lstat(base); err == nil && info.Mode().IsRegular() {
				blobs[i] = d.blob(folder, base, paths[i], info.Size())
				continue
			}
		}
		blobs[i] = d.read(paths[i])
	}
}

func (d *Dir) read(name string) store.Blob {
	info, err := d.stat(name)
	if info == nil {
		return store.Blob{Exists: err != nil, Err: err}
	}
	return d.blob(d.root, name, name, info.Size())
}

func (d *Dir) blob(root *os.Root, within, name string, size int64) store.Blob {
	if size >= store.LargeFileSize && size <= store.MaxFileSize {
		return store.Blob{Exists: true, Load: func() ([]byte, error) { return readFile(d.root, name, name, size) }}
	}
	data, err := readFile(root, within, name, size)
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

// readFile reads the file that is at within below root. name is its path from the checkout's root.
func readFile(root *os.Root, within, name string, size int64) ([]byte, error) {
	file, err := root.Open(within)
	if err != nil {
		return nil, unreadable(name, err)
	}
	defer file.Close()
	buffer := bytes.NewBuffer(make([]byte, 0, min(size, store.MaxFileSize)+bytes.MinRead))
	_, err = buffer.ReadFrom(io.LimitReader(file, store.MaxFileSize+1))
	data := buffer.Bytes()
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
