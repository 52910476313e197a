package report

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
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
	// Limited are the mappings that admit other clients than the plan's ranges.
	Limited []Limited `json:"limited,omitempty"`
	// Internal is the plan of a second Service that gets every mapped port too.
	Internal *loadbalancer.Plan `json:"internal,omitempty"`
}

// Limited is who may connect to one mapping.
type Limited struct {
	Protocol     ports.Protocol `json:"protocol"`
	Port         ports.Port     `json:"port"`
	SNI          string         `json:"sni,omitempty"`
	SourceRanges ports.Sources  `json:"sourceRanges"`
}

func limited(in *ingress.Ingress, planned []string) (all []Limited) {
	usual := ports.ReadSources(planned...).Shown()
	for _, k := range ingress.Sorted(in.Mappings) {
		if admitted, _ := in.Admits(k); admitted.Shown() != usual {
			all = append(all, Limited{k.Protocol, k.Port, k.Host, admitted.Shown()})
		}
	}
	return all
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
		plan.Limited = limited(s.In, plan.SourceRanges)
		if internal, ok := s.Internal(); ok {
			plan.Internal = new(internal.Balancer().Plan(internal.Service()))
		}
		switch same := slices.IndexFunc(all, func(o Plan) bool {
			return reflect.DeepEqual(o.Plan, plan.Plan) && reflect.DeepEqual(o.Internal, plan.Internal) &&
				slices.Equal(o.Limited, plan.Limited)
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
