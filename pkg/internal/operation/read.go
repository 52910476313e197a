package operation

import (
	"cmp"
	"context"
	"slices"

	"portctl/pkg/internal/loadbalancer"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/store"
)

// Listing is the ports of one ingress.
type Listing struct {
	Source Source
	// Ports are in the order of their numbers. A reservation stays until a write frees it.
	Ports []Port
	// Caveats say why the list may be incomplete.
	Caveats []rules.Finding
}

// List returns the open, reserved and mapped ports.
func List(ctx context.Context, snap store.Snapshot, where Where, env Env) (Listing, error) {
	w, err := newRepo(ctx, snap, env).open(where)
	if err != nil {
		return Listing{}, err
	}
	d := w.asRead
	rows := []Port{}
	for k := range d.in().Mappings {
		rows = append(rows, d.row(d.sides[0], k))
	}
	for p := range d.ledger().Open {
		if !d.mapped.Has(p) {
			rows = append(rows, Port{Port: p, Status: Opened})
		}
	}
	for p, r := range d.ledger().Reservations {
		if !d.mapped.Has(p) {
			rows = append(rows, reservedRow(p, r))
		}
	}
	sortRows(rows)
	return Listing{w.source(), rows, rules.Caveats(w.subject(d, d.sides[0]))}, nil
}

func sortRows(rows []Port) {
	slices.SortStableFunc(rows, func(a, b Port) int {
		return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Protocol, b.Protocol))
	})
}

// Plan returns what the ports need in front of the ingress. kind overrides the setting, if it is not empty.
func Plan(ctx context.Context, snap store.Snapshot, where Where, env Env, kind loadbalancer.Kind) (Source, loadbalancer.Plan, error) {
	w, err := newRepo(ctx, snap, env).open(where)
	if err != nil {
		return Source{}, loadbalancer.Plan{}, err
	}
	s := w.subject(w.asRead, w.asRead.sides[0])
	s.LoadBalancer = cmp.Or(kind, s.LoadBalancer)
	return w.source(), s.Balancer().Plan(s.Service()), nil
}
