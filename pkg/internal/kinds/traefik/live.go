package traefik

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

func (t *traefik) observer() ingress.Observer {
	o := ingress.Observer{
		Objects: t.Objects(), RouteObjects: map[ports.Key]*manifest.Object{}, Front: t.Front(chartName),
		Routes: t.liveRoutes, Outdated: t.outdated, DefaultCertificate: "TRAEFIK DEFAULT CERT",
	}
	name := t.FullName(chartName)
	o.Front.Names = []string{cmp.Or(t.values.Get("service", "nameOverride").Text(), name), name + "-udp"}
	for _, e := range t.values.Get("service", "additionalServices").Entries() {
		o.Front.Names = append(o.Front.Names, cmp.Or(e.Value.Get("nameOverride").Text(), name+"-"+e.Key.Text()), name+"-"+e.Key.Text()+"-udp")
	}
	o.List = func(k ports.Key) *manifest.Object {
		if r := t.routeOf[k]; r != nil {
			return t.middleware(middlewareKind, r.namespace, r.Name)
		}
		return nil
	}
	for k, r := range t.routeOf {
		o.RouteObjects[k] = r.Object
	}
	if t.chartGateway != nil {
		t.observeGateway(&o, t.chartGateway.Observer())
	}
	return o
}

func (p proxy) Observer() ingress.Observer { return p.t.observer() }

// outdated compares how an entry point takes the PROXY protocol, which shows on no Service and no route.
func (t *traefik) outdated(k ports.Key, args []string) string {
	e := t.entryPointOf(k)
	if e == nil {
		return ""
	}
	running := map[string]string{}
	for _, arg := range args {
		name, value, _ := strings.Cut(strings.ToLower(arg), "=")
		if field, ok := strings.CutPrefix(name, "--entrypoints."+strings.ToLower(e.name)+".proxyprotocol."); ok {
			running[field] = cmp.Or(value, "true")
		}
	}
	accepts, peers := running["insecure"] == "true" || running["trustedips"] != "", ports.Anybody
	if running["insecure"] != "true" {
		peers = ports.ReadSources(running["trustedips"])
	}
	if want := t.peers(e, (*yamledit.Node).Text); accepts != t.acceptsProxy(e) || want.Known() && want != peers {
		return "the PROXY protocol of the entry point " + e.name
	}
	return ""
}

// observeGateway adds the listeners and routes of the chart's Gateway.
func (t *traefik) observeGateway(o *ingress.Observer, gateway ingress.Observer) {
	for k := range t.onGateway {
		o.RouteObjects[k] = gateway.RouteObjects[k]
	}
	o.Listeners = func(c ingress.LiveCluster, front ingress.Listeners) (ingress.Listeners, error) {
		listeners, hidden := gateway.Listeners(c, front)
		for k := range t.onGateway {
			open, onFront := front.Opening(k)
			if listener, found := listeners.Opening(k); found {
				open.Verdict = listener.Verdict
			} else if hidden == nil {
				open.Verdict = ingress.Waiting.Because("%s has no listener for %s", listeners.What, k)
			}
			if onFront {
				front.Open[k] = open
			}
		}
		return front, nil
	}
	o.Routes = func(c ingress.LiveCluster, open map[ports.Key]ingress.Opening) (map[ports.Key][]ingress.LiveRoute, error) {
		found, problem := t.liveRoutes(c, open)
		more, err := gateway.Routes(c, open)
		for k, routes := range more {
			found[k] = append(found[k], routes...)
		}
		return found, cmp.Or(problem, err)
	}
}

// liveRoutes reads a cluster's routes as it reads those of the repo. They have no status.
func (t *traefik) liveRoutes(c ingress.LiveCluster, open map[ports.Key]ingress.Opening) (found map[ports.Key][]ingress.LiveRoute, problem error) {
	found = map[ports.Key][]ingress.LiveRoute{}
	// The chart names a Service's ports after their entry points, which tells those that the repo lacks.
	keys := map[string]ports.Key{}
	for k, opening := range open {
		keys[opening.Name] = k
	}
	for k, e := range t.byKey {
		keys[e.name] = k
	}
	for _, protocol := range ports.Protocols() {
		for _, group := range []string{apiGroup, oldAPIGroup} {
			if group == oldAPIGroup && t.version.from(onlyNewGroup) {
				continue
			}
			objects, err := c.List(ingress.Query{Group: group, Versions: "v1alpha1", Resource: strings.ToLower(routeKind(protocol)) + "s"})
			problem = cmp.Or(problem, err)
			for _, o := range objects {
				if r := liveRoute(o, protocol); r != nil && t.passesOver(r) == "" {
					t.addLiveRoute(found, r, keys)
				}
			}
		}
	}
	return found, problem
}

func liveRoute(o ingress.LiveObject, protocol ports.Protocol) *route {
	file, err := yamledit.Parse(o.FullName(), o.JSON)
	if err != nil {
		return nil
	}
	doc := file.Docs()[0]
	r := &route{Object: manifest.New(doc, doc), spec: doc.Get("spec"), protocol: protocol, namespace: o.Namespace}
	for _, n := range r.spec.Get("routes").Items() {
		r.rules = append(r.rules, readRule(n))
	}
	return r
}

func (t *traefik) addLiveRoute(found map[ports.Key][]ingress.LiveRoute, r *route, keys map[string]ports.Key) {
	names := r.entryPoints()
	if len(names) == 0 {
		for _, e := range t.entryPoints {
			if t.takesUnbound(e) && (r.catchesAll() && !t.web[e] || e.name == "websecure") {
				names = append(names, e.name)
			}
		}
	}
	what := fmt.Sprint("the ", r.ID)
	for _, name := range names {
		k := keys[name]
		if k.Protocol != r.protocol {
			continue
		}
		for _, rule := range r.rules {
			live := ingress.LiveRoute{
				What: what, ID: r.ID, Target: t.target(r, rule), Verdict: ingress.OK.Because("%s has it", what),
				Conditional: strings.Contains(hostMatcher.ReplaceAllString(rule.Get("match").Text(), ""), "`"),
			}
			hosts := slices.Clone(rule.hosts)
			if rule.catchAll {
				hosts = append(hosts, "")
			}
			for _, k.Host = range hosts {
				found[k] = append(found[k], live)
			}
		}
	}
}
