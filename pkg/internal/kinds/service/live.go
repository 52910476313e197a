package service

import (
	"cmp"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

// observer takes each port of the Service in the cluster for its own route.
func (s *service) observer() ingress.Observer {
	name := s.object.Name
	isIt := func(o ingress.LiveObject) bool { return o.Name == name }
	return ingress.Observer{
		Objects: []*manifest.Object{s.object},
		Front:   ingress.Front{Namespace: s.object.Namespace, Names: []string{name}, Owns: isIt, Undeclared: true},
		Listeners: func(_ ingress.LiveCluster, front ingress.Listeners) (ingress.Listeners, error) {
			if ingress.Decode[struct{ Spec struct{ Type string } }](front.Owner).Spec.Type != ingress.TypeLoadBalancer {
				clear(front.Open) // it was closed, and not pruned
			}
			return front, nil
		},
		Routes: func(_ ingress.LiveCluster, open map[ports.Key]ingress.Opening) (map[ports.Key][]ingress.LiveRoute, error) {
			routes := map[ports.Key][]ingress.LiveRoute{}
			what := "the " + s.object.String()
			for k, opening := range open {
				given, _ := givenPort(opening.Name, k)
				target := s.targetOf(cmp.Or(given, s.in.Mappings[k].Target.Port))
				verdict := ingress.OK.Because("%s sends it to the pods of %s", what, strings.TrimSuffix(target.String(), ":"))
				routes[k] = []ingress.LiveRoute{{Verdict: verdict, What: what, Target: target}}
			}
			return routes, nil
		},
	}
}
