package proposal

import (
	"cmp"
	"context"
	"slices"

	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// AddTo adds to a listing the mappings that open proposals would add to its ingresses, or change there.
func (open Open) AddTo(ctx context.Context, l *report.Listing, snap store.Snapshot, where workspace.Where, env workspace.Env) error {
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
					if m.Service != "" || c.OnRequest {
						continue
					}
					rows = append(rows, inventory.Port{
						Port: m.Port, Protocol: m.Protocol, Status: inventory.Proposed, Target: m.Target, NodePort: m.NodePort, Owner: proposed.Owner, SNI: m.SNI,
						Cluster: c.Cluster.Name, Ingress: c.FullName(), Branch: p.Branch,
					})
				}
			}
		}
		for _, row := range proposed.onServices(where.Cluster) {
			if l.Source.File == "" && where.File+where.Name == "" || row.Ingress == l.Source.Name {
				row.Branch = p.Branch
				rows = append(rows, row)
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
