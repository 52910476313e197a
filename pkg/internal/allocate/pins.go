package allocate

import (
	"fmt"
	"maps"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
)

func setPin(in *ingress.Ingress, k ports.Key, nodePort ports.Port) {
	if in.Pins[k].NodePort != nodePort {
		in.Pins[k] = ingress.Pin{NodePort: nodePort}
	}
}

// PinPool pins open and reserved numbers to themselves, once a change has touched the pool.
func (a *Allocator) PinPool() {
	if !a.Drew() {
		return
	}
	pooled := slices.AppendSeq(slices.DeleteFunc(a.Ledger().Open.Sorted(), a.barred), maps.Keys(a.Ledger().Reservations))
	for _, s := range a.Sides {
		if pinning, _ := s.In.Pinning(); pinning.Ahead && s.In.IsNodePort() && a.Pooling(s) {
			for _, p := range pooled {
				for _, k := range p.Keys() {
					setPin(s.In, k, p)
				}
			}
		}
	}
}

// PinPending gives the newly mapped numbers their node ports. Those that were asked for go first.
// veto may refuse one.
func (a *Allocator) PinPending(side int, veto func(p, nodePort ports.Port) error) error {
	a.side = side
	in := a.Sides[a.side].In
	numbers := slices.Sorted(maps.Keys(a.pending))
	var moved []string
	for _, asked := range []bool{true, false} {
		for _, p := range numbers {
			if (a.pending[p] != 0) != asked {
				continue
			}
			nodePort, err := a.nodePortFor(in, p, a.pending[p])
			if err == nil && nodePort != 0 {
				err = veto(p, nodePort)
			}
			switch {
			case err != nil:
				return err
			case nodePort == 0:
				continue
			case nodePort != p:
				a.log.Detail("pin %d to node port %d", p, nodePort)
				moved = append(moved, fmt.Sprintf("port %d is on node port %d", p, nodePort))
			}
			a.pin(in, p, nodePort)
		}
	}
	for _, text := range moved {
		a.log.Note("%s", text)
	}
	return nil
}

func (a *Allocator) pin(in *ingress.Ingress, p, nodePort ports.Port) {
	a.numbers.hold(nodePort, p)
	for _, k := range p.Keys() {
		_, pinned := in.Pins[k]
		if !pinned && a.base.Sides[a.side].In.Has(k) && a.pending[p] == 0 {
			a.log.Note("%s had no pin and now shares node port %d; the one that Kubernetes chose for it goes away", k, nodePort)
		}
		if pinned || in.Serves(k) {
			setPin(in, k, nodePort)
		}
	}
}

// nodePortFor returns the node port that a mapped number gets, or zero for no pin.
func (a *Allocator) nodePortFor(in *ingress.Ingress, p, asked ports.Port) (ports.Port, error) {
	shared := a.preparePair(in, p)
	keys := p.Keys()
	for _, k := range keys {
		if asked == 0 && a.base.Sides[a.side].In.Has(k) && in.Service.Type != ingress.TypeClusterIP {
			asked = in.Pins[k].NodePort
		}
	}
	if asked == 0 && in.Service.Type == ingress.TypeClusterIP && a.base.Ledger().Pooled(p) {
		a.Unpin(p) // left from when the Service had node ports
	}
	if asked == 0 && (!canPin(in) || !in.IsNodePort() && !shared) {
		return 0, nil
	}
	n, err := a.known()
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
	if n.nodePortRange.Contains(p) && ports.NodeDaemon(p) == "" && in.IsNodePort() {
		return p, nil
	}
	return a.pick(n, p)
}

// preparePair sets what the load balancer needs for TCP and UDP on one number,
// and reports whether they must share a node port.
func (a *Allocator) preparePair(in *ingress.Ingress, p ports.Port) bool {
	if keys := p.Keys(); !in.Has(keys[0]) || !in.Has(keys[1]) {
		return false
	}
	annotations, shared := rules.SubjectOf(a.w, a.Draft, a.Sides[a.side]).Balancer().PairNeeds(rules.Describe(in))
	for _, name := range slices.Sorted(maps.Keys(annotations)) {
		in.Service.Annotations[name] = annotations[name]
		a.log.Detail("set the annotation %s", name)
		a.log.Note("set the annotation %s: %q, so that TCP and UDP on one number become one TCP_UDP listener", name, annotations[name])
	}
	if shared && canPin(in) {
		a.log.Note("pinned one node port for TCP and UDP of port %d, as their TCP_UDP listener has one target", p)
	}
	return shared
}

// freeNodePort returns the lowest free node port from 30000, and after those any lower one.
func (a *Allocator) freeNodePort(n *numbers) (ports.Port, error) {
	r := n.nodePortRange
	start := 0
	if first := ports.DefaultNodePorts().First; r.Contains(first) {
		start = int(first - r.First)
	}
	var passed ports.Port
	for ; n.picked < r.Len(); n.picked++ {
		p := r.First + ports.Port((start+n.picked)%r.Len())
		if !a.pickable(n, p) || a.proposedAtAll(p) {
			continue
		}
		if a.proposed == nil || a.skipped == a.proposed.Skip {
			return p, nil
		}
		a.skipped, passed = a.skipped+1, p
	}
	if passed != 0 {
		return passed, nil
	}
	return 0, fault.New(fault.Refused, "the node port range %s is used up", r).
		WithHint("free a port, name a node port with --node-port, or record a wider range with `portctl init --node-port-range A-B`")
}

func (a *Allocator) pickable(n *numbers, p ports.Port) bool {
	_, held := n.heldFor[p]
	return !held && !a.Mapped.Has(p) && ports.NodeDaemon(p) == "" && a.Ledger().Drawable(p, a.w.Env.Now) && !a.LedgerOf(p).Pooled(p)
}

func canPin(in *ingress.Ingress) bool {
	_, ok := in.Pinning()
	return ok
}
