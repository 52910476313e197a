package operation

import (
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
)

// Open adds numbers to the pool: those named, Count drawn ones, or with neither what it lacks.
type Open struct {
	Ports ports.Ranges
	Count int
}

func (o Open) validate(Guards) error {
	switch {
	case len(o.Ports) > 0 && o.Count > 0:
		return usage("ports and --count exclude each other").WithHint("name the ports, or say how many to draw")
	case o.Count < 0 || o.Count > int(ports.Max):
		return usage("there are no %d ports to draw", o.Count).WithHint("give --count a number from 1 to %d", ports.Max)
	}
	return nil
}

func (o Open) apply(c *change) error {
	asked, err := o.add(c)
	if err != nil {
		return err
	}
	for _, p := range asked {
		c.result.Ports = append(c.result.Ports, inventory.Port{Port: p, Status: inventory.Opened})
	}
	if added := slices.DeleteFunc(asked, c.base.Ledger().Open.Has); len(added) > 0 {
		c.did("open %s", ports.Join(added))
	} else if len(o.Ports) == 0 && (c.w.AsRead.Ledger().Legacy || c.staleClaims()) {
		c.did("tidy the state file")
	}
	return nil
}

func (o Open) add(c *change) ([]ports.Port, error) {
	pool, err := c.numbers.Pool()
	if err != nil {
		return nil, err
	}
	if o.Count > 0 {
		opened, err := pool.Open(o.Count)
		return opened, c.numbers.WhyNone(err)
	}
	if len(o.Ports) == 0 {
		opened := pool.Refill()
		if pool.Missing() > 0 {
			c.Note("the pool stays below its minimum: the range %s has no more numbers to give", pool.Range)
		}
		return opened, nil
	}
	var asked []ports.Port
	for _, r := range o.Ports {
		asked = slices.AppendSeq(asked, r.All())
	}
	slices.Sort(asked)
	asked = slices.Compact(asked)
	for _, p := range asked {
		if err := c.mayOpen(p); err != nil {
			return nil, err
		}
		c.LedgerOf(p).MarkOpen(p)
	}
	return asked, nil
}

func (c *change) mayOpen(p ports.Port) error {
	if _, ok := c.LedgerOf(p).Reservations[p]; ok {
		return fault.New(fault.Refused, "port %d is reserved", p).WithHint("`portctl release %d` returns it to the pool", p)
	}
	if c.Ledger().Settings.Exclude.Contains(p) {
		return fault.New(fault.Refused, "port %d is excluded from the pool", p).
			WithHint("choose another port, or change the exclusions with `portctl init --exclude PORTS`")
	}
	return c.mayPool(p)
}

// staleClaims reports whether the state file has claims that no longer hold.
func (c *change) staleClaims() bool {
	was, is := c.w.AsRead.Ledger(), c.base.Ledger()
	return len(was.Open) != len(is.Open) || len(was.Reservations) != len(is.Reservations) || len(was.Claims) != len(is.Claims)
}

// dropUnusable frees the open numbers that would never be handed out, or that a former range gave.
func (c *change) dropUnusable(former ports.Range) error {
	pool, err := c.numbers.View()
	if err != nil {
		return err
	}
	unusable := slices.DeleteFunc(c.Ledger().Open.Sorted(), func(p ports.Port) bool {
		return pool.Usable(p) && (!former.Contains(p) || pool.Range.Contains(p))
	})
	for _, p := range unusable {
		c.Ledger().MarkFreed(p, c.w.Env.Now)
		c.Unpin(p)
	}
	if len(unusable) > 0 {
		c.Detail("take %s out of the pool", ports.Join(unusable))
		c.Note("took %s out of the pool: the settings or the ingress rule them out", ports.Join(unusable))
	}
	return nil
}
