package history

import (
	"fmt"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/report"
)

// outstanding drops what is undone already, and refuses a port that is not as the commit left it.
func (v Revert) outstanding(todo []operation.Difference, now *report.Inventory, g operation.Guards) ([]operation.Difference, error) {
	rows := bySlot(now.Ports)
	var left []operation.Difference
	for _, d := range todo {
		p := d.Port()
		switch is := rows[slotOf(p)]; {
		case p.Status != inventory.Mapped:
			left = append(left, d) // The step checks the pool itself.
		case sameTargetAndOwner(is, d.Before) && !repins(d, is) && !relimits(d, is):
		case !sameTargetAndOwner(is, d.After) && !sameTargetAndOwner(is, d.Before) && !g.Force:
			return nil, v.changedHands(p, is)
		default:
			left = append(left, d)
		}
	}
	return left, nil
}

// leavesOthers refuses a revert that reaches further than the commit did. One that gave a cluster
// a shared layer opened that layer's ports there, and unmapping them would close them everywhere.
func (v Revert) leavesOthers(todo []operation.Difference, first, now *report.Inventory) error {
	meant := map[inventory.Port]bool{}
	for _, d := range todo {
		meant[slotOf(d.Port())] = true
	}
	was, is := bySlot(first.Ports), bySlot(now.Ports)
	for _, p := range slices.Concat(first.Ports, now.Ports) {
		a, b := was[slotOf(p)], is[slotOf(p)]
		if changed := operation.Routed(a) != operation.Routed(b) || operation.Routed(a) && a.Target != b.Target; changed && !meant[slotOf(p)] && v.HadCluster(p.Cluster) {
			return fault.New(fault.Refused, "undoing %.10s would also change %s, which that commit left alone", v.Commit, operation.Describe(p)).At(p.File, 0).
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

// sameTargetAndOwner reports whether both have the same target and owner. A port with no route counts as not mapped.
func sameTargetAndOwner(a, b *inventory.Port) bool {
	if !operation.Routed(a) || !operation.Routed(b) {
		return operation.Routed(a) == operation.Routed(b)
	}
	return a.Target == b.Target && a.Owner == b.Owner
}

// repins reports whether the commit changed the node port, and the port is not back on the former.
func repins(d operation.Difference, is *inventory.Port) bool {
	return is != nil && operation.Routed(d.Before) && operation.Routed(d.After) && d.Before.NodePort != d.After.NodePort && is.NodePort != d.Before.NodePort
}

// relimits is repins for the mapping's own lists and its expiry.
func relimits(d operation.Difference, is *inventory.Port) bool {
	return is != nil && operation.Routed(d.Before) && operation.Routed(d.After) && !sameLimits(d.Before, d.After) && !sameLimits(d.Before, is)
}

func sameLimits(a, b *inventory.Port) bool {
	return a.OwnRanges == b.OwnRanges && a.Trusts == b.Trusts && (a.Status != inventory.Mapped || a.ExpiresAt.Equal(b.ExpiresAt))
}

// onlyInFront reports whether nothing of a port has changed but its address, or a list that is not its own.
func onlyInFront(d operation.Difference) bool {
	return d.Before != nil && d.After != nil && d.Before.Access() != d.After.Access() &&
		sameTargetAndOwner(d.Before, d.After) && d.Before.NodePort == d.After.NodePort && !relimits(d, d.After)
}

func (v Revert) changedHands(p inventory.Port, is *inventory.Port) error {
	err := fault.New(fault.Refused, "%s has been unmapped since %.10s", operation.Describe(p), v.Commit)
	if operation.Routed(is) {
		owner := ""
		if is.Owner != "" {
			owner = fmt.Sprintf(", for the owner %q", is.Owner)
		}
		err = fault.New(fault.Refused, "%s has changed hands since %.10s: it now goes to %s%s", operation.Describe(p), v.Commit, is.Target, owner).At(is.File, is.Line)
	}
	return err.WithHint("`portctl log %s %d` shows what came later; revert that first, or override with --force", p.Protocol, p.Port)
}
