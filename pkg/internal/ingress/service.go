package ingress

import (
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
)

// The types of a Service. An ingress without a Service has none.
const (
	TypeLoadBalancer = "LoadBalancer"
	TypeNodePort     = "NodePort"
	TypeClusterIP    = "ClusterIP"
)

// Service is the Kubernetes Service in front of the ingress.
type Service struct {
	Type                  string
	Class                 string
	Annotations           map[string]string
	ExternalTrafficPolicy string
	HealthCheckNodePort   ports.Port
	SourceRanges          []string
	// Web are its TCP ports for HTTP and TLS.
	Web []WebPort
	// ProxyByPolicy says that the PROXY protocol is set in objects that portctl does not read.
	ProxyByPolicy bool
	At            fault.Position
}

// WebPort is a port of the Service that is no mapping.
type WebPort struct{ Port, NodePort ports.Port }

// OwnPort is a port that no mapping may take.
type OwnPort struct {
	Port ports.Port
	// TCPOnly leaves the number usable for UDP.
	TCPOnly bool
	// Tolerated marks one that can be mapped as the release is applied today.
	Tolerated bool
	What      string
	At        fault.Position
}

// NodePort is a node port and what holds it.
type NodePort struct {
	Port ports.Port
	What string
	At   fault.Position
	// For is the mapped number that it serves, if any.
	For ports.Port
}
