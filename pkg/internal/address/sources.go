package address

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
)

// Filter is what a Service's spec says of who may connect.
type Filter struct {
	SourceRanges []string
	RangesAt     fault.Position
	// Families and FamilyPolicy are ipFamilies and ipFamilyPolicy.
	Families     []string
	FamilyPolicy string
	// NoNodePorts is allocateLoadBalancerNodePorts: false, and Pinned says that a port names one all the same.
	NoNodePorts, Pinned bool
}

// Gap is a way around a list of clients.
type Gap struct {
	At            fault.Position
	Message, Hint string
	// Beside marks one at another port or address, which a firewall may close and the repo would not show it.
	Beside bool
}

const (
	rangesField      = "loadBalancerSourceRanges"
	rangesAnnotation = beta + "load-balancer-source-ranges"
)

// Admits returns who may connect through a Service, and how clients get around its list.
func (c *Cluster) Admits(s Service) (ports.Sources, []Gap) {
	name, list := s.list()
	if list.Open() && list.Known() || s.Annotations["service.cilium.io/src-ranges-policy"] == "deny" {
		return ports.Anybody, nil
	}
	gap := func(hint, format string, args ...any) []Gap {
		message := fmt.Sprintf("%s of %s %s", name, s.What, fmt.Sprintf(format, args...))
		return []Gap{{At: cmp.Or(s.RangesAt, s.At), Message: message, Hint: hint}}
	}
	b := c.balancerOf(s)
	switch {
	case s.Type != TypeLoadBalancer:
		return ports.Anybody, gap("make it a LoadBalancer", "keeps nobody out, as only a LoadBalancer has such a list")
	case b.IgnoresSourceRanges:
		return ports.Anybody, gap("limit the clients in its own firewall", "keeps nobody out, as %s ignores it", b)
	case name == rangesAnnotation && !b.readsRangesAnnotation:
		return ports.Anybody, gap("move the ranges to "+rangesField, "may keep nobody out, as only some clouds read it")
	case s.Annotations[aws+"security-groups"] != "":
		return ports.Anybody, gap("limit the clients in those groups", "is ignored beside security groups of your own")
	case len(s.ExternalIPs) > 0:
		return ports.Anybody, gap("ask the load balancer for the address instead", "does not cover its externalIPs")
	}
	for _, family := range c.families(s) {
		if list.Known() && list.Intersect(family) == ports.Nobody {
			return list.Union(family), gap("add a range of that family, or make the Service single-stack",
				"has no range within %s, which leaves that family open", family)
		}
	}
	if s.Pinned || !s.NoNodePorts && !b.Cloud {
		gaps := gap("set allocateLoadBalancerNodePorts: false and pin none, or close the node ports with a firewall",
			"does not cover its node ports, which are open to whoever reaches a node")
		gaps[0].Beside = true
		return list, gaps
	}
	return list, nil
}

// list returns the Service's list of clients, and the name of its setting.
func (s Service) list() (name string, list ports.Sources) {
	if len(s.SourceRanges) > 0 {
		return rangesField, ports.ReadSources(s.SourceRanges...)
	}
	name, text := s.first([]string{rangesAnnotation, beta + "azure-allowed-ip-ranges", beta + "do-loadbalancer-allow-rules"})
	if text == "" || s.Annotations[beta+"azure-allowed-service-tags"] != "" {
		return name, ports.Anybody
	}
	return name, ports.ReadSources(strings.NewReplacer("cidr:", "", "ip:", "").Replace(text))
}

// families returns those that a Service may have an address of.
func (c *Cluster) families(s Service) []ports.Sources {
	both := strings.HasSuffix(s.FamilyPolicy, "DualStack") || len(s.Families) > 1 ||
		strings.HasPrefix(s.Annotations[aws+"ip-address-type"], "dualstack")
	asked := ports.ReadSources(c.Of(s).IPs.List()...)
	switch hasIPv6 := asked != ports.Anybody && asked.Intersect(ports.AllIPv6) != ports.Nobody; {
	case both, hasIPv6 && asked.Intersect(ports.AllIPv4) != ports.Nobody:
		return []ports.Sources{ports.AllIPv4, ports.AllIPv6}
	case hasIPv6, slices.Contains(s.Families, "IPv6"):
		return []ports.Sources{ports.AllIPv6}
	}
	return []ports.Sources{ports.AllIPv4}
}

// HidesClients says why the pods behind a Service do not see their clients' addresses, and what would let them.
// Both are empty where they do.
func (c *Cluster) HidesClients(s Service) (why, cure string) {
	var b Balancer
	if s.Type == TypeLoadBalancer {
		b = c.balancerOf(s)
	}
	has := func(settings []setting) bool {
		return slices.ContainsFunc(settings, func(w setting) bool { return w.holds(s.Annotations) })
	}
	const viaProxy = "have the load balancer send the PROXY header, and use `portctl map --accept-proxy --trust-proxy CIDR`"
	switch attributes := s.Annotations[aws+"target-group-attributes"]; {
	case has(b.directWith) && strings.Contains(attributes, "preserve_client_ip.enabled=true"):
		return "", ""
	case has(b.directWith):
		return "AWS's ip targets see the load balancer's address",
			"add preserve_client_ip.enabled=true to the annotation " + aws + "target-group-attributes"
	case b.proxies && !has(b.passesWith), strings.Contains(attributes, "preserve_client_ip.enabled=false"):
		return b.String() + " connects from its own address", viaProxy
	case s.policy() != local && !c.keepsSource:
		return "with externalTrafficPolicy: Cluster, connections come from a node's address",
			"set externalTrafficPolicy: Local on the ingress's Service; or " + viaProxy
	}
	return "", ""
}
