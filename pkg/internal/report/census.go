package report

import (
	"context"
	"time"

	"portctl/pkg/internal/allocate"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// Census counts port numbers. One that is mapped on both protocols counts once.
type Census struct {
	// Free are those that a draw could take now, so not those that are cooling down.
	Free, Open, Reserved, Mapped int
	// Due is when the first mapping ends, or zero.
	Due time.Time
}

// Count returns the census of an ingress. It fails wherever every write would.
func Count(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env) (Census, error) {
	r, err := workspace.Read(ctx, snap, where, env)
	if err != nil {
		return Census{}, err
	}
	w, err := r.Open(false)
	if err == nil {
		err = w.Writable()
	}
	if err != nil {
		return Census{}, err
	}
	d, _ := w.Tidied()
	return CensusOf(w, d)
}

// CensusOf counts the numbers of a draft.
func CensusOf(w *workspace.Workspace, d *workspace.Draft) (Census, error) {
	pool, err := allocate.New(w, d, d, nil).View()
	if err != nil {
		return Census{}, err
	}
	state := d.Ledger()
	census := Census{Free: pool.Left(), Open: len(state.Open), Reserved: len(state.Reservations), Mapped: len(d.Mapped)}
	for _, claim := range state.Claims {
		if at := claim.ExpiresAt; !at.IsZero() && (census.Due.IsZero() || at.Before(census.Due)) {
			census.Due = at
		}
	}
	return census, nil
}
