package traefik

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/kinds/gatewayapi"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// traefik is one release as one cluster gets it, and is its driver.
type traefik struct {
	*chart.Values
	in      *ingress.Ingress
	values  *yamledit.Node
	placer  routes.Placer
	version version
	nodes   chart.Nodes

	entryPoints []*entryPoint
	byName      map[string]*entryPoint
	byKey       map[ports.Key]*entryPoint
	// web are the entry points that serve HTTP.
	web map[*entryPoint]bool

	// clusters hold the routes. Traefik reads those in routes, and not those in passedOver.
	clusters           []*deploy.Cluster
	routes, passedOver []*route
	// naming has the routes by the entry points that they name, and unbound those that name none.
	naming  map[string][]*route
	unbound []*route
	// routeOf has the route that serves each mapping.
	routeOf map[ports.Key]*route
	// middlewares has those of each kind that has been asked for, by Traefik's name for them.
	middlewares map[string]map[string]*manifest.Object

	// chartGateway is the Gateway that the chart makes, or nil. onGateway marks the mappings that are its.
	chartGateway *gatewayapi.Charted
	onGateway    map[ports.Key]bool
	// served are the other Gateways that Traefik serves, and listeners are those of all of them.
	served    []gatewayapi.Manifest
	listeners []gatewayapi.Listener

	// neighbours is filled in when it is first needed.
	neighbours []*traefik
	reach      *reach
}

func load(v *chart.Values) error {
	t := readValues(v)
	t.joinReach()
	err := t.readMappings()
	t.keepOffPools(t.in, manifest.ID{})
	return err
}

func (t *traefik) readMappings() error {
	if err := t.Own.RequireMaps("ports"); err != nil {
		return err
	}
	var err error
	if t.clusters, err = t.sources(); err != nil {
		return err
	}
	t.readRoutes()
	t.readAccess()
	t.readGateways()
	for _, e := range t.entryPoints {
		t.readEntryPoint(e)
	}
	t.nodes = chart.ReadNodes(t.Site, t.in)
	return nil
}

// readValues reads all that does not depend on routes.
func readValues(v *chart.Values) *traefik {
	t := &traefik{
		Values: v, in: v.In, values: v.Values, placer: routes.Placer{Site: v.Site, Target: v.Target}, onGateway: map[ports.Key]bool{},
		byName: map[string]*entryPoint{}, byKey: map[ports.Key]*entryPoint{}, web: map[*entryPoint]bool{}, routeOf: map[ports.Key]*route{},
	}
	t.in.Driver, t.middlewares = t, map[string]map[string]*manifest.Object{}
	t.readVersion()
	t.in.Can = t.capabilities()
	if t.isRKE2() {
		t.addRKE2Defaults()
	}
	t.readService()
	t.entryPoints = t.readEntryPoints()
	t.readDeployment()
	for _, e := range t.entryPoints {
		t.byName[e.name] = e
		if k := t.key(e); k.Port != 0 && t.byKey[k] == nil {
			t.byKey[k] = e
		}
	}
	return t
}

func (t *traefik) readEntryPoint(e *entryPoint) {
	k := t.key(e)
	t.noteInvalidKeys(e)
	if t.byKey[k] != e {
		return
	}
	t.web[e] = t.servesHTTP(e)
	for _, r := range t.attached(e) {
		for _, rule := range r.rules {
			if rule.catchAll && !t.web[e] {
				t.addMapping(k, e, r, rule)
			}
			for _, host := range rule.hosts {
				if r.hasTLS() {
					t.addMapping(ports.Key{Protocol: k.Protocol, Port: k.Port, Host: host}, e, r, rule)
				}
			}
		}
	}
	listeners := t.listenersOn(e)
	t.addGatewayMappings(e)
	switch {
	case t.web[e]:
		t.readWebPort(k.Port, e)
		return
	case t.in.Has(k):
	case len(listeners) > 0 && !t.isCharts(listeners[0]) && len(t.attached(e)) == 0:
		// The port and its pin are that Gateway's.
		t.in.Take(k, "the port of "+listeners[0].String(), e.at)
		t.noteOnService(e)
		return
	case len(listeners) > 0 || slices.ContainsFunc(t.attached(e), (*route).hasTLS):
		t.in.Own = append(t.in.Own, ingress.OwnPort{Port: k.Port, TCPOnly: true, What: "shared by server names, on the entry point " + e.name, At: e.at})
	default:
		t.in.Mappings[k] = ingress.Mapping{HandWritten: true, Unrouted: len(t.attached(e)) == 0 && !t.namedByAChart(e), At: e.at,
			Mapping: ports.Mapping{Trusts: t.writtenPeers(e)}}
	}
	if pin, ok := t.pin(e); ok {
		t.in.Pins[k] = pin
	}
}

func (t *traefik) pin(e *entryPoint) (ingress.Pin, bool) {
	n := e.Get("nodePort")
	pin := ingress.Pin{NodePort: chart.Port(n, 0), At: n.Position()}
	if pin.NodePort == 0 && !ports.IsTemplate(n.Text()) {
		pin.Malformed = strconv.Quote(n.Text())
	}
	return pin, n.Text() != "" && n.Kind() != yamledit.Null && n.Text() != "0" && t.in.Service.Type != ""
}

// attached returns the routes of an entry point, with portctl's first.
func (t *traefik) attached(e *entryPoint) []*route {
	var ours, others []*route
	for _, r := range t.naming[e.name] {
		if r.protocol == e.protocol && r.isOurs() {
			ours = append(ours, r)
		} else if r.protocol == e.protocol {
			others = append(others, r)
		}
	}
	for _, r := range t.unbound {
		// Names that such a route brings to every port are shown on the one for HTTPS.
		if r.protocol == e.protocol && t.takesUnbound(e) && (r.catchesAll() && len(ours)+len(others) == 0 || !r.catchesAll() && e.name == "websecure") {
			others = append(others, r)
		}
	}
	return append(ours, others...)
}

func (t *traefik) addMapping(k ports.Key, e *entryPoint, r *route, rule rule) {
	if t.in.Has(k) {
		return
	}
	m := ingress.Mapping{HandWritten: !r.isOurs(), At: e.at, Route: r.at(), Chart: r.Chart}
	if m.At.IsZero() {
		m.At = m.Route
	}
	if written := cmp.Or(e.Get("exposedPort"), e.Get("port")).Written().Text(); ports.IsTemplate(written) {
		m.Variable = written
	}
	m.Sources = t.admitted(r, rule)
	if k.Host == "" && t.acceptsProxy(e) {
		m.Trusts = t.writtenPeers(e)
	}
	if target := t.target(r, rule); target.Service != "" {
		// On a shared port, the PROXY header comes before the name, and so belongs to no one mapping.
		target.AcceptProxy = k.Host == "" && t.acceptsProxy(e)
		m.SetText(strings.TrimPrefix(target.For(k.Protocol).String(), "/"))
	}
	t.in.Mappings[k], t.routeOf[k] = m, r
}

// noteInvalidKeys notes an entry point whose ports cannot be read, or whose name is listed twice.
func (t *traefik) noteInvalidKeys(e *entryPoint) {
	for _, field := range []string{"port", "exposedPort"} {
		n := e.Get(field)
		odd := ingress.InvalidKey{Map: "ports." + e.name + "." + field, Text: n.Text(), At: n.Position()}
		if ports.IsTemplate(n.Text()) {
			odd.Problem = ingress.TemplateKey
		}
		if n.Kind() == yamledit.Scalar && chart.Port(n, 0) == 0 {
			t.in.InvalidKeys = append(t.in.InvalidKeys, odd)
		}
	}
	if e.Written().DuplicateLine() != 0 {
		t.in.InvalidKeys = append(t.in.InvalidKeys, ingress.InvalidKey{Problem: ingress.DuplicateParent, Map: "ports", Text: e.name, At: e.at})
	}
}
