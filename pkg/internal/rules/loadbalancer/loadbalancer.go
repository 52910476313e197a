// Package loadbalancer predicts what a provider's load balancer makes of a Service's ports. It goes
// by the source and documentation of the providers' controllers, and talks to no cloud.
package loadbalancer

import (
	"slices"
	"strconv"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
)

// Kind is a provider's type of load balancer.
type Kind string

// The kinds.
const (
	None         Kind = "none"
	AWSNLB       Kind = "aws-nlb"
	AWSLegacy    Kind = "aws-legacy"
	GCEInternal  Kind = "gce-internal"
	GCEExternal  Kind = "gce-external"
	Azure        Kind = "azure"
	DigitalOcean Kind = "digitalocean"
	Hetzner      Kind = "hetzner"
	MetalLB      Kind = "metallb"
)

// Kinds returns every kind.
func Kinds() []Kind {
	return []Kind{None, AWSNLB, AWSLegacy, GCEInternal, GCEExternal, Azure, DigitalOcean, Hetzner, MetalLB}
}

// ParseKind reads a kind in any letter case.
func ParseKind(s string) (Kind, error) {
	var names []string
	for _, kind := range Kinds() {
		if strings.EqualFold(s, string(kind)) {
			return kind, nil
		}
		names = append(names, string(kind))
	}
	return "", fault.New(fault.Usage, "%q is not a kind of load balancer", s).
		WithHint("use one of %s", strings.Join(names, ", "))
}

const (
	typeLoadBalancer = "LoadBalancer"
	typeNodePort     = "NodePort"
)

// The statuses of a Port.
const (
	StatusHTTP     = "http"
	StatusMapped   = "mapped"
	StatusOpen     = "open"
	StatusReserved = "reserved"
)

// Service is what a provider sees of the ingress.
type Service struct {
	// Type is LoadBalancer, NodePort or ClusterIP.
	Type                  string
	Class                 string
	Annotations           map[string]string
	ExternalTrafficPolicy string
	HealthCheckNodePort   ports.Port
	SourceRanges          []string
	Ports                 []Port
	// UDPAnnotations is not nil where UDP has a Service of its own, which differs in those alone.
	UDPAnnotations map[string]string
}

// parts returns the Services that the ports are on: this one, or one for TCP and one for UDP.
func (s Service) parts() []Service {
	if s.UDPAnnotations == nil {
		return []Service{s}
	}
	only := func(protocol ports.Protocol, annotations map[string]string) Service {
		part := s
		part.Annotations, part.UDPAnnotations = annotations, nil
		part.Ports = slices.DeleteFunc(slices.Clone(s.Ports), func(p Port) bool { return p.Protocol != protocol })
		return part
	}
	return []Service{only(ports.TCP, s.Annotations), only(ports.UDP, s.UDPAnnotations)}
}

// Port is one of a Service's ports, or one that is held for it.
type Port struct {
	ports.Key
	// NodePort is 0 where Kubernetes picks it.
	NodePort ports.Port
	// Status is http (the ingress's own), mapped, or on a NodePort Service open or reserved.
	Status string
	// AcceptsProxy says that the ingress decodes a PROXY header on this port.
	AcceptsProxy bool
}

// pooled reports whether the port is only held, and not on the Service yet.
func (p Port) pooled() bool { return p.Status == StatusOpen || p.Status == StatusReserved }

// distinct returns the ports in order of number, each once.
func (s Service) distinct() []Port {
	sorted := slices.Clone(s.Ports)
	slices.SortStableFunc(sorted, func(a, b Port) int { return a.Compare(b.Key) })
	return slices.CompactFunc(sorted, func(a, b Port) bool { return a.Key == b.Key })
}

// servicePorts returns the distinct ports that are on the Service.
func (s Service) servicePorts() []Port {
	s.Ports = slices.DeleteFunc(slices.Clone(s.Ports), Port.pooled)
	return s.distinct()
}

// flag reads a boolean annotation. One that does not parse is unset.
func (s Service) flag(name string) (value, set bool) {
	value, err := strconv.ParseBool(s.Annotations[name])
	return value, err == nil
}

// list reads an annotation that is a list with commas.
func (s Service) list(name string) []string {
	return strings.Fields(strings.ReplaceAll(s.Annotations[name], ",", " "))
}

// isOneOf reports whether an annotation has one of the values, in any letter case.
func (s Service) isOneOf(name string, values ...string) bool {
	return slices.Contains(values, strings.ToLower(strings.TrimSpace(s.Annotations[name])))
}

// annotated reports whether the name of any annotation starts with one of the prefixes.
func (s Service) annotated(prefixes ...string) bool {
	for name := range s.Annotations {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			return true
		}
	}
	return false
}

func (s Service) localTraffic() bool {
	return s.Type == typeLoadBalancer && s.ExternalTrafficPolicy == "Local"
}

// numbers returns the numbers that the ports have on one protocol.
func numbers(list []Port, protocol ports.Protocol) []ports.Port {
	var out []ports.Port
	for _, p := range list {
		if p.Protocol == protocol {
			out = append(out, p.Port)
		}
	}
	return out
}

func mixesProtocols(list []Port) bool {
	return slices.ContainsFunc(list, func(p Port) bool { return p.Protocol != list[0].Protocol })
}

// completesPair reports whether sorted[i] is the UDP half of a pair, whose TCP half precedes it.
func completesPair(sorted []Port, i int) bool { return i > 0 && sorted[i-1].Port == sorted[i].Port }
