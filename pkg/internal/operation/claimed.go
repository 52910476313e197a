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

// Claimed compares the ingresses before and after the decision.
func (d Decision) Claimed() (c Claimed) {
	var numbers, nodePorts []ports.Port
	for _, step := range d.Steps() {
		before, after := step.Workspace.AsRead, step.After
		for i, s := range after.Sides {
			was := before.Sides[i].In
			for _, k := range ingress.Diff(was, s.In).Written() {
				row := inventory.MappedPort(s.In, k, after.Claims())
				row.Ingress = s.Reach[0].FullName()
				numbers, c.Mappings = append(numbers, k.Port), append(c.Mappings, row)
			}
			for k, pin := range s.In.Pins {
				if pin.NodePort != 0 && s.In.Serves(k) && (pin.NodePort != was.Pins[k].NodePort || !was.Serves(k)) {
					nodePorts = append(nodePorts, pin.NodePort)
				}
			}
			if s.In.IsNodePort() {
				c.Pooled = ports.Join(slices.DeleteFunc(after.Ledger().Open.Sorted(), before.Ledger().Pooled))
			}
		}
	}
	c.Numbers, c.NodePorts = ports.Join(numbers), ports.Join(nodePorts)
	return c
}

// conflicts returns the edits that keep the decision from merging cleanly with another that claims the same.
// A direct write needs them too, as it may be the other side of a proposal, or sit on somebody's own branch.
func (d Decision) conflicts() []repofiles.Edit {
	w, claimed := d.Workspace, d.Claimed()
	if d.After.In().Can.OnRequest {
		edits := w.ToggleRevisions(d.After)
		if len(claimed.NodePorts) > 0 {
			edits = append(edits, w.ForceConflicts(d.After, slices.Concat(d.Edits, edits), true, d.Summary+d.Body)...)
		}
		return edits
	}
	state, before := d.After.Ledger(), w.AsRead.Ledger()
	if !d.Request.Propose && len(claimed.Numbers) == 0 && !state.HoldsMoreThan(before) &&
		w.HasStateFile(d.After.Sides[d.After.Home].StateFile) {
		return nil
	}
	nodePorts := len(claimed.NodePorts) > 0 || d.After.In().IsNodePort()
	return w.ForceConflicts(d.After, d.Edits, nodePorts, d.Summary+d.Body)
}
