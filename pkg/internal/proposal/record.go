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
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/workspace"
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
	Version   int          `json:"version"`
	Owner     string       `json:"owner,omitempty"`
	Ingresses []ingressID  `json:"ingresses"`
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

// ingressesOf returns all that share the workspace's numbers.
func ingressesOf(w *workspace.Workspace) (ids []ingressID) {
	for _, s := range w.AsRead.Sides {
		for _, c := range s.Reach {
			ids = append(ids, idOf(c))
		}
	}
	return ids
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
}

// newRecord describes a decision that is about to be proposed.
func newRecord(d operation.Decision) record {
	claimed := d.Claimed()
	r := record{Choices: d.Given.Choices, holds: holds{
		Version: recordVersion, Ingresses: ingressesOf(d.Workspace),
		Numbers: claimed.Numbers, NodePorts: claimed.NodePorts, Pooled: claimed.Pooled,
	}}
	r.Request, r.Owner = recordRequest(d)
	for _, p := range claimed.Mappings {
		r.Mappings = append(r.Mappings, proposedMapping{p.Protocol, p.Port, p.Target, p.NodePort, p.SNI})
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
		if named = append(named, m.Port, cmp.Or(m.NodePort, m.Port)); m.Protocol != ports.TCP && m.Protocol != ports.UDP || !isOneLine(m.Target+m.SNI, 1000) {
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
