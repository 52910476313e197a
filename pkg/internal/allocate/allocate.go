// Package allocate decides which number a request gets, and which node port.
package allocate

import (
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/policy"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/workspace"
)

// Allocator serves one request on its own draft.
type Allocator struct {
	*workspace.Draft
	w    *workspace.Workspace
	base *workspace.Draft
	log  Log

	numbers *numbers
	// refill is set by whatever takes from the pool.
	refill bool
	// pending are the numbers to pin once all mappings are placed, with the node port asked for.
	pending map[ports.Port]ports.Port
	// side is the one that they are on.
	side int

	findProposed func() (*Proposed, error)
	// proposed is nil until it is needed, and where no proposal is open. own is what the request's own one holds.
	proposed *Proposed
	own      *Set
	outcome  Outcome
	// skipped counts the free node ports that were passed over for proposed.Skip.
	skipped int

	filters Filters
	// drawing is the filter of the latest Take.
	drawing *policy.Filter
}

// Log is told what the allocator chose.
type Log interface {
	// Detail adds a line to the commit message, and Note tells the user.
	Detail(format string, args ...any)
	Note(format string, args ...any)
}

// New returns the allocator of a draft, which started out as a copy of base.
func New(w *workspace.Workspace, base, draft *workspace.Draft, log Log) *Allocator {
	return &Allocator{Draft: draft, w: w, base: base, log: log, pending: map[ports.Port]ports.Port{}}
}

// Claim notes that the request takes a number that it named, so that the pool is refilled if it was open.
func (a *Allocator) Claim(p ports.Port) { a.refill = a.refill || a.Ledger().Open.Has(p) }

// PinLater notes a newly mapped number, and the node port that was asked for it, if any.
func (a *Allocator) PinLater(p, nodePort ports.Port) { a.pending[p] = nodePort }

// Pending reports whether any number waits for its pin.
func (a *Allocator) Pending() bool { return len(a.pending) > 0 }

// Refill tops up the pool if the request took from it.
func (a *Allocator) Refill() error {
	if !a.refill {
		return nil
	}
	pool, err := a.Pool()
	if err != nil {
		return err
	}
	pool.Refill()
	if opened := slices.DeleteFunc(a.Ledger().Open.Sorted(), a.base.Ledger().Pooled); len(opened) > 0 {
		a.log.Detail("refill the pool with %s", ports.Join(opened))
	}
	return nil
}

// MayPool refuses a number that was named for the pool or a reservation, where no rule would.
func (a *Allocator) MayPool(p ports.Port) error {
	if _, err := a.recordRanges(); err != nil {
		return err
	}
	if a.numbers.refused(p) {
		return fault.New(fault.Refused, "the load balancer refuses port %d", p).WithHint("choose another port")
	}
	return nil
}

// CheckRange refuses a pool whose numbers would be pinned outside the node port range.
func (a *Allocator) CheckRange() error {
	pool, err := a.View()
	if n := a.numbers; err == nil && n.pinned && !n.nodePortRange.Covers(pool.Range) {
		return outsideNodePorts(pool.Range, n.nodePortRange)
	}
	return err
}

// Drew reports whether the request has looked at the pool.
func (a *Allocator) Drew() bool { return a.numbers != nil && a.numbers.pool != nil }
