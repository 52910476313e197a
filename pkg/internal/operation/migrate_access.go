package operation

import (
	"fmt"
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
)

// writeCopy maps a key on the new ingress, with the lists that it has on the old one.
func (m *migration) writeCopy(k ports.Key, target ports.Target, from ingress.Mapping) error {
	var asked ports.Limits
	if from.Sources != ports.Anybody {
		asked.Sources = &from.Sources
	}
	trusts := from.Trusts
	if !m.old.Can.TrustsByPort {
		trusts = m.old.Trusts
	}
	// The new ingress may be behind another load balancer, so the peers that it names go first.
	if m.next.Trusts.Open() {
		asked.Trusts = &trusts
	}
	wanted, err := m.limit(m.next, k, ports.To(target), asked)
	if err != nil {
		return err
	}
	err = write(m.Sides[m.Home], k, wanted, "")
	if err != nil && m.allows(rules.Widened) {
		wanted.Sources = ports.Anybody
		return write(m.Sides[m.Home], k, wanted, "")
	}
	return err
}

// checkAccess stops at each copy that more clients could reach than its original, in any cluster.
func (m *migration) checkAccess() {
	written := ingress.Diff(m.base.Sides[m.Home].In, m.next).Written()
	olds := m.Sides[0].Views()
	for _, next := range m.Sides[m.Home].Views() {
		old := olds[max(0, slices.IndexFunc(olds, func(in *ingress.Ingress) bool { return in.Cluster == next.Cluster }))]
		for _, k := range written {
			how, skip := next.Access(k).Widening(old.Access(k)), fmt.Sprintf("%s/%d", k.Protocol, k.Port)
			switch {
			case how == "" || slices.Contains(m.blocked, skip):
			case m.allows(rules.Widened):
				m.Note("%s %s", k, how)
			default:
				m.block(m.old.Mappings[k].At, "%s %s; limit the new ingress alike, as with loadBalancerSourceRanges, or pass --allow %s",
					k, how, rules.Widened)
				m.blocked = append(m.blocked, skip)
			}
		}
	}
}

// keepsList reports whether a copy that is there admits nobody whom the original's own list keeps out, or may.
func (m *migration) keepsList(from, copied ingress.Mapping) bool {
	return from.Sources.Covers(copied.Sources) || m.allows(rules.Widened)
}
