package gateway

import (
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// admittedPath leads from one of portctl's listeners to the namespace that it admits.
func admittedPath() []string {
	return []string{"allowedRoutes", "namespaces", "selector", "matchLabels", namespaceLabel}
}

// Write implements ingress.Driver.
func (g *gateway) Write(after *ingress.Ingress, changes *repofiles.Changes) {
	w := routes.NewWriter(g.Site, changes)
	defer w.Close()
	d := ingress.Diff(g.in, after)
	for _, name := range d.Annotated {
		changes.Of(g.own).Set(g.own, []string{"spec", "infrastructure", "annotations", name}, yamledit.String(after.Service.Annotations[name]))
	}
	for _, k := range d.Removed {
		g.remove(k, changes, w)
	}
	for _, k := range d.Written() {
		m := after.Mappings[k]
		if g.retargets(k, m) {
			g.retarget(k, m.Target, changes)
			continue
		}
		g.remove(k, changes, w)
		if changes.Once(g.in.Position.String(), listenerName(k)) {
			changes.Of(g.own).Append(g.own, []string{"spec", "listeners"}, listenerValue(g.newListener(k), m.Target))
		}
		place, _ := g.place(k, m) // Admit has found it
		w.Add(place, g.id().String()+listenerName(k), g.routeValue(k, m.Target))
	}
}

// retargets reports whether portctl's listener and route can change in place, so that comments and added fields stay.
func (g *gateway) retargets(k ports.Key, m ingress.Mapping) bool {
	was := g.in.Mappings[k]
	r, _ := g.ownRoute(k)
	if !was.Known() || was.Foreign || m.Route.File != "" && m.Route.File != r.File() || !g.MayEdit(r.File()) {
		return false
	}
	if was.Target.Namespace == m.Target.Namespace {
		return true
	}
	l, _ := g.named(listenerName(k))
	place, err := g.place(k, m)
	// A reference without a namespace would move along with the route.
	return err == nil && place.File == r.File() && r.ref(l).Get("namespace") != nil && r.backend().Get("namespace") == nil &&
		l.Get(admittedPath()...) != nil && r.writtenName() == g.routeName(k, m.Target)
}

func (g *gateway) retarget(k ports.Key, target ports.Target, changes *repofiles.Changes) {
	r, _ := g.ownRoute(k)
	if g.in.Mappings[k].Target.Namespace != target.Namespace {
		l, _ := g.named(listenerName(k))
		changes.Of(l.Node).Set(l.Written(), admittedPath(), yamledit.String(target.Namespace))
		changes.File(r.File()).Set(routes.Written(r.Object), []string{"metadata", "namespace"}, yamledit.String(target.Namespace))
	}
	for _, f := range backend(target) {
		changes.Of(r.backend()).Set(r.backend().Written(), []string{f.Key}, f.Value)
	}
}

// remove deletes the key's listener, and the route that portctl wrote for it unless somebody has added to that.
func (g *gateway) remove(k ports.Key, changes *repofiles.Changes, w *routes.Writer) {
	for _, l := range g.listeners {
		if item := l.Written(); l.key() == k && item.Parent().Kind() == yamledit.List && g.Target.MayEdit(item.Position().File) {
			changes.Of(item).RemoveItem(item)
		}
	}
	if r, ok := g.ownRoute(k); ok && !r.addedTo() && g.Target.MayEdit(r.File()) {
		w.Remove(r.Object)
	}
}

// listenerValue admits routes of the target's namespace only. So no other namespace can take the port, or the server name.
func listenerValue(l listener, t ports.Target) yamledit.Value {
	text, object := yamledit.TextField, yamledit.MapField
	fields := []yamledit.Field{text("name", l.name), text("protocol", l.protocol), yamledit.IntField("port", int(l.port))}
	if l.hostname != "" {
		fields = append(fields, text("hostname", l.hostname), object("tls", text("mode", "Passthrough")))
	}
	return yamledit.MapOf(append(fields, object("allowedRoutes", object("namespaces",
		text("from", "Selector"),
		object("selector", object("matchLabels", text(namespaceLabel, t.Namespace))),
	)))...)
}

func (g *gateway) routeValue(k ports.Key, t ports.Target) yamledit.Value {
	text, listOfOne, l := yamledit.TextField, yamledit.OneItemField, g.newListener(k)
	parent := []yamledit.Field{text("name", g.object.Name), text("namespace", g.namespace), text("sectionName", l.name)}
	service := backend(t)
	// Argo CD takes the defaults that the API server adds for a difference.
	if slices.ContainsFunc(g.Target.Reach, func(c *ingress.Candidate) bool { return c.Cluster.Deployer == deploy.ArgoCD }) {
		parent = slices.Concat([]yamledit.Field{text("group", group), text("kind", "Gateway")}, parent)
		service = slices.Concat([]yamledit.Field{text("group", ""), text("kind", "Service")}, service, []yamledit.Field{yamledit.IntField("weight", 1)})
	}
	spec := []yamledit.Field{listOfOne("parentRefs", parent...)}
	if k.Host != "" {
		spec = append(spec, yamledit.Field{Key: "hostnames", Value: yamledit.ListOf(yamledit.String(k.Host))})
	}
	version, _ := g.routeVersion(l.protocol)
	return yamledit.MapOf(
		text("apiVersion", group+"/"+version),
		text("kind", l.protocol+"Route"),
		routes.Metadata(g.routeName(k, t), t.Namespace),
		yamledit.MapField("spec", append(spec, listOfOne("rules", listOfOne("backendRefs", service...)))...),
	)
}

func backend(t ports.Target) []yamledit.Field {
	port, _ := ports.AsPort(t.Port)
	return []yamledit.Field{yamledit.TextField("name", t.Service), yamledit.IntField("port", int(port))}
}
