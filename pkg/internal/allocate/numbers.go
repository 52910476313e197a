package allocate

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/rules/loadbalancer"
	"portctl/pkg/internal/workspace"
)

// numbers is what one change knows about which numbers it may use. It is built on first need.
type numbers struct {
	nodePortRange ports.Range
	// pinned says that pooled numbers are their own node ports.
	pinned bool
	// heldFor maps a node port to the number that it serves, or to zero if it is not ours to use.
	heldFor   map[ports.Port]ports.Port
	own       ledger.Set
	balancers []loadbalancer.Balancer

	pool *ledger.Pool
	// picked counts the node ports that are known to be unusable, from the first on.
	picked int
}

func (a *Allocator) known() (*numbers, error) {
	if a.numbers != nil {
		return a.numbers, nil
	}
	n := &numbers{nodePortRange: a.base.NodePortRange(), heldFor: map[ports.Port]ports.Port{}, own: ledger.Set{}}
	for i, s := range a.Sides {
		taken, err := a.w.TakenNodePorts(s)
		if err != nil {
			return nil, err
		}
		for _, p := range taken {
			n.hold(p, 0)
		}
		n.holdAll(s.In)
		for k := range s.In.Mappings {
			if k.Host != "" {
				n.own.Add(k.Port)
			}
		}
		if i == 0 || a.Pooling(s) {
			for _, subject := range rules.Subjects(a.w, a.Draft, s) {
				n.suit(subject.In, subject.Balancer())
				for _, taken := range subject.Taken() {
					n.own.Add(taken.Port.Port)
				}
			}
		}
	}
	a.numbers = n
	return n, nil
}

func (n *numbers) holdAll(in *ingress.Ingress) {
	for _, other := range in.NodePorts {
		n.hold(other.Port, 0)
	}
	for k, pin := range in.Pins {
		n.hold(pin.NodePort, k.Port)
	}
}

func (n *numbers) hold(nodePort, number ports.Port) {
	if !n.freeFor(nodePort, number) {
		number = 0
	}
	n.heldFor[nodePort] = number
}

func (n *numbers) freeFor(nodePort, number ports.Port) bool {
	holder, held := n.heldFor[nodePort]
	return !held || holder == number
}

// suit narrows the numbers to those that the ingress can map.
func (n *numbers) suit(in *ingress.Ingress, b loadbalancer.Balancer) {
	n.pinned = n.pinned || in.IsNodePort()
	n.balancers = append(n.balancers, b)
	for _, own := range in.Own {
		n.own.Add(own.Port)
	}
	for _, p := range in.Avoid {
		n.own.Add(p)
	}
	// Somebody pinned these by hand, perhaps for a mapping in values that cannot be seen.
	for k, pin := range in.Pins {
		if pin.NodePort != k.Port && !in.Maps(k.Port) {
			n.own.Add(k.Port)
		}
	}
}

func (n *numbers) refused(p ports.Port) bool {
	return slices.ContainsFunc(n.balancers, func(b loadbalancer.Balancer) bool { return b.Refuses(p) })
}

// Avoid keeps draws and picks off node ports that the request itself has a use for.
func (a *Allocator) Avoid(nodePorts []ports.Port) error {
	n, err := a.known()
	if err == nil {
		for _, p := range nodePorts {
			n.hold(p, 0)
		}
	}
	return err
}

// barred reports a number that must not be handed out.
func (a *Allocator) barred(p ports.Port) bool {
	return a.unusable(p) || slices.ContainsFunc(a.Layers, func(l workspace.LayerState) bool { return l.State.Withholds(p, a.w.Env.Now) })
}

// unusable reports a number that is mapped, or that the ingress cannot map.
func (a *Allocator) unusable(p ports.Port) bool {
	n := a.numbers
	return a.Mapped.Has(p) || n.own.Has(p) || !n.freeFor(p, p) || ports.NodeDaemon(p) != "" ||
		n.pinned && !n.nodePortRange.Contains(p) || n.refused(p)
}

// View returns the pool without recording anything.
func (a *Allocator) View() (*ledger.Pool, error) {
	n, err := a.known()
	if err != nil {
		return nil, err
	}
	if n.pool == nil {
		var within ports.Range
		if n.pinned {
			within = n.nodePortRange
		}
		n.pool = &ledger.Pool{State: a.Ledger(), Range: a.Ledger().PoolRange(within), Now: a.w.Env.Now, Barred: func(p ports.Port) bool {
			return a.barred(p) || a.proposedAsNodePort(p) || a.filters.Pool.Denies(p)
		}}
		n.pool.OnDemand = a.In().Can.OnRequest
	}
	return n.pool, nil
}

// Pool returns the pool to draw from.
func (a *Allocator) Pool() (*ledger.Pool, error) {
	if err := a.loadProposed(); err != nil {
		return nil, err
	}
	return a.recordRanges()
}

// recordRanges is View, and records both ranges so that they do not shift later.
func (a *Allocator) recordRanges() (*ledger.Pool, error) {
	pool, err := a.View()
	if err == nil && !pool.OnDemand {
		a.Ledger().Settings.Range, a.Ledger().Settings.NodePortRange = pool.Range, a.numbers.nodePortRange
	}
	return pool, err
}

// Take chooses consecutive numbers for the caller to reserve or map. A proposal that is made again gets those that it had for the target.
func (a *Allocator) Take(count int, target string) (ports.Range, error) {
	pool, err := a.Pool()
	if err != nil {
		return ports.Range{}, err
	}
	a.refill = true
	a.drawing = a.filters.Draws[target]
	pool.Unwanted = a.drawing.Denies
	// This fills an empty pool, which must not depend on whether numbers are kept.
	run, err := pool.Take(count)
	own, kept := a.kept(count, target)
	if kept {
		run, err = own, nil
	} else if err == nil {
		run, err = a.passOver(run)
	}
	// The last numbers of a range may lie in another layer's pool.
	for i := 0; err != nil && count == 1 && i < len(a.Layers); i++ {
		for _, p := range a.Layers[i].State.Open.Sorted() {
			held := a.proposedAsNodePort(p) || a.proposed != nil && a.proposed.Numbers[p] || a.drawing.Denies(p)
			if !held && !a.unusable(p) && a.LedgerOf(p) == a.Layers[i].State && !a.Ledger().Settings.Exclude.Contains(p) {
				run, err = ports.Single(p), nil
				break
			}
		}
	}
	if err == nil {
		a.noteDraw(run, target, kept)
	}
	return run, a.WhyNone(err)
}

// WhyNone replaces "used up" where the range never had a number to give.
func (a *Allocator) WhyNone(err error) error {
	n := a.numbers
	if r := n.pool.Range; err != nil && n.pinned && (r.Last < n.nodePortRange.First || r.First > n.nodePortRange.Last) {
		return outsideNodePorts(r, n.nodePortRange)
	}
	if err != nil {
		return cmp.Or(a.noneAllowed(), err)
	}
	return err
}

func outsideNodePorts(pool, nodePorts ports.Range) error {
	return fault.New(fault.Refused, "the pool's range %s is not within the node port range %s [node-port-range]", pool, nodePorts).
		WithHint("on a NodePort Service each number is its own node port: run `portctl init --range %s`, or correct --node-port-range", nodePorts)
}
