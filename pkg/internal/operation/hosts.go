package operation

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/expose"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/workspace"
)

// placeHost maps one server name on a port. The name is what is claimed, and the port is shared.
func (c *change) placeHost(cl claim) (bool, error) {
	k, in := cl.keys()[0], c.In()
	plain, wanted, holder := ports.Key{Protocol: ports.TCP, Port: cl.port}, cl.mappings[ports.TCP], c.OwnerOf(k)
	if err := routesByHost(c.Sides[0]); err != nil {
		return false, err
	}
	if cl.metBy(in, k) && (c.Owner == "" || c.Owner == holder) {
		return false, nil
	}
	if err := c.mayTakeAll(cl); err != nil {
		return false, err
	}
	for _, s := range c.Sides {
		if m, ok := s.In.Mappings[plain]; ok && !m.Unrouted {
			return false, fault.New(fault.Refused, "%s is already mapped to %s, and a plain mapping does not mix with server names", plain, m.Describe()).
				In(m.At).WithHint("choose another port, or unmap it first")
		}
	}
	owner := c.Owner
	if slices.ContainsFunc(c.Sides, func(s workspace.Side) bool { return s.In.Has(k) }) {
		if err := cmp.Or(c.mayChange(k), c.mayReplace(cl, k)); err != nil {
			return false, err
		}
		if in.Mappings[k].Namespace() == wanted.Target.Namespace {
			owner = cmp.Or(owner, holder)
		}
	}
	opens := !in.Serves(plain) && !slices.ContainsFunc(in.Own, func(o ingress.OwnPort) bool { return o.Port == cl.port })
	if err := write(c.Sides[0], k, wanted, cl.routeFile); err != nil {
		return false, err
	}
	delete(in.Mappings, plain)
	if opens || cl.nodePort != 0 {
		c.numbers.PinLater(cl.port, cl.nodePort)
	}
	c.numbers.Claim(cl.port)
	c.Withdraw(cl.port)
	c.Ledger().Withdraw(cl.port, c.w.Env.Now)
	c.Ledger().SetOwner(k, owner)
	return true, nil
}

func routesByHost(s workspace.Side) error {
	if s.In.Can.RoutesByHost {
		return nil
	}
	return fault.New(fault.Refused, "%s cannot share a port by server name: an ingress of the kind %s sends all of a TCP port to one Service", s.In.Object, s.Reach[0].Kind).
		In(s.In.Position).WithHint("leave out the server name and give each Service a port of its own, or choose another ingress from `portctl ingresses`")
}

// mayMapPlain refuses all of a TCP port that server names share.
func (c *change) mayMapPlain(k ports.Key) error {
	for _, s := range c.Sides {
		if hosts := s.In.Hosts(k); len(hosts) > 0 {
			m := s.In.Mappings[hosts[0]]
			return fault.New(fault.Refused, "%s is shared by server names such as %s, which do not mix with a plain mapping", k, hosts[0].Host).
				In(cmp.Or(m.Route, m.At)).WithHint("give this Service a name of its own with --sni HOST, or choose another port")
		}
	}
	return nil
}

// removeHost frees a server name, and its port with the last one.
func (c *change) removeHost(in *ingress.Ingress, k ports.Key) {
	plain := ports.Key{Protocol: ports.TCP, Port: k.Port}
	if !in.Serves(plain) {
		delete(in.Pins, plain)
	}
	if slices.ContainsFunc(c.Sides, func(s workspace.Side) bool { return s.In.Has(k) }) {
		return
	}
	for _, state := range c.Ledgers() {
		state.SetOwner(k, "")
	}
	if !c.Mapped.Has(k.Port) && !in.Serves(plain) {
		c.Ledger().MarkFreed(k.Port, c.w.Env.Now)
	}
}

func forHost(host string) string {
	if host == "" {
		return ""
	}
	return " for " + host
}

// addWantedHost files a want for a server name, which shares its number with no other protocol.
func addWantedHost(named, drawn []*wantedPort, want expose.Want) (_, _ []*wantedPort, err error) {
	for _, w := range slices.Concat(named, drawn) {
		if w.host == want.Host && w.port == want.Port {
			return named, drawn, w.add(want)
		}
	}
	w := newWantedPort(want)
	if want.Port == 0 {
		return named, append(drawn, w), w.add(want)
	}
	return append(named, w), drawn, w.add(want)
}

// makeRoom unmaps the owner's plain mapping of a port that the input now wants server names on.
func (c *change) makeRoom(wanted []*wantedPort, owned []ports.Key) error {
	for _, w := range wanted {
		if k := (ports.Key{Protocol: ports.TCP, Port: w.port}); w.host != "" && c.In().Has(k) && slices.Contains(owned, k) {
			if err := c.unmap(k); err != nil {
				return err
			}
		}
	}
	return nil
}
