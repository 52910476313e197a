package traefik

import (
	"fmt"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
)

// checkRoutes reports routes that do not do what they seem to. Traefik itself only logs them.
func (t *traefik) checkRoutes(report *ingress.Report) {
	for _, r := range t.unbound {
		severity, takes := ingress.Warning, "the default entry points"
		if web := t.entryPointNamed("web"); r.protocol == ports.UDP || web != nil && t.takesUnbound(web) {
			takes = "every " + r.protocol.Upper() + " entry point"
			if r.protocol == ports.TCP && r.catchesAll() && !r.hasTLS() {
				severity, takes = ingress.Error, takes+", that of HTTP included"
			}
		}
		report.Add(unboundRoute, severity, r.at(), r.ID, "%s has no entryPoints, so it takes %s", r.ID, takes).
			WithHint("name its entry point in spec.entryPoints")
	}
	for _, r := range t.routes {
		t.checkBinding(r, report)
		for _, rule := range r.rules {
			t.checkRule(r, rule, report)
		}
	}
	for _, r := range t.passedOver {
		named := slices.ContainsFunc(r.entryPoints(), func(name string) bool { return t.entryPointNamed(name) != nil })
		if named && !slices.ContainsFunc(t.others(), func(o *traefik) bool { return o.passesOver(r) == "" }) {
			detached(r, report, "Traefik does not read %s: %s", r.ID, t.passesOver(r)).WithHint("correct the route or that setting")
		}
	}
	for _, e := range t.entryPoints {
		t.checkRivals(e, report)
	}
}

func detached(r *route, report *ingress.Report, format string, args ...any) *ingress.Finding {
	what := fmt.Sprintf(format, args...)
	return report.Add(routes.Detached, ingress.Warning, r.at(), what, "%s", what)
}

func (t *traefik) checkBinding(r *route, report *ingress.Report) {
	for _, name := range r.entryPoints() {
		switch e := t.entryPointNamed(name); {
		case e == nil && t.isDangling(r) && !ports.IsTemplate(name) && len(t.in.Unseen) == 0 && !t.in.Fragment:
			detached(r, report, "%s names the entry point %s, which Traefik does not have", r.ID, name).
				WithHint("correct the name, in which letter case counts, or delete the route")
		case e == nil:
		case e.protocol != r.protocol:
			detached(r, report, "%s names the entry point %s, which is for %s", r.ID, name, e.protocol.Upper()).
				WithHint("give TCP and UDP an entry point each")
		case t.key(e).Port == 0 && !e.onService:
			report.Add(notExposed, ingress.Warning, e.at, r.ID.String()+name, "%s goes to the entry point %s, which no Service exposes", r.ID, name).
				WithHint("set `expose` for it under ports.%s", name)
		}
	}
}

func (t *traefik) checkRule(r *route, rule rule, report *ingress.Report) {
	if len(rule.hosts) > 0 && !r.hasTLS() {
		detached(r, report, "%s matches a server name and has no tls, so Traefik drops it", r.ID).
			WithHint("add spec.tls.passthrough: true, or match HostSNI(`*`)")
	}
	target := t.target(r, rule)
	if target.Namespace != r.namespace && r.namespace != "" && !t.crds().is("allowCrossNamespace", false) {
		detached(r, report, "%s names a Service in the namespace %s, which Traefik does not allow", r.ID, target.Namespace).
			WithHint("move the route to that namespace, or set providers.%s.allowCrossNamespace", crdProvider)
	}
	if !t.droppedExternalName(target).IsZero() {
		detached(r, report, externalName, r.ID).WithHint(externalNameHint)
	}
	port := rule.service().Get("port")
	if _, numeric := ports.AsPort(port.Text()); numeric && port.IsString() && port.Written().Text() == port.Text() {
		detached(r, report, "%s has its Service's port in quotes, which Traefik takes for a name", r.ID).WithHint("write port: %s", port.Text())
	}
	if name := t.hiddenPortName(target, r.protocol); name != "" && name != port.Text() {
		report.Add(hiddenPort, ingress.Warning, port.Position(), r.ID, "%s goes to the first port %s of its Service, which is that of the other protocol", r.ID, target.Port).
			WithHint("write port: %s", name)
	}
}

// checkRivals reports two routes that match the same connections.
func (t *traefik) checkRivals(e *entryPoint, report *ingress.Report) {
	first := map[string]*route{}
	for _, r := range t.naming[e.name] {
		for _, rule := range r.rules {
			match := fmt.Sprint(r.protocol, r.hasTLS(), rule.Get("match").Text())
			if rival := first[match]; rival != nil && rival != r {
				report.Add(rivalRoutes, ingress.Warning, r.at(), r.ID.String()+e.name, "%s and %s match the same traffic on %s, and only one gets it", rival.ID, r.ID, e.name).
					WithHint("give one of them another entry point, or delete it")
			}
			first[match] = r
		}
	}
}

// CheckChange implements ingress.Driver.
func (t *traefik) CheckChange(before, after *ingress.Ingress, d ingress.Delta, report *ingress.Report) {
	t.checkEntryPointChange(before, after, d, t.closed(after, d), report)
	routes.CheckNamespaces(t.Site, after, d, report)
	if t.chartGateway != nil {
		t.chartGateway.CheckChange(t.gatewayPart(after), report)
	}
	for _, k := range d.Written() {
		m := after.Mappings[k]
		if at := t.droppedExternalName(m.Target); !at.IsZero() && !t.usesGateway(k, m) {
			report.Add(routes.Detached, ingress.Error, at, k, externalName, "the route for "+k.String()).
				WithHint(externalNameHint)
		}
	}
	for _, k := range slices.Concat(d.Removed, d.Retargeted) {
		switch r := t.routeOf[k]; {
		case r == nil || r.isOurs():
		case k.Host != "":
			report.Add(foreignName, ingress.Error, r.at(), k, "%s is routed by %s, which portctl did not write and does not edit", k, r.ID).
				WithHint("change or delete that route by hand")
		default:
			report.Notes = append(report.Notes, fmt.Sprintf("%s stays in %s, and no longer gets %s; delete it by hand if it has no other use", r.ID, r.at(), k))
		}
	}
}

// checkEntryPointChange applies the rules that hold for IngressRoutes and Gateways alike.
func (t *traefik) checkEntryPointChange(
	before, after *ingress.Ingress, d ingress.Delta, closed []string, report *ingress.Report,
) {
	traits := t.Traits
	if slices.ContainsFunc(d.Written(), func(k ports.Key) bool { return t.kept(k) == nil }) {
		t.noteRollout(report)
	} else {
		traits.StuckRollout = ingress.Spot{}
	}
	traits.CheckChange(before, after, d, report)
	t.CheckPairs(after, t.portChange(t.newEntryPoints(d), closed), report)
	t.checkWebsites(d, report)
	for _, k := range d.Written() {
		t.checkNewMapping(k, after, report)
	}
}

const (
	externalName     = "Traefik drops %s, as its target is an ExternalName Service"
	externalNameHint = "set providers." + crdProvider + ".allowExternalNameServices to true, or choose another Service"
)

// droppedExternalName returns where a target is made an ExternalName Service, unless Traefik takes those.
func (t *traefik) droppedExternalName(target ports.Target) fault.Position {
	if t.crds().is("allowExternalNameServices", false) {
		return fault.Position{}
	}
	return ingress.ExternalName(t.Site.Cluster, target)
}

func (t *traefik) checkNewMapping(k ports.Key, after *ingress.Ingress, report *ingress.Report) {
	target, isNew := after.Mappings[k].Target, t.kept(k) == nil
	if isNew && t.in.Service.Type == "" && t.in.OnHost.What == "" && t.newPortServices()[0] == "default" {
		report.Add(notExposed, ingress.Error, t.values.Get("service", "enabled").Position(), "off", "Traefik has no Service and no ports on the host, so nothing would reach %s", k).
			WithHint("turn its Service on; if you keep one of your own, pass --allow %s and add the port there", notExposed)
	}
	for _, r := range t.unbound {
		// A route for server names makes Traefik wait for the client's first bytes, which hangs protocols such as SMTP.
		if isNew && r.protocol == k.Protocol && (r.catchesAll() || k.Host == "") && t.takesUnbound(&entryPoint{protocol: k.Protocol}) {
			report.Add(unboundRoute, ingress.Error, r.at(), "new "+r.ID.String(), "%s has no entryPoints, so it would take the traffic of %s too", r.ID, k).
				WithHint("name its entry point in spec.entryPoints")
		}
	}
	_, numeric := ports.AsPort(target.Port)
	if numeric && k.Protocol == ports.UDP && after.Mappings[k.Twin()].Target.Plain() == target && ingress.TargetService(t.Site.Cluster, target) == nil {
		report.Notes = append(report.Notes, fmt.Sprintf("Traefik takes the first port %s of %s/%s for both protocols; if their target ports differ, map each to its port's name",
			target.Port, target.Namespace, target.Service))
	}
}
