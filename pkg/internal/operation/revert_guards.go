package operation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
)

// outstanding drops what is undone already, and refuses a port that is not as the commit left it.
func (v Revert) outstanding(todo []Difference, now *Inventory, g Guards) ([]Difference, error) {
	rows := bySlot(now.Ports)
	var left []Difference
	for _, d := range todo {
		p := d.port()
		switch is := rows[slotOf(p)]; {
		case p.Status != inventory.Mapped:
			left = append(left, d) // The step checks the pool itself.
		case sameHands(is, d.Before) && !d.repins(is):
		case !sameHands(is, d.After) && !sameHands(is, d.Before) && !g.Force:
			return nil, v.changedHands(p, is)
		default:
			left = append(left, d)
		}
	}
	return left, nil
}

// leavesOthers refuses a revert that reaches further than the commit did. One that gave a cluster
// a shared layer opened that layer's ports there, and unmapping them would close them everywhere.
func (v Revert) leavesOthers(todo []Difference, first, now *Inventory) error {
	meant := map[inventory.Port]bool{}
	for _, d := range todo {
		meant[slotOf(d.port())] = true
	}
	was, is := bySlot(first.Ports), bySlot(now.Ports)
	for _, p := range slices.Concat(first.Ports, now.Ports) {
		a, b := was[slotOf(p)], is[slotOf(p)]
		if changed := routed(a) != routed(b) || routed(a) && a.Target != b.Target; changed && !meant[slotOf(p)] && v.HadCluster(p.Cluster) {
			return fault.New(fault.Refused, "undoing %.10s would also change %s, which that commit left alone", v.Commit, describeRow(p)).At(p.File, 0).
				WithHint("the commit changed which files a cluster gets, so undo it with `git revert`")
		}
	}
	return nil
}

func bySlot(rows []inventory.Port) map[inventory.Port]*inventory.Port {
	slots := map[inventory.Port]*inventory.Port{}
	for i, p := range rows {
		slots[slotOf(p)] = &rows[i]
	}
	return slots
}

// slot returns a row with only what says which port it is.
func slotOf(p inventory.Port) inventory.Port {
	return inventory.Port{Cluster: p.Cluster, Ingress: p.Ingress, Status: p.Status, Protocol: p.Protocol, Port: p.Port, SNI: p.SNI}
}

func routed(p *inventory.Port) bool { return p != nil && p.Target != "" }

// sameHands reports whether both have the same target and owner. A port with no route counts as not mapped.
func sameHands(a, b *inventory.Port) bool {
	if !routed(a) || !routed(b) {
		return routed(a) == routed(b)
	}
	return a.Target == b.Target && a.Owner == b.Owner
}

// repins reports whether the commit changed the node port, and the port is not back on the former.
func (d Difference) repins(is *inventory.Port) bool {
	return is != nil && routed(d.Before) && routed(d.After) && d.Before.NodePort != d.After.NodePort && is.NodePort != d.Before.NodePort
}

func (v Revert) changedHands(p inventory.Port, is *inventory.Port) error {
	err := fault.New(fault.Refused, "%s has been unmapped since %.10s", describeRow(p), v.Commit)
	if routed(is) {
		owner := ""
		if is.Owner != "" {
			owner = fmt.Sprintf(", for the owner %q", is.Owner)
		}
		err = fault.New(fault.Refused, "%s has changed hands since %.10s: it now goes to %s%s", describeRow(p), v.Commit, is.Target, owner).At(is.File, is.Line)
	}
	return err.WithHint("`portctl log %s %d` shows what came later; revert that first, or override with --force", p.Protocol, p.Port)
}

func describeRow(p inventory.Port) string {
	words := []string{cmp.Or(string(p.Protocol), "port"), p.Port.String() + forHost(p.SNI)}
	if p.Ingress != "" {
		words = append(words, "of", p.Ingress)
	}
	if p.Cluster != "" {
		words = append(words, "in cluster", p.Cluster)
	}
	return strings.Join(words, " ")
}
