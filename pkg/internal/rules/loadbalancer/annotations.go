package loadbalancer

import (
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/ports"
)

const (
	awsCertificate = awsPrefix + "ssl-cert"
	awsTLSPorts    = awsPrefix + "ssl-ports"
	awsBackend     = awsPrefix + "backend-protocol"
	azureProbe     = azurePrefix + "load-balancer-health-probe-protocol"

	secondIngress = "put raw ports on a second ingress with a load balancer of its own"
)

// readers returns the load balancers that may act on the Service's annotations.
func (b Balancer) readers(svc Service) []Balancer {
	if b.declined || b.Kind == None && svc.Type != typeLoadBalancer {
		return nil
	}
	if b.Kind != None && !b.Guessed {
		return []Balancer{b}
	}
	var readers []Balancer
	for _, kind := range byAnnotations(svc) {
		if kind == AWSLegacy && svc.Class != "" {
			kind = AWSNLB // Only the controller takes a Service with a class.
		}
		readers = append(readers, Balancer{Kind: kind, Guessed: true})
	}
	return readers
}

// checkAnnotations finds what annotations meant for the web ports do to the others. They are all
// warnings, as a target may well expect what it gets.
func (b Balancer) checkAnnotations(svc Service, serving []Port) []Issue {
	var issues []Issue
	for _, reader := range b.readers(svc) {
		for _, check := range []func(Service, Port) Issue{reader.tlsIssue, reader.httpIssue, reader.probeIssue, reader.proxyIssue} {
			for _, p := range serving {
				if issue := check(svc, p); issue.Rule != "" && p.Status != StatusHTTP {
					issue.Key = p.Key
					issues = append(issues, issue)
				}
			}
		}
	}
	return issues
}

func (b Balancer) tlsIssue(svc Service, p Port) Issue {
	listed := strings.TrimSpace(svc.Annotations[awsTLSPorts])
	if !b.isAWS() || p.Protocol != ports.TCP || svc.Annotations[awsCertificate] == "" || listed != "" && listed != "*" {
		return Issue{}
	}
	return Issue{
		Rule:    ruleTLS,
		Message: fmt.Sprintf("the load balancer expects TLS from the clients of %s, because %s applies to every TCP port", thePorts, awsCertificate),
		Hint:    fmt.Sprintf(`name the ports that are to have TLS, as in %s: "443"`, awsTLSPorts),
	}
}

func (b Balancer) httpIssue(svc Service, p Port) Issue {
	var name, hint string
	switch {
	case p.Protocol != ports.TCP:
	case b.Kind == AWSLegacy && !b.isNLB(svc) && svc.isOneOf(awsBackend, "http"):
		name, hint = awsBackend, "set it to tcp, or "+secondIngress
	case b.Kind == Hetzner && svc.isOneOf(hetznerPrefix+"protocol", "http", "https"):
		name, hint = hetznerPrefix+"protocol", "set it to tcp, or "+secondIngress
	case b.Kind == DigitalOcean && svc.isOneOf(doPrefix+"protocol", "http", "https", "http2", "http3") && !doListsPort(svc, p.Port):
		name, hint = doPrefix+"protocol", fmt.Sprintf("set it to tcp, and name the web ports in %shttp-ports and %stls-ports", doPrefix, doPrefix)
	}
	if name == "" {
		return Issue{}
	}
	return Issue{
		Rule: ruleHTTP, Hint: "unless the target speaks HTTP, " + hint,
		Message: fmt.Sprintf("the load balancer lets only HTTP through on %s, because %s is %q", thePorts, name, svc.Annotations[name]),
	}
}

func doListsPort(svc Service, p ports.Port) bool {
	return slices.ContainsFunc([]string{"http-ports", "tls-ports", "http2-ports", "http3-port"}, func(list string) bool {
		return slices.Contains(svc.list(doPrefix+list), p.String())
	})
}

func (b Balancer) probeIssue(svc Service, p Port) Issue {
	if b.Kind != Azure || p.Protocol != ports.TCP || svc.localTraffic() || !svc.isOneOf(azureProbe, "http", "https") {
		return Issue{}
	}
	own := fmt.Sprintf("%sport_%d_", betaPrefix, p.Port)
	if off, _ := svc.flag(own + "no_probe_rule"); off || svc.annotated(own+"health-probe_protocol", own+"health-probe_port") {
		return Issue{}
	}
	return Issue{
		Rule:    ruleHTTPProbe,
		Message: fmt.Sprintf("Azure probes %s over HTTP because of %s, and sends no traffic where that fails", thePorts, azureProbe),
		Hint:    fmt.Sprintf("annotate the Service with %sport_PORT_health-probe_protocol: tcp for each, or remove that annotation", betaPrefix),
	}
}

func (b Balancer) proxyIssue(svc Service, p Port) Issue {
	annotation := b.proxyAnnotation(svc, p)
	if annotation == "" || p.AcceptsProxy {
		return Issue{}
	}
	hint := "unless the target expects that header, map the port with --accept-proxy (the suffix :PROXY)"
	if p.Protocol == ports.UDP {
		hint = fmt.Sprintf("unless the target expects that header, list only the TCP ports in %s, in place of %s", awsProxyPorts, annotation)
	}
	return Issue{
		Rule: ruleProxyProtocol, Hint: hint,
		Message: fmt.Sprintf("the target of %s gets a PROXY header, which the load balancer adds because of %s", thePorts, annotation),
	}
}

// proxyAnnotation returns the annotation that makes the load balancer send PROXY headers to p, or "".
func (b Balancer) proxyAnnotation(svc Service, p Port) string {
	var name string
	switch b.Kind {
	case AWSNLB, AWSLegacy:
		return b.awsProxyAnnotation(svc, p)
	case DigitalOcean:
		name = doPrefix + "enable-proxy-protocol"
	case Hetzner:
		name = hetznerPrefix + "uses-proxyprotocol"
	}
	if on, _ := svc.flag(name); !on || p.Protocol == ports.UDP {
		return ""
	}
	return name
}

func (b Balancer) awsProxyAnnotation(svc Service, p Port) string {
	// The legacy provider sends the header from a classic load balancer only.
	sends := b.Kind == AWSNLB || !b.isNLB(svc) && p.Protocol == ports.TCP
	switch {
	case sends && svc.Annotations[awsProxy] == "*":
		return awsProxy
	case b.Kind == AWSLegacy && !b.Guessed:
		return "" // The other annotations are the controller's.
	case svc.Annotations[awsProxyPorts] != "":
		if slices.Contains(svc.list(awsProxyPorts), p.Port.String()) {
			return awsProxyPorts
		}
		return ""
	}
	for _, name := range []string{awsAttributes + "." + p.Port.String(), awsAttributes} {
		switch attributes := svc.list(name); {
		case slices.Contains(attributes, "proxy_protocol_v2.enabled=true"):
			return name
		case slices.Contains(attributes, "proxy_protocol_v2.enabled=false"):
			return ""
		}
	}
	return ""
}
