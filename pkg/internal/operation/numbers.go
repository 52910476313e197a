package operation

import (
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/loadbalancer"
	"portctl/pkg/internal/ports"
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

func (c *change) known() (*numbers, error) {
	if c.numbers != nil {
		return c.numbers, nil
	}
	n := &numbers{nodePortRange: c.base.nodePortRange(), heldFor: map[ports.Port]ports.Port{}, own: ledger.Set{}}
	for i, s := range c.sides {
		peers, err := c.w.peers(s)
		if err != nil {
			return nil, err
		}
		// Ingresses in one file are in one cluster, whether or not anybody said so.
		siblings, _ := c.w.ingressesOf(s.in.File)
		for _, other := range slices.Concat(peers, siblings) {
			if !isSame(other, s.in) {
				n.holdAll(other, false)
			}
		}
		n.holdAll(s.in, true)
		if i == 0 || c.pooling(s) {
			n.suit(s.in, c.w.subject(c.draft, s).Balancer())
		}
	}
	c.numbers = n
	return n, nil
}

func (n *numbers) holdAll(in *ingress.Ingress, ours bool) {
	for _, other := range in.NodePorts {
		n.hold(other.Port, 0)
	}
	for k, pin := range in.Pins {
		if !ours {
			k.Port = 0
		}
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
	for _, o := range in.Overrides {
		n.own.Add(o.Key.Port)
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

// avoid keeps draws and picks off node ports that the request itself has a use for.
func (c *change) avoid(nodePorts []ports.Port) error {
	n, err := c.known()
	if err == nil {
		for _, p := range nodePorts {
			n.hold(p, 0)
		}
	}
	return err
}

// barred reports a number that must not be handed out.
func (c *change) barred(p ports.Port) bool {
	n := c.numbers
	return c.mapped.Has(p) || n.own.Has(p) || !n.freeFor(p, p) || ports.NodeDaemon(p) != "" ||
		n.pinned && !n.nodePortRange.Contains(p) || n.refused(p)
}

// view returns the pool without recording anything.
func (c *change) view() (*ledger.Pool, error) {
	n, err := c.known()
	if err != nil {
		return nil, err
	}
	if n.pool == nil {
		var within ports.Range
		if n.pinned {
			within = n.nodePortRange
		}
		n.pool = &ledger.Pool{State: c.ledger(), Range: c.ledger().PoolRange(within), Now: c.w.env.Now, Barred: c.barred}
	}
	return n.pool, nil
}

// pool returns the pool to draw from, and records both ranges so that they do not shift later.
func (c *change) pool() (*ledger.Pool, error) {
	pool, err := c.view()
	if err == nil {
		c.ledger().Settings.Range, c.ledger().Settings.NodePortRange = pool.Range, c.numbers.nodePortRange
	}
	return pool, err
}

// take chooses consecutive numbers for the caller to reserve or map.
func (c *change) take(count int) (ports.Range, error) {
	pool, err := c.pool()
	if err != nil {
		return ports.Range{}, err
	}
	c.refill = true
	run, err := pool.Take(count)
	return run, c.whyNone(err)
}

// whyNone replaces "used up" where the range never had a number to give.
func (c *change) whyNone(err error) error {
	n := c.numbers
	if r := n.pool.Range; err != nil && n.pinned && (r.Last < n.nodePortRange.First || r.First > n.nodePortRange.Last) {
		return outsideNodePorts(r, n.nodePortRange)
	}
	return err
}

func outsideNodePorts(pool, nodePorts ports.Range) error {
	return fault.New(fault.Refused, "the pool's range %s is not within the node port range %s [node-port-range]", pool, nodePorts).
		WithHint("on a NodePort Service each number is its own node port: run `portctl init --range %s`, or correct --node-port-range", nodePorts)
}

// mayPool refuses a number that was named for the pool or a reservation, where no rule would.
func (c *change) mayPool(p ports.Port) error {
	if _, err := c.pool(); err != nil {
		return err
	}
	switch {
	case c.mapped.Has(p):
		return c.taken(p)
	case c.numbers.refused(p):
		return fault.New(fault.Refused, "the load balancer refuses port %d", p).WithHint("choose another port")
	}
	return nil
}
