package traefik

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/kinds/gatewayapi"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

var addressArgument = regexp.MustCompile(`(?i)^--entrypoints\.([^.]+)\.address=.*:(\d+)(?:/(tcp|udp))?$`)

// entryPoint is a port on which Traefik listens.
type entryPoint struct {
	// Node is its entry under `ports`. It is nil for a default that the values leave alone, and for an argument.
	*yamledit.Node
	name     string
	protocol ports.Protocol
	at       fault.Position
	// container is the port in the pod, exposed that of the Service, and host that on the node, if any.
	container, exposed, host ports.Port
	// onService says that a Service has the port.
	onService bool
	// builtIn marks the chart's own, which serve HTTP.
	builtIn bool
}

// builtIn returns the entry points that the chart has by default.
func builtIn(v version) map[string]entryPoint {
	dashboard := ports.Port(8080)
	if v.before(dashboardOn8080) {
		dashboard = 9000
	}
	return map[string]entryPoint{
		"web":       {container: 8000, exposed: 80, onService: true},
		"websecure": {container: 8443, exposed: 443, onService: true},
		"traefik":   {container: dashboard, exposed: dashboard},
		"metrics":   {container: 9100, exposed: 9100},
	}
}

// readEntryPoints returns the chart's own entry points, then those of the values, then those of the arguments.
func (t *traefik) readEntryPoints() []*entryPoint {
	defaults, written := builtIn(t.version), t.values.Get("ports")
	names := slices.Sorted(maps.Keys(defaults))
	for _, e := range written.Entries() {
		if !slices.Contains(names, e.Key.Text()) {
			names = append(names, e.Key.Text())
		}
	}
	var all []*entryPoint
	for _, name := range names {
		e, isDefault := defaults[name]
		n := written.Get(name)
		if n.Kind() == yamledit.Null || !isDefault && len(n.Entries()) == 0 {
			continue
		}
		e.Node, e.name, e.builtIn, e.at = n, name, isDefault, n.Key().Position()
		e.protocol = ports.Protocol(strings.ToLower(cmp.Or(n.Get("protocol").Text(), "TCP")))
		e.container, e.host = chart.Port(n.Get("port"), e.container), chart.Port(n.Get("hostPort"), 0)
		if e.exposed = chart.Port(n.Get("exposedPort"), cmp.Or(e.exposed, e.container)); ports.IsTemplate(n.Get("exposedPort").Text()) {
			e.exposed = 0
		}
		e.onService = helm.Enabled(cmp.Or(n.Get("expose", "default"), n.Get("expose")), e.onService) ||
			helm.IsTrue(n.Get("exposeInternal")) || len(t.otherServices(n)) > 0
		all = append(all, &e)
	}
	for _, arg := range t.values.Get("additionalArguments").Items() {
		if match := addressArgument.FindStringSubmatch(arg.Text()); match != nil && !slices.Contains(names, match[1]) {
			port, _ := ports.AsPort(match[2])
			protocol := ports.Protocol(strings.ToLower(cmp.Or(match[3], "tcp")))
			all = append(all, &entryPoint{name: match[1], protocol: protocol, at: arg.Position(), container: port})
		}
	}
	return all
}

// otherServices returns the additional Services that have an entry point.
func (t *traefik) otherServices(entry *yamledit.Node) []string {
	var names []string
	for _, e := range entry.Get("expose").Entries() {
		if service := t.values.Get("service", "additionalServices", e.Key.Text()); service != nil && helm.IsTrue(e.Value) {
			names = append(names, e.Key.Text())
		}
	}
	return names
}

// key returns what clients dial to reach an entry point. It has no port where they cannot.
func (t *traefik) key(e *entryPoint) ports.Key {
	k := ports.Key{Protocol: e.protocol}
	switch {
	case t.dialsPod():
		k.Port = e.container
	case e.onService && (t.serviceIsPublic() || e.host == 0):
		k.Port = e.exposed
	case t.hostNetwork():
		k.Port = e.container
	default:
		k.Port = e.host
	}
	return k
}

// entryPointOf returns the entry point that has the key's port, or nil.
func (t *traefik) entryPointOf(k ports.Key) *entryPoint { return t.byKey[plain(k)] }

func (t *traefik) entryPointNamed(name string) *entryPoint { return t.byName[name] }

// plain returns the key without its server name.
func plain(k ports.Key) ports.Key { return ports.Key{Protocol: k.Protocol, Port: k.Port} }

// baseName starts the name of the entry point that portctl writes for a key.
func baseName(k ports.Key) string { return string(k.Protocol) + "-" + k.Port.String() }

// looksWritten reports whether an entry point has the name and the fields of one of portctl's.
func (t *traefik) looksWritten(e *entryPoint) bool {
	return e.Get("exposedPort") != nil && e.Get("protocol") != nil && strings.HasPrefix(e.name+"-", baseName(t.key(e))+"-") &&
		routes.HasOnly(e.Node, "port", "exposedPort", "hostPort", "protocol", "expose", "nodePort", "proxyProtocol")
}

// opened reports whether portctl opened the entry point, and so closes it with its last route.
func (t *traefik) opened(e *entryPoint) bool {
	ourRoute := func(r *route) bool { return routes.Managed(r.Object) && r.annotation(reusedAnnotation) == "" }
	ourListener := func(l gatewayapi.Listener) bool { return l.Name == gatewayapi.ListenerName(l.Key(t.key(e).Port)) }
	return t.looksWritten(e) && (slices.ContainsFunc(t.naming[e.name], ourRoute) || slices.ContainsFunc(t.listenersOn(e), ourListener))
}

func (t *traefik) acceptsProxy(e *entryPoint) bool {
	trusted, _ := t.argument("entrypoints", e.name, "proxyProtocol", "trustedIPs")
	insecure, _ := t.argument("entrypoints", e.name, "proxyProtocol", "insecure")
	return trusted != "" || insecure == "true" ||
		len(e.Get("proxyProtocol", "trustedIPs").Items()) > 0 || helm.IsTrue(e.Get("proxyProtocol", "insecure"))
}

// argument returns the value of one of additionalArguments, which beat the chart's own. A bare switch is true.
func (t *traefik) argument(path ...string) (value string, at *yamledit.Node) {
	for _, arg := range t.values.Get("additionalArguments").Items() {
		if name, text, hasValue := strings.Cut(arg.Text(), "="); strings.EqualFold(name, "--"+strings.Join(path, ".")) {
			if value, at = text, arg; !hasValue {
				value = "true"
			}
		}
	}
	return value, at
}
