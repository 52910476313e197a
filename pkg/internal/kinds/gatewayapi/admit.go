package gatewayapi

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
)

// Admit implements ingress.Driver.
func (g *gateway) Admit(k ports.Key, m ingress.Mapping) error {
	t := m.Target
	if _, numeric := ports.AsPort(t.Port); !numeric {
		return fault.New(fault.Refused, "a route takes the Service's port by number, and %q is a named port that the repo does not show", t.Port).
			WithHint("give the number that has this name in the Service: %s/%s:NUMBER", t.Namespace, t.Service)
	}
	if t.Proxied() {
		return fault.New(fault.Refused, "the Gateway API has no field for the PROXY protocol").
			WithHint("map it without PROXY, and turn that on in your implementation's policy, " +
				"such as Envoy Gateway's ClientTrafficPolicy or BackendTrafficPolicy")
	}
	if l, ok := g.named(listenerName(k)); ok && l.key() != k {
		return fault.New(fault.Refused, "a listener on another port or protocol is already called %s", l.name).
			In(l.Position()).WithHint("rename that listener, or choose another port")
	}
	if err := cmp.Or(g.admitHost(k), g.admitHostPort(k), g.admitPolicy(k, m)); err != nil {
		return err
	}
	if g.proxy != nil {
		if err := g.proxy.Admit(k); err != nil {
			return err
		}
	}
	if err := g.checkRivals(k, t); err != nil {
		return err
	}
	if g.namespace == "" {
		return fault.New(fault.Refused, "a route must name the Gateway's namespace, and the repo does not give it").In(g.in.Position).
			WithHint("say where routes go and where the Gateway lives: `portctl init --routes-file PATH --namespace NS`")
	}
	if g.retargets(k, m) {
		return nil
	}
	_, err := g.place(k, m)
	return err
}

// named returns the Gateway's own listener of that name.
func (g *gateway) named(name string) (listener, bool) {
	i := slices.IndexFunc(g.listeners, func(l listener) bool { return l.name == name && l.parent == g.id() })
	if i < 0 {
		return listener{}, false
	}
	return g.listeners[i], true
}

// checkRivals refuses where a route that is there already would attach to the new listener, as the oldest route wins.
func (g *gateway) checkRivals(k ports.Key, t ports.Target) error {
	own, _ := g.ownRoute(k)
	l := g.newListener(k)
	for _, r := range g.routes {
		switch ref := r.ref(l); {
		case r.namespace != t.Namespace || r.Object == own.Object && !own.addedTo():
		case r.Kind == l.protocol+"Route" && r.Name == g.routeName(k, t):
			return fault.New(fault.Refused, "there is already a hand-written %s", r.ID).In(r.at()).WithHint("remove or rename that route")
		case ref != nil && len(r.hosts(l)) > 0:
			return fault.New(fault.Refused, "%s would attach to the listener for %s too, and take its traffic", r.ID, k).In(ref.Position()).
				WithHint("give that route's parentRef a sectionName that names the listener it is meant for")
		}
	}
	return nil
}

// routeName starts with the Gateway's name, and with its namespace too where a Gateway of the same name got there first.
func (g *gateway) routeName(k ports.Key, t ports.Target) string {
	name := g.object.Name + "-" + listenerName(k)
	if slices.ContainsFunc(g.routes, func(r route) bool {
		return r.namespace == t.Namespace && r.writtenName() == name && routes.Managed(r.Object) && r.ref(g.newListener(k)) == nil
	}) {
		return g.namespace + "-" + name
	}
	return name
}

// place returns where a new route goes. Failing its target's app, that is the Gateway's file.
func (g *gateway) place(k ports.Key, m ingress.Mapping) (routes.Place, error) {
	route := routes.Object{
		Group: group, Kind: g.newListener(k).protocol + "Route", Name: g.routeName(k, m.Target), Target: m.Target, Key: k, File: m.Route.File,
	}
	if g.chart != nil {
		return g.chart.Place(route)
	}
	placer := g.Placer
	placer.Home = routes.Home{Object: g.object, SharesFile: true, Moves: g.moves, Namespace: g.namespace}
	place, err := placer.Place(route)
	if err != nil && g.Site.Cluster.Deployer == deploy.None && g.inJSON() {
		return place, fault.New(fault.BadFile, "this Gateway is written in JSON, so its file cannot take a route").In(g.in.Position).
			WithHint("record a file for its routes with `portctl init --routes-file PATH`, or convert it to YAML")
	}
	return place, err
}

// stays reports whether a route in the Gateway's file would be left in the namespace.
func (g *gateway) stays(namespace string) bool { return g.moves.What == "" || namespace == g.namespace }

func (g *gateway) inJSON() bool {
	data, _ := g.Site.Files.Read(g.object.File()) // the Gateway was read from it
	return json.Valid(bytes.TrimPrefix(data, []byte("\ufeff")))
}
