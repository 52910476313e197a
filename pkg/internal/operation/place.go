package operation

import (
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/workspace"
)

// claim asks for one number, on one protocol or both.
type claim struct {
	port     ports.Port
	mappings map[ports.Protocol]ports.Mapping
	limits   map[ports.Protocol]ports.Limits
	// restores says that the limits are former ones, and not the caller's word.
	restores bool
	nodePort ports.Port
	// host is set where only one server name on the port is claimed.
	host, routeFile string

	secret          string
	replace         bool
	needReservation bool
}

func (cl claim) keys() []ports.Key {
	if cl.host != "" {
		return []ports.Key{{Protocol: ports.TCP, Port: cl.port, Host: cl.host}}
	}
	keys := cl.port.Keys()
	return slices.DeleteFunc(keys[:], func(k ports.Key) bool {
		_, ok := cl.mappings[k.Protocol]
		return !ok
	})
}

// metBy reports whether the ingress already has the key as claimed.
func (cl claim) metBy(in *ingress.Ingress, k ports.Key) bool {
	return in.Mappings[k].Mapping == cl.mappings[k.Protocol] && !in.Mappings[k].Partial && (cl.nodePort == 0 || in.Pins[ports.Key{Protocol: k.Protocol, Port: k.Port}].NodePort == cl.nodePort)
}

// place maps a number and reports whether that changed anything.
func (c *change) place(cl claim) (bool, error) {
	trusted := c.In().Trusts
	if err := c.limitClaim(cl); err != nil {
		return false, err
	}
	changed, err := c.placeLimited(cl)
	return changed || c.In().Trusts != trusted, err
}

func (c *change) placeLimited(cl claim) (bool, error) {
	in, state, p := c.In(), c.LedgerOf(cl.port), cl.port
	if _, canPin := in.Pinning(); cl.nodePort != 0 && (!canPin || in.Service.Type == "") {
		return false, fault.New(fault.Refused, "%s has no Service whose node ports portctl can pin", in.Object).
			WithHint("leave out the node port")
	}
	if cl.host != "" {
		return c.placeHost(cl)
	}
	unmet := slices.DeleteFunc(cl.keys(), func(k ports.Key) bool { return cl.metBy(in, k) })
	if _, reserved := state.Reservations[p]; cl.secret != "" && !reserved {
		c.Note("the secret was ignored: nobody holds a reservation of the port any more")
	}
	if len(unmet) == 0 && (c.Owner == "" || c.Owner == state.OwnerOf(ports.Key{Port: p})) {
		return false, nil
	}
	owner, err := c.authorize(cl, unmet)
	if err != nil {
		return false, err
	}
	for _, k := range unmet {
		if err := c.mayMapPlain(k); err != nil {
			return false, err
		}
		was, mapped := in.Mappings[k]
		mapped = mapped && !was.Unrouted
		if !mapped || cl.nodePort != 0 {
			c.numbers.PinLater(p, cl.nodePort)
		}
		if mapped && (owner == "" || owner != state.OwnerOf(ports.Key{Port: p})) && was.Namespace() != cl.mappings[k.Protocol].Target.Namespace {
			if err := c.retargetCopies(k, was, cl.mappings[k.Protocol]); err != nil {
				return false, err
			}
		}
		if err := write(c.Sides[0], k, cl.mappings[k.Protocol], cl.routeFile); err != nil {
			return false, err
		}
	}
	if twin, ok := c.strayTwin(cl); ok && owner != state.OwnerOf(ports.Key{Port: p}) {
		c.Note("%s to %s changes its owner too: a number belongs to one owner on both protocols", twin, in.Mappings[twin].Describe())
	}
	c.numbers.Claim(p)
	c.Withdraw(p)
	c.Ledger().MarkMapped(p, owner)
	c.Mapped.Add(p)
	return true, nil
}

// strayTwin returns the number's other protocol, where that is mapped and the claim leaves it out.
func (c *change) strayTwin(cl claim) (ports.Key, bool) {
	keys := cl.keys()
	return keys[0].Twin(), len(keys) == 1 && cl.host == "" && c.In().Has(keys[0].Twin())
}

func write(s workspace.Side, k ports.Key, wanted ports.Mapping, routeFile string) error {
	if was := s.In.Mappings[k]; was.Mapping != wanted || was.Partial {
		m := ingress.NewMapping(wanted)
		m.At, m.Route.File = was.At, routeFile
		if !m.Sources.Known() && (m.Sources != was.Sources || was.HandWritten) {
			return fault.New(fault.Refused, "portctl cannot tell whom %s admits on %s, and so cannot keep that", m.Sources, k).
				In(was.Route).WithHint("say who may connect with `portctl map --replace --source-range CIDR`")
		}
		if err := s.Admit(k, m); err != nil {
			return cannotCarry{err}
		}
		s.In.Mappings[k] = m
	}
	return nil
}

// retargetCopies takes a migration's other side along where the number would otherwise serve two owners.
func (c *change) retargetCopies(k ports.Key, was ingress.Mapping, wanted ports.Mapping) error {
	for _, s := range c.Sides[1:] {
		if m, ok := s.In.Mappings[k]; ok && !m.HandWritten && m.Namespace() == was.Namespace() {
			copied, err := c.limit(s.In, k, wanted, c.named[k])
			if err == nil {
				err = write(s, k, copied, "")
			}
			if err != nil {
				return err
			}
			c.Note("%s also changes in %s: a number belongs to one owner on both ingresses", k, s.In.File)
		}
	}
	return nil
}

// oneNamespace keeps an unowned number within one namespace, on both protocols and every side.
func (c *change) oneNamespace(cl claim, unmet []ports.Key) error {
	for _, wanted := range unmet {
		namespace := cl.mappings[wanted.Protocol].Target.Namespace
		if c.In().Mappings[wanted].Namespace() == namespace {
			continue
		}
		for i, s := range c.Sides {
			for _, k := range cl.port.Keys() {
				m, ok := s.In.Mappings[k]
				_, claimed := cl.mappings[k.Protocol]
				follows := claimed && c.In().Has(k) && (i == 0 || !m.HandWritten && m.Namespace() == c.In().Mappings[k].Namespace())
				if ok && !m.Unrouted && !follows && m.Namespace() != namespace {
					return fault.New(fault.Refused, "port %d belongs to another owner: %s is mapped to %s", cl.port, k, m.Describe()).
						In(m.At).
						WithHint("a number goes to one namespace or one named owner; choose another port, or override with --force")
				}
			}
		}
	}
	return nil
}

// remove unmaps a key from one side, and frees its number once nothing else maps it.
func (c *change) remove(in *ingress.Ingress, k ports.Key) inventory.Port {
	row := inventory.Port{Port: k.Port, Protocol: k.Protocol, Status: inventory.Freed, Target: in.Mappings[k].Text, Owner: c.OwnerOf(k), SNI: k.Host}
	delete(in.Mappings, k)
	if !c.Routes(k) {
		c.clearExpiry(k)
	}
	if k.Host != "" {
		c.removeHost(in, k)
		return row
	}
	if in.Maps(k.Port) {
		return row
	}
	delete(in.Pins, k)
	if in.Serves(k.Twin()) {
		delete(c.Mapped, k.Port)
		c.Ledger().MarkFreed(k.Port, c.w.Env.Now)
		return row
	}
	delete(in.Pins, k.Twin())
	if !slices.ContainsFunc(c.Sides, func(s workspace.Side) bool { return s.In.Maps(k.Port) }) {
		delete(c.Mapped, k.Port)
		for i, state := range c.Ledgers() {
			if i == 0 || in.Can.OnRequest || state.OwnerOf(k) != "" || state.InUse.Has(k.Port) {
				state.MarkFreed(k.Port, c.w.Env.Now)
			}
		}
		c.Unpin(k.Port)
	}
	return row
}

// unmap is remove on the ingress that the command names.
func (c *change) unmap(k ports.Key) error {
	if err := c.mayEdit(k); err != nil {
		return err
	}
	c.result.Ports = append(c.result.Ports, c.remove(c.In(), k))
	for _, s := range c.Sides[1:] {
		if s.In.Has(k) {
			c.Note("%s is still mapped in %s, which keeps its number taken", k, s.In.File)
		}
	}
	return nil
}

// mayEdit refuses, unless forced, a mapping that is more than portctl wrote, or that is several.
func (c *change) mayEdit(k ports.Key) error {
	switch m := c.In().Mappings[k]; {
	case c.Force:
	case m.Split && m.Partial:
		return fault.New(fault.Refused, "%s differs between the clusters that get %s", k, c.In().File).In(m.At).
			WithHint("choose one with --cluster, or pass --force to change it in all of them")
	case m.HandWritten:
		return fault.New(fault.Refused, "%s is hand-written, or somebody has added to its route", k).In(m.At).
			WithHint("pass --force to remove it; routes that are not portctl's alone stay")
	}
	return nil
}
