package rules

import (
	"github.com/kballard/go-shellquote"

	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
)

// holder is one use of a node port. TCP and UDP of one number count as one.
type holder struct {
	nodePort ports.Port
	// number is the port that is pinned, and name says what else it is.
	number ports.Port
	name   string
	// rendered is false for an open or reserved number, which is held in git only.
	rendered bool
	at       fault.Position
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

// about tells a holder's findings apart.
func (h holder) about() string { return fmt.Sprint(h.number, " ", h.nodePort, " ", h) }

func (s Subject) pooled(p ports.Port) bool {
	return s.Pooling && s.State.Pooled(p) && !s.Mapped.Has(p)
}

func (s Subject) pooledInAnyLayer(p ports.Port) bool {
	return s.State.Pooled(p) || slices.ContainsFunc(s.Layers, func(state *ledger.State) bool { return state.Pooled(p) })
}

func (c *checker) pins() {
	pinning, _ := c.In.Pinning()
	for k, pin := range c.In.Pins {
		_, twinPinned := c.In.Pins[k.Twin()]
		switch {
		case c.In.Serves(k) && c.In.Service.Type == ingress.TypeClusterIP:
			c.Add(NodePortType, Error, pin.At, k, "%s has a node port, and a ClusterIP Service may have none", k).
				WithHint("leave out --node-port or delete its pin under %s, or set %s to NodePort", pinning.Setting, pinning.TypeSetting)
		case c.In.Service.UDPAnnotations != nil && k.Protocol == ports.UDP && c.In.Serves(k) && c.In.Serves(k.Twin()) &&
			pin.NodePort != 0 && pin.NodePort == c.In.Pins[k.Twin()].NodePort:
			c.Add(NodePortClash, Error, pin.At, k, "TCP and UDP of port %d are on two Services, which cannot both have node port %d", k.Port, pin.NodePort).
				WithHint("map one of them on another port, or put both on one Service")
		case c.In.Has(k) && pin.Malformed != "":
			c.Add(NodePortRange, Error, pin.At, k, "the node port %s of %s is not a port", pin.Malformed, k).
				WithHint("write a number in %s", c.State.NodePortRange(nil))
		case !c.Mapped.Has(k.Port) && !c.pooledInAnyLayer(k.Port) && !c.In.Serves(k) && (k.Protocol == ports.TCP || !twinPinned):
			c.Add(OrphanPin, Warning, pin.At, k.Port, "port %d is pinned, but is not mapped, open or reserved", k.Port).
				WithHint("delete its entries under %s; they render nothing", pinning.Setting)
		}
	}
	if !c.In.IsNodePort() {
		return
	}
	for k, m := range c.In.Mappings {
		if _, pinned := c.In.Pins[k]; !pinned && k.Host == "" && !m.Unrouted {
			c.Add(Unpinned, Warning, m.At, k, "%s has no pinned node port, so Kubernetes picks one that git does not know", k).
				WithHint("pin the node port that it has now: `portctl map %s %s --node-port N`", k, cmp.Or(m.Text, "TARGET"))
		}
	}
}

func (c *checker) nodePorts() {
	pinning, _ := c.In.Pinning()
	holders := c.holders()
	allowed, recorded := c.State.NodePortRange(nil), !c.State.Settings.NodePortRange.IsZero()
	hint := "give one of them another node port, with `portctl map PROTOCOL PORT TARGET --replace --node-port N` or under " + pinning.Setting
	var first holder
	for _, h := range holders {
		before := len(c.Findings)
		if h.nodePort == first.nodePort {
			c.Add(NodePortClash, Error, h.at, h.about(), "node port %d of %s is already held by %s", h.nodePort, h, first).
				WithHint("%s", hint)
		} else {
			first = h
		}
		if !allowed.Contains(h.nodePort) {
			c.outOfRange(h, allowed, recorded)
		}
		if daemon := ports.NodeDaemon(h.nodePort); daemon != "" {
			c.Add(NodeDaemonPort, Warning, h.at, h.about(), "node port %d of %s is the port of %s on the nodes", h.nodePort, h, daemon).
				WithHint("choose another node port").RefusesIfNew = true
		}
		c.elsewhere(h, hint)
		for i := range c.Findings[before:] {
			c.Findings[before+i].Port = h.number
		}
	}
}

func (c *checker) outOfRange(h holder, allowed ports.Range, recorded bool) {
	const widen = "if the API server's `--service-node-port-range` is another, record it with `portctl init --node-port-range A-B`"
	switch {
	case !h.rendered:
		c.Add(NodePortRange, Warning, h.at, h.about(), "%s is pinned to itself, outside the node port range %s", h, allowed).
			WithHint("choose a number in that range, or map it directly, which picks a node port; %s", widen).RefusesIfNew = true
	case recorded:
		c.Add(NodePortRange, Error, h.at, h.about(), "node port %d of %s is outside the node port range %s", h.nodePort, h, allowed).
			WithHint("choose one in that range; %s", widen)
	default:
		c.Add(NodePortRange, Warning, h.at, h.about(), "node port %d of %s is outside the usual node port range %s", h.nodePort, h, allowed).
			WithHint("choose one in that range; %s", widen)
	}
}

// holders returns who holds which node port, ordered by node port and age.
func (c *checker) holders() []holder {
	var all []holder
	for _, n := range c.In.NodePorts {
		h := holder{nodePort: n.Port, name: n.What, rendered: true, at: n.At}
		if n.For != 0 {
			h.name, h.rendered = "the internal Service's port "+n.For.String(), c.In.Maps(n.For)
		}
		all = append(all, h)
	}
	if t := c.In.Service.Type; t != "" && t != ingress.TypeClusterIP {
		for k, pin := range c.In.Pins {
			if m, ok := c.In.Mappings[k]; c.In.Serves(k) && pin.NodePort != 0 {
				h := holder{nodePort: pin.NodePort, number: k.Port, rendered: true, at: pin.At, age: pin.At.Line}
				if pin.At.IsZero() || ok && m.At.IsZero() {
					h.age = math.MaxInt
				}
				all = append(all, h)
			}
		}
	}
	if c.In.IsNodePort() {
		for _, p := range c.pool() {
			at := c.In.Pins[ports.Key{Protocol: ports.TCP, Port: p}].At
			all = append(all, holder{nodePort: p, number: p, at: at, age: math.MaxInt - 1})
		}
	}
	slices.SortFunc(all, func(a, b holder) int {
		return cmp.Or(cmp.Compare(a.nodePort, b.nodePort), cmp.Compare(a.age, b.age), cmp.Compare(a.number, b.number), cmp.Compare(a.at.Line, b.at.Line))
	})
	seen := make(map[holder]bool, len(all))
	return slices.DeleteFunc(all, func(h holder) bool {
		use := holder{nodePort: h.nodePort, number: h.number, name: h.name}
		twice := seen[use]
		seen[use] = true
		return twice
	})
}

// pool returns the open and reserved numbers.
func (s Subject) pool() []ports.Port {
	all := slices.AppendSeq(s.State.Open.Sorted(), maps.Keys(s.State.Reservations))
	return slices.DeleteFunc(all, func(p ports.Port) bool { return !s.pooled(p) })
}

// elsewhere reports a node port that another ingress or Service has too.
func (c *checker) elsewhere(h holder, hint string) {
	if c.Others == nil {
		return
	}
	switch other, found := c.Others(h.nodePort); {
	case !found:
	case other.Peer:
		c.Add(NodePortClash, Error, h.at, "peer "+h.about(), "node port %d of %s is also held by %s (%s), in the same cluster", h.nodePort, h, other.What, other.At).
			WithHint("%s", hint)
	case h.rendered || other.Rendered:
		f := c.Add(SharedNodePort, Warning, h.at, h.about(), "node port %d of %s is also pinned by %s (%s)", h.nodePort, h, other.What, other.At).
			WithHint("if both run in one cluster, change one of them")
		if other.File != "" {
			f.Hint += " and run `portctl init --peer " + shellquote.Join(other.File) + "`"
		}
	}
}
