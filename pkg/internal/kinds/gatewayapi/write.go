package gatewayapi

import (
	"cmp"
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
	var inPod map[ports.Key]ports.Port
	if g.proxy != nil {
		inPod = g.proxy.Write(g.in, after, changes)
	} else {
		g.annotate(ingress.Diff(g.in, after).Annotated, after.Service.Annotations, changes)
	}
	gone, added := g.writeRoutes(after, changes, w)
	for _, l := range gone {
		g.removeListener(l, changes)
	}
	for _, k := range added {
		l := g.newListener(k)
		if l.inPod = cmp.Or(inPod[k], l.inPod); changes.Once(g.in.Position.String(), l.name) {
			g.addListener(listenerValue(l, after.Mappings[k].Target), changes)
		}
	}
}

// writeRoutes returns the listeners that must go with the change, and the keys that need a new one.
func (g *gateway) writeRoutes(after *ingress.Ingress, changes *repofiles.Changes, w *routes.Writer) (gone []listener, added []ports.Key) {
	d := ingress.Diff(g.in, after)
	for _, k := range d.Removed {
		gone = append(gone, g.remove(k, w)...)
	}
	for _, k := range d.Written() {
		m := after.Mappings[k]
		if g.retargets(k, m) {
			g.retarget(k, m.Target, changes)
			g.changePolicy(k, m, changes, w)
			continue
		}
		gone, added = append(gone, g.remove(k, w)...), append(added, k)
		place, _ := g.place(k, m) // Admit has found it
		w.Add(place, g.id().String()+listenerName(k), g.routeValue(k, m.Target))
		if m.Sources != ports.Anybody {
			g.addPolicy(place, g.routeName(k, m.Target), m, w)
		}
	}
	return gone, added
}

// retargets reports whether portctl's listener and route can change in place, so that comments and added fields stay.
func (g *gateway) retargets(k ports.Key, m ingress.Mapping) bool {
	was := g.in.Mappings[k]
	r, _ := g.ownRoute(k)
	l, _ := g.named(listenerName(k))
	if !was.Known() || was.HandWritten || g.isUnopened(l) || m.Route.File != "" && m.Route.File != r.File() || !g.MayEdit(r.File()) {
		return false
	}
	if was.Target.Namespace == m.Target.Namespace {
		return true
	}
	if was.Sources != ports.Anybody || m.Sources != ports.Anybody {
		return false
	}
	place, err := g.place(k, m)
	// A reference without a namespace would move along with the route.
	return err == nil && g.chart == nil && place.File == r.File() && r.ref(l).Get("namespace") != nil && r.backend().Get("namespace") == nil &&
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

// remove deletes the route that portctl wrote for the key, unless somebody has added to it, and returns the key's listeners.
func (g *gateway) remove(k ports.Key, w *routes.Writer) []listener {
	if r, ok := g.ownRoute(k); ok && !r.addedTo() && g.MayChange(r.File()) {
		leftover := g.leftover(k, r)
		if policy := g.ownPolicy(r); policy != nil {
			g.removePolicy(policy, w)
			leftover.Harmless = false // its listener may go later than its list
		}
		w.Remove(r.Object, leftover)
	}
	return slices.DeleteFunc(slices.Clone(g.listeners), func(l listener) bool { return l.key() != k })
}

// listenerValue admits routes of the target's namespace only. So no other namespace can take the port, or the server name.
func listenerValue(l listener, t ports.Target) yamledit.Value {
	text, object := yamledit.TextField, yamledit.MapField
	fields := []yamledit.Field{text("name", l.name), text("protocol", l.protocol), yamledit.IntField("port", int(l.inPod))}
	if l.hostname != "" {
		fields = append(fields, text("hostname", l.hostname), object("tls", text("mode", "Passthrough")))
	}
	return yamledit.MapOf(append(fields, object("allowedRoutes", yamledit.Field{Key: "namespaces", Value: OnlyFrom(t.Namespace)}))...)
}

func (g *gateway) routeValue(k ports.Key, t ports.Target) yamledit.Value {
	text, listOfOne, l := yamledit.TextField, yamledit.OneItemField, g.newListener(k)
	parent := []yamledit.Field{text("name", g.object.Name), text("namespace", g.namespace), text("sectionName", l.name)}
	service := backend(t)
	// Argo CD takes the defaults that the API server adds for a difference.
	if g.Target.Any("under Argo CD", func(c *ingress.Candidate) bool { return c.Cluster.Deployer == deploy.ArgoCD }) {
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
