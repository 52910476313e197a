package gatewayapi

import (
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
)

const (
	listenerLimit    = "listener-limit"
	listenerConflict = "listener-conflict"
	gatewaySupport   = "gateway-support"
	gatewayPort      = "gateway-port"
	hostnameTaken    = "hostname-taken"

	maxListeners = 64
)

// Rules names the rules for listeners and routes.
func Rules() []string {
	return append(routes.Rules(), listenerLimit, listenerConflict, gatewaySupport, gatewayPort, hostnameTaken)
}

// Check implements ingress.Driver.
func (g *gateway) Check(in *ingress.Ingress, r *ingress.Report) {
	if count := g.countListeners(in); count > maxListeners {
		tooManyListeners(count, r)
	}
	g.checkDetached(r)
	g.checkProblems(in, r)
}

// CheckChange implements ingress.Driver.
func (g *gateway) CheckChange(before, after *ingress.Ingress, d ingress.Delta, r *ingress.Report) {
	g.checkPolicyVersion(after, d, r)
	routes.CheckNamespaces(g.Site, after, d, r)
	g.checkListenerChange(before, after, d, r)
	if g.proxy != nil {
		g.proxy.CheckChange(before, after, d, r)
	}
}

func (g *gateway) checkListenerChange(before, after *ingress.Ingress, d ingress.Delta, r *ingress.Report) {
	switch was, is := g.countListeners(before), g.countListeners(after); {
	case was > maxListeners && is > was:
		tooManyListeners(is, r)
	case was > 0 && is == 0:
		r.Add(listenerLimit, ingress.Error, r.At, "none", "this removes the Gateway's last listener, and the API requires one").
			WithHint("add another listener first, or delete the Gateway")
	}
	g.checkNewProblems(before, after, d, r)
	g.checkNewHosts(after, d, r)
	g.checkExternalNames(after, d, r)
	for _, l := range g.listeners {
		if !slices.Contains(d.Removed, l.key()) && !slices.Contains(d.Retargeted, l.key()) {
			continue
		}
		own, _ := g.ownRoute(l.key())
		for _, route := range g.attached(l) {
			if route.Object != own.Object || route.addedTo() {
				r.Notes = append(r.Notes, fmt.Sprintf("%s stays in %s, and no longer gets %s; delete it by hand if it has no other use", route.ID, route.at(), l.key()))
			}
		}
	}
}

// checkExternalNames refuses a target that the controller does not take. The API leaves that to each.
func (g *gateway) checkExternalNames(after *ingress.Ingress, d ingress.Delta, r *ingress.Report) {
	c := g.controller
	severity, who := ingress.Warning, "not every Gateway takes"
	if c.sure && c.noExternalNames {
		severity, who = ingress.Error, c.name+" does not take"
	}
	for _, k := range d.Written() {
		if at := ingress.ExternalName(g.Site.Cluster, after.Mappings[k].Target); !at.IsZero() {
			r.Add(gatewaySupport, severity, at, k, "the target of %s is an ExternalName Service, which %s", k, who).
				WithHint("use a Service without a selector, and an EndpointSlice with the address")
		}
	}
}

// countListeners counts the Gateway's own, as a ListenerSet has a limit of its own.
func (g *gateway) countListeners(in *ingress.Ingress) int {
	return len(slices.DeleteFunc(g.listenersOf(in), func(l listener) bool { return l.parent != g.id() }))
}

func tooManyListeners(count int, r *ingress.Report) {
	r.Add(listenerLimit, ingress.Error, r.At, "many", "the Gateway has %d listeners, and the API allows %d", count, maxListeners).
		WithHint("unmap a port first, or use a second Gateway")
}

// checkDetached reports listeners and routes that do not find each other.
func (g *gateway) checkDetached(report *ingress.Report) {
	warn := func(at fault.Position, format string, args ...any) *ingress.Finding {
		what := fmt.Sprintf(format, args...)
		return report.Add(routes.Detached, ingress.Warning, at, what, "%s", what)
	}
	for _, l := range g.listeners {
		k := l.key()
		m, admitted := g.in.Mappings[k], l.Get(admittedPath()...).Text()
		ours := l.name == listenerName(k) && admitted != "" && !ports.IsTemplate(admitted)
		r, hasOwn := g.ownRoute(k)
		refused := slices.IndexFunc(g.routes, func(r route) bool { return r.ref(l).Get("sectionName") != nil && !g.admitsRoute(l, r) })
		switch {
		case ours && hasOwn && admitted != r.namespace && !r.NamespaceSet.IsZero():
			warn(r.at(), "%s would not stay in its namespace: %s moves it to %s", r.writtenName(), r.NamespaceSet, r.namespace).
				WithHint("move it to a file that no namespace is applied to, or to a folder of the namespace %s", admitted)
		case ours && hasOwn && admitted != r.namespace && !ports.IsTemplate(r.namespace):
			warn(m.At, "the listener %s admits the namespace %s, and its route is in %s", l.name, admitted, r.namespace).
				WithHint("set %s to %s in its allowedRoutes", namespaceLabel, r.namespace)
		case ours && hasOwn && r.File() == g.object.File() && !g.stays(r.namespace):
			warn(r.at(), "%s would not stay in its namespace: %s", r.ID, g.moves.What).
				WithHint("move it to a file that no namespace is applied to, and run `portctl init --routes-file PATH --namespace NS`")
		case ours && m.Text == "":
			warn(m.At, "no route attaches to the listener %s", l.name).
				WithHint("restore the route or correct its parentRefs, or run `portctl unmap %s --force`", arguments(k))
		case refused >= 0 && g.certain():
			warn(g.routes[refused].at(), "%s names the listener %s, which does not admit it", g.routes[refused].ID, l.name).
				WithHint("widen allowedRoutes at %s", l.Position())
		}
	}
	for _, r := range g.routes {
		for _, ref := range r.spec.Get("parentRefs").Items() {
			section := ref.Get("sectionName").Text()
			if _, found := g.named(section); !found && routes.Managed(r.Object) && names(ref, r.namespace, g.id()) && strings.HasSuffix(r.writtenName(), "-"+section) {
				warn(r.at(), "the listener of %s is gone", r.ID).WithHint("delete the route, or map its port again")
			}
		}
	}
}

// arguments spells a key as the command line takes it.
func arguments(k ports.Key) string {
	if k.Host == "" {
		return k.String()
	}
	return fmt.Sprintf("%s %d --sni %s", k.Protocol, k.Port, k.Host)
}
