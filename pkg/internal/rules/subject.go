package rules

import (
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/rules/loadbalancer"
	"portctl/pkg/internal/workspace"
)

// SubjectOf returns what the rules see of one side, without the node ports around it.
func SubjectOf(w *workspace.Workspace, d *workspace.Draft, s workspace.Side) Subject {
	home := d.Sides[d.Home]
	var sharing []*ingress.Ingress
	for _, other := range d.Sides {
		if other.In != s.In {
			sharing = append(sharing, other.In)
		}
	}
	return Subject{
		In: s.In, Sharing: sharing, State: home.State, StateFile: home.StateFile, StateText: w.Text(home.StateFile),
		Layers: d.Ledgers()[1:],
		Mapped: d.Mapped, Pooling: d.Pooling(s), Now: w.Env.Now,
		LoadBalancer: loadbalancer.Kind(s.State.Settings.LoadBalancer),
	}
}

// Subjects is SubjectOf for each cluster that gets the side, in the order of its Reach.
func Subjects(w *workspace.Workspace, d *workspace.Draft, s workspace.Side) []Subject {
	subject := SubjectOf(w, d, s)
	var all []Subject
	for _, subject.In = range s.Views() {
		all = append(all, subject)
	}
	return all
}

// Findings returns the faults of a draft's first side, in each cluster that the flags leave.
// Beside an error they lack those that need the declared peers.
func Findings(w *workspace.Workspace, d *workspace.Draft) (all []Finding, err error) {
	s := d.Sides[0]
	for i, subject := range Subjects(w, d, s) {
		if slices.Contains(s.Selected, s.Reach[i]) {
			var neighbours inventory.Neighbours
			neighbours, err = w.Neighbours(s, i)
			subject.Others = neighbours.HolderOf
			all = append(all, Check(subject)...)
		}
	}
	return all, err
}
