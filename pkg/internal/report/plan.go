package report

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/rules/loadbalancer"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/workspace"
)

// Plan is what the ports of one ingress need in front of it.
type Plan struct {
	Source workspace.Source `json:"-"`
	// Cluster is empty where several have the same plan.
	Cluster string `json:"cluster,omitempty"`
	Ingress string `json:"ingress,omitempty"`
	loadbalancer.Plan
	// Internal is the plan of a second Service that gets every mapped port too.
	Internal *loadbalancer.Plan `json:"internal,omitempty"`
}

// Plans returns the plan of the ingress that the flags mean, or those of all that they leave.
// kind overrides the setting, if it is not empty.
func Plans(ctx context.Context, snap store.Snapshot, where workspace.Where, env workspace.Env, kind loadbalancer.Kind) ([]Plan, error) {
	r, err := workspace.Read(ctx, snap, where, env)
	if err != nil {
		return nil, err
	}
	choices, preferred, err := r.Choices()
	if err != nil {
		return nil, err
	}
	if preferred {
		w, err := r.Open(false)
		if err != nil {
			return nil, err
		}
		return plansOf(w, kind), nil
	}
	var all []Plan
	for _, c := range choices {
		w, err := r.Load(c)
		if err != nil {
			return nil, err
		}
		all = append(all, plansOf(w, kind)...)
	}
	return all, nil
}

func plansOf(w *workspace.Workspace, kind loadbalancer.Kind) []Plan {
	var all []Plan
	side := w.AsRead.Sides[0]
	for i, s := range rules.Subjects(w, w.AsRead, side) {
		c := side.Reach[i]
		s.LoadBalancer = cmp.Or(kind, s.LoadBalancer)
		plan := Plan{Source: w.Source(), Cluster: c.Cluster.Name, Ingress: c.FullName(), Plan: s.Balancer().Plan(s.Service())}
		if internal, ok := s.Internal(); ok {
			plan.Internal = new(internal.Balancer().Plan(internal.Service()))
		}
		switch same := slices.IndexFunc(all, func(o Plan) bool {
			return reflect.DeepEqual(o.Plan, plan.Plan) && reflect.DeepEqual(o.Internal, plan.Internal)
		}); {
		case !slices.Contains(side.Selected, c):
		case same >= 0:
			all[same].Cluster = ""
		default:
			all = append(all, plan)
		}
	}
	return all
}
