package repofiles

import (
	"context"

	"portctl/pkg/internal/store"
)

// Memory keeps what was learned of one commit's files for the next, which a retry or a server opens soon after.
// Its zero value is ready. It is not safe for concurrent use.
type Memory struct {
	files map[string]*file
	ids   map[string]string
	large lastLarge
}

// Open is like the function Open, and does not parse or search a file again that has kept its git id.
func (m *Memory) Open(ctx context.Context, snap store.Snapshot) (*Files, error) {
	f, err := Open(ctx, snap)
	if err != nil {
		return nil, err
	}
	ids := make(map[string]string, len(m.ids))
	f.unchanged, f.large = map[string]*file{}, &m.large
	err = f.EachID(func(name string, id []byte) {
		ids[name] = string(id)
		if was := m.files[name]; was != nil && was.Err == nil && was.yamlErr == nil && m.ids[name] == string(id) {
			f.unchanged[name] = was
		}
	})
	m.files, m.ids = f.files, ids
	return f, err
}

// adopt returns the file for a blob that was just read.
func (s *stored) adopt(name string, blob store.Blob) *file {
	was := s.unchanged[name]
	if was == nil || blob.Err != nil {
		return &file{Blob: blob}
	}
	if was.Load != nil {
		was.Blob = blob // the earlier snapshot may be closed
	}
	return was
}
