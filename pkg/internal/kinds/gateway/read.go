// Package gateway is a Gateway API Gateway as an ingress. A mapping is a listener and a route.
package gateway

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

const group = "gateway.networking.k8s.io"

// Kind is a Gateway.
type Kind struct{}

// Name implements ingress.Kind.
func (Kind) Name() string { return "gateway" }

// gateway is one Gateway as read.
type gateway struct {
	in       *ingress.Ingress
	doc      *yamledit.Node
	settings ingress.Settings
	// namespace is where the Gateway ends up, or "" where the files do not say.
	namespace string
	// confined says why routes can only be in that namespace, or is nil.
	confined *fault.Error
	// routeFiles may hold its routes; new ones go to the last.
	routeFiles []string
	listeners  map[ports.Key][]*yamledit.Node
	names      map[string]*yamledit.Node
	routes     []route
}

// Find returns the Gateways of a file. Discovery does not choose one unasked.
func (Kind) Find(name string, file *yamledit.File, _ string) []ingress.Candidate {
	var found []ingress.Candidate
	for _, doc := range file.Docs() {
		if g, object := ingress.ObjectOf(doc); g == group && object.Kind == "Gateway" {
			c := ingress.Candidate{Object: object, File: name, Line: doc.Get("kind").Line(), Successor: true}
			if object.Name == "" {
				c.Rejected = fault.New(fault.BadFile, "this Gateway has no name").At(name, c.Line).WithHint("set metadata.name")
			}
			c.Load = func(files ingress.Files, s ingress.Settings) (*ingress.Ingress, error) { return load(c, doc, files, s) }
			found = append(found, c)
		}
	}
	return found
}

func load(c ingress.Candidate, doc *yamledit.Node, files ingress.Files, s ingress.Settings) (*ingress.Ingress, error) {
	g := &gateway{
		doc: doc, settings: s, routeFiles: slices.Compact([]string{c.File, cmp.Or(s.RoutesFile, c.File)}),
		listeners: map[ports.Key][]*yamledit.Node{}, names: map[string]*yamledit.Node{},
	}
	g.in = &ingress.Ingress{
		Object: c.Object, Position: fault.Position{File: c.File, Line: c.Line}, Driver: g,
		Mappings: map[ports.Key]ingress.Mapping{}, Pins: map[ports.Key]ingress.Pin{},
		Service: ingress.Service{
			Type: ingress.TypeLoadBalancer, ProxyByPolicy: true, Annotations: ingress.Strings(doc.Get("spec", "infrastructure", "annotations")),
		},
	}
	list := doc.Get("spec", "listeners")
	if k := list.Kind(); k == yamledit.Map || k == yamledit.Scalar {
		return nil, fault.New(fault.BadFile, "spec.listeners is not a list").At(c.File, list.Line()).
			WithHint("make it a list of listeners")
	}
	if err := g.readNamespace(files); err != nil {
		return nil, err
	}
	if err := g.readRoutes(files); err != nil {
		return nil, err
	}
	for _, listener := range list.Items() {
		g.readListener(listener)
	}
	return g.in, nil
}

func (g *gateway) readListener(n *yamledit.Node) {
	name, protocol := n.Get("name").Text(), n.Get("protocol").Text()
	g.names[name] = n
	port, ok := ports.AsPort(n.Get("port").Text())
	key := ports.Key{Protocol: ports.Protocol(strings.ToLower(protocol)), Port: port}
	odd := ingress.OddKey{Map: "spec.listeners", Text: n.Get("port").Text(), Key: key, At: n.Position()}
	switch {
	case ports.IsTemplate(odd.Text):
	case !ok:
		odd.Problem = ingress.BadKey
		g.in.OddKeys = append(g.in.OddKeys, odd)
	case !slices.Contains(ports.Protocols(), key.Protocol):
		what := fmt.Sprintf("the port of the %s listener %s", protocol, name)
		g.in.Own = append(g.in.Own, ingress.OwnPort{Port: port, TCPOnly: true, What: what, At: n.Position()})
		if web := (ingress.WebPort{Port: port}); !slices.Contains(g.in.Service.Web, web) {
			g.in.Service.Web = append(g.in.Service.Web, web)
		}
	default:
		if g.in.Has(key) {
			odd.Problem = ingress.DuplicateKey
			g.in.OddKeys = append(g.in.OddKeys, odd)
		}
		g.listeners[key] = append(g.listeners[key], n)
		g.in.Mappings[key] = g.mapping(key, n)
	}
}

// mapping describes a listener by the route that serves it.
func (g *gateway) mapping(key ports.Key, listener *yamledit.Node) ingress.Mapping {
	name := listener.Get("name").Text()
	r, ours := g.ownRoute(key)
	ours = ours && name == listenerName(key)
	if !ours {
		if i := slices.IndexFunc(g.routes, func(r route) bool { return g.serves(r, key, name) }); i >= 0 {
			r = g.routes[i]
		} else {
			return ingress.Mapping{Foreign: true, At: listener.Position()}
		}
	}
	m := ingress.Mapping{Text: r.target(), Foreign: !ours, At: listener.Position()}
	m.Target, _ = ports.ReadTarget(m.Text) // a template, or a namespace that the files do not give
	return m
}

func listenerName(k ports.Key) string { return fmt.Sprintf("%s-%d", k.Protocol, k.Port) }
