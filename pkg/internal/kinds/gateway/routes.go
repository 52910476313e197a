package gateway

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

const (
	managedByLabel = "app.kubernetes.io/managed-by"
	manager        = "portctl"
)

// route is a TCPRoute or UDPRoute in one of the Gateway's files.
type route struct {
	ingress.Object
	file string
	doc  *yamledit.Node
}

func routeKind(p ports.Protocol) string { return p.Upper() + "Route" }

func (g *gateway) routeName(k ports.Key) string { return g.in.Name + "-" + listenerName(k) }

func (g *gateway) readRoutes(files ingress.Files) error {
	for _, path := range g.routeFiles {
		file, err := files.YAML(path)
		if err != nil {
			return err
		}
		g.in.Sealed = cmp.Or(g.in.Sealed, files.Sealed(path))
		for _, doc := range file.Docs() {
			if api, o := ingress.ObjectOf(doc); api == group && (o.Kind == "TCPRoute" || o.Kind == "UDPRoute") {
				o.Namespace = cmp.Or(o.Namespace, g.namespace)
				g.routes = append(g.routes, route{o, path, doc})
			}
		}
	}
	return nil
}

// ownRoute returns the route that portctl wrote for the key. Its listener may be gone.
func (g *gateway) ownRoute(k ports.Key) (route, bool) {
	name := g.routeName(k)
	for _, r := range g.routes {
		if r.Name == name && r.managed() && g.serves(r, k, listenerName(k)) {
			return r, true
		}
	}
	return route{}, false
}

// serves reports whether the route attaches to the listener.
func (g *gateway) serves(r route, k ports.Key, listener string) bool {
	return r.Kind == routeKind(k.Protocol) && slices.ContainsFunc(r.doc.Get("spec", "parentRefs").Items(), func(ref *yamledit.Node) bool {
		matches := func(field, want string) bool { return ref.Get(field) == nil || ref.Get(field).Text() == want }
		namespace := cmp.Or(ref.Get("namespace").Text(), r.Namespace)
		return ref.Get("name").Text() == g.in.Name && (g.namespace == "" || namespace == g.namespace) &&
			matches("kind", "Gateway") && matches("sectionName", listener) && matches("port", k.Port.String())
	})
}

func (r route) managed() bool {
	return r.doc.Get("metadata", "labels", managedByLabel).Text() == manager
}

func (r route) backend() *yamledit.Node {
	for _, rule := range r.doc.Get("spec", "rules").Items() {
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
	if namespace := cmp.Or(ref.Get("namespace").Text(), r.Namespace); namespace != "" {
		return namespace + "/" + text
	}
	return text
}
