package loadbalancer

import (
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/ports"
)

const (
	ruleListenerLimit  = "lb-listener-limit"
	ruleNoUDP          = "lb-no-udp"
	ruleRefusedPort    = "lb-refused-port"
	rulePairAnnotation = "lb-pair-annotation"
	rulePairNodePort   = "lb-pair-node-port"
	ruleUDPHealthCheck = "lb-udp-health-check"
	ruleProxyProtocol  = "lb-proxy-protocol"
	ruleTLS            = "lb-tls"
	ruleHTTP           = "lb-http"
	ruleHTTPProbe      = "lb-http-probe"
	ruleSecurityGroup  = "lb-security-group-rules"
	ruleMixedProtocols = "lb-mixed-protocols"
	ruleFivePorts      = "lb-five-ports"
	ruleRecreated      = "lb-rule-recreated"

	// SharedIP warns of Services on the address that the repo does not show.
	SharedIP = "lb-shared-ip"
)

// Rules names every rule that Check and CheckChange report.
func Rules() []string {
	return []string{
		ruleListenerLimit, ruleNoUDP, ruleRefusedPort, rulePairAnnotation, rulePairNodePort, ruleUDPHealthCheck,
		ruleProxyProtocol, ruleMixedProtocols, ruleFivePorts, ruleRecreated, SharedIP,
		ruleTLS, ruleHTTP, ruleHTTPProbe, ruleSecurityGroup,
	}
}

// Issue is something that the load balancer would refuse, drop or disturb.
type Issue struct {
	Rule  string
	Error bool
	// Key is the first of the ports that have the issue, or zero for an issue of the whole Service.
	Key           ports.Key
	Message, Hint string
}

// Check returns the Service's standing issues, one for each cause. Open and reserved ports raise none.
// It has work even for the kind None, whose Service may have a provider's annotations.
func (b Balancer) Check(svc Service) []Issue {
	var issues []Issue
	for _, part := range svc.parts() {
		issues = append(issues, fold(b.checkEachPort(part))...)
	}
	return issues
}

func (b Balancer) checkEachPort(svc Service) []Issue {
	serving := svc.servicePorts()
	return b.warnIfGuessed(svc, slices.Concat(
		b.checkLimit(svc, serving),
		b.checkUDP(svc, serving),
		b.checkRefused(serving),
		b.checkPairs(svc, serving),
		b.checkUDPHealth(svc, serving),
		b.checkAnnotations(svc, serving),
		b.checkSecurityGroup(svc, serving),
		b.checkMixed(svc, serving),
	))
}

// CheckChange returns the standing issues that a change adds or makes worse, and those of the change
// itself. Removing ports never yields an error.
func (b Balancer) CheckChange(before, after Service) []Issue {
	var issues []Issue
	was := before.parts()
	for i, part := range after.parts() {
		issues = append(issues, b.checkChange(was[min(i, len(was)-1)], part)...)
	}
	return issues
}

func (b Balancer) checkChange(before, after Service) []Issue {
	type identity struct {
		rule string
		key  ports.Key
	}
	wasError := map[identity]bool{}
	for _, issue := range b.checkEachPort(before) {
		wasError[identity{issue.Rule, issue.Key}] = issue.Error
	}
	old, now := before.servicePorts(), after.servicePorts()
	grows := len(b.listeners(after, now)) > len(b.listeners(before, old))
	added := slices.DeleteFunc(b.checkEachPort(after), func(issue Issue) bool {
		switch issue.Rule {
		case ruleListenerLimit:
			return !grows
		case ruleSecurityGroup:
			return len(now) <= len(old)
		}
		was, known := wasError[identity{issue.Rule, issue.Key}]
		return known && (was || !issue.Error)
	})
	return slices.Concat(fold(added), b.checkForwarding(old, now), b.checkSharedIP(after, old, now))
}

// warnIfGuessed turns errors into warnings where the kind is a guess.
func (b Balancer) warnIfGuessed(svc Service, issues []Issue) []Issue {
	for i, issue := range issues {
		// Whichever controller owns it, an NLB has its limit.
		certain := issue.Rule == ruleListenerLimit && b.isNLB(svc)
		if b.Guessed && issue.Error && !certain {
			issues[i].Error = false
			issues[i].Hint += fmt.Sprintf("; %s is a guess; set it with `portctl init --load-balancer KIND`", b.Kind)
		}
	}
	return issues
}

// limit is the most listeners that a load balancer takes.
type limit struct {
	most    int // 0: none is known
	of      string
	certain bool
	hint    string
}

func (b Balancer) limit(svc Service) limit {
	const spread = "unmap a port, or put further ports on a second ingress with a load balancer of its own"
	switch {
	case b.isNLB(svc):
		return limit{awsListeners, "an AWS NLB", true, spread}
	case b.Kind == AWSLegacy && b.Guessed:
		return limit{awsListeners, "an AWS NLB, which this may be,", false, spread}
	case b.Kind == Azure:
		return limit{250, "an Azure load balancer", true, spread}
	case b.Kind == Hetzner:
		size := strings.ToLower(svc.Annotations[hetznerPrefix+"type"])
		if size == "" {
			size = "lb11"
		}
		most := map[string]int{"lb11": 5, "lb21": 15, "lb31": 30}[size]
		return limit{most, "a Hetzner " + size, false, "set a larger " + hetznerPrefix + "type (lb21 takes 15, lb31 takes 30), or " + spread}
	}
	return limit{}
}

func (b Balancer) checkLimit(svc Service, serving []Port) []Issue {
	l, count := b.limit(svc), len(b.listeners(svc, serving))
	if l.most == 0 || count <= l.most {
		return nil
	}
	return []Issue{{
		Rule: ruleListenerLimit, Error: l.certain, Hint: l.hint,
		Message: fmt.Sprintf("the ports need %d listeners, and %s takes %d", count, l.of, l.most),
	}}
}

func (b Balancer) checkUDP(svc Service, serving []Port) []Issue {
	var effect, hint string
	switch {
	case b.Kind == Hetzner:
		effect = "there is no listener for " + thePorts + ": Hetzner's load balancers do not carry UDP"
		hint = "put UDP ports on a second ingress with a NodePort Service, and send clients to the nodes"
	case b.Kind == AWSLegacy && (!b.isNLB(svc) || mixesProtocols(serving)):
		effect = "AWS's legacy provider fails the whole load balancer over " + thePorts + ": it takes UDP only on an NLB without TCP ports"
		hint = "install the AWS Load Balancer Controller and recreate the Service with loadBalancerClass: service.k8s.aws/nlb"
	default:
		return nil
	}
	var issues []Issue
	for _, p := range serving {
		if p.Protocol == ports.UDP {
			issues = append(issues, Issue{ruleNoUDP, true, p.Key, effect, hint})
		}
	}
	return issues
}

func (b Balancer) checkRefused(serving []Port) []Issue {
	var issues []Issue
	for _, p := range serving {
		if b.Refuses(p.Port) {
			issues = append(issues, Issue{
				Rule: ruleRefusedPort, Error: true, Key: p.Key,
				Message: fmt.Sprintf("DigitalOcean's load balancers refuse %s", thePorts),
				Hint:    fmt.Sprintf("use a port outside %s", doOwnPorts()),
			})
		}
	}
	return issues
}

// checkSharedIP warns of new ports on an address that other Services, unseen here, have too.
func (b Balancer) checkSharedIP(svc Service, before, after []Port) []Issue {
	if b.Kind != MetalLB || !svc.annotated(metalPrefix+"allow-shared-ip", oldMetal+"allow-shared-ip") {
		return nil
	}
	added := slices.DeleteFunc(slices.Clone(after), func(p Port) bool {
		_, found := slices.BinarySearchFunc(before, p.Key, Port.Compare)
		return found
	})
	if len(added) == 0 {
		return nil
	}
	return []Issue{{
		Rule: SharedIP, Key: added[0].Key,
		Message: "the Service shares its MetalLB address, and cannot keep it if another Service there has a port that this change adds",
		Hint:    "check the Services with the same allow-shared-ip key, and keep their ports out of the pool with `portctl init --exclude PORTS`",
	}}
}
