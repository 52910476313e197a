package rules

import (
	"portctl/pkg/internal/ingress"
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
