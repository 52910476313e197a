package inventory

import (
	"bytes"
	"context"
	"time"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/store"
)

// Cache spares a decision the work that the one before did on the same files, as a retry and a server see
// nearly the same commit again. No result depends on it. Its zero value is ready, for one decision at a time.
type Cache struct {
	files   repofiles.Cache
	objects manifest.Cache
	// states has the text that each state file had last, decoded.
	states map[string]decodedState
}

type decodedState struct {
	data  []byte
	state *ledger.State
}

func (m *Cache) decodeState(name string, data []byte, now time.Time) (*ledger.State, error) {
	if known, ok := m.states[name]; ok && bytes.Equal(known.data, data) {
		return known.state.Clone(), nil
	}
	state, err := ledger.Decode(name, data, now)
	// The reservations of a legacy file expire by when it is read.
	if err == nil && !state.Legacy {
		if m.states == nil {
			m.states = map[string]decodedState{}
		}
		m.states[name] = decodedState{data, state.Clone()}
	}
	return state, err
}

// Open lists the files of a snapshot, and takes over what the cache has of them.
func (m *Cache) Open(ctx context.Context, snap store.Snapshot) (*repofiles.Files, error) {
	return m.files.Open(ctx, snap)
}
