package repofiles

import (
	"bytes"
	"context"
	"slices"

	"portctl/pkg/internal/store"
)

// Cache keeps what was learned of one commit's files for the next, which a retry, a server or a log opens soon after.
// Its zero value is ready. It is not safe for concurrent use.
type Cache struct{ last *stored }

// Open is like the function Open. A file that has kept its git id is not fetched, parsed or searched again.
func (c *Cache) Open(ctx context.Context, snap store.Snapshot) (*Files, error) {
	f, err := Open(ctx, snap)
	if err == nil && c.last != nil {
		err = f.keepUnchanged(c.last)
	}
	if err == nil {
		c.last = f.stored
	}
	return f, err
}

func (s *stored) keepUnchanged(earlier *stored) error {
	s.large, s.wereEdited = earlier.large, earlier.edited
	var large []string
	for name, file := range earlier.files {
		if file.id == (store.ID{}) || file.id != s.idOf(name) || file.Err != nil || file.yamlErr != nil && file.syntaxErr == nil {
			continue
		}
		if file.syntaxErr != nil {
			file.yamlErr = new(*file.syntaxErr)
		}
		if s.files[name] = file; file.Load != nil {
			large = append(large, name)
		}
	}
	if len(large) == 0 {
		return nil
	}
	// The earlier snapshot may be closed, so these have to load from the new one.
	blobs, err := s.snap.Read(s.ctx, large...)
	for i, blob := range blobs {
		s.files[large[i]].Blob = blob
	}
	return err
}

// fileOf returns the file for a blob that was just read. A server reads what it wrote last, which it parsed to prove the edit.
func (s *stored) fileOf(name string, blob store.Blob) *file {
	f := s.wereEdited[name]
	if f == nil || len(blob.Data) == 0 || !bytes.Equal(f.Data, blob.Data) {
		f = &file{Blob: blob}
	}
	f.id = s.idOf(name)
	return f
}

// idOf returns the git id of a file of the snapshot, or zero.
func (s *stored) idOf(name string) store.ID {
	if i, found := slices.BinarySearch(s.listed, name); found && s.ids != nil {
		return s.ids[i]
	}
	return store.ID{}
}
