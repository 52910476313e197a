package traefik

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// Write implements ingress.Driver.
func (t *traefik) Write(after *ingress.Ingress, changes *repofiles.Changes) {
	d := ingress.Diff(t.in, after)
	w := routes.NewWriter(t.Site, changes)
	defer w.Close()
	opened := t.writeEntryPoints(after, d, t.closed(after, d), changes)
	for _, k := range d.Removed {
		if r := t.routeOf[k]; r != nil && r.isOurs() && t.placer.MayChange(r.File()) {
			t.removeRoute(r, w)
		}
	}
	for _, k := range d.Written() {
		if m := after.Mappings[k]; !t.usesGateway(k, m) {
			t.writeRoute(k, m, cmp.Or(opened[plain(k)], t.kept(k)), changes, w)
		}
	}
	if t.chartGateway != nil {
		t.writeChartGateway(after, opened, changes, w)
	}
}

// writeEntryPoints brings the values in line with a change, and returns the new entry points by their plain keys.
func (t *traefik) writeEntryPoints(after *ingress.Ingress, d ingress.Delta, closed []string, changes *repofiles.Changes) map[ports.Key]*entryPoint {
	for _, name := range d.Annotated {
		t.Set(changes, yamledit.String(after.Service.Annotations[name]), "service", "annotations", name)
	}
	t.writeDefaults(d, changes)
	opened := t.openPorts(after, d, changes)
	t.WritePairs(after, t.portChange(opened, closed), changes)
	if len(opened)+len(closed) > 0 && t.needsStrategy() {
		t.writeStrategy(changes)
	}
	for _, k := range d.Pinned {
		if e := t.entryPointOf(k); e != nil && opened[k] == nil {
			t.Set(changes, yamledit.Int(int(after.Pins[k].NodePort)), "ports", e.name, "nodePort")
		}
	}
	for _, k := range d.Unpinned {
		if e := t.entryPointOf(k); e != nil && t.opened(e) && !slices.Contains(closed, e.name) {
			t.Delete(changes, "ports", e.name, "nodePort")
		}
	}
	t.DeleteEntries(changes, closed, len(opened)+len(t.joined(d)) > 0, "ports")
	return opened
}

// closed returns the names of the entry points that go: portctl's with their last route, and any that is removed by force.
func (t *traefik) closed(after *ingress.Ingress, d ingress.Delta) []string {
	var names []string
	for _, k := range slices.Concat(d.Removed, d.Retargeted) {
		e, unused := t.entryPointOf(k), !after.Serves(plain(k))
		forced := k.Host == "" && t.in.Mappings[k].HandWritten && (t.kept(k) == nil || unused)
		if (forced || unused && t.opened(e)) && !t.keepsListener(e, t.isCharts, d) && !slices.Contains(names, e.name) {
			names = append(names, e.name)
		}
	}
	return names
}

// newEntryPoints returns one for each new mapping that has none, by their plain keys.
func (t *traefik) newEntryPoints(d ingress.Delta) map[ports.Key]*entryPoint {
	opened := map[ports.Key]*entryPoint{}
	var o *opener
	for _, k := range d.Written() {
		if t.kept(k) != nil || opened[plain(k)] != nil {
			continue
		}
		if o == nil {
			o = t.newOpener()
		}
		opened[plain(k)] = o.open(k)
	}
	return opened
}

// openPorts writes the new entry points, and returns them.
func (t *traefik) openPorts(after *ingress.Ingress, d ingress.Delta, changes *repofiles.Changes) map[ports.Key]*entryPoint {
	opened := t.newEntryPoints(d)
	for _, k := range d.Written() {
		if e := opened[plain(k)]; e != nil && changes.Once(t.in.Position.String(), "entry point "+e.name) {
			t.Set(changes, t.entryPointValue(e, after.Pins[plain(k)], after.Mappings[k]), "ports", e.name)
		}
	}
	return opened
}

func (t *traefik) writeRoute(k ports.Key, m ingress.Mapping, e *entryPoint, changes *repofiles.Changes, w *routes.Writer) {
	if accept := m.Target.AcceptProxy; k.Host == "" && t.opened(e) && accept && (!t.acceptsProxy(e) || m.Trusts != t.writtenPeers(e)) {
		t.Set(changes, proxyField(m.Trusts).Value, "ports", e.name, "proxyProtocol")
	} else if k.Host == "" && t.opened(e) && !accept {
		t.Delete(changes, "ports", e.name, "proxyProtocol")
	}
	if t.retargets(k, m) {
		t.changeList(k, m, changes, w)
		service := t.routeOf[k].rules[0].service().Written()
		if !m.Target.SendProxy {
			changes.Of(service).Delete(service, []string{"proxyProtocol"})
		}
		for _, f := range t.serviceFields(k, m.Target) {
			if f.Key != "proxyProtocol" || service.Get(f.Key) == nil {
				changes.Of(service).Set(service, []string{f.Key}, f.Value)
			}
		}
		return
	}
	for _, r := range t.routes {
		if t.replaces(k, r) && t.placer.MayChange(r.File()) {
			t.removeRoute(r, w)
		}
	}
	place, _ := t.place(t.newRoute(k, m)) // Admit has found it
	w.Add(place, place.Namespace()+"/"+t.routeName(k), t.routeValue(k, m, e, place.Namespace()))
	if m.Sources != ports.Anybody {
		t.addList(place, place.Namespace(), t.routeName(k), m.Sources, w)
	}
}

// retargets reports whether portctl's route can change in place, so that comments and added fields stay.
func (t *traefik) retargets(k ports.Key, m ingress.Mapping) bool {
	r := t.routeOf[k]
	return r != nil && r.isOurs() && t.placer.MayChange(r.File()) && (m.Route.File == "" || m.Route.File == r.File()) &&
		t.in.Mappings[k].Target.Namespace == m.Target.Namespace &&
		r.annotation(numberAnnotation) == "" && t.hiddenPortName(m.Target, k.Protocol) == ""
}

func (t *traefik) routeValue(k ports.Key, m ingress.Mapping, e *entryPoint, namespace string) yamledit.Value {
	text, target := yamledit.TextField, m.Target
	annotations := map[string]string{}
	var spec, rule, more []yamledit.Field
	// Only Traefik 3.7 reads the field, so it takes a route that has it to show that it works.
	if slices.ContainsFunc(t.routes, func(r *route) bool { return r.spec.Get("ingressClassName") != nil }) && t.class() != "" {
		spec = append(spec, text("ingressClassName", t.class()))
	} else if t.class() != "" {
		annotations[classAnnotation] = t.class()
	}
	if t.looksWritten(e) && !t.opened(e) {
		annotations[reusedAnnotation] = "true"
	}
	if t.hiddenPortName(target, k.Protocol) != "" {
		annotations[numberAnnotation] = target.Port
	}
	if len(annotations) > 0 {
		more = append(more, yamledit.MapField("annotations", yamledit.TextFields(annotations)...))
	}
	if k.Protocol == ports.TCP {
		rule = append(rule, text("match", "HostSNI(`"+cmp.Or(k.Host, "*")+"`)"))
	}
	if m.Sources != ports.Anybody {
		rule = append(rule, listReference(t.routeName(k)))
	}
	service := t.serviceFields(k, target)
	if namespace != target.Namespace {
		service = slices.Insert(service, 1, text("namespace", target.Namespace))
	}
	spec = append(spec,
		yamledit.Field{Key: "entryPoints", Value: yamledit.ListOf(yamledit.String(e.name))},
		yamledit.OneItemField("routes", append(rule, yamledit.OneItemField("services", service...))...),
	)
	if k.Host != "" {
		spec = append(spec, yamledit.MapField("tls", yamledit.BoolField("passthrough", true)))
	}
	return yamledit.MapOf(
		text("apiVersion", t.apiGroup()+"/v1alpha1"), text("kind", routeKind(k.Protocol)),
		routes.LabelledMetadata(t.routeName(k), namespace, yamledit.TextFields(t.crds().wantedLabels()), more...),
		yamledit.MapField("spec", spec...),
	)
}

func (t *traefik) serviceFields(k ports.Key, target ports.Target) []yamledit.Field {
	// Traefik takes a quoted number for a name.
	port := yamledit.TextField("port", cmp.Or(t.hiddenPortName(target, k.Protocol), target.Port))
	if number, ok := ports.AsPort(cmp.Or(t.hiddenPortName(target, k.Protocol), target.Port)); ok {
		port = yamledit.IntField("port", int(number))
	}
	fields := []yamledit.Field{yamledit.TextField("name", target.Service), port}
	if target.SendProxy {
		// Version 1 is what ingress-nginx sends, so a target notices no migration.
		fields = append(fields, yamledit.MapField("proxyProtocol", yamledit.IntField("version", 1)))
	}
	return fields
}

// apiGroup goes by the chart's version, and where that reads both or is not known, by the repo's other routes.
func (t *traefik) apiGroup() string {
	if t.version.from(onlyNewGroup) {
		return apiGroup
	}
	if t.version.before(newGroup) {
		return oldAPIGroup
	}
	group := apiGroup
	for _, cluster := range t.clusters {
		for _, kind := range []string{"IngressRouteTCP", "IngressRouteUDP", "IngressRoute"} {
			for _, o := range cluster.Objects(kind) {
				if o.Group == apiGroup {
					return apiGroup
				}
				// With no version to go by, an old route may be one that nobody has noticed to be dead.
				if o.Group == oldAPIGroup && t.version.before(onlyNewGroup) {
					group = oldAPIGroup
				}
			}
		}
	}
	return group
}
