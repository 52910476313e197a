package gatewayapi

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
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

func (g *gateway) observer() ingress.Observer {
	o := ingress.Observer{
		Objects: []*manifest.Object{g.object}, RouteObjects: map[ports.Key]*manifest.Object{}, Listeners: g.openings, Routes: g.liveRoutes,
	}
	if g.proxy != nil {
		its := g.proxy.Observer()
		o.Objects, o.Front, o.DefaultCertificate = append(o.Objects, its.Objects...), its.Front, its.DefaultCertificate
		o.Outdated = its.Outdated
	}
	o.List = func(k ports.Key) *manifest.Object {
		if r, ok := g.ownRoute(k); ok {
			return g.ownPolicy(r)
		}
		return nil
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

// Observer says how the Gateway shows in a running cluster.
func (c *Charted) Observer() ingress.Observer { return c.g.observer() }

// openings are the listeners. Where a proxy's Service was found, each also needs a port of that.
func (g *gateway) openings(c ingress.LiveCluster, front ingress.Listeners) (ingress.Listeners, error) {
	object, listeners, err := g.liveListeners(c)
	found := ingress.Listeners{What: "the " + g.id().String(), Owner: object, Services: front.Services, Open: map[ports.Key]ingress.Opening{}}
	host := ""
	if addresses := ingress.Decode[struct{ Status parentStatus }](object).Status.Addresses; len(addresses) > 0 {
		host = addresses[0].Value
	}
	for _, l := range listeners {
		plain := ports.Key{Protocol: l.transport(), Port: l.port}
		open, onFront := front.Open[plain]
		if !onFront {
			open = ingress.Opening{Verdict: l.verdict, Host: host, Port: l.port}
		}
		switch {
		case l.verdict.State != ingress.OK || open.State == ingress.OK && onFront:
			open.Verdict = l.verdict
		case !onFront && front.Owner.Name != "":
			open.Verdict = ingress.Waiting.Because("%s has no port %s for the listener %s", front.What, plain, l.name)
		}
		for _, k := range []ports.Key{plain, {Protocol: l.transport(), Port: l.port, Host: l.key().Host}} {
			if found.Open[k].State != ingress.OK {
				found.Open[k] = open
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
	object, all = found[0], g.judgeListeners(found[0], "Gateway")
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
				all = append(all, g.judgeListeners(set, kind)...)
			}
		}
	}
	return object, all, err
}

// judgeListeners takes each listener alone, since one that is refused marks the whole Gateway while the others work.
func (g *gateway) judgeListeners(o ingress.LiveObject, kind string) (all []liveListener) {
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
		l := liveListener{listener: listener{parent: id, name: spec.Name, protocol: spec.Protocol, inPod: spec.Port, hostname: strings.ToLower(spec.Hostname)}}
		l.port = g.dialedLive(l.listener)
		what, own := "the listener "+l.name+" of the "+id.String(), ingress.Current(o, conditions[l.name], observed)
		switch accepted, programmed := own["Accepted"], own["Programmed"]; {
		case own["Conflicted"].True():
			l.verdict = ingress.Failed.Because("%s is in conflict: %s", what, own["Conflicted"])
		case accepted.Reason == "PortUnavailable" && g.pods != nil && g.pods.Dialed(l.inPod) != 0:
			// The repo gives the proxy that port, so this is the word of a pod from before the rollout.
			l.verdict = ingress.Waiting.Because("%s is refused until the new pods run: %s", what, accepted)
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

// dialedLive is dialed for a listener that the repo may have lost, and its entry point with it. Its name then tells.
func (g *gateway) dialedLive(l listener) ports.Port {
	if words := strings.Split(l.name, "-"); g.pods != nil && len(words) > 1 && !slices.ContainsFunc(g.listeners, func(o listener) bool { return o.name == l.name }) {
		if port, ok := ports.AsPort(words[1]); ok && l.name == listenerName(ports.Key{Protocol: l.transport(), Port: port, Host: l.hostname}) {
			return port
		}
	}
	return g.dialed(l)
}
