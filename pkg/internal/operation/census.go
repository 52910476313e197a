package operation

import (
	"context"

	"portctl/pkg/internal/store"
)

// Census counts port numbers. One that is mapped on both protocols counts once.
type Census struct {
	// Free are those that a draw could take now, so not those that are cooling down.
	Free, Open, Reserved, Mapped int
}

// Count returns the census of an ingress. It fails wherever every write would.
func Count(ctx context.Context, snap store.Snapshot, where Where, env Env) (Census, error) {
	w, err := newRepo(ctx, snap, env).open(where)
	if err == nil {
		err = w.sealed()
	}
	if err != nil {
		return Census{}, err
	}
	d, _ := w.tidied()
	return w.census(d)
}

func (w *workspace) census(d *draft) (Census, error) {
	pool, err := (&change{draft: d, base: d, w: w}).view()
	if err != nil {
		return Census{}, err
	}
	state := d.ledger()
	return Census{Free: pool.Left(), Open: len(state.Open), Reserved: len(state.Reservations), Mapped: len(d.mapped)}, nil
}
