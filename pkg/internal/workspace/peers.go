package workspace

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
)

// Neighbours returns who else has node ports in the i-th cluster that gets the side.
// Beside an error it lacks some of the peers that `init --peer` named.
func (w *Workspace) Neighbours(s Side, i int) (inventory.Neighbours, error) {
	var peers []*ingress.Candidate
	var missing error
	for _, file := range s.State.Settings.Peers {
		found, err := w.inFile(Where{File: file})
		missing = cmp.Or(missing, err)
		peers = append(peers, slices.DeleteFunc(found, func(c *ingress.Candidate) bool { return slices.Contains(s.Reach, c) })...)
	}
	neighbours, err := w.NeighboursOf(s.Reach[i], s.In, peers)
	if err = cmp.Or(missing, err); err != nil {
		return neighbours, fault.New(fault.BadFile, "cannot read the node ports of a peer: %w", err).
			WithHint("fix that file, or set the peers anew with `portctl init --peer FILE`, where '' clears them")
	}
	return neighbours, nil
}

// TakenNodePorts returns those that others have in any cluster that gets the side.
func (w *Workspace) TakenNodePorts(s Side) ([]ports.Port, error) {
	var taken []ports.Port
	for i := range s.Reach {
		neighbours, err := w.Neighbours(s, i)
		if err != nil {
			return nil, err
		}
		taken = append(taken, neighbours.Taken()...)
	}
	return taken, nil
}
