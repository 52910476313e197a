package operation

import (
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

// pairClusters sorts the old ingress's clusters by whether they get the new one.
func (m *migration) pairClusters() {
	old, next := m.Sides[0], m.Sides[m.Home]
	for i, view := range old.Views() {
		if slices.ContainsFunc(next.Reach, func(c *ingress.Candidate) bool { return c.Cluster == old.Reach[i].Cluster }) {
			m.shared = append(m.shared, view)
		} else {
			m.left = append(m.left, view)
		}
	}
	// With no cluster in common, the ports are moving to another cluster.
	if m.shared == nil {
		m.shared, m.left = m.left, nil
	}
}

// source returns the mapping as the new ingress's clusters have it, and false where none of them does.
func (m *migration) source(k ports.Key) (ingress.Mapping, bool) {
	for _, view := range m.shared {
		if view.Has(k) {
			return view.Mappings[k], true
		}
	}
	return ingress.Mapping{}, false
}

// checkClusters stops at a mapping whose one copy would open or retarget the port in some cluster.
func (m *migration) checkClusters(k ports.Key, from ingress.Mapping) {
	if i := slices.IndexFunc(m.shared, func(in *ingress.Ingress) bool { return !in.Has(k) || in.Mappings[k].Mapping != from.Mapping }); i >= 0 {
		m.block(from.At, "cluster %s does not send %s to %s, and would get this copy too; skip it, and map it on the new ingress with --cluster",
			m.shared[i].Cluster.Name, k, from.Describe())
	}
}

// mayClear refuses to close a port in a cluster that has no copy of it.
func (m *migration) mayClear(k ports.Key) error {
	for _, view := range m.left {
		if view.Has(k) {
			return fault.New(fault.Refused, "this would close %s in cluster %s, which does not get %s", k, view.Cluster.Name, m.next.File).In(view.Mappings[k].At).
				WithHint("give --to an ingress that all of these clusters get, or leave out --remove and unmap the port when none needs it")
		}
	}
	return nil
}

// keepClaim records a claim that only another layer of the old ingress knows, since the new one does not read that.
func (m *migration) keepClaim(k ports.Key) {
	claim := m.Claims().ClaimOn(k)
	m.Ledger().SetClaim(k, claim)
	m.Ledger().SetOwner(k, claim.Owner)
}
