package proposal

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"portctl/pkg/internal/allocate"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
)

// record is what a proposal's commit says of it. Anybody who may push a branch can write one.
type record struct {
	holds
	// Request is nil for a command that cannot be repeated.
	Request json.RawMessage  `json:"request,omitempty"`
	Choices allocate.Choices `json:"chose,omitzero"`
	// Mappings are for `list`. They, and then the two above, are left out of a record that would be too long.
	Mappings []proposedMapping `json:"mappings,omitempty"`
}

// holds is what others have to pass over.
type holds struct {
	Version   int         `json:"version"`
	Owner     string      `json:"owner,omitempty"`
	Ingresses []ingressID `json:"ingresses"`
	// Addresses are those of the ingresses, each after its cluster's name.
	Addresses []string     `json:"addresses,omitempty"`
	Numbers   ports.Ranges `json:"ports,omitempty"`
	NodePorts ports.Ranges `json:"nodePorts,omitempty"`
	// Pooled are the numbers that it adds to a pool in which each is its own node port.
	Pooled ports.Ranges `json:"pooled,omitempty"`
}

const (
	recordVersion = 1
	// maxRecordSize is the most that a proposal records of itself.
	maxRecordSize = 48 << 10
)

// ingressID names an ingress as one cluster gets it.
type ingressID struct {
	Cluster    string `json:"cluster,omitempty"`
	Name       string `json:"name,omitempty"`
	File       string `json:"file"`
	ValuesPath string `json:"valuesPath,omitempty"`
}

func idOf(c *ingress.Candidate) ingressID {
	return ingressID{c.Cluster.Name, c.FullName(), c.Home().File, c.ValuesPath}
}

// is lets an ingress move to another file within its cluster.
func (id ingressID) is(o ingressID) bool {
	if id.Cluster != "" && id.Name != "" {
		o.File = id.File
	}
	return id == o
}

// onServices returns the rows that a proposal adds to Services of their own, in one cluster or, without a name, in all.
func (r record) onServices(cluster string) (rows []inventory.Port) {
	for _, id := range r.Ingresses {
		for _, m := range r.Mappings {
			if m.Service != "" && m.Service == id.Name && (cluster == "" || cluster == id.Cluster) && isOneLine(id.Cluster, 253) {
				rows = append(rows, inventory.Port{
					Port: m.Port, Protocol: m.Protocol, Status: inventory.Proposed, Via: inventory.ViaService, Target: m.Target,
					Owner: r.Owner, Cluster: id.Cluster, Ingress: id.Name,
				})
			}
		}
	}
	return rows
}

func (h holds) isOn(ids []ingressID) bool {
	return slices.ContainsFunc(h.Ingresses, func(id ingressID) bool { return slices.ContainsFunc(ids, id.is) })
}

type proposedMapping struct {
	Protocol ports.Protocol `json:"protocol"`
	Port     ports.Port     `json:"port"`
	Target   string         `json:"target"`
	NodePort ports.Port     `json:"nodePort,omitempty"`
	SNI      string         `json:"sni,omitempty"`
	// Service is set for a port of a Service of its own, which may not be in the repo yet.
	Service string `json:"service,omitempty"`
}

// newRecord describes a decision that is about to be proposed.
func newRecord(d operation.Decision) record {
	claimed, scope := d.Claimed(), scopeOf(d)
	r := record{Choices: d.Given.Choices, holds: holds{
		Version: recordVersion, Ingresses: scope.ingresses, Addresses: scope.addresses,
		Numbers: claimed.Numbers, NodePorts: claimed.NodePorts, Pooled: claimed.Pooled,
	}}
	r.Request, r.Owner = recordRequest(d)
	for _, p := range claimed.Mappings {
		m := proposedMapping{Protocol: p.Protocol, Port: p.Port, Target: p.Target, NodePort: p.NodePort, SNI: p.SNI}
		if p.Via == inventory.ViaService {
			m.Service = p.Ingress
		}
		r.Mappings = append(r.Mappings, m)
	}
	return r
}

// encode returns one line, with as much as fits.
func (r record) encode() string {
	for _, shorter := range []record{r, {holds: r.holds, Request: r.Request, Choices: r.Choices}, {holds: r.holds}} {
		if data, err := json.Marshal(shorter); err == nil && len(data) <= maxRecordSize {
			return string(data)
		}
	}
	return ""
}

var errMalformed = errors.New("it is malformed")

func decodeStrictly(text string, into any) error {
	dec := json.NewDecoder(strings.NewReader(text))
	dec.DisallowUnknownFields()
	if len(text) > maxRecordSize || !utf8.ValidString(text) || dec.Decode(into) != nil || dec.InputOffset() != int64(len(text)) {
		return errMalformed
	}
	return nil
}

// readRecord checks all of a record but its request. One that is malformed holds nothing.
func readRecord(text string) (record, error) {
	var r record
	if decodeStrictly(text, &r) != nil || r.Version != recordVersion || !isOneLine(r.Owner, 253) {
		return record{}, errMalformed
	}
	for _, ranges := range []ports.Ranges{r.Numbers, r.NodePorts, r.Pooled} {
		if !isAscending(ranges) {
			return record{}, errMalformed
		}
	}
	named := slices.Concat(slices.Collect(maps.Values(r.Choices.Numbers)), slices.Collect(maps.Values(r.Choices.NodePorts)))
	for _, m := range r.Mappings {
		if named = append(named, m.Port, cmp.Or(m.NodePort, m.Port)); m.Protocol != ports.TCP && m.Protocol != ports.UDP || !isOneLine(m.Target+m.SNI+m.Service, 1000) {
			return record{}, errMalformed
		}
	}
	if slices.ContainsFunc(named, func(p ports.Port) bool { return !p.Valid() }) {
		return record{}, errMalformed
	}
	return r, nil
}

// isAscending holds for valid ranges that do not overlap, which bounds the work of going through them.
func isAscending(ranges ports.Ranges) bool {
	var last ports.Port
	for _, r := range ranges {
		if r.First <= last {
			return false
		}
		last = r.Last
	}
	return true
}

func isOneLine(text string, limit int) bool {
	return len(text) <= limit && !strings.ContainsFunc(text, unicode.IsControl)
}
