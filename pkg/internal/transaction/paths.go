package transaction

import (
	"context"
	"io/fs"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
)

// pathChecked keeps paths that no repo can hold away from a store.
type pathChecked struct {
	store.Snapshot
}

func (c pathChecked) Read(ctx context.Context, paths ...string) ([]store.Blob, error) {
	bad := func(path string) bool { return checkPath(path) != nil }
	blobs, err := c.Snapshot.Read(ctx, slices.DeleteFunc(slices.Clone(paths), bad)...)
	if err != nil {
		return nil, err
	}
	for i, path := range paths {
		if err := checkPath(path); err != nil {
			blobs = slices.Insert(blobs, i, store.Blob{Exists: true, Err: err})
		}
	}
	return blobs, nil
}

func checkPath(path string) error {
	parts := strings.FieldsFunc(path, func(c rune) bool { return c == '/' || c == '\\' })
	if path == "." || !fs.ValidPath(path) || strings.ContainsRune(path, 0) || slices.ContainsFunc(parts, isGitDir) {
		return fault.New(fault.BadFile, "%q cannot be the path of a file in a repo", path).
			WithHint("give a path from the repo's root, without .. or .git")
	}
	return nil
}

// isGitDir also knows the spellings that Windows and macOS take for .git, as `git fsck` does.
func isGitDir(name string) bool {
	if name[0] < utf8.RuneSelf && !strings.Contains(".gG", name[:1]) {
		return false
	}
	name, _, _ = strings.Cut(name, ":")
	name = strings.Map(func(c rune) rune {
		if unicode.Is(unicode.Cf, c) {
			return -1
		}
		return unicode.ToLower(c)
	}, strings.TrimRight(name, ". "))
	return name == ".git" || name == "git~1"
}

// checkFiles refuses a file that portctl could not read back.
func checkFiles(files []store.File) error {
	for _, file := range files {
		if !file.Deleted && len(file.Data) > store.MaxFileSize {
			return fault.New(fault.BadFile, "the change would take the file over %d MiB", store.MaxFileSize>>20).
				At(file.Path, 0).WithHint("move the ingress into a file of its own, or spread its ports over several")
		}
		if err := checkPath(file.Path); err != nil {
			return err
		}
	}
	return nil
}
