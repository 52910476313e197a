package proposal

import (
	"fmt"
	"slices"

	"portctl/pkg/internal/allocate"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/workspace"
)

// Decide decides requests so that they pass over what the proposals hold.
func (open Open) Decide(w *workspace.Workspace, requests ...operation.Request) (operation.Decision, error) {
	d, err := operation.DecideOn(w, operation.Proposals{Held: open.heldFrom(scopeOf(operation.Decision{Workspace: w}))}, requests...)
	if err == nil && d.Request.Propose && len(d.Edits) > 0 {
		open.noteRivals(d)
	}
	return d, err
}

// scope is the ingresses that share the numbers of a write, their addresses, and the files of their peers.
type scope struct {
	ingresses        []ingressID
	addresses, peers []string
}

func scopeOf(d operation.Decision) (s scope) {
	for _, step := range d.Steps() {
		sides := step.Workspace.AsRead.Sides
		s.peers = append(s.peers, sides[0].State.Settings.Peers...)
		for _, side := range sides {
			for i, view := range side.Views() {
				s.ingresses = append(s.ingresses, idOf(side.Reach[i]))
				if name := view.Address().Name(); name != "" {
					s.addresses = append(s.addresses, view.Cluster.Name+" "+name)
				}
			}
		}
	}
	return s
}

// heldFrom returns nil where no proposal is open.
func (open Open) heldFrom(s scope) *allocate.Proposed {
	if len(open.Before)+len(open.After)+len(open.Own.Record) == 0 {
		return nil
	}
	held := &allocate.Proposed{Skip: open.Skip}
	if own, err := readRecord(open.Own.Record); err == nil {
		held.Own = own.Choices
	}
	for i, p := range open.Others() {
		r, _ := readRecord(p.Record)
		numbers, nodePorts, pooled := r.heldFrom(s)
		held.Numbers.Add(numbers)
		held.NodePorts.Add(nodePorts)
		held.Pooled.Add(pooled)
		if i < len(open.Before) && len(numbers)+len(nodePorts) > 0 {
			held.Earlier.Add(slices.Concat(numbers, r.NodePorts))
		}
	}
	return held
}

// heldFrom returns what a proposal keeps from a write, sorted as in allocate.Proposed.
func (r record) heldFrom(s scope) (numbers, nodePorts, pooled ports.Ranges) {
	switch {
	case r.isOn(s.ingresses), slices.ContainsFunc(r.Addresses, func(a string) bool { return slices.Contains(s.addresses, a) }):
		var own allocate.Set
		own.Add(r.Numbers)
		var others []ports.Port
		for _, run := range r.NodePorts {
			others = slices.AppendSeq(others, run.All())
		}
		return r.Numbers, ports.Join(slices.DeleteFunc(others, func(p ports.Port) bool { return own[p] })), r.Pooled
	case slices.ContainsFunc(r.Ingresses, s.sharesNodePortsWith):
		return nil, slices.Concat(r.NodePorts, r.Pooled), nil
	}
	return nil, nil, nil
}

func (s scope) sharesNodePortsWith(other ingressID) bool {
	return slices.Contains(s.peers, other.File) || slices.ContainsFunc(s.ingresses, func(id ingressID) bool {
		return id.Cluster == other.Cluster && (id.Cluster != "" || id.File == other.File)
	})
}

// noteRivals tells the author of a proposal which others name one of its ports.
func (open Open) noteRivals(d operation.Decision) {
	s, own := scopeOf(d), d.Claimed().Mappings
	for _, p := range open.Others() {
		other, _ := readRecord(p.Record)
		numbers, nodePorts, _ := other.heldFrom(s)
		for _, m := range own {
			if m.SNI == "" && numbers.Contains(m.Port) || nodePorts.Contains(m.NodePort) {
				d.Results[0].Notes = append(d.Results[0].Notes, fmt.Sprintf(
					"branch %s also claims port %d or its node port; whichever is merged second will conflict", p.Branch, m.Port))
				break
			}
		}
	}
}
