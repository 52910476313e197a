package gateway

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// liveListener is a listener of a running cluster, with what its controller says of it.
type liveListener struct {
	listener
	verdict ingress.Verdict
}

// parentStatus is the status of a Gateway or a ListenerSet.
type parentStatus struct {
	Addresses  []struct{ Value string }
	Conditions []ingress.Condition
	Listeners  []struct {
		Name       string
		Conditions []ingress.Condition
	}
}

// Observer implements ingress.Observable.
func (g *gateway) Observer() ingress.Observer {
	o := ingress.Observer{
		Objects: []*manifest.Object{g.object}, RouteObjects: map[ports.Key]*manifest.Object{}, Listeners: g.openings, Routes: g.liveRoutes,
	}
	written := map[fault.Position]*manifest.Object{}
	for _, r := range g.routes {
		written[r.at()] = r.Object
	}
	for k, m := range g.in.Mappings {
		if r := written[m.Route]; r != nil {
			o.RouteObjects[k] = r
		}
	}
	return o
}

func (g *gateway) openings(c ingress.LiveCluster) (ingress.Listeners, error) {
	object, listeners, err := g.liveListeners(c)
	found := ingress.Listeners{What: "the " + g.id().String(), Owner: object, Open: map[ports.Key]ingress.Opening{}}
	host := ""
	if addresses := ingress.Decode[struct{ Status parentStatus }](object).Status.Addresses; len(addresses) > 0 {
		host = addresses[0].Value
	}
	for _, l := range listeners {
		for _, k := range []ports.Key{{Protocol: l.transport(), Port: l.port}, {Protocol: l.transport(), Port: l.port, Host: l.key().Host}} {
			if found.Open[k].State != ingress.OK {
				found.Open[k] = ingress.Opening{Verdict: l.verdict, Name: l.name, Host: host, Port: l.port}
			}
		}
	}
	return found, err
}

// liveListeners returns the Gateway, its listeners, and those of the ListenerSets that the repo gives it.
func (g *gateway) liveListeners(c ingress.LiveCluster) (object ingress.LiveObject, all []liveListener, err error) {
	found, err := c.List(ingress.Query{Group: group, Versions: "v1 v1beta1", Resource: "gateways", Namespace: g.namespace, Name: g.object.Name})
	if len(found) == 0 {
		return object, nil, err
	}
	object, all = found[0], listenersOf(found[0], "Gateway")
	for kind, query := range map[string]ingress.Query{
		"ListenerSet":  {Group: group, Versions: "v1", Resource: "listenersets"},
		"XListenerSet": {Group: "gateway.networking.x-k8s.io", Versions: "v1alpha1", Resource: "xlistenersets"},
	} {
		parents := map[manifest.ID]bool{}
		for _, l := range g.listeners {
			if l.parent.Kind == kind {
				parents[l.parent] = true
			}
		}
		if len(parents) == 0 {
			continue
		}
		sets, problem := c.List(query)
		err = cmp.Or(err, problem)
		for _, set := range sets {
			if parents[manifest.ID{Kind: kind, Namespace: set.Namespace, Name: set.Name}] {
				all = append(all, listenersOf(set, kind)...)
			}
		}
	}
	return object, all, err
}

// listenersOf judges each listener alone, since one that is refused marks the whole Gateway while the others work.
func listenersOf(o ingress.LiveObject, kind string) (all []liveListener) {
	parent := ingress.Decode[struct {
		Spec struct {
			Listeners []struct {
				Name, Protocol, Hostname string
				Port                     ports.Port
			}
		}
		Status parentStatus
	}](o)
	var observed int64
	for _, c := range parent.Status.Conditions {
		observed = max(observed, c.ObservedGeneration)
	}
	conditions := map[string][]ingress.Condition{}
	for _, status := range parent.Status.Listeners {
		conditions[status.Name] = status.Conditions
	}
	id, whole := manifest.ID{Kind: kind, Namespace: o.Namespace, Name: o.Name}, ingress.Current(o, parent.Status.Conditions, 0)
	for _, spec := range parent.Spec.Listeners {
		l := liveListener{listener: listener{parent: id, name: spec.Name, protocol: spec.Protocol, port: spec.Port, hostname: strings.ToLower(spec.Hostname)}}
		what, own := "the listener "+l.name+" of the "+id.String(), ingress.Current(o, conditions[l.name], observed)
		switch accepted, programmed := own["Accepted"], own["Programmed"]; {
		case own["Conflicted"].True():
			l.verdict = ingress.Failed.Because("%s is in conflict: %s", what, own["Conflicted"])
		case accepted.False():
			l.verdict = ingress.Failed.Because("%s is refused: %s", what, accepted)
		case own["ResolvedRefs"].False() && !programmed.True():
			l.verdict = ingress.Failed.Because("%s is refused: %s", what, own["ResolvedRefs"])
		case programmed.False() && programmed.Reason == "Invalid":
			l.verdict = ingress.Failed.Because("%s is refused: %s", what, programmed)
		case programmed.Status != "" && !programmed.True():
			l.verdict = ingress.Waiting.Because("%s is not programmed: %s", what, programmed)
		case accepted.True() || programmed.True():
			l.verdict = ingress.OK.Because("%s is accepted", what)
		case whole["Accepted"].False():
			l.verdict = ingress.Failed.Because("the %s is refused: %s", id, whole["Accepted"])
		default:
			l.verdict = ingress.Waiting.Because("no controller has reported on %s as it is now", what)
		}
		if l.verdict.State != ingress.OK {
			l.verdict = l.verdict.WithHint("see `kubectl -n %s describe %s %s`, and the log of its controller", o.Namespace, strings.ToLower(kind), o.Name)
		}
		all = append(all, l)
	}
	return all
}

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
					addLiveRoute(found, r, l.listener, routeVerdict(o, r, ref))
				}
			}
		}
	}
	return found, problem
}

func addLiveRoute(found map[ports.Key][]ingress.LiveRoute, r route, l listener, verdict ingress.Verdict) {
	target, _ := ports.ReadTarget(r.target()) // a route without a backend goes nowhere
	hosts := []string{""}
	if l.protocol == "TLS" {
		hosts = r.hosts(l)
	}
	for _, host := range hosts {
		k := ports.Key{Protocol: l.transport(), Port: l.port, Host: host}
		found[k] = append(found[k], ingress.LiveRoute{Verdict: verdict, What: "the " + r.ID.String(), Target: target})
	}
}

// routeVerdict reads the status that answers one of the route's parentRefs.
func routeVerdict(o ingress.LiveObject, r route, ref *yamledit.Node) ingress.Verdict {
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
	current, verdict := ingress.Current(o, conditions, 1), ingress.Verdict{}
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
		return ingress.OK.Because("the %s is accepted", r.ID)
	default:
		return ingress.Waiting.Because("no controller has reported on the %s as it is now", r.ID).
			WithHint("if this lasts, make sure that the Gateway's controller is set up to watch %ss", r.Kind)
	}
	return verdict.WithHint("see `kubectl -n %s describe %s %s`", o.Namespace, strings.ToLower(r.Kind), o.Name)
}
