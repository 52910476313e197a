package traefik

import (
	"fmt"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

const (
	// firstHighPort is the lowest that Traefik can bind without privileges.
	firstHighPort = 1024
	// portStep keeps the exposed port readable in the container's: 53 listens on 10053.
	portStep = 10000
)

// opener chooses the names and container ports of one change's new entry points.
// Every cluster that the write reaches must come to the same choice, so it looks at all of them.
type opener struct {
	t *traefik
	// used holds for both protocols, as client-side apply tells a pod's ports apart by number alone.
	used  map[ports.Port]bool
	names map[string]bool
	// bound is used by protocol, for the host's network, where a pair has to share its number.
	bound map[ports.Key]bool
}

func (t *traefik) findTaken() *opener {
	o := &opener{t: t, used: map[ports.Port]bool{}, names: map[string]bool{}, bound: map[ports.Key]bool{}}
	for _, each := range t.inEachCluster() {
		// An upgrade may move the dashboard, and a default may come back.
		for _, v := range []version{anyVersion(), {}} {
			for _, e := range builtIn(v) {
				o.used[e.container] = true
			}
		}
		for _, e := range each.entryPoints {
			o.take(e)
		}
		for _, l := range each.listeners {
			o.used[l.Port] = true
		}
		// A route that names an entry point would attach to a new one of that name, in whichever Traefik.
		for _, r := range each.routes {
			for _, name := range r.entryPoints() {
				o.names[name] = o.names[name] || !r.isOurs()
			}
		}
		for _, other := range each.others() {
			for _, e := range other.entryPoints {
				o.names[e.name] = true
			}
		}
	}
	return o
}

// open returns a new entry point for the key.
func (o *opener) open(k ports.Key) *entryPoint {
	e := &entryPoint{name: baseName(k), protocol: k.Protocol, exposed: k.Port, container: o.containerPort(k)}
	for n := 2; o.names[e.name]; n++ {
		e.name = fmt.Sprintf("%s-%d", baseName(k), n)
	}
	o.take(e)
	return e
}

func (o *opener) take(e *entryPoint) {
	o.used[e.container], o.names[e.name], o.bound[ports.Key{Protocol: e.protocol, Port: e.container}] = true, true, true
}

func (o *opener) containerPort(k ports.Key) ports.Port {
	p := k.Port
	if t := o.t; t.dialsPod() || t.hostNetwork() && !o.bound[plain(k)] && (p >= firstHighPort || t.bindsLowPorts()) {
		return p
	}
	// On the host's network, 250 must not move to the kubelet's 10250.
	taken := func(p ports.Port) bool { return o.used[p] || o.t.hostNetwork() && ports.NodeDaemon(p) != "" }
	for candidate := p; candidate.Valid(); candidate += portStep {
		if candidate >= firstHighPort && !taken(candidate) {
			return candidate
		}
	}
	candidate := ports.Port(portStep)
	for taken(candidate) {
		candidate++
	}
	return candidate
}

// entryPointValue is a new entry under `ports`, reached in the ways that the chart's own are.
func (t *traefik) entryPointValue(e *entryPoint, pin ingress.Pin, m ingress.Mapping) yamledit.Value {
	fields := []yamledit.Field{yamledit.IntField("port", int(e.container)), yamledit.IntField("exposedPort", int(e.exposed))}
	if t.webHostPort() != nil && !t.hostNetwork() {
		fields = append(fields, yamledit.IntField("hostPort", int(e.exposed)))
	}
	fields = append(fields, yamledit.TextField("protocol", e.protocol.Upper()), t.exposeField())
	if pin.NodePort != 0 {
		fields = append(fields, yamledit.IntField("nodePort", int(pin.NodePort)))
	}
	if m.Target.AcceptProxy {
		fields = append(fields, proxyField(m.Trusts))
	}
	return yamledit.MapOf(fields...)
}

func (t *traefik) exposeField() yamledit.Field {
	if t.version.before(exposeIsMap) {
		return yamledit.BoolField("expose", true)
	}
	var services []yamledit.Field
	for _, name := range t.newPortServices() {
		services = append(services, yamledit.BoolField(name, true))
	}
	return yamledit.MapField("expose", services...)
}

// newPortServices returns the Services that get a new port: the chart's own, or where that is off, those that have websecure.
func (t *traefik) newPortServices() []string {
	if others := t.otherServices(t.values.Get("ports", "websecure")); t.in.Service.Type == "" && len(others) > 0 {
		return others
	}
	return []string{"default"}
}
