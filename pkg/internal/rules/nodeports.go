package rules

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

// holder is one party's use of a node port. TCP and UDP of one number are one party.
type holder struct {
	nodePort ports.Port
	// number is the port that is pinned, and name says what else it is.
	number ports.Port
	name   string
	// rendered is false for an open or reserved number, which is held in git only.
	rendered bool
	line     int
	// age orders the holders of a node port, so that the one a change adds gets the blame.
	age int
}

func (h holder) String() string {
	switch {
	case h.name != "":
		return h.name
	case h.rendered:
		return "port " + h.number.String()
	}
	return "open or reserved port " + h.number.String()
}

// use tells a holder's findings apart.
type use struct {
	number ports.Port
	text   string
}

func (h holder) about() use { return use{h.number, fmt.Sprint(h.nodePort, " ", h)} }

func (s Subject) pooled(p ports.Port) bool {
	return s.Pooling && s.State.Pooled(p) && !s.Mapped.Has(p)
}

func (c *checker) pins() {
	for k, pin := range c.In.Pins {
		_, twinPinned := c.In.Pins[k.Twin()]
		switch {
		case c.In.Has(k) && c.In.Service.Type == ingress.TypeClusterIP:
			c.add(NodePortType, Error, pin.Line, k, "%s has a node port, and a ClusterIP Service may have none", k).
				hint("leave out --node-port or delete controller.service.nodePorts.%s.%d, or set controller.service.type to NodePort", k.Protocol, k.Port)
		case c.In.Has(k) && pin.Malformed != "":
			c.add(NodePortRange, Error, pin.Line, k, "the node port %s of %s is not a port", pin.Malformed, k).
				hint("write a number in %s", c.State.NodePortRange(nil))
		case !c.Mapped.Has(k.Port) && !c.State.Pooled(k.Port) && (k.Protocol == ports.TCP || !twinPinned):
			c.add(OrphanPin, Warning, pin.Line, k.Port, "port %d is pinned, but is not mapped, open or reserved", k.Port).
				hint("delete its entries under controller.service.nodePorts; they render nothing")
		}
	}
	if !c.In.IsNodePort() {
		return
	}
	for k, m := range c.In.Mappings {
		if _, pinned := c.In.Pins[k]; !pinned {
			c.add(Unpinned, Warning, m.Line, k, "%s has no pinned node port, so Kubernetes picks one that git does not know", k).
				hint("pin the node port that it has now: `portctl map %s %s --node-port N`", k, cmp.Or(m.Text, "TARGET"))
		}
	}
}

func (c *checker) nodePorts() {
	holders := c.holders()
	allowed, recorded := c.State.NodePortRange(nil), !c.State.Settings.NodePortRange.IsZero()
	peers, neighbours := heldBy(c.Peers), heldBy(c.Neighbours)
	var first holder
	for _, h := range holders {
		if h.nodePort == first.nodePort {
			c.add(NodePortClash, Error, h.line, h.about(), "node port %d of %s is already held by %s", h.nodePort, h, first).
				hint("give one of them another node port, with --node-port N or under controller.service.nodePorts")
		} else {
			first = h
		}
		if !allowed.Contains(h.nodePort) {
			c.outOfRange(h, allowed, recorded)
		}
		if daemon := ports.NodeDaemon(h.nodePort); daemon != "" {
			c.add(NodeDaemonPort, Warning, h.line, h.about(), "node port %d of %s is the port of %s on the nodes", h.nodePort, h, daemon).
				hint("choose another node port").refusesIfNew = true
		}
		if other, ok := peers[h.nodePort]; ok {
			c.add(NodePortClash, Error, h.line, use{h.number, "peer " + h.about().text}, "node port %d of %s is also pinned by the peer %s", h.nodePort, h, other.where()).
				hint("give one of them another node port, with --node-port N or under controller.service.nodePorts")
		} else if other, ok := neighbours[h.nodePort]; ok && (h.rendered || other.rendered) {
			c.add(SharedNodePort, Warning, h.line, h.about(), "node port %d of %s is also pinned by %s", h.nodePort, h, other.where()).
				hint("if both run in one cluster, change one of them and run `portctl init --peer %s`", other.in.File)
		}
	}
}

func (c *checker) outOfRange(h holder, allowed ports.Range, recorded bool) {
	const widen = "if the API server's --service-node-port-range is another, record it with `portctl init --node-port-range A-B`"
	switch {
	case !h.rendered:
		c.add(NodePortRange, Warning, h.line, h.about(), "%s is pinned to itself, outside the node port range %s", h, allowed).
			hint("choose a number in that range, or map it directly, which picks a node port; %s", widen).refusesIfNew = true
	case recorded:
		c.add(NodePortRange, Error, h.line, h.about(), "node port %d of %s is outside the node port range %s", h.nodePort, h, allowed).
			hint("choose one in that range; %s", widen)
	default:
		c.add(NodePortRange, Warning, h.line, h.about(), "node port %d of %s is outside the usual node port range %s", h.nodePort, h, allowed).
			hint("choose one in that range; %s", widen)
	}
}

// holders returns who holds which node port, ordered by node port and age.
func (c *checker) holders() []holder {
	var all []holder
	for _, n := range c.In.NodePorts {
		h := holder{nodePort: n.Port, name: n.What, rendered: true, line: n.Line}
		if n.For != 0 {
			h.name, h.rendered = "the internal Service's port "+n.For.String(), c.In.Maps(n.For)
		}
		all = append(all, h)
	}
	if t := c.In.Service.Type; t != "" && t != ingress.TypeClusterIP {
		for k, pin := range c.In.Pins {
			if m, ok := c.In.Mappings[k]; ok && pin.NodePort != 0 {
				h := holder{nodePort: pin.NodePort, number: k.Port, rendered: true, line: pin.Line, age: pin.Line}
				if pin.Line == 0 || m.Line == 0 {
					h.age = math.MaxInt
				}
				all = append(all, h)
			}
		}
	}
	if c.In.IsNodePort() {
		for _, p := range c.pool() {
			line := c.In.Pins[ports.Key{Protocol: ports.TCP, Port: p}].Line
			all = append(all, holder{nodePort: p, number: p, line: line, age: math.MaxInt - 1})
		}
	}
	slices.SortFunc(all, func(a, b holder) int {
		return cmp.Or(cmp.Compare(a.nodePort, b.nodePort), cmp.Compare(a.age, b.age), cmp.Compare(a.number, b.number), cmp.Compare(a.line, b.line))
	})
	seen := make(map[holder]bool, len(all))
	return slices.DeleteFunc(all, func(h holder) bool {
		party := holder{nodePort: h.nodePort, number: h.number, name: h.name}
		twice := seen[party]
		seen[party] = true
		return twice
	})
}

// pool returns the open and reserved numbers.
func (s Subject) pool() []ports.Port {
	all := slices.AppendSeq(s.State.Open.Sorted(), maps.Keys(s.State.Reservations))
	return slices.DeleteFunc(all, func(p ports.Port) bool { return !s.pooled(p) })
}

// foreignPin is a node port that another ingress holds.
type foreignPin struct {
	in       *ingress.Ingress
	line     int
	rendered bool
}

func (f foreignPin) where() string { return fmt.Sprintf("%s (%s:%d)", f.in.Object, f.in.File, f.line) }

func heldBy(others []*ingress.Ingress) map[ports.Port]foreignPin {
	held := map[ports.Port]foreignPin{}
	for _, in := range others {
		for _, k := range ingress.Sorted(in.Pins) {
			if pin := in.Pins[k]; !held[pin.NodePort].rendered {
				held[pin.NodePort] = foreignPin{in, pin.Line, in.Has(k)}
			}
		}
		for _, n := range in.NodePorts {
			held[n.Port] = foreignPin{in, n.Line, true}
		}
	}
	return held
}
