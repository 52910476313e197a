package operation

import (
	"cmp"
	"context"
	"slices"

	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/rules/loadbalancer"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// Listing is the ports of one ingress.
type Listing struct {
	Source workspace.Source
	// Ports are in the order of their numbers. A reservation stays until a write frees it.
	Ports []Port
	// Caveats say why the list may be incomplete.
	Caveats []rules.Finding
}

// List returns the open, reserved and mapped ports.
func List(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env) (Listing, error) {
	w, err := open(ctx, snap, where, env)
	if err != nil {
		return Listing{}, err
	}
	d := w.AsRead
	rows := []Port{}
	for k := range d.In().Mappings {
		rows = append(rows, row(d, d.Sides[0], k))
	}
	for p := range d.Ledger().Open {
		if !d.Mapped.Has(p) {
			rows = append(rows, Port{Port: p, Status: Opened})
		}
	}
	for p, r := range d.Ledger().Reservations {
		if !d.Mapped.Has(p) {
			rows = append(rows, reservedRow(p, r))
		}
	}
	sortRows(rows)
	return Listing{w.Source(), rows, d.In().Caveats}, nil
}

func sortRows(rows []Port) {
	slices.SortStableFunc(rows, func(a, b Port) int {
		return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Protocol, b.Protocol))
	})
}

// Plan returns what the ports need in front of the ingress. kind overrides the setting, if it is not empty.
func Plan(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env, kind loadbalancer.Kind) (workspace.Source, loadbalancer.Plan, error) {
	w, err := open(ctx, snap, where, env)
	if err != nil {
		return workspace.Source{}, loadbalancer.Plan{}, err
	}
	s := w.Subject(w.AsRead, w.AsRead.Sides[0])
	s.LoadBalancer = cmp.Or(kind, s.LoadBalancer)
	return w.Source(), s.Balancer().Plan(s.Service()), nil
}
