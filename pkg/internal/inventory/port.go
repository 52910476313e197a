package inventory

import (
	"time"

	"portctl/pkg/internal/address"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

// Status is the state of a port.
type Status string

// The statuses. Freed appears only in the result of a write.
const (
	Opened   Status = "open"
	Reserved Status = "reserved"
	Mapped   Status = "mapped"
	Freed    Status = "freed"
	// Direct is that of a port that portctl does not map: a Service's, a pod's or one of a service mesh.
	Direct Status = "direct"
	// HTTP is that of an ingress's own HTTP and HTTPS ports.
	HTTP Status = "http"
	// Proposed is that of a mapping that waits on a branch.
	Proposed Status = "proposed"
)

// Via is the way by which a port is exposed.
type Via string

// The ways. A number that is only open or reserved has none.
const (
	ViaIngress Via = "ingress"
	ViaService Via = "service"
	ViaHost    Via = "host"
)

// Port is one row of a result. Scripts depend on its JSON.
type Port struct {
	Port        ports.Port     `json:"port"`
	Protocol    ports.Protocol `json:"protocol,omitempty"`
	Status      Status         `json:"status"`
	Target      string         `json:"target,omitempty"`
	NodePort    ports.Port     `json:"nodePort,omitempty"`
	Owner       string         `json:"owner,omitempty"`
	Key         string         `json:"key,omitempty"`
	Secret      string         `json:"secret,omitempty"`
	ExpiresAt   time.Time      `json:"expiresAt,omitzero"`
	HandWritten bool           `json:"handWritten,omitempty"`
	SNI         string         `json:"sni,omitempty"`
	Via         Via            `json:"via,omitempty"`
	IPs         address.IPs    `json:"ips,omitempty"`
	Scope       address.Scope  `json:"scope,omitempty"`
	// SourceRanges is who may connect, after every list on the way.
	SourceRanges ports.Sources `json:"sourceRanges,omitempty"`
	// OwnRanges and Trusts are the mapping's own lists, which a revert brings back.
	OwnRanges ports.Sources `json:"-"`
	Trusts    ports.Sources `json:"-"`
	// The rest is known to reads only. File and Line are where the mapping or its route is written.
	Cluster string `json:"cluster,omitempty"`
	Ingress string `json:"ingress,omitempty"`
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	// Chart is the chart or operator that makes the port.
	Chart string `json:"chart,omitempty"`
	// Branch is where a proposed mapping waits.
	Branch string `json:"branch,omitempty"`
}

// Access returns who can reach the port.
func (p Port) Access() ingress.Access {
	return ingress.Access{Sources: p.SourceRanges, Scope: p.Scope, IPs: p.IPs}
}

// MappingKey returns which mapping the row is.
func (p Port) MappingKey() ports.Key {
	return ports.Key{Protocol: p.Protocol, Port: p.Port, Host: p.SNI}
}
