package gateway

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// Admit implements ingress.Driver.
func (g *gateway) Admit(k ports.Key, m ingress.Mapping) error {
	t := m.Target
	if _, numeric := ports.AsPort(t.Port); !numeric {
		return fault.New(fault.Refused, "a route takes the Service's port by number, and %q is a named port", t.Port).
			WithHint("give the number that has this name in the Service: %s/%s:NUMBER", t.Namespace, t.Service)
	}
	if t.Proxied() {
		return fault.New(fault.Refused, "the Gateway API has no field for the PROXY protocol").
			WithHint("map it without PROXY, and turn that on in your implementation's policy, " +
				"such as Envoy Gateway's ClientTrafficPolicy or BackendTrafficPolicy")
	}
	if n := g.names[listenerName(k)]; n != nil && !g.in.Has(k) {
		return fault.New(fault.Refused, "a listener on another port or protocol is already called %s", listenerName(k)).
			At(g.in.File, n.Line()).WithHint("rename that listener, or choose another port")
	}
	own, _ := g.ownRoute(k)
	wanted := ingress.Object{Kind: routeKind(k.Protocol), Name: g.routeName(k), Namespace: t.Namespace}
	for _, r := range g.routes {
		if r.Object == wanted && r.doc != own.doc {
			return fault.New(fault.Refused, "there is already a hand-written %s", wanted).At(r.file, r.doc.Line()).
				WithHint("remove or rename that route")
		}
	}
	return g.admitNamespace(t.Namespace)
}

// Write implements ingress.Driver.
func (g *gateway) Write(after *ingress.Ingress, changes *repofiles.Changes) {
	editor := changes.File(g.in.File)
	d := ingress.Diff(g.in, after)
	for _, name := range d.Annotated {
		editor.Set(g.doc, []string{"spec", "infrastructure", "annotations", name}, yamledit.String(after.Service.Annotations[name]))
	}
	for _, k := range d.Removed {
		g.remove(k, changes)
	}
	for _, k := range d.Written() {
		target := after.Mappings[k].Target
		if g.retarget(k, target, changes) {
			continue
		}
		g.remove(k, changes)
		editor.Append(g.doc, []string{"spec", "listeners"}, g.listener(k, target))
		changes.File(g.routesFile()).AppendDoc(g.route(k, target))
	}
}

// retarget changes portctl's listener and route in place, so that comments and added fields stay.
// It reports false where they have to be written anew.
func (g *gateway) retarget(k ports.Key, target ports.Target, changes *repofiles.Changes) bool {
	was := g.in.Mappings[k]
	if !was.Known() || was.Foreign {
		return false
	}
	r, _ := g.ownRoute(k)
	if was.Target.Namespace != target.Namespace {
		listener := g.names[listenerName(k)]
		// A reference without a namespace would move along with the route.
		relative := slices.ContainsFunc(r.doc.Get("spec", "parentRefs").Items(), func(ref *yamledit.Node) bool { return ref.Get("namespace") == nil })
		if relative || r.file != g.routesFile() || r.backend().Get("namespace") != nil || listener.Get(admittedPath()...) == nil {
			return false
		}
		changes.File(g.in.File).Set(listener, admittedPath(), yamledit.String(target.Namespace))
		changes.File(r.file).Set(r.doc, []string{"metadata", "namespace"}, yamledit.String(target.Namespace))
	}
	for _, f := range backend(target) {
		changes.File(r.file).Set(r.backend(), []string{f.Key}, f.Value)
	}
	return true
}

// remove deletes the key's listener and portctl's route for it. Hand-written routes stay.
func (g *gateway) remove(k ports.Key, changes *repofiles.Changes) {
	for _, listener := range g.listeners[k] {
		changes.File(g.in.File).RemoveItem(listener)
	}
	if r, ok := g.ownRoute(k); ok {
		changes.File(r.file).RemoveDoc(r.doc)
	}
}

// listener admits routes of the target's namespace only.
func (g *gateway) listener(k ports.Key, t ports.Target) yamledit.Value {
	return yamledit.MapOf(
		text("name", listenerName(k)),
		text("protocol", k.Protocol.Upper()),
		yamledit.Field{Key: "port", Value: yamledit.Int(int(k.Port))},
		object("allowedRoutes", object("namespaces",
			text("from", "Selector"),
			object("selector", object("matchLabels", text(namespaceLabel, t.Namespace))),
		)),
	)
}

func (g *gateway) route(k ports.Key, t ports.Target) yamledit.Value {
	return yamledit.MapOf(
		text("apiVersion", group+"/"+cmp.Or(g.settings.RouteVersion, "v1")),
		text("kind", routeKind(k.Protocol)),
		object("metadata", text("name", g.routeName(k)), text("namespace", t.Namespace), object("labels", text(managedByLabel, manager))),
		object("spec",
			listOfOne("parentRefs", text("name", g.in.Name), text("namespace", g.namespace), text("sectionName", listenerName(k))),
			listOfOne("rules", listOfOne("backendRefs", backend(t)...)),
		),
	)
}

func backend(t ports.Target) []yamledit.Field {
	port, _ := ports.AsPort(t.Port)
	return []yamledit.Field{text("name", t.Service), {Key: "port", Value: yamledit.Int(int(port))}}
}

func text(key, value string) yamledit.Field {
	return yamledit.Field{Key: key, Value: yamledit.String(value)}
}

func object(key string, fields ...yamledit.Field) yamledit.Field {
	return yamledit.Field{Key: key, Value: yamledit.MapOf(fields...)}
}

func listOfOne(key string, fields ...yamledit.Field) yamledit.Field {
	return yamledit.Field{Key: key, Value: yamledit.ListOf(yamledit.MapOf(fields...))}
}
