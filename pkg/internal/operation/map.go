package operation

import (
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
)

// Map sends ports to targets.
type Map struct {
	Protocols []ports.Protocol
	// Ports is zero for auto. Otherwise it is as long as Targets.
	Ports   ports.Range
	Targets []ports.Target
	// NodePort is that of the first port; the others follow it.
	NodePort ports.Port
	Secret   string
	Replace  bool
	// RouteFile is where a kind that writes routes is to put them.
	RouteFile string
	// NeedReservation refuses a port that is not reserved under Secret, unless it is mapped as asked.
	NeedReservation bool
}

func (Map) addsMappings() {}

func (m Map) apply(c *change) error {
	if _, routes := c.In().Driver.(ingress.Router); m.RouteFile != "" && !routes {
		return fault.New(fault.Usage, "%s has no routes", c.In().Object).WithHint("leave out --route-file")
	}
	run := m.Ports
	if run.IsZero() {
		var err error
		if run, err = m.auto(c); err != nil {
			return err
		}
		if m.Secret != "" {
			m.Secret = ""
			c.Note("the secret was ignored: auto does not use reservations; name the reserved port instead")
		}
	}
	for i, target := range m.Targets {
		cl := claim{
			port: run.First + ports.Port(i), targets: map[ports.Protocol]ports.Target{},
			secret: m.Secret, replace: m.Replace, routeFile: m.RouteFile, needReservation: m.NeedReservation,
		}
		if m.NodePort != 0 {
			cl.nodePort = m.NodePort + ports.Port(i)
		}
		for _, protocol := range m.Protocols {
			cl.targets[protocol] = c.In().Resolve(target.For(protocol), protocol)
			c.report(ports.Key{Protocol: protocol, Port: cl.port})
		}
		changed, err := c.place(cl)
		if err != nil {
			return err
		}
		if changed && c.summary == "" {
			c.did("map %s %s to %s", ports.JoinProtocols(m.Protocols), run, describeTargets(m.Targets))
		}
	}
	return nil
}

// auto returns the ports that the targets already have for this owner, else new ones.
func (m Map) auto(c *change) (ports.Range, error) {
	for _, s := range c.Sides {
		var starts []ports.Port
		for k, mapping := range s.In.Mappings {
			if slices.Contains(m.Protocols, k.Protocol) && k.Host == "" && mapping.Target.Plain() == s.In.Resolve(m.Targets[0], k.Protocol).Plain() {
				starts = append(starts, k.Port)
			}
		}
		slices.Sort(starts)
		for _, first := range starts {
			if run := ports.Span(first, len(m.Targets)); m.has(c, s.In, run) {
				return run, nil
			}
		}
	}
	if err := c.numbers.Avoid(slices.Collect(ports.Span(m.NodePort, len(m.Targets)).All())); err != nil {
		return ports.Range{}, err
	}
	return c.numbers.Take(len(m.Targets))
}

// has reports whether each port of the run is this owner's and goes to its target or nowhere.
func (m Map) has(c *change, in *ingress.Ingress, run ports.Range) bool {
	for i, target := range m.Targets {
		p := run.First + ports.Port(i)
		found := false
		for _, protocol := range m.Protocols {
			mapping, ok := in.Mappings[ports.Key{Protocol: protocol, Port: p}]
			if ok && mapping.Target.Plain() != in.Resolve(target, protocol).Plain() {
				return false
			}
			found = found || ok
		}
		if !found || c.OwnerOf(p) != c.Owner {
			return false
		}
	}
	return true
}

func describeTargets(targets []ports.Target) string {
	t := targets[0]
	if len(targets) > 1 {
		t.Port += "-" + targets[len(targets)-1].Port
	}
	return t.String()
}

// Unmap removes mappings.
type Unmap struct {
	Protocols []ports.Protocol
	Ports     ports.Range
	// Targets, if given, are where the ports must point.
	Targets        []ports.Target
	IgnoreNotFound bool
}

func (u Unmap) apply(c *change) error {
	for p := range u.Ports.All() {
		// The owner record goes with the last protocol, so ask once, before either.
		allowed := c.mayChange(p)
		for _, protocol := range u.Protocols {
			k := ports.Key{Protocol: protocol, Port: p}
			if !c.In().Has(k) {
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
			c.did("unmap %s %s", ports.JoinProtocols(u.Protocols), u.Ports)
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

func (c *change) unmappedRow(k ports.Key) Port {
	if r, ok := c.LedgerOf(k.Port).Reservations[k.Port]; ok {
		return reservedRow(k.Port, r)
	}
	if c.LedgerOf(k.Port).Open.Has(k.Port) {
		return Port{Port: k.Port, Status: Opened}
	}
	return Port{Port: k.Port, Protocol: k.Protocol, Status: Freed}
}

// UnmapAll removes the mappings and releases the reservations of the request's owner.
type UnmapAll struct{}

func (UnmapAll) apply(c *change) error {
	for _, k := range c.owned(c.LedgerOf) {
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
func (c *change) owned(ledgerOf func(ports.Port) *ledger.State) []ports.Key {
	return slices.DeleteFunc(ingress.Sorted(c.In().Mappings), func(k ports.Key) bool {
		return c.Owner == "" || k.Host != "" || ledgerOf(k.Port).Owners[k.Port] != c.Owner
	})
}
