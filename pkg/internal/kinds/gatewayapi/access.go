package gatewayapi

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

const (
	envoyGroup = "gateway.envoyproxy.io"
	// securityPolicy holds a route's list of clients. portctl's has the name of its route, and follows that in its file.
	securityPolicy = "SecurityPolicy"
	clientPolicy   = "ClientTrafficPolicy"
)

// policyTarget is what one of Envoy Gateway's policies attaches to. section is a Gateway's listener, or "".
type policyTarget struct{ kind, namespace, name, section string }

// policies returns those of a kind that attach to exactly that target, by its name or its labels.
func (g *gateway) policies(kind string, to policyTarget, labels *yamledit.Node) (found []*manifest.Object) {
	if !g.controller.readsEnvoyProxy {
		return nil
	}
	names := func(ref *yamledit.Node) bool {
		return ref.Get("kind").Text() == to.kind && ref.Get("name").Text() == to.name && ref.Get("sectionName").Text() == to.section
	}
	selects := func(selector *yamledit.Node) bool {
		differs := func(e yamledit.Entry) bool { return labels.Get(e.Key.Text()).Text() != e.Value.Text() }
		return selector.Get("kind").Text() == to.kind && to.section == "" && selector.Get("matchExpressions") == nil &&
			!slices.ContainsFunc(selector.Get("matchLabels").Entries(), differs)
	}
	for _, o := range g.Site.Cluster.Objects(kind) {
		if o.Group != envoyGroup || cmp.Or(o.Namespace, g.namespace) != to.namespace {
			continue
		}
		spec := o.Doc().Get("spec")
		if names(spec.Get("targetRef")) || slices.ContainsFunc(spec.Get("targetRefs").Items(), names) ||
			slices.ContainsFunc(spec.Get("targetSelectors").Items(), selects) {
			found = append(found, o)
		}
	}
	return found
}

// listenerPolicies returns those of a listener, which beat the whole Gateway's.
func (g *gateway) listenerPolicies(kind, listener string) []*manifest.Object {
	to := policyTarget{"Gateway", g.namespace, g.object.Name, listener}
	if found := g.policies(kind, to, nil); len(found) > 0 {
		return found
	}
	to.section = ""
	return g.policies(kind, to, g.object.Doc().Get("metadata", "labels"))
}

func (g *gateway) routePolicies(r route) []*manifest.Object {
	return g.policies(securityPolicy, policyTarget{kind: r.Kind, namespace: r.namespace, name: r.Name}, r.Doc().Get("metadata", "labels"))
}

// allowed returns whom a SecurityPolicy admits at most, and an entry that makes Envoy Gateway apply none of it.
func allowed(policy *manifest.Object) (_ ports.Sources, invalid string) {
	authorization, all := policy.Doc().Get("spec", "authorization"), ports.Nobody
	if authorization == nil || authorization.Get("defaultAction").Text() == "Allow" {
		return ports.Anybody, ""
	}
	for _, rule := range authorization.Get("rules").Items() {
		ranges := ingress.Texts(rule.Get("principal", "clientCIDRs"))
		for _, text := range ranges {
			if _, err := netip.ParsePrefix(text); err != nil && !ports.IsTemplate(text) {
				invalid = text
			}
		}
		if rule.Get("action").Text() == "Allow" {
			all = all.Union(ports.ReadSources(ranges...))
		}
	}
	return all, invalid
}

// ownPolicy returns the one that portctl wrote for a route, or nil.
func (g *gateway) ownPolicy(r route) *manifest.Object {
	for _, o := range g.routePolicies(r) {
		if o.Name == r.Name && routes.Managed(o) {
			return o
		}
	}
	return nil
}

// readPolicies reads what Envoy Gateway's policies add to the listeners: lists of clients, and HTTP/3.
func (g *gateway) readPolicies() {
	if !g.controller.readsEnvoyProxy {
		return
	}
	g.in.Can.SourceRanges = true
	for _, r := range g.routes {
		if policy := g.ownPolicy(r); policy != nil {
			g.setSources(r, policy)
		}
	}
	unlisted := false
	for _, l := range g.listeners {
		if l.raw() || l.protocol == "TLS" {
			continue
		}
		if w := listWay(g.listenerPolicies(securityPolicy, l.name)); !w.Sources.Open() {
			g.in.WebList = ingress.Spot{What: "of the Gateway's " + securityPolicy, At: w.At}
		} else if l.protocol == "HTTPS" {
			unlisted = true
		}
		for _, policy := range g.listenerPolicies(clientPolicy, l.name) {
			if n := policy.Doc().Get("spec", "http3"); n != nil && l.protocol == "HTTPS" && !slices.Contains(g.in.Service.HTTP3, l.port) {
				g.in.Take(ports.Key{Protocol: ports.UDP, Port: l.port}, "the HTTP/3 port of the listener "+l.name, n.Key().Position())
				g.in.Service.HTTP3 = append(g.in.Service.HTTP3, l.port)
			}
		}
	}
	if unlisted {
		g.in.WebList = ingress.Spot{}
	}
}

func (g *gateway) setSources(r route, policy *manifest.Object) {
	for k, m := range g.in.Mappings {
		if m.Route == r.at() {
			m.Sources, _ = allowed(policy)
			g.in.Mappings[k] = m
		}
	}
}

// listWay describes the policies of one target. Only the oldest holds, and the repo does not show which that is.
func listWay(policies []*manifest.Object) (w ingress.Way) {
	for i, policy := range policies {
		list, invalid := allowed(policy)
		if i == 0 {
			w.Sources, w.At = list, routes.Written(policy).Position()
		}
		if !w.Sources.Covers(list) || !list.Covers(w.Sources) {
			w.Sources = w.Sources.Intersect(list)
			w.Void, w.Cure = fmt.Sprintf("the %s has a rival, and only the older one holds", policy.ID), "keep one of them"
		}
		if invalid != "" {
			w.Void, w.Cure = fmt.Sprintf("Envoy Gateway drops the %s, as %q is no range", policy.ID, invalid), "correct it"
		}
	}
	return w
}

// way describes the policy that holds for a mapping: its route's, or else its listener's.
func (g *gateway) way(k ports.Key, m ingress.Mapping) ingress.Way {
	none := m.Sources == ports.Anybody && len(g.Site.Cluster.Objects(securityPolicy)) == 0
	if none || !g.controller.readsEnvoyProxy || k.Protocol != ports.TCP || k.Host != "" {
		return ingress.Way{}
	}
	was, l := g.in.Mappings[k], g.newListener(k)
	if i := slices.IndexFunc(g.listeners, func(o listener) bool { return o.key() == k }); i >= 0 {
		l = g.listeners[i]
	}
	var inherited []*manifest.Object
	if v := g.controller.version; v.known() && !v.before(listsSince()) {
		inherited = g.listenerPolicies(securityPolicy, l.name)
	}
	wayOf := func(policies []*manifest.Object) ingress.Way {
		if len(policies) == 0 {
			return listWay(inherited)
		}
		return listWay(policies)
	}
	own, _ := g.ownRoute(k)
	attached := g.attached(l)
	var w ingress.Way
	if i := slices.IndexFunc(attached, func(r route) bool { return r.at() == was.Route }); i >= 0 && m.Mapping == was.Mapping {
		w = wayOf(g.routePolicies(attached[i]))
	} else if w = wayOf(g.foreignPolicies(k, m)); m.Sources != ports.Anybody {
		w = ingress.Way{Sources: m.Sources}
	}
	for _, r := range attached {
		if r.Object != own.Object && r.at() != was.Route && !w.Sources.Covers(wayOf(g.routePolicies(r)).Sources) {
			w.Void, w.Cure = fmt.Sprintf("the %s has the listener too, and admits others", r.ID), "delete that route"
		}
	}
	for _, policy := range g.listenerPolicies(clientPolicy, l.name) {
		if spec := policy.Doc().Get("spec"); spec.Get("proxyProtocol") != nil || spec.Get("enableProxyProtocol").Text() == "true" {
			w.Void = fmt.Sprintf("the %s believes anybody's PROXY header, so a client can claim an address of the list", policy.ID)
			w.Cure = "keep that policy to the listeners for HTTP with sectionName"
		}
	}
	return w
}

// foreignPolicies returns the policies of others that would attach to the route which portctl writes for a mapping.
func (g *gateway) foreignPolicies(k ports.Key, m ingress.Mapping) []*manifest.Object {
	to := policyTarget{kind: "TCPRoute", namespace: m.Target.Namespace, name: g.routeName(k, m.Target)}
	var labels *yamledit.Node
	if r, ok := g.ownRoute(k); ok && r.namespace == to.namespace {
		labels = r.Doc().Get("metadata", "labels")
	}
	return slices.DeleteFunc(g.policies(securityPolicy, to, labels), routes.Managed)
}

// listsSince is the first Envoy Gateway that applies a SecurityPolicy to TCP.
func listsSince() version { return version{1, 6} }

func (g *gateway) admitPolicy(k ports.Key, m ingress.Mapping) error {
	switch {
	case m.Sources == ports.Anybody:
		return nil
	case k.Protocol != ports.TCP || k.Host != "":
		return ingress.NoSourceRanges(k, m, "Envoy Gateway has a list of clients only for a plain TCP port").In(g.in.Position)
	case g.controller.version.before(listsSince()):
		return ingress.NoSourceRanges(k, m, "%s has no list of clients for TCP, which came with %s", g.controller, listsSince()).
			In(g.controller.at())
	}
	others := g.foreignPolicies(k, m)
	if o := g.Site.Cluster.Find(securityPolicy, m.Target.Namespace, g.routeName(k, m.Target)); o != nil && !routes.Managed(o) {
		others = append(others, o)
	}
	if len(others) > 0 {
		return fault.New(fault.Refused, "the hand-written %s is in the way of a list for %s", others[0].ID, k).
			In(routes.Written(others[0]).Position()).WithHint("change the ranges there, or remove it")
	}
	return nil
}

// checkPolicyVersion warns where the repo does not show that a new policy will be read. One that is not fails open.
func (g *gateway) checkPolicyVersion(after *ingress.Ingress, d ingress.Delta, r *ingress.Report) {
	limited := func(k ports.Key) bool { return after.Mappings[k].Sources != ports.Anybody }
	if !g.controller.version.known() && slices.ContainsFunc(d.Written(), limited) {
		r.Add(ingress.SourceRangeRule, ingress.Warning, g.in.Position, "version",
			"the repo does not show the version of Envoy Gateway, and before %s the port would be open to all", listsSince()).
			WithHint("make sure that the cluster runs %s or later", listsSince())
	}
}

// removePolicy takes portctl's policy off a route. One that stays in the cluster must not bind a later route of that name.
func (g *gateway) removePolicy(policy *manifest.Object, w *routes.Writer) {
	w.Remove(policy, routes.Leftover{Detach: func(e *yamledit.Editor, doc *yamledit.Node) {
		for _, ref := range doc.Get("spec", "targetRefs").Items() {
			e.Set(ref, []string{"name"}, yamledit.String("closed-"+policy.Name))
		}
	}})
}

// changePolicy gives a route that stays in its place other ranges, or none.
func (g *gateway) changePolicy(k ports.Key, m ingress.Mapping, changes *repofiles.Changes, w *routes.Writer) {
	r, _ := g.ownRoute(k)
	switch policy := g.ownPolicy(r); {
	case m.Sources == g.in.Mappings[k].Sources:
	case policy == nil:
		g.addPolicy(routes.Place{File: r.File()}, r.Name, m, w)
	case m.Sources == ports.Anybody:
		g.removePolicy(policy, w)
	default:
		doc := routes.Written(policy)
		if rules := doc.Get("spec", "authorization", "rules").Items(); len(rules) == 1 {
			changes.Of(doc).Set(rules[0], []string{"principal", "clientCIDRs"}, ingress.ListOf(m.Sources))
		}
	}
}

func (g *gateway) addPolicy(place routes.Place, name string, m ingress.Mapping, w *routes.Writer) {
	text, object, listOfOne := yamledit.TextField, yamledit.MapField, yamledit.OneItemField
	policy := routes.Object{Group: envoyGroup, Kind: securityPolicy, Name: name, Target: m.Target}
	clients := yamledit.Field{Key: "clientCIDRs", Value: ingress.ListOf(m.Sources)}
	w.Add(place.For(policy), securityPolicy+" "+m.Target.Namespace+"/"+name, yamledit.MapOf(
		text("apiVersion", envoyGroup+"/v1alpha1"), text("kind", securityPolicy), routes.Metadata(name, m.Target.Namespace),
		object("spec",
			listOfOne("targetRefs", text("group", group), text("kind", "TCPRoute"), text("name", name)),
			object("authorization", text("defaultAction", "Deny"), listOfOne("rules", text("action", "Allow"), object("principal", clients))),
		),
	))
}
