package operation

import (
	"cmp"
	"slices"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
)

// Reserve holds numbers under one secret.
type Reserve struct {
	// Ports is zero to take Count numbers from the pool, or one if Count is zero too.
	Ports ports.Range
	Count int
	TTL   time.Duration
	Key   string
}

func (r Reserve) validate(g Guards) error {
	if g.Propose {
		return usage("reserve takes neither --push-branch nor --pr: a reservation would run out while it waits for the merge").
			WithHint("push the reservation to the branch itself, or use `portctl map PROTOCOL auto TARGET --pr`")
	}
	return checkName("key", r.Key)
}

func (r Reserve) apply(c *change) error {
	secret, err := ledger.NewSecret(c.w.Env.Random)
	if err != nil {
		return err
	}
	reservation := ledger.NewReservation(secret, c.w.Env.Now, cmp.Or(r.TTL, ledger.DefaultTTL))
	reservation.Owner, reservation.Key = c.Owner, r.Key
	verb := "renew the reservation of"
	var numbers []ports.Port
	for _, state := range c.Ledgers() {
		numbers = append(numbers, state.Reserved(func(held ledger.Reservation) bool {
			return r.Key != "" && held.Key == r.Key && !held.Expired(c.w.Env.Now)
		})...)
	}
	numbers = slices.DeleteFunc(numbers, c.Mapped.Has)
	if len(numbers) > 0 {
		err = r.mayRenew(c, numbers)
	} else {
		verb = "reserve"
		if numbers, err = r.choose(c); err == nil {
			err = c.requireMappable(numbers)
		}
	}
	if err != nil {
		return err
	}
	for _, p := range numbers {
		c.LedgerOf(p).MarkReserved(p, reservation)
		row := inventory.ReservedPort(p, reservation)
		row.Secret = secret
		c.result.Ports = append(c.result.Ports, row)
	}
	c.did("%s %s", verb, ports.Join(numbers))
	return nil
}

func (r Reserve) mayRenew(c *change, held []ports.Port) error {
	for _, p := range held {
		if owner := c.LedgerOf(p).Reservations[p].Owner; owner != "" && owner != c.Owner && !c.Force {
			return fault.New(fault.Refused, "the key %q belongs to the owner %q", r.Key, owner).
				WithHint("choose another key, pass that name to --owner if it is yours, or override with --force")
		}
	}
	if r.Count != 0 && r.Count != len(held) || !r.Ports.IsZero() && !slices.Equal(held, slices.Collect(r.Ports.All())) {
		return fault.New(fault.Refused, "the key %q already holds other ports: %s", r.Key, ports.Join(held)).
			WithHint("ask for those, release them first, or choose another key")
	}
	return nil
}

func (r Reserve) choose(c *change) ([]ports.Port, error) {
	if r.Ports.IsZero() {
		run, err := c.numbers.Take(cmp.Or(r.Count, 1), "")
		return slices.Collect(run.All()), err
	}
	for p := range r.Ports.All() {
		if err := c.mayPool(p); err != nil {
			return nil, err
		}
		if _, ok := c.LedgerOf(p).Reservations[p]; ok && !c.Force {
			return nil, fault.New(fault.Refused, "port %d is already reserved", p).
				WithHint("choose another port or release it first; a reservation made with --key can be renewed with that key")
		}
		c.numbers.Claim(p)
	}
	return slices.Collect(r.Ports.All()), nil
}

// Release returns reservations to the pool.
type Release struct {
	Ports  ports.Range
	Secret string
}

func (r Release) validate(Guards) error { return requirePorts(r.Ports) }

func (r Release) apply(c *change) error {
	for p := range r.Ports.All() {
		held, ok := c.LedgerOf(p).Reservations[p]
		if !ok {
			return notReserved(c, p)
		}
		if err := c.mayTake(p, held, r.Secret); err != nil {
			return err
		}
		c.release(p)
	}
	c.did("release %s", r.Ports)
	return nil
}

func notReserved(c *change, p ports.Port) error {
	err := fault.New(fault.NotFound, "port %d is not reserved", p)
	if c.Mapped.Has(p) {
		return err.WithHint("it is mapped; remove the mapping with `portctl unmap`")
	}
	return err.WithHint("see `portctl list`; a reservation that has expired needs no release")
}

func (c *change) release(p ports.Port) {
	row := inventory.Port{Port: p, Status: inventory.Opened}
	if state := c.LedgerOf(p); state.Settings.Exclude.Contains(p) || state.Ingress.Kind == ingress.AddressKind {
		row.Status = inventory.Freed
		state.MarkFreed(p, c.w.Env.Now)
		c.Unpin(p)
	} else {
		state.MarkOpen(p)
	}
	c.result.Ports = append(c.result.Ports, row)
}

func (c *change) ownsReservation(r ledger.Reservation) bool {
	return r.Owner != "" && r.Owner == c.Owner
}

// requireMappable refuses numbers that `map` would refuse whatever their target.
func (c *change) requireMappable(numbers []ports.Port) error {
	var found []rules.Finding
	for _, view := range c.Sides[0].Views() {
		found = append(found, rules.Beyond(rules.Unmappable(rules.Subject{In: view}, numbers), found)...)
	}
	return c.refuseOrWarn(found)
}
