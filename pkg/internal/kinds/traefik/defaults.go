package traefik

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

const routerAnnotation = "traefik.ingress.kubernetes.io/router."

func (t *traefik) isDefault(e *entryPoint) bool {
	argument, _ := t.argument("entrypoints", e.name, "asDefault")
	return argument == "true" || helm.IsTrue(e.Get("asDefault"))
}

func (t *traefik) marksDefaults() bool { return slices.ContainsFunc(t.entryPoints, t.isDefault) }

// takesUnbound reports whether routes that name no entry point go to this one.
func (t *traefik) takesUnbound(e *entryPoint) bool {
	return e.protocol == ports.UDP || t.isDefault(e) || !t.marksDefaults()
}

// website is an HTTP route that names no entry point, and so joins every default one.
type website struct {
	ingress.Spot
	tls bool
}

// websites returns those that the manifests and the values of charts show.
func (t *traefik) websites() []website {
	return ingress.Remember(t.Site, "websites of "+t.Home().At.String(), func() []website {
		var all []website
		for _, o := range t.objects("IngressRoute", "") {
			r := &route{Object: o, spec: o.Doc().Get("spec"), namespace: cmp.Or(o.Namespace, t.Namespace)}
			if len(r.entryPoints()) == 0 && t.passesOver(r) == "" {
				all = append(all, website{chart.Spot("the "+o.String(), r.spec.Key()), r.hasTLS()})
			}
		}
		if !(provider{t, ingressProvider}).is("enabled", true) {
			return all
		}
		add := func(what string, annotations, spec *yamledit.Node) {
			class := cmp.Or(spec.Get("ingressClassName"), spec.Get("className"), annotations.Get(classAnnotation))
			if annotations.Get(routerAnnotation+"entrypoints") == nil && t.takesIngressClass(class.Text()) {
				tls := yamledit.Mentions(annotations, routerAnnotation+"tls")
				all = append(all, website{chart.Spot(what, cmp.Or(spec.Key(), spec)), tls})
			}
		}
		for _, o := range t.objects("Ingress", "") {
			add("the "+o.String(), o.Doc().Get("metadata", "annotations"), o.Doc().Get("spec"))
		}
		for _, r := range t.Site.Releases {
			for _, n := range ingressValues(r.Values, false) {
				add("an Ingress of the "+r.ID.String(), n.Get("annotations"), n)
			}
		}
		return all
	})
}

// ingressValues returns the maps that switch on a chart's Ingress. named says that n is under a key `ingress`.
func ingressValues(n *yamledit.Node, named bool) []*yamledit.Node {
	if named && helm.Enabled(n.Get("enabled"), n.Get("hosts") != nil) {
		return []*yamledit.Node{n}
	}
	var found []*yamledit.Node
	for _, e := range n.Entries() {
		found = append(found, ingressValues(e.Value, e.Key.Text() == "ingress" || n.Key().Text() == "ingress")...)
	}
	return found
}

func (t *traefik) takesIngressClass(class string) bool {
	own, _ := provider{t, ingressProvider}.option("ingressClass")
	if o := t.Site.Cluster.Find("IngressClass", "", class); o != nil {
		return strings.HasPrefix(o.Doc().Get("spec", "controller").Text(), "traefik.io/")
	}
	names := []string{"", own, t.values.Get("ingressClass", "name").Text()}
	return strings.Contains(class, chartName) || slices.Contains(names, class)
}

// joined returns the keys of a change whose entry point the websites would join.
func (t *traefik) joined(d ingress.Delta) []ports.Key {
	keys := slices.DeleteFunc(d.Written(), func(k ports.Key) bool {
		e := t.kept(k)
		if e == nil {
			return k.Protocol != ports.TCP || t.marksDefaults()
		}
		return t.web[e] || k.Protocol != ports.TCP || !t.takesUnbound(e) || !t.in.Mappings[plain(k)].Unrouted
	})
	return slices.DeleteFunc(keys, func(k ports.Key) bool { return t.websiteOn(k).What == "" })
}

// websiteOn returns one that the key's port would serve, or zero. A route for every connection comes before
// plain HTTP, but not before TLS.
func (t *traefik) websiteOn(k ports.Key) ingress.Spot {
	for _, w := range t.websites() {
		if w.tls || k.Host != "" {
			return w.Spot
		}
	}
	return ingress.Spot{}
}

// staysDefault returns the entry points that go on taking the routes which name none: all but the mapped ones.
func (t *traefik) staysDefault(joined []ports.Key) []*entryPoint {
	return slices.DeleteFunc(slices.Clone(t.entryPoints), func(e *entryPoint) bool {
		k := t.key(e)
		isMapped := !t.web[e] && (len(t.naming[e.name]) > 0 || len(t.listenersOn(e)) > 0)
		return e.protocol != ports.TCP || e.name == "traefik" || e.name == "metrics" || isMapped || !t.takesUnbound(e) ||
			slices.ContainsFunc(joined, func(o ports.Key) bool { return plain(o) == k })
	})
}

// cannotMarkDefaults says why asDefault cannot keep the websites off the keys, or returns "".
func (t *traefik) cannotMarkDefaults(joined []ports.Key) string {
	stay := t.staysDefault(joined)
	differs := func(o *traefik) bool { return o.marksDefaults() != t.marksDefaults() }
	switch {
	case t.inAnyCluster("may lack defaults", func(o *traefik) bool { return !o.version.from(hasDefaults) }),
		strings.HasPrefix(strings.TrimPrefix(t.values.Get("image", "tag").Text(), "v"), "2."):
		return "the repo does not show Traefik 3; for k3s, record that with `portctl init --chart-version VERSION`"
	case len(stay) == 0:
		return "no other entry point could take them"
	case slices.ContainsFunc(stay, func(e *entryPoint) bool { return e.Node == nil && !e.builtIn }):
		return "an entry point is in additionalArguments"
	case t.inAnyCluster("defaults differ", differs):
		return "only some of the clusters have it"
	}
	return ""
}

// checkWebsites refuses an entry point that would serve a website too, where writeDefaults cannot prevent that.
func (t *traefik) checkWebsites(d ingress.Delta, report *ingress.Report) {
	joined := t.joined(d)
	if len(joined) == 0 {
		return
	}
	w, why := t.websiteOn(joined[0]), t.cannotMarkDefaults(joined)
	if why == "" {
		report.Notes = append(report.Notes, fmt.Sprintf("asDefault now keeps the routes that name no entry point, "+
			"such as %s, off %s", w.What, joined[0]))
		return
	}
	report.Add(unboundRoute, ingress.Error, w.At, "website",
		"%s names no entry point, so %s would serve it too, without the middlewares of websecure", w.What, joined[0]).
		WithHint("name its entry points; portctl cannot set asDefault, as %s", why)
}

// writeDefaults keeps the websites on the entry points that they have, and off those of a change.
func (t *traefik) writeDefaults(d ingress.Delta, changes *repofiles.Changes) {
	joined := t.joined(d)
	if len(joined) == 0 || t.cannotMarkDefaults(joined) != "" {
		return
	}
	for _, e := range t.staysDefault(joined) {
		if !t.isDefault(e) {
			t.SetField(changes, yamledit.BoolField("asDefault", true), "ports", e.name)
		}
	}
	for _, k := range joined {
		if e := t.kept(k); e != nil && t.isDefault(e) {
			t.SetField(changes, yamledit.BoolField("asDefault", false), "ports", e.name)
		}
	}
}
