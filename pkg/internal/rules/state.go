package rules

import (
	"cmp"
	"sync"

	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
)

func (c *checker) state() {
	const fix = "run `portctl check --fix`; the next write fixes it too"
	index := sync.OnceValue(func() ledger.Lines { return ledger.IndexLines(c.StateText) })
	inState := func(f *Finding, p ports.Port, field string) {
		f.File, f.Line = c.StateFile, cmp.Or(index()[field][p], 1)
	}
	for _, p := range c.State.Open.Sorted() {
		if c.Mapped.Has(p) {
			inState(c.Add(DoubleClaim, Error, c.At, p, "port %d is mapped, and the state also has it open", p).WithHint(fix), p, "preOpenPorts")
		}
	}
	for p, r := range c.State.Reservations {
		if c.Mapped.Has(p) {
			inState(c.Add(DoubleClaim, Error, c.At, p, "port %d is mapped, and the state also has it reserved", p).WithHint(fix), p, "reservations")
		} else if r.Expired(c.Now) {
			inState(c.Add(ExpiredReservation, Warning, c.At, p, "the reservation of port %d has expired", p).WithHint(fix), p, "reservations")
		}
	}
	for k, claim := range c.State.Claims {
		if p := k.Port; k.Protocol == ports.TCP && k.Host == "" && claim.Owner != "" && !c.Mapped.Has(p) {
			inState(c.Add(StaleOwner, Warning, c.At, p, "port %d has the owner %q, but is not mapped", p, claim.Owner).WithHint(fix), p, "owners")
		}
	}
}

func (c *checker) overdue() {
	for _, k := range c.State.Due(c.Now) {
		if m, mapped := c.In.Mappings[k]; mapped && !m.Unrouted {
			c.Add(Overdue, Warning, m.At, k, "%s was due at %s, and is still open", k, ledger.FormatTime(c.State.Claims[k].ExpiresAt)).
				WithHint("run `portctl expire`, or map it again with another --ttl")
		}
	}
}

// splitNumbers reports an unowned number that goes to two namespaces on the two sides of a migration.
func (c *checker) splitNumbers() {
	for _, other := range c.Sharing {
		for k, m := range c.In.Mappings {
			theirs := k
			if !other.Has(k) && !c.In.Has(k.Twin()) {
				theirs = k.Twin()
			}
			o := other.Mappings[theirs]
			if c.State.OwnerOf(k) == "" && m.Namespace() != "" && o.Namespace() != "" && m.Namespace() != o.Namespace() {
				c.Add(DoubleClaim, Error, m.At, k, "%s goes to %s here, and %s to %s in %s", k, m.Text, theirs, o.Text, other.File).
					WithHint("unmap it on one side, or give both one target")
			}
		}
	}
}
