package loadbalancer

import (
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/ports"
)

const (
	gceListedPorts = 5
	kubeProxyPort  = 10256
)

// ForwardingRule is a GCE forwarding rule. It has one of Ports, PortRange and AllPorts.
type ForwardingRule struct {
	// Protocol is TCP, UDP or L3_DEFAULT.
	Protocol  string       `json:"protocol"`
	Ports     ports.Ranges `json:"ports,omitempty"`
	PortRange ports.Range  `json:"portRange,omitzero"`
	AllPorts  bool         `json:"allPorts,omitempty"`
}

// BackendService is the GCE backend service behind the forwarding rules.
type BackendService struct {
	// Scheme is INTERNAL or EXTERNAL.
	Scheme string `json:"scheme"`
	// Protocol is TCP, UDP or UNSPECIFIED.
	Protocol string `json:"protocol"`
}

// FirewallRule is one of the GCE firewall rules that a Service gets.
type FirewallRule struct {
	// Purpose is traffic or health-check.
	Purpose      string   `json:"purpose"`
	SourceRanges []string `json:"sourceRanges"`
	Firewall
}

func (r ForwardingRule) String() string {
	switch {
	case r.AllPorts:
		return r.Protocol + " all ports"
	case len(r.Ports) > 0:
		return r.Protocol + " " + r.Ports.String()
	}
	return r.Protocol + " range " + r.PortRange.String()
}

func (b Balancer) isGCE() bool { return b.Kind == GCEInternal || b.Kind == GCEExternal }

func (b Balancer) forwardingRules(serving []Port) []ForwardingRule {
	mixed := mixesProtocols(serving)
	if mixed && b.Kind == GCEInternal {
		return []ForwardingRule{{Protocol: "L3_DEFAULT", AllPorts: true}}
	}
	var rules []ForwardingRule
	for _, protocol := range ports.Protocols() {
		rule, list := ForwardingRule{Protocol: protocol.Upper()}, numbers(serving, protocol)
		switch {
		case len(list) == 0:
			continue
		case len(list) <= gceListedPorts && (mixed || b.Kind == GCEInternal):
			for _, p := range list {
				rule.Ports = append(rule.Ports, ports.Single(p))
			}
		case b.Kind == GCEInternal:
			rule.AllPorts = true
		default:
			rule.PortRange = ports.Range{First: list[0], Last: list[len(list)-1]}
		}
		rules = append(rules, rule)
	}
	return rules
}

func (b Balancer) planGCE(p *Plan, serving []Port) {
	if len(serving) == 0 {
		return
	}
	p.ForwardingRules = b.forwardingRules(serving)
	p.BackendService = &BackendService{Scheme: "EXTERNAL", Protocol: serving[0].Protocol.Upper()}
	if b.Kind == GCEInternal {
		p.BackendService.Scheme = "INTERNAL"
	}
	if mixesProtocols(serving) {
		p.BackendService.Protocol = "UNSPECIFIED"
	} else if b.Kind == GCEExternal && len(serving) <= gceListedPorts {
		p.Notes = append(p.Notes, "with --enable-discrete-port-forwarding, the controller lists up to five ports in place of the range")
	}
	probes := Firewall{TCP: ports.Ranges{}, UDP: ports.Ranges{}}
	if port := p.HealthCheck.Port; port != 0 {
		probes.TCP = ports.Ranges{ports.Single(port)}
	}
	p.FirewallRules = []FirewallRule{
		{"traffic", p.SourceRanges, p.Firewall},
		{"health-check", []string{"130.211.0.0/22", "35.191.0.0/16", "209.85.152.0/22", "209.85.204.0/22"}, probes},
	}
}

func (b Balancer) checkMixed(svc Service, serving []Port) []Issue {
	if !b.isGCE() || !mixesProtocols(serving) {
		return nil
	}
	if class, legacy := strings.CutSuffix(svc.Class, "-legacy"); legacy {
		return []Issue{{
			Rule: ruleMixedProtocols, Error: true,
			Message: "GCE's legacy controller refuses a Service with both TCP and UDP ports",
			Hint:    fmt.Sprintf("recreate the Service with loadBalancerClass: %s, or put the UDP ports on a second ingress", class),
		}}
	}
	return []Issue{{
		Rule:    ruleMixedProtocols,
		Message: "the Service mixes TCP and UDP, and without mixed-protocol support GCE forwards only the first port's protocol",
		Hint:    "recreate the Service on GKE 1.36.2-gke.1498000 or later, or put the UDP ports on a second ingress",
	}}
}

// checkForwarding warns of what a change does to the forwarding rules.
func (b Balancer) checkForwarding(before, after []Port) []Issue {
	if !b.isGCE() {
		return nil
	}
	issues := b.checkFivePorts(before, after)
	old, now := describe(b.forwardingRules(before)), describe(b.forwardingRules(after))
	if slices.ContainsFunc(old, func(rule string) bool { return !slices.Contains(now, rule) }) && len(now) > 0 {
		issues = append(issues, Issue{
			Rule: ruleRecreated,
			Message: fmt.Sprintf("GCE deletes and recreates the forwarding rule (%s becomes %s), which briefly interrupts its other ports",
				strings.Join(old, " and "), strings.Join(now, " and ")),
			Hint: "make such changes together, at a quiet time",
		})
	}
	return issues
}

func (b Balancer) checkFivePorts(before, after []Port) []Issue {
	if b.Kind == GCEInternal && (mixesProtocols(before) || mixesProtocols(after)) {
		return nil // It forwards all ports whatever their number.
	}
	beyond := "all ports"
	if b.Kind == GCEExternal {
		beyond = "the whole range from the lowest to the highest"
	}
	var issues []Issue
	for _, protocol := range ports.Protocols() {
		old, now := len(numbers(before, protocol)), len(numbers(after, protocol))
		issue := Issue{Rule: ruleFivePorts, Hint: "the firewall rule still admits only the Service's ports; make sure that no wider rule covers the nodes"}
		switch {
		case old <= gceListedPorts && now > gceListedPorts:
			issue.Message = fmt.Sprintf("%d %s ports are more than the five that a GCE forwarding rule can list, so it forwards %s", now, protocol.Upper(), beyond)
		case old > gceListedPorts && now <= gceListedPorts && now > 0:
			issue.Message = fmt.Sprintf("with five %s ports or fewer, the GCE forwarding rule can go back from %s to a list", protocol.Upper(), beyond)
			issue.Hint = "each change to a list recreates the rule; keep six ports mapped to avoid that"
		default:
			continue
		}
		issues = append(issues, issue)
	}
	return issues
}

func describe(rules []ForwardingRule) []string {
	out := make([]string, len(rules))
	for i, rule := range rules {
		out[i] = rule.String()
	}
	return out
}
