package traefik

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"portctl/pkg/internal/address"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

var clientMatcher = regexp.MustCompile(`ClientIP\(([^)]*)\)`)

// way describes a mapping's entry point and route.
func (t *traefik) way(k ports.Key, m ingress.Mapping) ingress.Way {
	e := t.entryPointOf(k)
	if m.Mapping != t.in.Mappings[k].Mapping {
		e = t.kept(k)
	}
	w := ingress.Way{
		Sources: m.Sources, At: m.Route, TakesProxy: m.Target.AcceptProxy, Trusts: m.Trusts,
		OnHost: t.in.OnHost, Fronts: t.fronts(e),
	}
	if e == nil {
		return w
	}
	if !t.hostNetwork() {
		w.OnHost = ingress.Spot{}
		if e.host != 0 {
			w.OnHost = chart.Spot("ports."+e.name+".hostPort", e.Get("hostPort"))
		}
	}
	if m.Sources == ports.Anybody {
		return w
	}
	if k.Host != "" || m.Target.AcceptProxy && m.Trusts == t.writtenPeers(e) {
		w.TakesProxy, w.Trusts = t.acceptsProxy(e), t.peers(e, (*yamledit.Node).Text)
	}
	if rival := t.widerRival(k, m, e); rival != "" {
		w.Void, w.Cure = rival+" takes the same connections, and admits others", "delete that, or give it the same list"
	}
	return w
}

// widerRival names a route or listener that has the key too, and admits more clients than the mapping. It may be "".
func (t *traefik) widerRival(k ports.Key, m ingress.Mapping, e *entryPoint) string {
	for _, l := range t.listenersOn(e) {
		if l.Protocol == "TCP" && k.Host == "" || l.Protocol == "TLS" && k.Host != "" && l.Hostname == k.Host {
			return l.String()
		}
	}
	rivals := t.naming[e.name]
	if t.takesUnbound(e) {
		rivals = slices.Concat(rivals, t.unbound)
	}
	for _, r := range rivals {
		for _, rule := range r.rules {
			matches := k.Host == "" && rule.catchAll || slices.Contains(rule.hosts, k.Host)
			if matches && r.protocol == k.Protocol && !t.replaces(k, r) && !m.Sources.Covers(t.admitted(r, rule)) {
				return "the " + r.String()
			}
		}
	}
	return ""
}

// admitted returns whom a rule lets through, by its matchers and its middlewares.
func (t *traefik) admitted(r *route, rule rule) ports.Sources {
	all, match := ports.Anybody, rule.Get("match").Text()
	for _, matcher := range clientMatcher.FindAllStringSubmatch(match, -1) {
		if strings.ContainsAny(match, "!|") {
			return ports.ReadSources("the ClientIP matchers of " + r.Name)
		}
		all = all.Intersect(ports.ReadSources(strings.NewReplacer("`", "", `"`, "").Replace(matcher[1])))
	}
	for _, ref := range rule.Get("middlewares").Items() {
		list := ports.ReadSources("the middleware " + ref.Get("name").Text())
		if o := t.middleware(middlewareKind, cmp.Or(ref.Get("namespace").Text(), r.namespace), ref.Get("name").Text()); o != nil {
			list = ports.ReadSources(ingress.Texts(allowList(o.Doc()))...)
		}
		if !list.Known() {
			return list
		}
		all = all.Intersect(list)
	}
	return all
}

// fronts returns the Services that have an entry point, or nil where that is the chart's own alone.
func (t *traefik) fronts(e *entryPoint) []address.Service {
	names := t.newPortServices()
	if e != nil {
		names = t.otherServices(e.Node)
		byDefault := e.builtIn && builtIn(t.version)[e.name].onService || helm.IsTrue(e.Get("exposeInternal"))
		if helm.Enabled(cmp.Or(e.Get("expose", "default"), e.Get("expose")), byDefault) && e.onService {
			names = append(names, "default")
		}
	}
	if slices.Equal(names, []string{"default"}) {
		return nil
	}
	all := []address.Service{}
	for _, name := range names {
		if name == "default" {
			all = append(all, t.in.Fronts(cmp.Or(e, &entryPoint{}).protocol)...)
			continue
		}
		n := t.values.Get("service", "additionalServices", name)
		field := func(path ...string) *yamledit.Node { return t.specField(n, path[0]) }
		all = append(all, address.Service{
			What: fmt.Sprintf("the Service %s of %s", name, t.in.Object), At: n.Position(), Namespace: t.namespace(),
			Type: cmp.Or(field("type").Text(), ingress.TypeLoadBalancer), Class: field("loadBalancerClass").Text(),
			Annotations: ingress.Strings(n.Get("annotations")), Labels: ingress.Strings(n.Get("labels")),
			LoadBalancerIP: field("loadBalancerIP").Text(), ExternalIPs: ingress.Texts(field("externalIPs")),
			ExternalTrafficPolicy: field("externalTrafficPolicy").Text(), Filter: ingress.ReadFilter(field),
		})
	}
	return all
}

// peers returns whose PROXY header an entry point believes, where it takes one.
func (t *traefik) peers(e *entryPoint, text func(*yamledit.Node) string) ports.Sources {
	insecure, _ := t.argument("entrypoints", e.name, "proxyProtocol", "insecure")
	if insecure == "true" || helm.IsTrue(e.Get("proxyProtocol", "insecure")) {
		return ports.Anybody
	}
	if _, at := t.argument("entrypoints", e.name, "proxyProtocol", "trustedIPs"); at != nil {
		_, list, _ := strings.Cut(text(at), "=")
		return ports.ReadSources(list)
	}
	var texts []string
	for _, item := range e.Get("proxyProtocol", "trustedIPs").Items() {
		texts = append(texts, text(item))
	}
	return ports.ReadSources(texts...)
}

// writtenPeers keeps variables, so that it is the same in all clusters and can be written again.
func (t *traefik) writtenPeers(e *entryPoint) ports.Sources {
	return t.peers(e, func(n *yamledit.Node) string { return n.Written().Text() })
}

// readAccess finds the peers that the repo trusts, and an allow-list for all of HTTP.
func (t *traefik) readAccess() {
	for _, e := range t.entryPoints {
		if t.in.Trusts == ports.Anybody && !t.peers(e, (*yamledit.Node).Text).Open() {
			t.in.Trusts = t.writtenPeers(e)
		}
		listed := cmp.Or(e.Get("http", "middlewares"), e.Get("middlewares"))
		argument, at := t.argument("entrypoints", e.name, "http", "middlewares")
		for name := range strings.SplitSeq(cmp.Or(argument, strings.Join(ingress.Texts(listed), ",")), ",") {
			if o := t.middleware("Middleware", "", name); o != nil && e.onService && e.name != "traefik" &&
				!ports.ReadSources(ingress.Texts(allowList(o.Doc()))...).Open() {
				t.in.WebList = chart.Spot(name+" of the entry point "+e.name, cmp.Or(at, listed))
			}
		}
	}
}

func proxyField(trusts ports.Sources) yamledit.Field {
	if trusts == ports.Anybody {
		return yamledit.MapField("proxyProtocol", yamledit.BoolField("insecure", true))
	}
	return yamledit.MapField("proxyProtocol", yamledit.Field{Key: "trustedIPs", Value: ingress.ListOf(trusts)})
}
