package repofiles

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"portctl/pkg/internal/store"
)

// Cache keeps what was learned of one commit's files for the next, which a retry, a server or a log opens soon after.
// Its zero value is ready. It is not safe for concurrent use.
type Cache struct{ last *stored }

// Open is like the function Open. A file that has kept its git id is not fetched, parsed or searched again.
func (c *Cache) Open(ctx context.Context, snap store.Snapshot) (*Files, error) {
	l, err := snap.List(ctx)
	if err != nil {
		return nil, err
	}
	earlier := c.last
	if earlier == nil {
		earlier = &stored{listing: &listing{}, contents: newContents()}
	}
	s := &stored{
		ctx: ctx, snap: snap, listing: earlier.listing, others: map[string]*file{},
		links: l.Links, linked: slices.Sorted(maps.Keys(l.Links)), urls: l.URLs,
		contents: earlier.contents, wereEdited: earlier.edited,
	}
	s.linkSum = earlier.linkSum
	if !maps.Equal(l.Links, earlier.links) || !slices.Equal(l.URLs, earlier.urls) {
		s.linkSum = sha256.Sum256(fmt.Appendf(nil, "%q%q", l.Links, l.URLs))
	}
	if !slices.Equal(s.sorted, l.Paths) {
		s.listing = newListing(l.Paths)
	}
	if err := s.addFiles(l.IDs, earlier); err != nil {
		return nil, err
	}
	c.last = s
	return &Files{stored: s, paths: &s.sorted}, nil
}

// addFiles gives each listed path its file, which is the earlier snapshot's where that has the same id. ids may be nil.
func (s *stored) addFiles(ids []store.ID, earlier *stored) error {
	s.files = make([]*file, len(s.sorted))
	var large []string
	for i, name := range s.sorted {
		var id store.ID
		if ids != nil {
			id = ids[i]
		}
		was, wasListed := int32(i), true
		if s.listing != earlier.listing {
			was, wasListed = earlier.place[name]
		}
		if !wasListed || !earlier.files[was].isStill(id) {
			s.files[i] = &file{name: name, id: id, in: s}
			continue
		}
		kept := earlier.files[was]
		s.files[i], kept.in = kept, s
		if kept.syntaxErr != nil {
			kept.yamlErr = new(*kept.syntaxErr)
		}
		if kept.Load != nil {
			large = append(large, name)
		}
	}
	if len(large) == 0 {
		return nil
	}
	// The earlier snapshot may be closed, so these have to load from the new one.
	blobs, err := s.snap.Read(s.ctx, large...)
	for i, blob := range blobs {
		s.storedAt(large[i]).Blob = blob
	}
	return err
}

// isStill reports whether all that is known of a file holds for the one with that id.
func (f *file) isStill(id store.ID) bool {
	return id != (store.ID{}) && id == f.id && f.Err == nil && (f.yamlErr == nil || f.syntaxErr != nil)
}

// fill gives a file the blob that was just read. A server reads what it wrote last, which it parsed to prove the edit.
func (s *stored) fill(f *file, blob store.Blob) {
	edited := s.wereEdited[f.name]
	i, listed := s.place[f.name]
	if edited == nil || !listed || len(blob.Data) == 0 || !bytes.Equal(edited.Data, blob.Data) {
		f.Blob, f.fetched = blob, true
		return
	}
	s.files[i], edited.id, edited.in = edited, f.id, s
	f.in = nil
}
