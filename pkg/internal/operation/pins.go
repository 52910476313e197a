package operation

import (
	"fmt"
	"maps"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
)

// unpin removes a number's pins from every side.
func (d *draft) unpin(p ports.Port) {
	for _, s := range d.sides {
		for _, k := range p.Keys() {
			delete(s.in.Pins, k)
		}
	}
}

func setPin(in *ingress.Ingress, k ports.Key, nodePort ports.Port) {
	if in.Pins[k].NodePort != nodePort {
		in.Pins[k] = ingress.Pin{NodePort: nodePort}
	}
}

// pinPool pins open and reserved numbers to themselves, once a change has touched the pool.
func (c *change) pinPool() {
	if c.numbers == nil || c.numbers.pool == nil {
		return
	}
	pooled := slices.AppendSeq(slices.DeleteFunc(c.ledger().Open.Sorted(), c.barred), maps.Keys(c.ledger().Reservations))
	for _, s := range c.sides {
		if s.in.IsNodePort() && c.pooling(s) {
			for _, p := range pooled {
				for _, k := range p.Keys() {
					setPin(s.in, k, p)
				}
			}
		}
	}
}

// pinPending gives the newly mapped numbers their node ports. Those that were asked for go first.
func (c *change) pinPending() error {
	in := c.sides[c.shown].in
	numbers := slices.Sorted(maps.Keys(c.pending))
	var moved []string
	for _, asked := range []bool{true, false} {
		for _, p := range numbers {
			if (c.pending[p] != 0) != asked {
				continue
			}
			nodePort, err := c.nodePortFor(in, p, c.pending[p])
			switch {
			case err != nil:
				return err
			case nodePort == 0:
				continue
			case slices.Contains(c.elsewhere, nodePort) && !slices.Contains(c.Allow, rules.NodePortClash):
				return fault.New(fault.Refused, "%s: node port %d of port %d is held by a Service of the input [%s]", c.asked[p], nodePort, p, rules.NodePortClash).
					WithHint("choose another public port, or remove the Service's nodePort")
			case nodePort != p:
				c.detail("pin %d to node port %d", p, nodePort)
				moved = append(moved, fmt.Sprintf("port %d is on node port %d", p, nodePort))
			}
			c.pin(in, p, nodePort)
		}
	}
	c.result.Notes = append(c.result.Notes, moved...)
	return nil
}

func (c *change) pin(in *ingress.Ingress, p, nodePort ports.Port) {
	c.numbers.hold(nodePort, p)
	for _, k := range p.Keys() {
		_, pinned := in.Pins[k]
		if !pinned && c.base.sides[c.shown].in.Has(k) && c.pending[p] == 0 {
			c.note("%s had no pin and now shares node port %d; the one that Kubernetes chose for it goes away", k, nodePort)
		}
		if pinned || in.Has(k) {
			setPin(in, k, nodePort)
		}
	}
}

// nodePortFor returns the node port that a mapped number gets, or zero for no pin.
func (c *change) nodePortFor(in *ingress.Ingress, p, asked ports.Port) (ports.Port, error) {
	shared := c.preparePair(in, p)
	keys := p.Keys()
	for _, k := range keys {
		if asked == 0 && c.base.sides[c.shown].in.Has(k) && in.Service.Type != ingress.TypeClusterIP {
			asked = in.Pins[k].NodePort
		}
	}
	if asked == 0 && in.Service.Type == ingress.TypeClusterIP && c.base.ledger().Pooled(p) {
		c.unpin(p) // left from when the Service had node ports
	}
	if asked == 0 && (!in.Traits.CanPin || !in.IsNodePort() && !shared) {
		return 0, nil
	}
	n, err := c.known()
	if err != nil || asked != 0 {
		return asked, err
	}
	for _, k := range keys {
		switch pin, ok := in.Pins[k]; {
		case ok && pin.NodePort == 0 && pin.Malformed == "":
			return 0, nil // a template, which is the user's to keep
		case n.nodePortRange.Contains(pin.NodePort) && n.freeFor(pin.NodePort, p):
			return pin.NodePort, nil
		}
	}
	// Behind a load balancer the node port is not what clients dial, so any free one does.
	if n.nodePortRange.Contains(p) && ports.NodeDaemon(p) == "" && (in.IsNodePort() || n.freeFor(p, p)) {
		return p, nil
	}
	return c.freeNodePort(n)
}

// preparePair sets what the load balancer needs for TCP and UDP on one number,
// and reports whether they must share a node port.
func (c *change) preparePair(in *ingress.Ingress, p ports.Port) bool {
	if keys := p.Keys(); !in.Has(keys[0]) || !in.Has(keys[1]) {
		return false
	}
	annotations, shared := c.w.subject(c.draft, c.sides[c.shown]).Balancer().PairNeeds(rules.Describe(in))
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		in.Service.Annotations[name] = annotations[name]
		c.detail("set the annotation %s", name)
		c.note("set the annotation %s: %q, so that TCP and UDP on one number become one TCP_UDP listener", name, annotations[name])
	}
	if shared && in.Traits.CanPin {
		c.note("pinned one node port for TCP and UDP of port %d, as their TCP_UDP listener has one target", p)
	}
	return shared
}

// freeNodePort returns the lowest free node port from 30000, and after those any lower one.
func (c *change) freeNodePort(n *numbers) (ports.Port, error) {
	r := n.nodePortRange
	start := 0
	if first := ports.DefaultNodePorts().First; r.Contains(first) {
		start = int(first - r.First)
	}
	for ; n.picked < r.Len(); n.picked++ {
		p := r.First + ports.Port((start+n.picked)%r.Len())
		if _, held := n.heldFor[p]; !held && !c.mapped.Has(p) && ports.NodeDaemon(p) == "" && c.ledger().Drawable(p, c.w.env.Now) {
			return p, nil
		}
	}
	return 0, fault.New(fault.Refused, "the node port range %s is used up", r).
		WithHint("free a port, name a node port with --node-port, or record a wider range with `portctl init --node-port-range A-B`")
}
