package address

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"portctl/pkg/internal/deploy/manifest"
)

// Signs are what a repo shows of one cluster's load balancers.
type Signs struct {
	// Objects returns at least those of a kind that have one of the words, if there are any.
	Objects func(kind string, words ...string) []*manifest.Object
	// Charts are the names of the charts that it installs.
	Charts []string
	K3s    bool
	// KeepsSource says that nodes forward packets without changing their source, as with Cilium's DSR.
	KeepsSource bool
	// Services returns those that are reached from outside, and is called only where they matter.
	// With words, it may leave out those that have none of them.
	Services func(words ...string) []Service
}

// Cluster is the addresses of one cluster.
type Cluster struct {
	pools    []pool
	services func() []Service
	// usual serves a Service that names no load balancer.
	usual       func() Balancer
	keepsSource bool
}

// NewCluster reads a cluster's signs.
func NewCluster(signs Signs) *Cluster {
	c := &Cluster{pools: readPools(signs.Objects), keepsSource: signs.KeepsSource}
	c.services = sync.OnceValue(func() []Service { return signs.Services() })
	c.usual = sync.OnceValue(func() Balancer { return c.findUsual(signs) })
	return c
}

func (c *Cluster) findUsual(signs Signs) Balancer {
	if len(c.pools) > 0 {
		return named(c.pools[0].balancer)
	}
	installed, ok := findBalancer(func(b Balancer) bool {
		return b.chart != "" && slices.ContainsFunc(signs.Charts, func(name string) bool { return strings.Contains(name, b.chart) })
	})
	if ok {
		return installed
	}
	for _, s := range signs.Services(namingWords()...) {
		if b, ok := namedBy(s); ok && !b.needsClass && s.Type == TypeLoadBalancer {
			return b
		}
	}
	if signs.K3s {
		return named(serviceLB)
	}
	return Balancer{}
}

// Address is where a Service is reached.
type Address struct {
	Balancer Balancer
	// IPs are those that it asks for.
	IPs   IPs
	Scope Scope
	// NeedsNodePorts says that its load balancer may send the traffic to node ports.
	NeedsNodePorts bool

	// asked are IPs as they are written, with variables whose value is not known.
	asked    []string
	shareKey string
}

// Of returns a Service's address.
func (c *Cluster) Of(s Service) Address {
	var a Address
	if s.Type == TypeLoadBalancer {
		b := c.balancerOf(s)
		_, asked := s.first(b.askWith())
		_, key := s.first(b.shareKey)
		a = Address{Balancer: b, asked: commaList(asked), shareKey: key, Scope: c.scope(b, s, commaList(asked))}
		direct := b.direct || slices.ContainsFunc(b.directWith, func(w setting) bool { return w.holds(s.Annotations) })
		a.NeedsNodePorts = !direct || b.OnNodes && s.policy() == local
	}
	if external := scopeOfAll(s.ExternalIPs); external == Public || s.Type != TypeLoadBalancer {
		a.Scope = external
	}
	if s.Annotations[TailscaleExpose] == "true" && cmp.Or(s.Type, "ClusterIP") == "ClusterIP" {
		a.Scope = cmp.Or(a.Scope, Private)
	}
	a.asked = append(a.asked, s.ExternalIPs...)
	a.IPs = JoinIPs(a.asked)
	return a
}

// askWith returns the ways to ask it for an address. Most of those that portctl does not know read the field.
func (b Balancer) askWith() []string {
	if b.Name == "" {
		return []string{loadBalancerIP}
	}
	return b.ask
}

func (c *Cluster) balancerOf(s Service) Balancer {
	if b, ok := namedBy(s); ok || s.Class != "" {
		return b
	}
	if ip, err := netip.ParseAddr(s.LoadBalancerIP); err == nil {
		if i := slices.IndexFunc(c.pools, func(p pool) bool { return p.mayHave(ip) }); i >= 0 {
			return named(c.pools[i].balancer)
		}
	}
	b := c.usual()
	if b.OnNodes && s.LoadBalancerIP != "" {
		return Balancer{} // something else serves it, as ServiceLB cannot be asked for an address
	}
	if b.unmarked != "" {
		return named(b.unmarked)
	}
	return b
}

func (c *Cluster) scope(b Balancer, s Service, asked []string) Scope {
	for _, setting := range b.scopes {
		if setting.holds(s.Annotations) {
			return setting.scope
		}
	}
	switch {
	case b.scope != "":
		return b.scope
	case len(asked) > 0:
		return scopeOfAll(asked)
	}
	var firsts []string
	for _, p := range c.poolsFor(b, s) {
		for _, r := range p.ranges {
			firsts = append(firsts, r.first.String())
		}
	}
	// It gets an address of any one of them, so they tell its scope only where they agree.
	scope := scopeOfAll(firsts)
	if slices.ContainsFunc(firsts, func(ip string) bool { return scopeOfAll([]string{ip}) != scope }) {
		return ""
	}
	return scope
}

// scopeOfAll is public where any of the addresses is, and private where all are.
func scopeOfAll(ips []string) Scope {
	private := 0
	for _, text := range ips {
		ip, err := netip.ParseAddr(text)
		switch {
		case err != nil:
		case scopeOf(ip) == Public:
			return Public
		default:
			private++
		}
	}
	if private == 0 || private < len(ips) {
		return ""
	}
	return Private
}

// poolsFor returns the pools that may serve a Service which asks for no address.
func (c *Cluster) poolsFor(b Balancer, s Service) []pool {
	_, name := s.first(b.pool)
	return slices.DeleteFunc(slices.Clone(c.pools), func(p pool) bool {
		return p.balancer != b.Name || !p.admits(s) || name != p.name && (name != "" || p.onRequest)
	})
}

// Neighbour is another Service on an address.
type Neighbour struct {
	Service
	// On names the address in a sentence.
	On string
}

// Neighbours returns the other Services that are on the address of s.
func (c *Cluster) Neighbours(s Service) []Neighbour {
	a := c.Of(s)
	if len(a.asked) == 0 && a.shareKey == "" && !a.Balancer.OnNodes {
		return nil
	}
	var all []Neighbour
	for _, other := range c.services() {
		if other.ID == s.ID {
			continue
		}
		if on := common(s, other, a, c.Of(other)); on != "" {
			all = append(all, Neighbour{other, on})
		}
	}
	return all
}

// common names the address that two Services share, or returns "".
func common(s, t Service, a, b Address) string {
	for _, ip := range slices.Concat(a.IPs.List(), a.asked) {
		if slices.Contains(b.asked, ip) || slices.Contains(b.IPs.List(), ip) {
			return "the address " + ip
		}
	}
	ofS, ofT := s.Labels[nodePoolLabel], t.Labels[nodePoolLabel]
	switch {
	case a.Balancer.OnNodes && b.Balancer.OnNodes && (ofS == ofT || ofS == "" || ofT == ""):
		return "the nodes' addresses, which " + serviceLB + " uses"
	case a.shareKey != "" && a.shareKey == b.shareKey && (len(a.asked) == 0 || len(b.asked) == 0):
		return fmt.Sprintf("the address with the sharing key %q", a.shareKey)
	}
	return ""
}

// WhyNotShared returns what keeps a load balancer from giving two Services one address, and the way out, or "".
func (c *Cluster) WhyNotShared(s, other Service) (why, hint string) {
	a, b := c.Of(s), c.Of(other)
	balancer := a.Balancer
	if balancer.shareKey == nil || balancer.Name != b.Balancer.Name {
		return "", ""
	}
	admits := func(s Service, namespace string) bool {
		list := commaList(s.Annotations[balancer.shareNamespaces])
		return balancer.shareNamespaces == "" || s.Namespace == namespace || slices.Contains(list, "*") || slices.Contains(list, namespace)
	}
	samePods := s.Selector != nil && maps.Equal(s.Selector, other.Selector)
	anyPods := s.Annotations[balancer.sharePods] == "true" && other.Annotations[balancer.sharePods] == "true"
	switch {
	case b.shareKey == "":
		return "it has no sharing key", fmt.Sprintf("annotate it with %s: KEY", balancer.shareKey[0])
	case a.shareKey != b.shareKey:
		return fmt.Sprintf("its sharing key is %q", b.shareKey), "give both the same " + balancer.shareKey[0]
	case !admits(other, s.Namespace):
		return "it does not admit the namespace " + s.Namespace, "add that to its " + balancer.shareNamespaces
	case !admits(s, other.Namespace):
		return "its namespace is not admitted", fmt.Sprintf("add %s to %s", other.Namespace, balancer.shareNamespaces)
	case other.policy() == local && !samePods && !anyPods:
		return "it has externalTrafficPolicy: Local and other pods", "set its externalTrafficPolicy to Cluster"
	case s.policy() != other.policy():
		return "it has externalTrafficPolicy: " + other.policy(), "give both the same externalTrafficPolicy"
	}
	return "", ""
}

// Services returns all that are reached from outside.
func (c *Cluster) Services() []Service { return c.services() }
