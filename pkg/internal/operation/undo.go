package operation

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
)

// Undo is the part of a revert that one layer takes.
type Undo struct {
	Commit      string
	Differences []Difference
}

func (Undo) validate(Guards) error { return nil }

func (u Undo) apply(c *change) error {
	// Removals go first, so that a number or a node port that the commit moved is free again.
	for _, restoring := range []bool{false, true} {
		for _, d := range u.Differences {
			if Routed(d.Before) != restoring {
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
		c.did("undo the port changes of %.10s", u.Commit)
	}
	return nil
}

func (u Undo) one(c *change, d Difference) error {
	switch p := d.Port(); {
	case p.Status == inventory.Opened:
		return c.undoPool(d)
	case p.Status == inventory.Reserved:
		return c.undoReservation(p)
	case Routed(d.Before):
		c.Detail("map %s to %s", p.MappingKey(), d.Before.Target)
		return u.restore(c, d)
	default:
		c.Detail("unmap %s", p.MappingKey())
		return c.unmap(p.MappingKey())
	}
}

// mayUndo keeps a caller who names an owner to that owner's ports. Without one, a revert acts for each port's own.
func (c *change) mayUndo(d Difference) error {
	switch p := d.Port(); {
	case c.Force || c.Owner == "" || c.Owner == p.Owner || p.Status == inventory.Opened:
		return nil
	case p.Owner == "":
		return fault.New(fault.Refused, "%s has no owner, and %q does not take it over", Describe(p), c.Owner).
			WithHint("leave out --owner and PORTCTL_OWNER")
	default:
		return fault.New(fault.Refused, "%s belongs to the owner %q", Describe(p), p.Owner).WithHint("leave out --owner and PORTCTL_OWNER")
	}
}

// restore maps a port as it was, in the name of its former owner, so that every guard of a map applies.
func (u Undo) restore(c *change, d Difference) error {
	was, in := *d.Before, c.In()
	k := was.MappingKey()
	target, err := ports.ReadTarget(was.Target)
	if err != nil {
		return err
	}
	if was.HandWritten && !c.Force && in.Mappings[k].Text != was.Target {
		return fault.New(fault.Refused, "%s was hand-written, and may have had more to it than its target", Describe(was)).At(was.File, 0).
			WithHint("bring it back with `git revert`, or pass --force to map it as portctl would")
	}
	cl := claim{port: k.Port, host: k.Host, mappings: map[ports.Protocol]ports.Mapping{k.Protocol: ports.To(target)}, replace: true}
	limits := formerLimits(d)
	if !in.Can.TrustsByPort {
		limits.Trusts = new(in.Trusts)
	}
	cl.limits, cl.restores = map[ports.Protocol]ports.Limits{k.Protocol: limits}, true
	c.former[formerAccess{was.Cluster, k}] = was.Access()
	mapped := in.Has(k) && !in.Mappings[k].Unrouted
	repin := !mapped || Routed(d.After) && d.After.NodePort != was.NodePort
	if _, canPin := in.Pinning(); repin && canPin {
		cl.nodePort = was.NodePort
	}
	if in.Can.WritesRoutes && !mapped && len(c.w.Files.Below(path.Dir(was.File))) > 0 {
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
	if !Routed(d.After) || !d.After.ExpiresAt.Equal(was.ExpiresAt) {
		if _, err := c.setExpiry(k, &was.ExpiresAt, true); err != nil {
			return err
		}
	}
	if mapped && repin && was.NodePort == 0 {
		delete(in.Pins, ports.Key{Protocol: k.Protocol, Port: k.Port})
	}
	c.report(k)
	return nil
}

// formerLimits returns the lists that a commit changed, as they were. Those that it left alone stay as they are now.
func formerLimits(d Difference) (l ports.Limits) {
	if !Routed(d.After) || d.After.OwnRanges != d.Before.OwnRanges {
		l.Sources = &d.Before.OwnRanges
	}
	if !Routed(d.After) || d.After.Trusts != d.Before.Trusts || d.After.Target != d.Before.Target {
		l.Trusts = &d.Before.Trusts
	}
	return l
}

// keepsTwin refuses to hand a number back whose other protocol its present owner has mapped since.
func (u Undo) keepsTwin(c *change, was inventory.Port) error {
	k := was.MappingKey()
	undone := slices.ContainsFunc(u.Differences, func(d Difference) bool { return d.Port().MappingKey() == k.Twin() })
	if c.Force || undone || k.Host != "" || !c.In().Has(k.Twin()) || c.OwnerOf(k) == was.Owner {
		return nil
	}
	return fault.New(fault.Refused, "%s has been mapped since %.10s, and a number has one owner on both protocols", k.Twin(), u.Commit).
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
	p := d.Port().Port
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

// Difference is one port of one cluster on both sides of a commit. It is nil on a side that lacks it.
type Difference struct {
	Before, After *inventory.Port
}

// Port returns a side that has it.
func (d Difference) Port() inventory.Port { return *cmp.Or(d.After, d.Before) }

// Routed reports whether a row is there and has a target.
func Routed(p *inventory.Port) bool { return p != nil && p.Target != "" }

// Describe names the port of a row, with its ingress and cluster.
func Describe(p inventory.Port) string {
	words := []string{cmp.Or(string(p.Protocol), "port"), p.Port.String() + forHost(p.SNI)}
	if p.Ingress != "" {
		words = append(words, "of", p.Ingress)
	}
	if p.Cluster != "" {
		words = append(words, "in cluster", p.Cluster)
	}
	return strings.Join(words, " ")
}
