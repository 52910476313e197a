package gatewayapi

import (
	"cmp"
	"fmt"
	"path"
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

// gateway is one Gateway as one cluster gets it, and is its driver.
type gateway struct {
	routes.Placer
	in     *ingress.Ingress
	object *manifest.Object
	// own is the written document that takes new listeners.
	own *yamledit.Node
	// namespace is where the Gateway ends up, or "" where the files do not say.
	namespace string
	// moves says why a route in the Gateway's file can only be in that namespace, or is zero.
	moves ingress.Spot

	listeners []listener
	routes    []route

	controller controller
	// merged are the listeners of the Gateways that share this one's pods.
	merged []listener
	// shift is what the pod adds to a port below 1024.
	shift ports.Port

	// pods has the ports that listeners name, where those open none themselves. It comes with a proxy or with a chart.
	pods  Ports
	proxy Proxy
	chart *Chart
}

func setKinds() []string { return []string{"ListenerSet", "XListenerSet"} }

// Load reads a Gateway that is a manifest. own is the layer that takes new listeners.
func Load(
	site *ingress.Site, o *manifest.Object, own *yamledit.Node, target ingress.Target, proxies Proxies,
) (*ingress.Ingress, error) {
	g := &gateway{Placer: routes.Placer{Site: site, Target: target}, object: o, own: own}
	g.Alone = target.Any("names differ", func(c *ingress.Candidate) bool { return c.Name != o.Name || c.Namespace != o.Namespace })
	spec := o.Doc().Get("spec")
	g.in = &ingress.Ingress{
		Object: target.Layer.Object, Position: target.Layer.Position, Cluster: site.Cluster, Driver: g,
		Mappings: map[ports.Key]ingress.Mapping{}, Pins: map[ports.Key]ingress.Pin{}, Sealed: site.Files.Sealed(target.Layer.File),
		Service: ingress.Service{
			Type: ingress.TypeLoadBalancer, ProxyByPolicy: true, Annotations: ingress.Strings(spec.Get("infrastructure", "annotations")),
		},
	}
	if list := spec.Get("listeners"); list.Kind() == yamledit.Map || list.Kind() == yamledit.Scalar {
		return nil, fault.New(fault.BadFile, "spec.listeners is not a list").In(list.Position()).WithHint("make it a list of listeners")
	}
	g.readNamespace()
	recorded, err := g.Recorded()
	if err != nil {
		return nil, err
	}
	g.addRoutes(site.Cluster)
	if recorded != nil {
		g.addRoutes(recorded)
	}
	g.proxy = proxies.For(site, o.ID, className(o), target)
	g.pods = g.proxy
	g.in.Can = ingress.Capabilities{
		NumericTargets: true, WritesRoutes: true, RoutesByHost: true, Pods: g.ownPods, Way: g.way, Observer: g.observer,
	}
	g.readListeners()
	g.readService()
	g.readPolicies()
	if g.proxy != nil {
		g.proxy.Describe(g.in)
	}
	return g.in, nil
}

func (g *gateway) readListeners() {
	g.addListeners(g.id(), g.object.Doc().Get("spec"))
	g.addListenerSets()
	for _, l := range g.listeners {
		g.readListener(l)
	}
	g.controller = findController(g.Site, className(g.object))
	g.useRelease()
	g.readPortSpace()
}

func (g *gateway) id() manifest.ID {
	return manifest.ID{Kind: "Gateway", Namespace: g.namespace, Name: g.object.Name}
}

// certain reports whether the repo shows how the cluster gets the Gateway, from its deployer down.
func (g *gateway) certain() bool {
	return g.Site.Cluster.Deployer != deploy.None && g.Site.Cluster.Deployer != deploy.Kustomize
}

// readNamespace finds where the Gateway lives, and whether routes in its file would be moved there with it.
func (g *gateway) readNamespace() {
	namespace, set, recorded := g.object.Namespace, g.object.NamespaceSet, g.Target.Settings[namespaceSetting]
	for _, name := range routes.Kustomizations(path.Dir(g.object.File())) {
		if g.Site.Cluster.Deployer == deploy.None && g.Site.Files.Has(name) {
			// It does not list the file, or portctl cannot build it, but it may still apply.
			if doc, _ := g.Site.Files.Values(name); doc.Get("namespace").Text() != "" {
				namespace, set = doc.Get("namespace").Text(), doc.Get("namespace").Position()
			}
		}
	}
	if g.namespace = cmp.Or(recorded, namespace); g.certain() {
		g.namespace = cmp.Or(namespace, recorded)
	}
	switch {
	case !set.IsZero():
		g.moves = ingress.Spot{What: "this setting would move it to " + namespace, At: set}
	case !g.certain() && (namespace == "" || namespace != g.namespace):
		g.moves = ingress.Spot{What: "the Gateway gets its namespace from outside its file, and the route would too", At: g.in.Position}
	}
}

func (g *gateway) addListeners(parent manifest.ID, spec *yamledit.Node) {
	for _, n := range spec.Get("listeners").Items() {
		port, _ := ports.AsPort(n.Get("port").Text())
		l := listener{
			Node: n, parent: parent, name: n.Get("name").Text(), protocol: n.Get("protocol").Text(), inPod: port, hostname: strings.ToLower(n.Get("hostname").Text()),
		}
		l.port = g.dialed(l)
		g.listeners = append(g.listeners, l)
	}
}

// addListenerSets adds the listeners of the sets that name the Gateway, and that it admits.
func (g *gateway) addListenerSets() {
	admitted := g.object.Doc().Get("spec", "allowedListeners", "namespaces")
	for _, kind := range setKinds() {
		for _, set := range g.Site.Cluster.Objects(kind) {
			spec := set.Doc().Get("spec")
			if names(spec.Get("parentRef"), set.Namespace, g.id()) && g.admits(admitted, "None", g.namespace, set.Namespace) {
				g.addListeners(manifest.ID{Kind: kind, Namespace: set.Namespace, Name: set.Name}, spec)
			}
		}
	}
}

func (g *gateway) readListener(l listener) {
	key := l.key()
	odd := ingress.InvalidKey{Map: "spec.listeners", Text: l.Get("port").Text(), Key: key, At: l.Position()}
	switch {
	case ports.IsTemplate(odd.Text):
		if odd.Problem = ingress.TemplateKey; slices.Contains(ports.Protocols(), key.Protocol) {
			g.in.InvalidKeys = append(g.in.InvalidKeys, odd)
		}
	case l.port == 0:
		odd.Problem = ingress.BadKey
		g.in.InvalidKeys = append(g.in.InvalidKeys, odd)
	case key.Host != "" || !slices.Contains(ports.Protocols(), key.Protocol):
		what := fmt.Sprintf("the port of the %s listener %s", l.protocol, l.name)
		g.in.Own = append(g.in.Own, ingress.OwnPort{Port: l.port, TCPOnly: true, What: what, At: l.Position()})
		if web := (ingress.WebPort{Port: l.port}); !slices.Contains(g.in.Service.Web, web) {
			g.in.Service.Web = append(g.in.Service.Web, web)
		}
		g.readHosts(l)
	case g.in.Has(key):
		odd.Problem = ingress.DuplicateKey
		g.in.InvalidKeys = append(g.in.InvalidKeys, odd)
	default:
		g.in.Mappings[key] = g.mapping(l)
	}
}

// mapping describes a listener by the route that serves it.
func (g *gateway) mapping(l listener) ingress.Mapping {
	m := ingress.Mapping{HandWritten: true, At: l.Position()}
	if written := l.Get("port").Written().Text(); ports.IsTemplate(written) {
		m.Variable = written
	}
	r, ours := g.ownRoute(l.key())
	if ours = ours && l.name == listenerName(l.key()) && l.parent == g.id(); !ours {
		attached := g.attached(l)
		if len(attached) == 0 {
			return m
		}
		r = attached[0]
	}
	m.HandWritten, m.Route, m.Chart = !ours || r.addedTo(), r.at(), r.Chart
	m.SetText(r.target())
	return m
}
