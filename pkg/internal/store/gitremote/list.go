package gitremote

import (
	"context"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"portctl/pkg/internal/store"
)

// List implements store.Snapshot.
func (s *Snapshot) List(ctx context.Context, keep func(string) bool) ([]string, error) {
	paths, _, err := s.ListIDs(ctx)
	return slices.DeleteFunc(paths, func(path string) bool { return !keep(path) }), err
}

// ListIDs implements store.Snapshot.
func (s *Snapshot) ListIDs(context.Context) ([]string, []store.ID, error) {
	type file struct {
		path string
		id   store.ID
	}
	count, err := s.remote.objects.countFiles(s.root)
	if err != nil {
		return nil, nil, err
	}
	files := make([]file, 0, count)
	err = s.remote.objects.walk(s.root, nil, func(path []byte, e entry) {
		if e.is(filemode.Regular) {
			files = append(files, file{string(path), store.ID(e.id)})
		}
	})
	// Git's order is this one already, in a tree that is well formed.
	slices.SortFunc(files, func(a, b file) int { return strings.Compare(a.path, b.path) })
	paths, ids := make([]string, len(files)), make([]store.ID, len(files))
	for i, f := range files {
		paths[i], ids[i] = f.path, f.id
	}
	return paths, ids, err
}

func (s *objects) countFiles(root ID) (count int, err error) {
	err = s.walk(root, nil, func(_ []byte, e entry) {
		if e.is(filemode.Regular) {
			count++
		}
	})
	return count, err
}
