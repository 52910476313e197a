package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/workspace"
)

// ClaimedTwice finds the ports that two layers of a cluster's ingress have each given out. No write does
// that, but a merge can whose conflict was resolved by hand.
func ClaimedTwice(w *workspace.Workspace, c *ingress.Candidate) []Finding {
	var below []workspace.LayerState
	var report ingress.Report
	for _, l := range c.Layers {
		name, state, err := w.LedgerOf(l)
		if err != nil || !w.Files.Has(name) {
			continue // a fault in it is reported when the layer is loaded
		}
		for _, lower := range below {
			if lower.StateFile == name {
				continue
			}
			for p, how := range clashes(w, lower.State, state) {
				f := report.Add(DoubleClaim, Error, l.Position, p, "port %d %s in %s", p, how, lower.StateFile).
					WithHint("give the later of the two another port: take its entries out of its layer and its state file, and run its command again")
				lines := ledger.IndexLines(w.Text(name))
				f.File, f.Line = name, cmp.Or(lines["owners"][p], lines["reservations"][p], 1)
			}
		}
		below = append(below, workspace.LayerState{State: state, StateFile: name})
	}
	return report.Sorted()
}

// clashes says for each number that two states give to different parties how the upper and the lower have it.
func clashes(w *workspace.Workspace, lower, upper *ledger.State) map[ports.Port]string {
	found, mapped := map[ports.Port]string{}, w.AsRead.Mapped
	for p := range upper.InUse {
		if lower.InUse.Has(p) && mapped.Has(p) {
			found[p] = "was drawn here, and also"
		}
	}
	for p, r := range upper.Reservations {
		other, ok := lower.Reservations[p]
		if ok && other.SecretSHA256 != r.SecretSHA256 && !other.Expired(w.Env.Now) && !r.Expired(w.Env.Now) {
			found[p] = "is reserved here, and under another secret"
		}
	}
	for _, k := range slices.SortedFunc(maps.Keys(upper.Claims), ports.Key.Compare) {
		if a, b := upper.OwnerOf(k), lower.OwnerOf(k); a != "" && b != "" && a != b && mapped.Has(k.Port) {
			found[k.Port] = fmt.Sprintf("has the owner %q here, and %q", a, b)
		}
	}
	return found
}
