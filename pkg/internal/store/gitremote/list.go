package gitremote

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"

	"portctl/pkg/internal/store"
)

// maxLinkSize is the longest target that a symlink can have on Linux.
const maxLinkSize = 4096

type listedFile struct {
	path string
	id   ID
}

// List implements store.Snapshot.
func (s *Snapshot) List(ctx context.Context) (store.Listing, error) {
	count, err := s.remote.objects.countFiles(s.root)
	if err != nil {
		return store.Listing{}, err
	}
	files, links := make([]listedFile, 0, count), map[string]ID{}
	err = s.remote.objects.walk(s.root, nil, func(path []byte, e entry) {
		if e.is(filemode.Regular) {
			files = append(files, listedFile{string(path), e.id})
		} else if e.is(filemode.Symlink) {
			links[string(path)] = e.id
		}
	})
	if err != nil {
		return store.Listing{}, err
	}
	// Git's order is this one already, in a tree that is well formed.
	slices.SortFunc(files, func(a, b listedFile) int { return strings.Compare(a.path, b.path) })
	l := store.Listing{Paths: make([]string, len(files)), IDs: make([]store.ID, len(files)), URLs: []string{s.remote.link.String()}}
	for i, f := range files {
		l.Paths[i], l.IDs[i] = f.path, store.ID(f.id)
	}
	s.listed = files
	l.Links, err = s.targets(ctx, links)
	return l, err
}

// targets returns where each symlink points.
func (s *Snapshot) targets(ctx context.Context, links map[string]ID) (map[string]string, error) {
	if len(links) == 0 {
		return nil, nil
	}
	wants := s.remote.objects.missing(slices.Collect(maps.Values(links)))
	if willRead := s.remote.opts.WillRead; len(wants) > 0 && willRead != nil {
		for _, f := range s.listed {
			if willRead(f.path) {
				wants = append(wants, f.id)
			}
		}
	}
	if err := s.fetchBlobs(ctx, wants); err != nil {
		return nil, err
	}
	targets := map[string]string{}
	for path, id := range links {
		if o, ok := s.remote.objects.byID[id]; ok && o.size <= maxLinkSize {
			target, err := s.remote.objects.content(o)
			if err != nil {
				return nil, err
			}
			targets[path] = string(target)
		}
	}
	return targets, nil
}

func (s *objects) countFiles(root ID) (count int, err error) {
	err = s.walk(root, nil, func(_ []byte, e entry) {
		if e.is(filemode.Regular) {
			count++
		}
	})
	return count, err
}
