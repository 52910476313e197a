package gatewayapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// liveRoutes reads a cluster's routes as it reads those of the repo, and adds their status.
func (g *gateway) liveRoutes(c ingress.LiveCluster, _ map[ports.Key]ingress.Opening) (map[ports.Key][]ingress.LiveRoute, error) {
	_, listeners, problem := g.liveListeners(c)
	found := map[ports.Key][]ingress.LiveRoute{}
	for _, kind := range routeKinds() {
		fitting := slices.DeleteFunc(slices.Clone(listeners), func(l liveListener) bool { return l.protocol+"Route" != kind })
		if len(fitting) == 0 {
			continue
		}
		objects, err := c.List(ingress.Query{Group: group, Versions: "v1 v1alpha3 v1alpha2", Resource: strings.ToLower(kind) + "s"})
		problem = cmp.Or(problem, err)
		for _, o := range objects {
			file, err := yamledit.Parse(o.FullName(), o.JSON)
			if err != nil {
				continue
			}
			doc := file.Docs()[0]
			r := route{Object: manifest.New(doc, doc), namespace: o.Namespace, spec: doc.Get("spec")}
			for _, l := range fitting {
				if ref := r.ref(l.listener); ref != nil {
					addLiveRoute(found, r, l.listener, routeStatus(o, r, ref))
				}
			}
		}
	}
	return found, problem
}

func addLiveRoute(found map[ports.Key][]ingress.LiveRoute, r route, l listener, live ingress.LiveRoute) {
	live.What, live.ID = fmt.Sprint("the ", r.ID), r.ID
	live.Target, _ = ports.ReadTarget(r.target()) // a route without a backend goes nowhere
	hosts := []string{""}
	if l.protocol == "TLS" {
		hosts = r.hosts(l)
	}
	for _, host := range hosts {
		k := ports.Key{Protocol: l.transport(), Port: l.port, Host: host}
		found[k] = append(found[k], live)
	}
}

// routeStatus reads the status that answers one of the route's parentRefs.
func routeStatus(o ingress.LiveObject, r route, ref *yamledit.Node) ingress.LiveRoute {
	type parentRef struct{ Name, Namespace, SectionName string }
	var conditions []ingress.Condition
	for _, parent := range ingress.Decode[struct {
		Status struct {
			Parents []struct {
				ParentRef  parentRef
				Conditions []ingress.Condition
			}
		}
	}](o).Status.Parents {
		asked := parentRef{ref.Get("name").Text(), cmp.Or(ref.Get("namespace").Text(), o.Namespace), ref.Get("sectionName").Text()}
		if parent.ParentRef.Namespace = cmp.Or(parent.ParentRef.Namespace, o.Namespace); parent.ParentRef == asked {
			conditions = append(conditions, parent.Conditions...)
		}
	}
	// A route that was never changed cannot have a condition about an earlier self.
	current := ingress.Current(o, conditions, 1)
	var verdict ingress.Verdict
	switch accepted, resolved := current["Accepted"], current["ResolvedRefs"]; {
	case accepted.False() && (accepted.Reason == "Pending" || accepted.Reason == "NoMatchingParent"):
		// The route's status does not say which generation of the Gateway it is about.
		verdict = ingress.Waiting.Because("the %s is not accepted: %s", r.ID, accepted)
	case resolved.False() && resolved.Reason == "BackendNotFound":
		verdict = ingress.Waiting.Because("the %s has no backend: %s", r.ID, resolved)
	case accepted.False():
		verdict = ingress.Failed.Because("the %s is refused: %s", r.ID, accepted)
	case resolved.False():
		verdict = ingress.Failed.Because("the %s cannot use its backend: %s", r.ID, resolved)
	case accepted.True():
		return ingress.LiveRoute{Verdict: ingress.OK.Because("the %s is accepted", r.ID)}
	default:
		verdict = ingress.Waiting.Because("no controller has reported on the %s as it is now", r.ID).
			WithHint("if this lasts, make sure that the Gateway's controller is set up to watch %ss", r.Kind)
	}
	if verdict.Hint == "" {
		verdict = verdict.WithHint("see `kubectl -n %s describe %s %s`", o.Namespace, strings.ToLower(r.Kind), o.Name)
	}
	return ingress.LiveRoute{Verdict: verdict, Refused: verdict.State == ingress.Failed && current["Accepted"].False()}
}
