package operation

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/workspace"
)

// authorize decides whether the caller may have the number, and returns its owner from now on.
func (c *change) authorize(cl claim, unmet []ports.Key) (string, error) {
	r, reserved := c.LedgerOf(cl.port).Reservations[cl.port]
	switch {
	case reserved:
		if r.Opens(cl.secret) {
			return cmp.Or(c.Owner, r.Owner), c.mayTakeAll(cl)
		}
		return c.Owner, c.mayTakeAll(cl)
	case c.Mapped.Has(cl.port) && !cl.needReservation:
		return c.authorizeMapped(cl, unmet)
	case c.Mapped.Has(cl.port):
		return "", c.taken(cl.port)
	case cl.needReservation:
		return "", fault.New(fault.Refused, "port %d is not reserved", cl.port).
			WithHint("reserve a port first; a reservation that has expired is gone")
	}
	return c.Owner, nil
}

// mayTakeAll refuses a number unless each of its reservations is the caller's.
func (c *change) mayTakeAll(cl claim) error {
	for _, state := range c.Claims().Reserving(cl.port) {
		if err := c.mayTake(cl.port, state.Reservations[cl.port], cl.secret); err != nil {
			return err
		}
	}
	return nil
}

func (c *change) authorizeMapped(cl claim, unmet []ports.Key) (string, error) {
	if !slices.ContainsFunc(c.Sides, func(s workspace.Side) bool { return s.In.Maps(cl.port) }) {
		return "", c.taken(cl.port)
	}
	number := ports.Key{Port: cl.port}
	holder := c.OwnerOf(number)
	if holder == "" && !slices.ContainsFunc(c.Sides, func(s workspace.Side) bool { return s.In.Routes(cl.port) }) {
		return c.Owner, nil
	}
	// An owner's name explains the refusal best; without one, what is in the way does.
	if err := c.mayChange(number); err != nil && holder != "" {
		return "", err
	}
	for _, k := range unmet {
		if err := c.mayReplace(cl, k); err != nil {
			return "", err
		}
	}
	if err := c.mayChange(number); err != nil {
		return "", err
	}
	if holder == "" && !c.Force {
		return "", c.oneNamespace(cl, unmet)
	}
	// Forcing a number over to another namespace ends its owner's claim; correcting a target does not.
	for _, k := range unmet {
		whole := !c.In().Has(k.Twin()) || slices.Contains(unmet, k.Twin())
		if was := c.In().Mappings[k]; whole && was.Known() && was.Namespace() != cl.mappings[k.Protocol].Target.Namespace {
			holder = ""
		}
	}
	return cmp.Or(c.Owner, holder), nil
}

func (c *change) mayReplace(cl claim, k ports.Key) error {
	for i, s := range c.Sides {
		m, ok := s.In.Mappings[k]
		// Not every kind has the PROXY protocol or lists, so the two sides of a migration may differ in those.
		same := m.Mapping == cl.mappings[k.Protocol] || i > 0 && m.Target.Plain() == cl.mappings[k.Protocol].Target.Plain()
		if ok && !same && !cl.replace && m.Target == cl.mappings[k.Protocol].Target {
			return fault.New(fault.Refused, "%s is already mapped to %s, with other ranges", k, m.Describe()).In(m.At).
				WithHint("pass --replace to change them")
		}
		if ok && !m.Unrouted && !same && !cl.replace {
			return fault.New(fault.Refused, "%s is already mapped to %s", k, m.Describe()).In(m.At).
				WithHint("choose another port, or pass --replace to change its target")
		}
	}
	in := c.In()
	if err := c.mayEdit(k); err != nil && !in.Mappings[k].Unrouted {
		return err
	}
	for _, k := range cl.port.Keys() {
		if pin, ok := in.Pins[k]; ok && in.Has(k) && cl.nodePort != 0 && pin.NodePort != cl.nodePort && !cl.replace {
			return fault.New(fault.Refused, "%s is already pinned to another node port, which clients may depend on", k).
				In(pin.At).WithHint("leave out --node-port, or pass --replace to move it")
		}
	}
	return nil
}
