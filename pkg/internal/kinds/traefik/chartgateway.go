package traefik

import (
	"cmp"
	"maps"
	"slices"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/gatewayapi"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// readChartGateway returns the Gateway that the chart makes of gateway.listeners, or nil.
func (t *traefik) readChartGateway() *gatewayapi.Charted {
	n := t.values.Get("gateway")
	if !helm.Enabled(n.Get("enabled"), true) || t.version.before(listenersAreMap) {
		return nil
	}
	origin := cmp.Or(n, t.values)
	set := func(m *yamledit.Node, key, text string) *yamledit.Node {
		return yamledit.With(m, cmp.Or(m, origin), []string{key}, yamledit.DerivedScalar(cmp.Or(m, origin), text, true))
	}
	web := yamledit.Nest(origin, []string{"web"}, set(set(nil, "port", "8000"), "protocol", "HTTP"))
	var listeners []*yamledit.Node
	for _, e := range yamledit.Overlay(web, cmp.Or(n.Get("listeners"), web)).Entries() {
		if e.Value.Kind() != yamledit.Map {
			continue
		}
		l, policy := set(e.Value, "name", e.Key.Text()), e.Value.Get("namespacePolicy")
		if policy.Kind() == yamledit.Scalar {
			policy = yamledit.Nest(policy, []string{"from"}, policy)
		}
		if policy.Kind() == yamledit.Map {
			l = yamledit.With(l, l, []string{"allowedRoutes", "namespaces"}, policy)
		}
		listeners = append(listeners, l)
	}
	return gatewayapi.Chart{
		Ports: t, Placer: t.placer, Of: t.in, Clusters: t.clusters, Place: t.place,
		Name: cmp.Or(n.Get("name").Text(), "traefik-gateway"), Namespace: cmp.Or(n.Get("namespace").Text(), t.namespace()),
		Spec: set(yamledit.Nest(origin, []string{"listeners"}, yamledit.DerivedList(origin, listeners)), "gatewayClassName", t.chartClass()),
	}.Read()
}

// addGatewayMappings adds what the chart's Gateway has on an entry point, where no IngressRouteTCP has it.
func (t *traefik) addGatewayMappings(e *entryPoint) {
	if !slices.ContainsFunc(t.listenersOn(e), t.isCharts) {
		return
	}
	for k, m := range t.chartGateway.Ingress().Mappings {
		if plain(k) == t.key(e) && !t.in.Has(k) && (k.Host != "" || !t.web[e]) {
			t.in.Mappings[k], t.onGateway[k] = m, true
		}
	}
}

// usesGateway reports whether a mapping goes through the chart's Gateway: where it does already, where Traefik reads
// no IngressRouteTCP, and where the repo routes TCP that way and the Gateway can express the mapping.
func (t *traefik) usesGateway(k ports.Key, m ingress.Mapping) bool {
	if t.chartGateway == nil || k.Protocol != ports.TCP || t.routeOf[k] != nil {
		return false
	}
	if t.onGateway[k] || !t.crds().enabled() {
		return true
	}
	isHabit := len(t.onGateway) > 0 ||
		t.gateways().is("experimentalChannel", false) && !slices.ContainsFunc(t.routes, func(r *route) bool { return r.protocol == ports.TCP })
	_, numeric := ports.AsPort(m.Target.Port)
	return isHabit && numeric && m.Sources == ports.Anybody && !m.Target.Proxied() && t.chartGateway.ID().Namespace != "" && (t.version.from(policyIsMap) || t.version.before(policyIsMap))
}

func (t *traefik) admitOnGateway(k ports.Key, m ingress.Mapping) error {
	if err := t.requireVersion(policyIsMap, "a listener's namespacePolicy"); err != nil {
		return err
	}
	if err := t.gateways().admit(m.Target.Namespace); err != nil {
		return err
	}
	if was := t.in.Mappings[k]; k.Host != "" && was.HandWritten {
		return fault.New(fault.Refused, "%s is routed by hand", k).In(was.Route).WithHint("change or delete that route by hand")
	}
	return t.chartGateway.Admit(k, m)
}

// gatewayPart returns the chart's Gateway as it is in a changed copy of the ingress.
func (t *traefik) gatewayPart(in *ingress.Ingress) *ingress.Ingress {
	part, d := t.chartGateway.Ingress().Clone(), ingress.Diff(t.in, in)
	maps.DeleteFunc(part.Mappings, func(k ports.Key, _ ingress.Mapping) bool { return t.onGateway[k] && !in.Has(k) })
	for _, k := range d.Written() {
		if m := in.Mappings[k]; t.usesGateway(k, m) {
			part.Mappings[k] = m
		}
	}
	return part
}

func (t *traefik) writeChartGateway(after *ingress.Ingress, opened map[ports.Key]*entryPoint, changes *repofiles.Changes, w *routes.Writer) {
	gone, added := t.chartGateway.WriteRoutes(t.gatewayPart(after), changes, w)
	if len(gone) > 0 {
		t.DeleteEntries(changes, gone, len(added) > 0, "gateway", "listeners")
	}
	for _, k := range added {
		e := cmp.Or(opened[plain(k)], t.kept(k))
		t.Set(changes, t.listenerValue(k, e, after.Mappings[k].Target.Namespace), "gateway", "listeners", gatewayapi.ListenerName(k))
	}
}

// listenerValue admits the target's namespace, and no other where the chart can say so.
func (t *traefik) listenerValue(k ports.Key, e *entryPoint, namespace string) yamledit.Value {
	text := yamledit.TextField
	fields := []yamledit.Field{yamledit.IntField("port", int(e.container)), text("protocol", "TCP")}
	if k.Host != "" {
		fields = append(fields[:1], text("protocol", "TLS"), text("hostname", k.Host), text("mode", "Passthrough"))
	}
	switch {
	case t.version.from(policyIsMap):
		fields = append(fields, yamledit.Field{Key: "namespacePolicy", Value: gatewayapi.OnlyFrom(namespace)})
	case namespace != t.chartGateway.ID().Namespace:
		fields = append(fields, text("namespacePolicy", "All"))
	}
	return yamledit.MapOf(fields...)
}

func (t *traefik) checkChartGateway(in *ingress.Ingress, r *ingress.Report) {
	if t.chartGateway == nil {
		return
	}
	t.chartGateway.Check(t.gatewayPart(in), r)
	for _, l := range t.chartGateway.Listeners() {
		if l.Port != 0 && len(t.in.Unseen) == 0 && !t.in.Fragment && !slices.ContainsFunc(t.entryPoints, func(e *entryPoint) bool { return e.container == l.Port }) {
			r.Add(badEntryPoint, ingress.Error, l.At, "listener "+l.Name, "no entry point has the `port` %d of the listener %s, which fails the release", l.Port, l.Name).
				WithHint("give the listener an entry point's `port`, and not its exposedPort")
		}
	}
}
