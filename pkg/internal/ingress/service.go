package ingress

import (
	"portctl/pkg/internal/address"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules/loadbalancer"
)

// The types of a Service. An ingress without a Service has none.
const (
	TypeLoadBalancer = "LoadBalancer"
	TypeNodePort     = "NodePort"
	TypeClusterIP    = "ClusterIP"
)

// Service is the Kubernetes Service in front of the ingress.
type Service struct {
	// ID is the same for all ingresses of a cluster that are behind one Service.
	ID, Namespace string
	// Provider is the kind of load balancer that the user recorded, or empty.
	Provider       loadbalancer.Kind
	LoadBalancerIP string
	ExternalIPs    []string
	// Labels and Selector are nil where the kind does not know them.
	Labels, Selector map[string]string

	Type                  string
	Class                 string
	Annotations           map[string]string
	ExternalTrafficPolicy string
	HealthCheckNodePort   ports.Port
	address.Filter
	// UDPAnnotations is not nil where UDP has a Service of its own, which differs in those alone.
	UDPAnnotations map[string]string
	// Web are its TCP ports for HTTP and TLS.
	Web []WebPort
	// HTTP3 are those among them whose number it has on UDP too.
	HTTP3 []ports.Port
	// ProxyByPolicy says that the PROXY protocol is set in objects that portctl does not read.
	ProxyByPolicy bool
	At            fault.Position
	// Internal is a second Service that gets every mapping too, or nil. Verbs do not change it.
	Internal *InternalService
}

// IsExternal reports whether clients outside the cluster reach the Service.
func (s Service) IsExternal() bool { return s.Type != "" && s.Type != TypeClusterIP }

// InternalService is a Service for a private network, with node ports of its own.
type InternalService struct {
	Service
	Pins map[ports.Key]Pin
}

// WebPort is a port of the Service that is no mapping.
type WebPort struct{ Port, NodePort ports.Port }

// OwnPort is a port that no mapping may take.
type OwnPort struct {
	Port ports.Port
	// TCPOnly leaves the number usable for UDP, and UDPOnly for TCP.
	TCPOnly, UDPOnly bool
	// Tolerated marks one that can be mapped as the release is applied today.
	Tolerated bool
	What      string
	At        fault.Position
}

// Takes reports whether it keeps the key from being mapped.
func (o OwnPort) Takes(k ports.Key) bool {
	return k.Port == o.Port && (k.Protocol == ports.TCP && !o.UDPOnly || k.Protocol == ports.UDP && !o.TCPOnly)
}

// Take keeps new mappings, draws and reservations off a key that something else listens on.
// A mapping that is there already may have its reasons, so it is left for the kind to warn of.
func (in *Ingress) Take(k ports.Key, what string, at fault.Position) {
	if !in.Has(k) {
		in.Own = append(in.Own, OwnPort{Port: k.Port, TCPOnly: k.Protocol == ports.TCP, UDPOnly: k.Protocol == ports.UDP, What: what, At: at})
	}
}

// NodePort is a node port and what holds it.
type NodePort struct {
	Port ports.Port
	What string
	At   fault.Position
	// For is the mapped number that it serves, if any.
	For ports.Port
}

// NoSelector marks the refusal of a Service for a target whose pods the repo does not show.
type NoSelector struct{ Err error }

func (e NoSelector) Error() string { return e.Err.Error() }

func (e NoSelector) Unwrap() error { return e.Err }
