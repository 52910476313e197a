// Package report answers the commands that only read: list, ingresses, lb and check.
package report

import (
	"cmp"
	"context"
	"slices"

	"portctl/pkg/internal/address"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// Listing is the ports of one ingress, or of several.
type Listing struct {
	// Source is zero where the listing covers several.
	Source workspace.Source
	// Ports are in the order of their numbers, for each ingress. A reservation stays until a write frees it.
	Ports []inventory.Port
	// HTTP are the ingresses' own ports, where the listing covers several.
	HTTP []inventory.Port
	// Caveats and Unread say why the list may be incomplete.
	Caveats []rules.Finding
	Unread  []manifest.Unread
}

// List returns the open, reserved and mapped ports of the ingress that the flags mean, or of all that they leave.
// A repo without an ingress gets its direct ports.
func List(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env) (Listing, error) {
	r, err := workspace.Read(ctx, snap, where, env)
	if err != nil {
		return Listing{}, err
	}
	if r.HasNoIngress() {
		return ListEach(r, true)
	}
	_, preferred, err := r.Choices()
	if err != nil {
		return Listing{}, err
	}
	if !preferred {
		return ListEach(r, false)
	}
	w, err := r.Open(false)
	if err != nil {
		return Listing{}, err
	}
	return Listing{Source: w.Source(), Ports: SharedOnce(Rows(w)), Caveats: w.AsRead.In().Caveats}, nil
}

// ListAll returns the ports of every ingress that the flags leave, in each cluster, and the direct ones.
func ListAll(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env) (Listing, error) {
	r, err := workspace.Read(ctx, snap, where, env)
	if err != nil {
		return Listing{}, err
	}
	return ListEach(r, where.File == "" && where.Name == "")
}

// ListEach lists every ingress that the flags leave, and with direct the ports that are no ingress's too.
func ListEach(r *workspace.Repo, direct bool) (Listing, error) {
	choices, err := r.Ingresses()
	if err != nil {
		return Listing{}, err
	}
	listing := Listing{Ports: []inventory.Port{}, Unread: r.Unread()}
	for _, choice := range choices {
		c := choice.Reach[0]
		found, err := r.PortsOf(c)
		switch {
		case err == nil:
			listing.Ports = append(listing.Ports, found...)
			listing.HTTP = append(listing.HTTP, r.HTTPPortsOf(c)...)
		case fault.From(err).Kind == fault.Failed:
			return Listing{}, err
		case !slices.Contains(r.Candidates(), c):
			// It counts only because the flags name it, so Unread lacks it.
			listing.Unread = append(listing.Unread, manifest.UnreadFor(cmp.Or(fault.From(err).File, choice.Layer.File), err))
		}
	}
	if direct {
		listing.Ports = append(listing.Ports, r.DirectPorts(inventory.InCluster(r.Where.Cluster))...)
	}
	slices.SortStableFunc(listing.Ports, func(a, b inventory.Port) int { return cmp.Compare(a.Cluster, b.Cluster) })
	return listing, nil
}

// Rows returns the ports of a workspace's ingress, in each cluster that the flags leave.
func Rows(w *workspace.Workspace) []inventory.Port {
	all := []inventory.Port{}
	s := w.AsRead.Sides[0]
	for i, view := range s.Views() {
		if c := s.Reach[i]; slices.Contains(s.Selected, c) {
			all = append(all, w.IngressPorts(c, view, w.AsRead.Claims())...)
		}
	}
	inventory.Sort(all)
	return all
}

// SharedOnce leaves one row, without a cluster, for a port that several clusters get alike.
// Scripts count the rows of one ingress, and feed them to sync.
func SharedOnce(rows []inventory.Port) []inventory.Port {
	first := map[inventory.Port]int{}
	kept := []inventory.Port{}
	for _, p := range rows {
		same := p
		same.Cluster, same.Ingress, same.File, same.Line = "", "", "", 0
		same.IPs, same.Scope = "", ""
		if i, seen := first[same]; seen {
			kept[i].Cluster = ""
			kept[i].IPs = address.JoinIPs(append(kept[i].IPs.List(), p.IPs.List()...))
			kept[i].Scope = address.Widest(kept[i].Scope, p.Scope)
		} else {
			first[same], kept = len(kept), append(kept, p)
		}
	}
	return kept
}
