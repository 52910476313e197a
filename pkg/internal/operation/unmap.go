package operation

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
)

// Unmap removes mappings.
type Unmap struct {
	Protocols []ports.Protocol
	Ports     ports.Range
	// Targets, if given, are where the ports must point.
	Targets        []ports.Target
	IgnoreNotFound bool
	Host           string
}

func (u Unmap) validate(Guards) error {
	return cmp.Or(requirePorts(u.Ports), checkTargets(u.Ports, u.Targets), checkHost(u.Host, u.Protocols, u.Ports.Len()))
}

func (u Unmap) apply(c *change) error {
	for p := range u.Ports.All() {
		// The owner record goes with the last protocol, so ask once, before either.
		allowed := c.mayChange(ports.Key{Protocol: ports.TCP, Port: p, Host: u.Host})
		for _, protocol := range u.Protocols {
			k := ports.Key{Protocol: protocol, Port: p, Host: u.Host}
			if hosts := c.In().Hosts(k); u.Host == "" && len(hosts) > 0 {
				return fault.New(fault.Refused, "%s is shared by server names such as %s", k, hosts[0].Host).At(c.In().File, 0).
					WithHint("say which to remove: `portctl unmap %s --sni %s`", k, hosts[0].Host)
			}
			// A port that is open and has no route is what an earlier unmap left, unless it is to be closed too.
			if !c.In().Has(k) || c.In().Mappings[k].Unrouted && !c.Force {
				if !u.IgnoreNotFound {
					return fault.New(fault.NotFound, "%s is not mapped", k).At(c.In().File, 0).
						WithHint("see `portctl list`; pass --ignore-not-found if that is fine")
				}
				c.result.Ports = append(c.result.Ports, c.unmappedRow(k))
				continue
			}
			if err := u.pointsRight(c.In(), k); err != nil {
				return err
			}
			if allowed != nil {
				return allowed
			}
			if err := c.unmap(k); err != nil {
				return err
			}
			c.did("unmap %s %s%s", ports.JoinProtocols(u.Protocols), u.Ports, forHost(u.Host))
		}
	}
	return nil
}

func (u Unmap) pointsRight(in *ingress.Ingress, k ports.Key) error {
	if len(u.Targets) == 0 {
		return nil
	}
	m, want := in.Mappings[k], in.Resolve(u.Targets[k.Port-u.Ports.First].For(k.Protocol), k.Protocol)
	if m.Target == want || m.Target.Plain() == want {
		return nil
	}
	return fault.New(fault.Refused, "%s is mapped to %s, not to %s", k, m.Describe(), want).In(m.At).
		WithHint("check the port; without a target, unmap removes whatever is there")
}

func (c *change) unmappedRow(k ports.Key) inventory.Port {
	if r, ok := c.LedgerOf(k.Port).Reservations[k.Port]; ok {
		return inventory.ReservedPort(k.Port, r)
	}
	if c.LedgerOf(k.Port).Open.Has(k.Port) {
		return inventory.Port{Port: k.Port, Status: inventory.Opened}
	}
	return inventory.Port{Port: k.Port, Protocol: k.Protocol, Status: inventory.Freed, SNI: k.Host}
}

// UnmapAll removes the mappings and releases the reservations of the request's owner.
type UnmapAll struct {
	// Withdraw also takes back the owner's proposals.
	Withdraw bool
}

func (UnmapAll) validate(g Guards) error { return g.RequireOwner("unmap") }

func (UnmapAll) apply(c *change) error {
	for _, k := range c.owned(c.OwnerOf) {
		if err := c.unmap(k); err != nil {
			return err
		}
		c.Detail("unmap %s", k)
	}
	for _, state := range c.Ledgers() {
		for _, p := range state.Reserved(c.ownsReservation) {
			c.release(p)
			c.Detail("release %d", p)
		}
	}
	if len(c.details) > 0 {
		c.did("unmap all ports of %s", c.Owner)
	}
	return nil
}

// owned returns the caller's mappings on the ingress that the command names.
func (c *change) owned(ownerOf func(ports.Key) string) []ports.Key {
	return slices.DeleteFunc(ingress.Sorted(c.In().Mappings), func(k ports.Key) bool {
		return c.Owner == "" || ownerOf(k) != c.Owner
	})
}
