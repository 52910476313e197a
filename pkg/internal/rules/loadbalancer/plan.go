package loadbalancer

import (
	"fmt"
	"strings"

	"portctl/pkg/internal/ports"
)

// Plan is what the ports need in front of the ingress. It marshals to the output of `lb -o json`.
type Plan struct {
	Kind         Kind         `json:"kind"`
	Guessed      bool         `json:"guessed,omitempty"`
	Listeners    []Listener   `json:"listeners"`
	Firewall     Firewall     `json:"firewall"`
	SourceRanges []string     `json:"sourceRanges"`
	HealthCheck  *HealthCheck `json:"healthCheck,omitempty"`

	ListenerLimit int `json:"listenerLimit,omitempty"`
	// TargetType is instance or ip, on an AWS NLB.
	TargetType string `json:"targetType,omitempty"`
	// SecurityGroup is set where AWS makes rules from the ports.
	SecurityGroup *SecurityGroup `json:"securityGroup,omitempty"`

	ForwardingRules []ForwardingRule `json:"forwardingRules,omitempty"`
	BackendService  *BackendService  `json:"backendService,omitempty"`
	FirewallRules   []FirewallRule   `json:"firewallRules,omitempty"`

	// UDPService is the plan of a Service that takes the UDP ports. Firewall has those too.
	UDPService *Plan `json:"udpService,omitempty"`

	// Notes say what the plan leaves out or assumes, and what the annotations do to the ports.
	Notes []string `json:"notes,omitempty"`
}

// Listener is a port that the load balancer accepts traffic on.
type Listener struct {
	// Protocol is TCP, UDP or TCP_UDP.
	Protocol string     `json:"protocol"`
	Port     ports.Port `json:"port"`
	NodePort ports.Port `json:"nodePort,omitempty"`
	// Status is open or reserved for a port of the pool.
	Status string `json:"status,omitempty"`
}

// Firewall is the ports to let in, with consecutive ones joined.
type Firewall struct {
	TCP ports.Ranges `json:"tcp"`
	UDP ports.Ranges `json:"udp"`
}

// HealthCheck is how the load balancer tells which targets are up.
type HealthCheck struct {
	Protocol string `json:"protocol"`
	// Target is traffic-port, health-check-node-port, kube-proxy, fixed, or a Service port's name.
	Target string `json:"target"`
	// Port is 0 where it differs by listener or Kubernetes picks it.
	Port ports.Port `json:"port,omitempty"`
	Path string     `json:"path,omitempty"`
}

const (
	onTrafficPort = "traffic-port"
	onHealthPort  = "health-check-node-port"
	onKubeProxy   = "kube-proxy"
	onFixedPort   = "fixed"
)

// Plan returns what the Service's ports need.
func (b Balancer) Plan(svc Service) Plan {
	parts := svc.parts()
	p := b.plan(parts[0])
	if len(parts) > 1 && len(parts[1].Ports) > 0 {
		p.UDPService = new(b.plan(parts[1]))
		p.Firewall.UDP = p.UDPService.Firewall.UDP
	}
	return p
}

func (b Balancer) plan(svc Service) Plan {
	all := svc.distinct()
	p := Plan{
		Kind: b.Kind, Guessed: b.Guessed,
		Listeners:     b.listeners(svc, all),
		SourceRanges:  sourceRanges(svc),
		HealthCheck:   b.healthCheck(svc),
		ListenerLimit: b.limit(svc).most,
	}
	p.planFirewall(svc, all)
	if b.Kind == AWSNLB {
		p.TargetType = awsTargets(svc)
	}
	serving := svc.servicePorts()
	if b.isGCE() {
		b.planGCE(&p, serving)
	}
	p.SecurityGroup = b.securityGroup(svc, serving)
	for _, issue := range fold(append(b.checkAnnotations(svc, serving), b.checkSecurityGroup(svc, serving)...)) {
		p.Notes = append(p.Notes, fmt.Sprintf("%s [%s]", issue.Message, issue.Rule))
	}
	return p
}

// listeners returns the listeners for distinct ports.
func (b Balancer) listeners(svc Service, distinct []Port) []Listener {
	on, set := svc.flag(awsPairs)
	listeners := []Listener{}
	for i, p := range distinct {
		status := ""
		if p.pooled() {
			status = p.Status
		}
		switch {
		case b.Kind == Hetzner && p.Protocol == ports.UDP:
		case b.Kind != AWSNLB || !completesPair(distinct, i):
			listeners = append(listeners, Listener{p.Protocol.Upper(), p.Port, p.NodePort, status})
		case on || !set:
			listeners[len(listeners)-1].Protocol = "TCP_UDP"
		}
	}
	return listeners
}

// planFirewall opens the ports that clients reach: a NodePort Service's node ports, else its ports.
func (p *Plan) planFirewall(svc Service, distinct []Port) {
	var reached []Port
	var unpinned []string
	for _, port := range distinct {
		switch {
		case svc.Type == typeNodePort && port.NodePort == 0:
			unpinned = append(unpinned, port.String())
		case svc.Type == typeNodePort:
			port.Port = port.NodePort
			reached = append(reached, port)
		case p.Kind != Hetzner || port.Protocol == ports.TCP:
			reached = append(reached, port)
		}
	}
	p.Firewall = Firewall{ports.Join(numbers(reached, ports.TCP)), ports.Join(numbers(reached, ports.UDP))}
	if len(unpinned) > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("the firewall leaves out %s: without a pin, Kubernetes picks the node port", firstFew(unpinned)))
	}
}

func firstFew(items []string) string {
	const few = 5
	if len(items) <= few {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:few], ", "), len(items)-few)
}

func sourceRanges(svc Service) []string {
	if len(svc.SourceRanges) > 0 {
		return svc.SourceRanges
	}
	return []string{"0.0.0.0/0"}
}

func (b Balancer) healthCheck(svc Service) *HealthCheck {
	switch {
	case b.Kind == AWSNLB:
		return awsHealthCheck(svc)
	case b.Kind == MetalLB, b.Kind == None && svc.Type != typeLoadBalancer && svc.Type != typeNodePort:
		return nil
	case svc.localTraffic():
		return localCheck(svc)
	case b.isGCE():
		return &HealthCheck{Protocol: "HTTP", Target: onKubeProxy, Port: kubeProxyPort, Path: "/healthz"}
	}
	return trafficPortCheck()
}

func trafficPortCheck() *HealthCheck { return &HealthCheck{Protocol: "TCP", Target: onTrafficPort} }

// localCheck passes only on nodes that run the ingress.
func localCheck(svc Service) *HealthCheck {
	return &HealthCheck{Protocol: "HTTP", Target: onHealthPort, Port: svc.HealthCheckNodePort, Path: "/healthz"}
}
