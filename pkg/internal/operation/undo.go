package operation

import (
	"cmp"
	"path"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
)

// undo is the part of a Revert that one layer takes.
type undo struct {
	commit      string
	differences []Difference
}

func (u undo) apply(c *change) error {
	// Removals go first, so that a number or a node port that the commit moved is free again.
	for _, restoring := range []bool{false, true} {
		for _, d := range u.differences {
			if routed(d.Before) != restoring {
				continue
			}
			if err := c.mayUndo(d); err != nil {
				return err
			}
			if err := u.one(c, d); err != nil {
				return err
			}
		}
	}
	if len(c.details) > 0 {
		c.did("undo the port changes of %.10s", u.commit)
	}
	return nil
}

func (u undo) one(c *change, d Difference) error {
	switch p := d.port(); {
	case p.Status == inventory.Opened:
		return c.undoPool(d)
	case p.Status == inventory.Reserved:
		return c.undoReservation(p)
	case routed(d.Before):
		c.Detail("map %s to %s", p.MappingKey(), d.Before.Target)
		return u.restore(c, d)
	default:
		c.Detail("unmap %s", p.MappingKey())
		return c.unmap(p.MappingKey())
	}
}

// mayUndo keeps a caller who names an owner to that owner's ports. Without one, a revert acts for each port's own.
func (c *change) mayUndo(d Difference) error {
	switch p := d.port(); {
	case c.Force || c.Owner == "" || c.Owner == p.Owner || p.Status == inventory.Opened:
		return nil
	case p.Owner == "":
		return fault.New(fault.Refused, "%s has no owner, and %q does not take it over", describeRow(p), c.Owner).
			WithHint("leave out --owner and PORTCTL_OWNER")
	default:
		return fault.New(fault.Refused, "%s belongs to the owner %q", describeRow(p), p.Owner).WithHint("leave out --owner and PORTCTL_OWNER")
	}
}

func writable(target string) bool {
	_, err := ports.ReadTarget(target)
	return err == nil
}

// restore maps a port as it was, in the name of its former owner, so that every guard of a map applies.
func (u undo) restore(c *change, d Difference) error {
	was, in := *d.Before, c.In()
	k := was.MappingKey()
	target, err := ports.ReadTarget(was.Target)
	if err != nil {
		return err
	}
	if was.HandWritten && !c.Force && in.Mappings[k].Text != was.Target {
		return fault.New(fault.Refused, "%s was hand-written, and may have had more to it than its target", describeRow(was)).At(was.File, 0).
			WithHint("bring it back with `git revert`, or pass --force to map it as portctl would")
	}
	cl := claim{port: k.Port, host: k.Host, targets: map[ports.Protocol]ports.Target{k.Protocol: target}, replace: true}
	mapped := in.Has(k) && !in.Mappings[k].Vacant
	repin := !mapped || routed(d.After) && d.After.NodePort != was.NodePort
	if _, canPin := in.Pinning(); repin && canPin {
		cl.nodePort = was.NodePort
	}
	if _, routes := in.Driver.(ingress.Router); routes && !mapped && len(c.w.Files.Below(path.Dir(was.File))) > 0 {
		cl.routeFile = was.File
	}
	if mapped {
		if err := cmp.Or(c.mayEdit(k), u.keepsTwin(c, was)); err != nil {
			return err
		}
	}
	caller := c.Guards
	defer func() { c.Guards = caller }()
	// A port that is mapped is as the commit left it, so its present owner has no say.
	c.Owner, c.Force = was.Owner, c.Force || mapped
	if _, err := c.place(cl); err != nil {
		return err
	}
	if k.Host != "" {
		c.Ledger().SetOwner(k, was.Owner)
	} else {
		c.LedgerOf(k.Port).MarkMapped(k.Port, was.Owner)
	}
	if mapped && repin && was.NodePort == 0 {
		delete(in.Pins, ports.Key{Protocol: k.Protocol, Port: k.Port})
	}
	c.report(k)
	return nil
}

// keepsTwin refuses to hand a number back whose other protocol its present owner has mapped since.
func (u undo) keepsTwin(c *change, was inventory.Port) error {
	k := was.MappingKey()
	undone := slices.ContainsFunc(u.differences, func(d Difference) bool { return d.port().MappingKey() == k.Twin() })
	if c.Force || undone || k.Host != "" || !c.In().Has(k.Twin()) || c.OwnerOf(k) == was.Owner {
		return nil
	}
	return fault.New(fault.Refused, "%s has been mapped since %.10s, and a number has one owner on both protocols", k.Twin(), u.commit).
		In(c.In().Mappings[k.Twin()].At).WithHint("unmap it first, or override with --force")
}

func (c *change) undoReservation(p inventory.Port) error {
	r, reserved := c.LedgerOf(p.Port).Reservations[p.Port]
	switch {
	case c.Mapped.Has(p.Port) && !c.Force:
		return c.taken(p.Port)
	case !reserved:
	case !c.Force && (r.Owner != p.Owner || r.Key != p.Key || r.Key == "" && !r.ExpiresAt.Equal(p.ExpiresAt)):
		return fault.New(fault.Refused, "port %d has been reserved again since", p.Port).WithHint("see `portctl list`, or override with --force")
	default:
		c.release(p.Port)
		c.Detail("release %d", p.Port)
	}
	return nil
}

// undoPool passes over a number that somebody holds by now, as it is no longer the pool's.
func (c *change) undoPool(d Difference) error {
	p := d.port().Port
	state := c.LedgerOf(p)
	switch {
	case d.After != nil && state.Open.Has(p):
		state.MarkFreed(p, c.w.Env.Now)
		c.Unpin(p)
		c.result.Ports = append(c.result.Ports, inventory.Port{Port: p, Status: inventory.Freed})
		c.Detail("take %d out of the pool", p)
	case d.After == nil && !state.Pooled(p) && !c.Mapped.Has(p):
		if err := c.mayOpen(p); err != nil {
			return err
		}
		state.MarkOpen(p)
		c.result.Ports = append(c.result.Ports, inventory.Port{Port: p, Status: inventory.Opened})
		c.Detail("open %d", p)
	}
	return nil
}
