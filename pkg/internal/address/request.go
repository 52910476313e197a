package address

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
)

// Request completes a new LoadBalancer Service in the habits of the cluster's others, so that it gets the address ip,
// or any where that is empty. It keeps its own annotations. like, unless it is nil, stands in for the others.
func (c *Cluster) Request(s Service, ip string, like *Service) (Service, error) {
	given := s.Annotations
	s.Type, s.Annotations, s.Labels = TypeLoadBalancer, map[string]string{}, map[string]string{}
	maps.Copy(s.Annotations, given)
	s.LoadBalancerIP = ip
	b, peers := c.balancerFor(s)
	if like != nil && like.Type == TypeLoadBalancer {
		b, peers = c.balancerOf(*like), []Service{*like}
	}
	if b.Cloud {
		b = named(b.Name)
	}
	s.LoadBalancerIP = ""
	s.Class = agreed(peers, func(peer Service) string { return peer.Class })
	habits := b.habits
	if _, asked := s.first(b.askWith()); ip+asked == "" {
		habits = slices.Concat(habits, b.pool)
	}
	for _, name := range habits {
		value := agreed(peers, func(peer Service) string { return peer.Annotations[name] })
		s.annotate(name, value)
	}
	if marked, _ := namedBy(s); marked.Name != b.Name {
		s.Class = cmp.Or(s.Class, b.class)
	}
	name, asked := s.first(b.askWith())
	switch {
	case ip != "" && b.askWith() == nil:
		return s, cannotAsk(b)
	case ip != "" && asked != "":
		return s, fault.New(fault.Usage, "both --ip and the annotation %s ask for an address", name).WithHint("leave out one")
	case ip != "":
		s.annotate(mostUsed(peers, b.askWith()), ip)
	}
	s, err := c.fromPool(b, s)
	if err != nil {
		return s, err
	}
	if s, err = c.join(b, s, peers); err != nil {
		return s, err
	}
	a := c.Of(s)
	// Node ports are a way around source ranges, so an unknown load balancer has to do without them then.
	s.NoNodePorts = !a.NeedsNodePorts || a.Balancer.Name == "" && len(s.SourceRanges) > 0
	if ips := a.IPs.List(); len(ips) == 1 && strings.Contains(ips[0], ":") {
		s.Families = []string{"IPv6"}
	}
	return s, nil
}

// nodes names the address that all Services have under a load balancer that is OnNodes.
const nodes = "nodes"

// Name returns what tells the address from the cluster's others, or "" where it is one Service's alone or not known.
func (a Address) Name() string {
	if a.Balancer.OnNodes {
		return nodes
	}
	first, _, _ := strings.Cut(string(a.IPs), ",")
	return first
}

// IsName reports whether a text may be an address's Name.
func IsName(text string) bool {
	return text == nodes || text != "" && string(JoinIPs([]string{text})) == text
}

// On returns a Service that is on the address of that Name.
func On(name string) Service {
	s := Service{Type: TypeLoadBalancer, Annotations: map[string]string{}}
	if name != nodes {
		s.LoadBalancerIP = name
	}
	return s
}

// NameOf returns the Name of the address ip, which may be left out where all Services have one.
func (c *Cluster) NameOf(ip string) (string, error) {
	b, _ := c.balancerFor(On(ip))
	asked, _ := netip.ParseAddr(ip)
	pools := slices.DeleteFunc(slices.Clone(c.pools), func(p pool) bool { return p.balancer != b.Name })
	switch {
	case ip == "" && b.OnNodes:
		return nodes, nil
	case ip == "":
		return "", fault.New(fault.Usage, "a Service without an address has all numbers to itself").WithHint("name an address with --ip")
	case b.askWith() == nil:
		return "", cannotAsk(b)
	case len(pools) > 0 && !slices.ContainsFunc(pools, func(p pool) bool { return p.mayHave(asked) }):
		return "", fault.New(fault.Refused, "%s is in no pool of %s", ip, b).In(pools[0].at).WithHint("choose another address")
	}
	return ip, nil
}

func cannotAsk(b Balancer) error {
	return fault.New(fault.Refused, "%s cannot be asked for an address", b).WithHint("leave out --ip")
}

// annotate sets an annotation, unless the Service has it.
func (s *Service) annotate(name, value string) {
	switch _, has := s.Annotations[name]; {
	case name == loadBalancerIP:
		s.LoadBalancerIP = value
	case !has && name != "" && value != "":
		s.Annotations[name] = value
	}
}

// balancerFor returns the load balancer of a new Service, and the others that it serves.
func (c *Cluster) balancerFor(s Service) (Balancer, []Service) {
	b := c.balancerOf(s)
	if usual := c.usual(); b.Name == "" || b.Name == usual.unmarked {
		b = usual
	}
	byName := map[string][]Service{}
	for _, other := range c.services() {
		if other.Type == TypeLoadBalancer {
			a := c.Of(other)
			byName[a.Balancer.Name] = append(byName[a.Balancer.Name], other)
			// The address is another Service's, so it is that one's load balancer that has it.
			if slices.Contains(a.asked, s.LoadBalancerIP) {
				b = a.Balancer
			}
		}
	}
	// One that needs its class is the cluster's own only where there is no sign of another.
	if b.Name == "" && len(byName) == 1 {
		b = named(slices.Collect(maps.Keys(byName))[0])
	}
	return b, byName[b.Name]
}

// agreed returns the value that all the Services have, or "".
func agreed(all []Service, value func(Service) string) string {
	if len(all) == 0 || slices.ContainsFunc(all, func(s Service) bool { return value(s) != value(all[0]) }) {
		return ""
	}
	return value(all[0])
}

// mostUsed returns the one of the annotations that most of the Services use, or the first.
func mostUsed(all []Service, annotations []string) string {
	uses := map[string]int{}
	for _, s := range all {
		name, _ := s.first(annotations)
		uses[name]++
	}
	return slices.MaxFunc(annotations, func(a, b string) int { return cmp.Compare(uses[a], uses[b]) })
}

// fromPool requires a pool that can serve the Service, where the repo shows any, and adds the labels that it selects by.
func (c *Cluster) fromPool(b Balancer, s Service) (Service, error) {
	var pools []pool
	var lines []string
	for _, p := range c.pools {
		if p.balancer == b.Name {
			pools, lines = append(pools, p), append(lines, p.String())
		}
	}
	_, asked := s.first(b.askWith())
	// What is asked for may be a variable, which no pool can be held against.
	ip, _ := netip.ParseAddr(asked)
	switch {
	case pools == nil, asked != "" && !ip.IsValid(), asked == "" && len(c.poolsFor(b, s)) > 0:
		return s, nil
	case asked == "":
		return s, fault.New(fault.Refused, "no pool of %s would give this Service an address by itself", b).
			WithDetails(lines...).WithHint("ask for an address of one of them with --ip")
	}
	refusal := fault.New(fault.Refused, "%s is in no pool of %s", ip, b)
	for _, p := range pools {
		if !p.mayHave(ip) {
			continue
		}
		if labelled := p.labelled(s); p.admits(labelled) {
			return labelled, nil
		}
		refusal = fault.New(fault.Refused, "the pool %s, which has %s, does not serve this Service in namespace %s", p.name, ip, s.Namespace).
			In(p.at)
	}
	return s, refusal.WithDetails(lines...).WithHint("choose another address, or change the pool first")
}

// join gives the Service what it takes to share its address with those that have it, and with later ones.
func (c *Cluster) join(b Balancer, s Service, peers []Service) (Service, error) {
	a := c.Of(s)
	if b.shareKey == nil || len(a.asked) == 0 && a.shareKey == "" {
		return s, nil
	}
	key := "portctl-" + strings.ReplaceAll(a.Name(), ":", "-")
	neighbours := c.Neighbours(s)
	for _, n := range neighbours {
		_, theirs := n.first(b.shareKey)
		key = cmp.Or(theirs, key)
		s.ExternalTrafficPolicy = cmp.Or(s.ExternalTrafficPolicy, n.ExternalTrafficPolicy)
		s.annotate(b.sharePods, n.Annotations[b.sharePods])
	}
	if a.shareKey == "" {
		s.annotate(spelledLike(s, peers, b), key)
	}
	s.annotate(b.shareNamespaces, "*")
	for _, n := range neighbours {
		if why, hint := c.WhyNotShared(s, n.Service); why != "" {
			return s, fault.New(fault.Refused, "cannot share %s with %s: %s", n.On, n.What, why).In(n.At).
				WithHint("choose another address, or %s", hint)
		}
	}
	return s, nil
}

// spelledLike returns the annotation for the sharing key that is as old as the one that asks for the address.
// An installation that is old enough knows only the former names.
func spelledLike(s Service, peers []Service, b Balancer) string {
	asks, _ := s.first(b.ask)
	if i := slices.Index(b.ask, asks); i >= 0 && i < len(b.shareKey) {
		return b.shareKey[i]
	}
	return mostUsed(peers, b.shareKey)
}
