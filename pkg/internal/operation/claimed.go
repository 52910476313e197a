package operation

import (
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
)

// Claimed is what a decision takes, and so what no other change may take too.
type Claimed struct {
	// Mappings are those that it adds or changes, and Numbers are theirs.
	Mappings           []inventory.Port
	Numbers, NodePorts ports.Ranges
	// Pooled are the numbers that it adds to a pool in which each is its own node port.
	Pooled ports.Ranges
}

// Claimed compares the ingress before and after the decision.
func (d Decision) Claimed() (c Claimed) {
	before := d.Workspace.AsRead
	var numbers, nodePorts []ports.Port
	for i, s := range d.After.Sides {
		was := before.Sides[i].In
		for _, k := range ingress.Diff(was, s.In).Written() {
			numbers = append(numbers, k.Port)
			c.Mappings = append(c.Mappings, inventory.MappedPort(s.In, k, d.After.Claims()))
		}
		for k, pin := range s.In.Pins {
			if pin.NodePort != 0 && s.In.Serves(k) && (pin.NodePort != was.Pins[k].NodePort || !was.Serves(k)) {
				nodePorts = append(nodePorts, pin.NodePort)
			}
		}
		if s.In.IsNodePort() {
			c.Pooled = ports.Join(slices.DeleteFunc(d.After.Ledger().Open.Sorted(), before.Ledger().Pooled))
		}
	}
	c.Numbers, c.NodePorts = ports.Join(numbers), ports.Join(nodePorts)
	return c
}

// conflicts returns the edits that keep the decision from merging cleanly with another that claims the same.
// A direct write needs them too, as it may be the other side of a proposal, or sit on somebody's own branch.
func (d Decision) conflicts() []repofiles.Edit {
	w, claimed := d.Workspace, d.Claimed()
	state, before := d.After.Ledger(), w.AsRead.Ledger()
	if !d.Request.Propose && len(claimed.Numbers) == 0 && !state.HoldsMoreThan(before) &&
		w.HasRevision(d.After.Sides[d.After.Home].StateFile) {
		return nil
	}
	nodePorts := len(claimed.NodePorts) > 0 || d.After.In().IsNodePort()
	return w.ForceConflicts(d.After, d.Edits, nodePorts, d.Summary+d.Body)
}
