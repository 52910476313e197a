package operation

import (
	"cmp"
	"context"
	"slices"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// Listing is the ports of one ingress, or of several.
type Listing struct {
	// Source is zero where the listing covers several.
	Source workspace.Source
	// Ports are in the order of their numbers, for each ingress. A reservation stays until a write frees it.
	Ports []Port
	// Caveats and Unread say why the list may be incomplete.
	Caveats []rules.Finding
	Unread  []manifest.Unread
}

// List returns the open, reserved and mapped ports of the ingress that the flags mean, or of all that they leave.
func List(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env) (Listing, error) {
	r, err := openRepo(ctx, snap, where, env)
	if err != nil {
		return Listing{}, err
	}
	if _, preferred, err := r.Choices(); err != nil {
		return Listing{}, err
	} else if !preferred {
		return listEach(r, false)
	}
	w, err := r.Open(false)
	if err != nil {
		return Listing{}, err
	}
	return Listing{Source: w.Source(), Ports: sharedOnce(rows(w)), Caveats: w.AsRead.In().Caveats}, nil
}

// ListAll returns the ports of every ingress that the flags leave, in each cluster, and the direct ones.
func ListAll(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env) (Listing, error) {
	r, err := openRepo(ctx, snap, where, env)
	if err != nil {
		return Listing{}, err
	}
	return listEach(r, where.File == "" && where.Name == "")
}

func listEach(r *workspace.Repo, direct bool) (Listing, error) {
	choices, err := r.Ingresses()
	if err != nil {
		return Listing{}, err
	}
	listing := Listing{Ports: []Port{}}
	for _, c := range choices {
		w, err := r.Load(c)
		switch {
		case err == nil:
			listing.Ports = append(listing.Ports, rows(w)...)
		case fault.From(err).Kind == fault.Failed:
			return Listing{}, err
		default:
			listing.Unread = append(listing.Unread, manifest.UnreadFor(cmp.Or(fault.From(err).File, c.Layer.File), err))
		}
	}
	if direct {
		listing.Ports = append(listing.Ports, directRows(r)...)
	}
	slices.SortStableFunc(listing.Ports, func(a, b Port) int { return cmp.Compare(a.Cluster, b.Cluster) })
	listing.Unread = append(r.Unread(), listing.Unread...)
	return listing, nil
}

// rows returns the ports of a workspace's ingress, in each cluster that the flags leave.
func rows(w *workspace.Workspace) []Port {
	d, all := w.AsRead, []Port{}
	s := d.Sides[0]
	for i, view := range s.Views() {
		c, first := s.Reach[i], len(all)
		if !slices.Contains(s.Selected, c) {
			continue
		}
		for k, m := range view.Mappings {
			p, at := row(d, view, k), cmp.Or(m.Route, m.At)
			if p.File, p.Line = at.File, at.Line; m.Ignored {
				p.Target = ""
			}
			all = append(all, p)
		}
		for _, state := range d.Ledgers() {
			for p := range state.Open {
				if !d.Mapped.Has(p) && d.LedgerOf(p) == state {
					all = append(all, Port{Port: p, Status: Opened})
				}
			}
			for p, r := range state.Reservations {
				if !d.Mapped.Has(p) && d.LedgerOf(p) == state {
					all = append(all, reservedRow(p, r))
				}
			}
		}
		for j := first; j < len(all); j++ {
			all[j].Cluster, all[j].Ingress = c.Cluster.Name, c.FullName()
		}
	}
	sortRows(all)
	return all
}

// sharedOnce leaves one row, without a cluster, for a port that several clusters get alike.
// Scripts count the rows of one ingress, and feed them to sync.
func sharedOnce(rows []Port) []Port {
	first := map[Port]int{}
	kept := []Port{}
	for _, p := range rows {
		same := p
		same.Cluster, same.Ingress, same.File, same.Line = "", "", "", 0
		if i, seen := first[same]; seen {
			kept[i].Cluster = ""
		} else {
			first[same], kept = len(kept), append(kept, p)
		}
	}
	return kept
}

func directRows(r *workspace.Repo) []Port {
	var all []Port
	for _, d := range r.Direct() {
		for _, p := range ingress.ServicePorts(d.Service) {
			if p.Port != 0 {
				all = append(all, Port{
					Port: p.Port, Protocol: p.Protocol, Status: Direct, Target: d.Service.FullName() + ":" + p.Port.String(), NodePort: p.NodePort,
					Cluster: d.Cluster.Name, File: p.At.File, Line: p.At.Line,
				})
			}
		}
	}
	sortRows(all)
	return all
}

func sortRows(rows []Port) {
	slices.SortStableFunc(rows, func(a, b Port) int {
		return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.SNI, b.SNI))
	})
}
