package operation

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"portctl/pkg/internal/allocate"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// heldByProposals returns a function that finds out, on its first call, what open proposals hold.
func heldByProposals(ctx context.Context, snap store.Snapshot, w *workspace.Workspace) func() (*allocate.Proposed, error) {
	return sync.OnceValues(func() (*allocate.Proposed, error) {
		open, err := store.ProposalsOf(ctx, snap)
		if err != nil || len(open.Before)+len(open.After)+len(open.Own.Record) == 0 {
			return nil, err
		}
		held := &allocate.Proposed{Skip: open.Skip}
		if own, err := readRecord(open.Own.Record); err == nil {
			held.Own = own.Choices
		}
		for i, p := range slices.Concat(open.Before, open.After) {
			r, _ := readRecord(p.Record)
			numbers, nodePorts, pooled := r.heldFrom(w)
			held.Numbers.Add(numbers)
			held.NodePorts.Add(nodePorts)
			held.Pooled.Add(pooled)
			if i < len(open.Before) && len(numbers)+len(nodePorts) > 0 {
				held.Earlier.Add(slices.Concat(numbers, r.NodePorts))
			}
		}
		return held, nil
	})
}

// heldFrom returns what a proposal keeps from the workspace's ingress, sorted as in allocate.Proposed.
func (r record) heldFrom(w *workspace.Workspace) (numbers, nodePorts, pooled ports.Ranges) {
	ids := ingressesOf(w)
	switch {
	case r.isOn(ids):
		var own allocate.Set
		own.Add(r.Numbers)
		var others []ports.Port
		for _, run := range r.NodePorts {
			others = slices.AppendSeq(others, run.All())
		}
		return r.Numbers, ports.Join(slices.DeleteFunc(others, func(p ports.Port) bool { return own[p] })), r.Pooled
	case slices.ContainsFunc(r.Ingresses, func(other ingressID) bool {
		return slices.Contains(w.AsRead.Sides[0].State.Settings.Peers, other.File) ||
			slices.ContainsFunc(ids, func(id ingressID) bool {
				return id.Cluster == other.Cluster && (id.Cluster != "" || id.File == other.File)
			})
	}):
		return nil, slices.Concat(r.NodePorts, r.Pooled), nil
	}
	return nil, nil, nil
}

// propose makes a decision of one request fit to wait on a branch.
func (d *Decision) propose(c *change, request Request) {
	r, outcome := c.newRecord(request), c.numbers.Outcome()
	d.record = r.encode()
	if len(outcome.NewNumbers)+len(outcome.NewNodePorts) > 0 {
		d.collisions = func(others []store.Proposal) (n int) {
			for _, p := range others {
				other, _ := readRecord(p.Record)
				numbers, nodePorts, _ := other.heldFrom(c.w)
				if slices.ContainsFunc(slices.Concat(outcome.NewNumbers, outcome.NewNodePorts), slices.Concat(numbers, nodePorts).Contains) {
					n++
				}
			}
			return n
		}
	}
	d.Edits = append(d.Edits, c.w.ForceConflicts(c.Draft, d.Edits, len(r.NodePorts)+len(r.Pooled) > 0, d.record)...)
}

// noteRivals tells the author of a proposal which others name one of its ports.
func (d *Decision) noteRivals(ctx context.Context, snap store.Snapshot, w *workspace.Workspace) error {
	own, _ := readRecord(d.record)
	if len(own.Mappings) == 0 {
		return nil
	}
	open, err := store.ProposalsOf(ctx, snap)
	for _, p := range slices.Concat(open.Before, open.After) {
		other, _ := readRecord(p.Record)
		numbers, nodePorts, _ := other.heldFrom(w)
		if i := slices.IndexFunc(own.Mappings, func(m proposedMapping) bool {
			return m.SNI == "" && numbers.Contains(m.Port) || nodePorts.Contains(m.NodePort)
		}); i >= 0 {
			d.Results[0].Notes = append(d.Results[0].Notes,
				fmt.Sprintf("branch %s also claims port %d or its node port; whichever is merged second will conflict", p.Branch, own.Mappings[i].Port))
		}
	}
	return err
}

// ownedBy picks the proposals of an owner on the workspace's ingress.
func ownedBy(owner string, w *workspace.Workspace) func(store.Proposal) bool {
	var ids []ingressID
	for _, c := range w.AsRead.Sides[0].Selected {
		ids = append(ids, idOf(c))
	}
	return func(p store.Proposal) bool {
		r, err := readRecord(p.Record)
		return err == nil && r.Owner == owner && r.isOn(ids)
	}
}

// AddProposed adds to a listing the mappings that open proposals would add to its ingresses, or change there.
func AddProposed(ctx context.Context, l *report.Listing, snap store.Snapshot, where workspace.Where, env workspace.Env) error {
	open, err := store.ProposalsOf(ctx, snap)
	if err != nil {
		return err
	}
	r, err := workspace.Read(ctx, snap, where, env)
	if err != nil {
		return err
	}
	choices, err := r.Ingresses()
	if l.Source.File != "" {
		choices, _, err = r.Choices()
		choices = choices[:min(len(choices), 1)]
	}
	for _, p := range open.Before {
		proposed, _ := readRecord(p.Record)
		var rows []inventory.Port
		for _, choice := range choices {
			for _, c := range choice.Selected {
				for i := 0; i < len(proposed.Mappings) && proposed.isOn([]ingressID{idOf(c)}); i++ {
					m := proposed.Mappings[i]
					rows = append(rows, inventory.Port{
						Port: m.Port, Protocol: m.Protocol, Status: inventory.Proposed, Target: m.Target, NodePort: m.NodePort, Owner: proposed.Owner, SNI: m.SNI,
						Cluster: c.Cluster.Name, Ingress: c.FullName(), Branch: p.Branch,
					})
				}
			}
		}
		if l.Source.File != "" {
			rows = report.SharedOnce(rows)
		}
		// A draw passes over an open number that is proposed.
		l.Ports = append(slices.DeleteFunc(l.Ports, func(p inventory.Port) bool {
			return p.Status == inventory.Opened && slices.ContainsFunc(rows, func(o inventory.Port) bool {
				return o.Port == p.Port && o.Cluster == p.Cluster && o.Ingress == p.Ingress
			})
		}), rows...)
	}
	if inventory.Sort(l.Ports); l.Source.File == "" {
		slices.SortStableFunc(l.Ports, func(a, b inventory.Port) int {
			return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Ingress, b.Ingress))
		})
	}
	return err
}
