package gatewayapi

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

const namespaceLabel = "kubernetes.io/metadata.name"

// route is a TCPRoute, UDPRoute or TLSRoute of the Gateway's cluster.
type route struct {
	*manifest.Object
	// namespace is the Gateway's where the files give the route none.
	namespace string
	spec      *yamledit.Node
}

func routeKinds() []string { return []string{"TCPRoute", "UDPRoute", "TLSRoute"} }

func (g *gateway) addRoutes(clusters ...*deploy.Cluster) {
	for _, cluster := range clusters {
		for _, kind := range routeKinds() {
			for _, o := range cluster.Objects(kind) {
				if o.Group == group && o.Doc() != nil && !isDetached(o) {
					g.routes = append(g.routes, route{o, cmp.Or(o.Namespace, g.namespace), o.Doc().Get("spec")})
				}
			}
		}
	}
}

func isDetached(o *manifest.Object) bool {
	return ingress.IsClosed(o) && len(o.Doc().Get("spec", "parentRefs").Items()) == 0
}

// leftover says what to do about a route that nothing would prune. It names one listener, and a later one of that name
// admits only its own target's namespace. There the later route overwrites this one, if it is sure to get the same name.
func (g *gateway) leftover(k ports.Key, r route) routes.Leftover {
	renamed := func(o *manifest.Object) bool { return !o.NameSet.IsZero() }
	leftover := routes.Emptied("parentRefs")
	leftover.Harmless = g.chart == nil && r.Name == g.object.Name+"-"+listenerName(k) &&
		!slices.ContainsFunc(g.Site.Cluster.In(r.namespace), renamed)
	return leftover
}

// names reports whether a parentRef, written in the given namespace, means the Gateway or ListenerSet.
func names(ref *yamledit.Node, namespace string, parent manifest.ID) bool {
	return ref.Get("name").Text() == parent.Name && cmp.Or(ref.Get("kind").Text(), "Gateway") == parent.Kind &&
		(parent.Namespace == "" || cmp.Or(ref.Get("namespace").Text(), namespace) == parent.Namespace)
}

// ref returns the parentRef by which the route asks for the listener, or nil.
func (r route) ref(l listener) *yamledit.Node {
	if r.Kind != l.protocol+"Route" {
		return nil
	}
	return r.parentRef(l)
}

// parentRef is ref for a route of any kind.
func (r route) parentRef(l listener) *yamledit.Node {
	for _, ref := range r.spec.Get("parentRefs").Items() {
		matches := func(field, want string) bool { return ref.Get(field) == nil || ref.Get(field).Text() == want }
		if names(ref, r.namespace, l.parent) && matches("sectionName", l.name) && matches("port", l.inPod.String()) {
			return ref
		}
	}
	return nil
}

// attached returns the routes that ask for the listener and that it admits.
func (g *gateway) attached(l listener) []route {
	var found []route
	for _, r := range g.routes {
		// Where the repo does not show the namespaces, a route that names the listener is taken at its word.
		if ref := r.ref(l); ref != nil && (g.admitsRoute(l, r) || !g.certain() && ref.Get("sectionName") != nil) {
			found = append(found, r)
		}
	}
	return found
}

func (g *gateway) admitsRoute(l listener, r route) bool {
	kinds := l.Get("allowedRoutes", "kinds").Items()
	return g.admits(l.Get("allowedRoutes", "namespaces"), "Same", l.parent.Namespace, r.namespace) &&
		(len(kinds) == 0 || slices.ContainsFunc(kinds, func(k *yamledit.Node) bool { return k.Get("kind").Text() == r.Kind }))
}

// admits applies a `namespaces` field, written in the namespace own. What the repo does not show counts as a match.
func (g *gateway) admits(namespaces *yamledit.Node, byDefault, own, namespace string) bool {
	switch cmp.Or(namespaces.Get("from").Text(), byDefault) {
	case "None":
		return false
	case "Same":
		return own == namespace || own == ""
	case "Selector":
		return g.selects(namespaces.Get("selector"), namespace)
	}
	return true
}

func (g *gateway) selects(selector *yamledit.Node, namespace string) bool {
	object := g.Site.Cluster.Find("Namespace", "", namespace)
	// is reports whether a label has one of the values, and whether the repo can tell.
	is := func(label string, values ...*yamledit.Node) (is, known bool) {
		value := namespace
		if label != namespaceLabel {
			if object == nil {
				return false, false
			}
			value = object.Doc().Get("metadata", "labels", label).Text()
		}
		is = slices.ContainsFunc(values, func(n *yamledit.Node) bool { return n.Text() == value || ports.IsTemplate(n.Text()) })
		return is, !ports.IsTemplate(value)
	}
	for _, e := range selector.Get("matchLabels").Entries() {
		if is, known := is(e.Key.Text(), e.Value); known && !is {
			return false
		}
	}
	for _, e := range selector.Get("matchExpressions").Items() {
		is, known := is(e.Get("key").Text(), e.Get("values").Items()...)
		if operator := e.Get("operator").Text(); known && (operator == "In" && !is || operator == "NotIn" && is) {
			return false
		}
	}
	return true
}

// ownRoute returns the route that portctl wrote for the key. Its listener may be gone.
func (g *gateway) ownRoute(k ports.Key) (route, bool) {
	l := g.newListener(k)
	for _, r := range g.routes {
		if r.ref(l) != nil && routes.Managed(r.Object) && strings.HasSuffix(r.writtenName(), "-"+l.name) {
			return r, true
		}
	}
	return route{}, false
}

func (r route) writtenName() string { return manifest.IDOf(routes.Written(r.Object)).Name }

func (r route) at() fault.Position { return routes.Written(r.Object).Position() }

// addedTo reports whether the route does more than portctl wrote it to do.
func (r route) addedTo() bool {
	rules := r.spec.Get("rules").Items()
	return !routes.HasOnly(r.spec, "parentRefs", "hostnames", "rules") || len(r.spec.Get("hostnames").Items()) > 1 || len(r.spec.Get("parentRefs").Items()) != 1 ||
		len(rules) != 1 || len(rules[0].Get("backendRefs").Items()) != 1
}

func (r route) backend() *yamledit.Node {
	for _, rule := range r.spec.Get("rules").Items() {
		if refs := rule.Get("backendRefs").Items(); len(refs) > 0 {
			return refs[0]
		}
	}
	return nil
}

func (r route) target() string {
	ref := r.backend()
	if ref == nil {
		return ""
	}
	text := ref.Get("name").Text() + ":" + ref.Get("port").Text()
	if namespace := cmp.Or(ref.Get("namespace").Text(), r.namespace); namespace != "" {
		return namespace + "/" + text
	}
	return text
}
