package traefik

import (
	"cmp"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// middlewareKind holds a route's list of clients. portctl's has the name of its route, and follows that in its file.
const middlewareKind = "MiddlewareTCP"

// middleware returns the one that a reference means, or nil.
func (t *traefik) middleware(kind, namespace, name string) *manifest.Object {
	if name == "" {
		return nil
	}
	if t.middlewares[kind] == nil {
		t.middlewares[kind] = map[string]*manifest.Object{}
		for _, o := range t.objects(kind, "") {
			t.middlewares[kind][cmp.Or(o.Namespace, t.Namespace)+"-"+o.Name] = o
		}
	}
	if qualified, ok := strings.CutSuffix(name, "@kubernetescrd"); ok {
		return t.middlewares[kind][qualified]
	}
	return t.middlewares[kind][namespace+"-"+name]
}

// allowList returns a middleware's ranges, or nil.
func allowList(middleware *yamledit.Node) *yamledit.Node {
	spec := middleware.Get("spec")
	return cmp.Or(spec.Get("ipAllowList"), spec.Get("ipWhiteList")).Get("sourceRange")
}

// namesOnlyItsList reports whether a route of one rule has no middleware but the one of its own name.
func (r *route) namesOnlyItsList() bool {
	refs := r.rules[0].Get("middlewares").Items()
	return len(refs) == 0 || len(refs) == 1 && routes.HasOnly(refs[0], "name") && refs[0].Get("name").Text() == r.Name
}

// ownList returns the middleware of portctl's that has a route's name, or nil.
func (t *traefik) ownList(namespace, name string) *manifest.Object {
	if o := t.middleware(middlewareKind, namespace, name); o != nil && routes.Managed(o) && t.Target.MayEdit(o.File()) {
		return o
	}
	return nil
}

func (t *traefik) admitList(k ports.Key, m ingress.Mapping) error {
	name := t.routeName(k)
	switch other := t.middleware(middlewareKind, m.Target.Namespace, name); {
	case m.Sources == ports.Anybody:
	case k.Protocol == ports.UDP:
		return ingress.NoSourceRanges(k, m, "Traefik has no list of clients for UDP").In(t.in.Position)
	case t.usesGateway(k, m):
		return ingress.NoSourceRanges(k, m, "it goes through the chart's Gateway, whose routes have no list of clients").
			In(t.in.Position)
	case other != nil && t.ownList(m.Target.Namespace, name) == nil:
		return fault.New(fault.Refused, "there is already a %s", other.ID).In(routes.Written(other).Position()).
			WithHint("remove or rename that middleware")
	}
	return nil
}

// removeRoute takes a route of portctl's out, with its list. Without the route, a list that stays does nothing.
func (t *traefik) removeRoute(r *route, w *routes.Writer) {
	w.Remove(r.Object, routes.Emptied("routes"))
	if list := t.ownList(r.namespace, r.Name); list != nil {
		w.Remove(list, routes.Leftover{})
	}
}

// changeList gives a route that stays in its place other ranges, or none.
func (t *traefik) changeList(k ports.Key, m ingress.Mapping, changes *repofiles.Changes, w *routes.Writer) {
	r := t.routeOf[k]
	rule, list := r.rules[0].Written(), t.ownList(r.namespace, r.Name)
	switch {
	case m.Sources == t.in.Mappings[k].Sources:
		return
	case m.Sources == ports.Anybody:
		changes.Of(rule).Delete(rule, []string{"middlewares"})
		if list != nil {
			w.Remove(list, routes.Leftover{})
		}
		return
	case list != nil && allowList(routes.Written(list)) != nil:
		field := allowList(routes.Written(list)).Parent()
		changes.Of(field).Set(field, []string{"sourceRange"}, ingress.ListOf(m.Sources))
	default:
		t.addList(routes.Place{File: r.File()}, r.namespace, r.Name, m.Sources, w)
	}
	if rule.Get("middlewares") == nil {
		changes.Of(rule).Set(rule, []string{"middlewares"}, listReference(r.Name).Value)
	}
}

func listReference(name string) yamledit.Field {
	return yamledit.OneItemField("middlewares", yamledit.TextField("name", name))
}

// addList writes a middleware into its route's file. Traefik drops a route whose middleware has not arrived.
func (t *traefik) addList(place routes.Place, namespace, name string, sources ports.Sources, w *routes.Writer) {
	field := "ipAllowList"
	if t.version.before(allowListRenamed) {
		field = "ipWhiteList"
	}
	object := routes.Object{Group: t.apiGroup(), Kind: middlewareKind, Name: name, Target: ports.Target{Namespace: namespace}}
	w.Add(place.For(object), middlewareKind+" "+namespace+"/"+name, yamledit.MapOf(
		yamledit.TextField("apiVersion", object.Group+"/v1alpha1"), yamledit.TextField("kind", middlewareKind),
		routes.LabelledMetadata(name, namespace, yamledit.TextFields(t.crds().wantedLabels())),
		yamledit.MapField("spec", yamledit.MapField(field, yamledit.Field{Key: "sourceRange", Value: ingress.ListOf(sources)})),
	))
}
