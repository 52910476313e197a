package gatewayapi

import (
	"fmt"
	"slices"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

const firstUnprivileged = 1024

// readPortSpace finds what else takes ports in the Gateway's pods: the controller itself, and merged Gateways.
func (g *gateway) readPortSpace() {
	c := g.controller
	if !helm.IsTrue(c.proxyOf(g.Site, g.object).Get("provider", "kubernetes", "useListenerPortAsContainerPort")) {
		g.shift = c.lowPortShift
	}
	for _, own := range c.own {
		g.in.Avoid = append(g.in.Avoid, own.port)
		if c.sure && !own.optional {
			g.in.Own = append(g.in.Own, ingress.OwnPort{Port: own.port, TCPOnly: !own.udpToo, What: own.describe(c), At: c.at()})
		}
	}
	for _, o := range g.Site.Cluster.Objects("Gateway") {
		if c.mergesGateways() && o != g.object && o.Group == group && className(o) == className(g.object) {
			other := &gateway{Placer: g.Placer, object: o, namespace: o.Namespace}
			other.addListeners(other.id(), o.Doc().Get("spec"))
			other.addListenerSets()
			g.merged = append(g.merged, other.listeners...)
			KeepOffPool(g.Site, g.in, Layers(o), "the merged "+o.String())
		}
	}
	for _, l := range slices.Concat(g.listeners, g.merged) {
		for _, p := range g.samePodPort(l.port) {
			if p == l.port && g.owns(l) {
				continue
			}
			g.in.Avoid = append(g.in.Avoid, p)
			if c.sure && l.transport() == ports.TCP && !g.in.Has(ports.Key{Protocol: ports.TCP, Port: p}) {
				g.in.Own = append(g.in.Own, ingress.OwnPort{Port: p, TCPOnly: true, What: g.takenBy(l, p), At: l.Position()})
			}
		}
	}
}

// KeepOffPool keeps an ingress off the numbers that another has reserved or opened, where the two share their ports.
func KeepOffPool(site *ingress.Site, in *ingress.Ingress, other []ingress.Layer, name string) {
	for _, l := range other {
		open, reserved := site.Pooled(l)
		in.Avoid = append(in.Avoid, open...)
		for _, p := range reserved {
			if !in.Maps(p) {
				in.Own = append(in.Own, ingress.OwnPort{Port: p, What: "reserved on " + name, At: l.Position})
			}
		}
	}
}

func (p ownPort) describe(c controller) string {
	return fmt.Sprintf("the %s port of %s", p.use, c.name)
}

func (g *gateway) owns(l listener) bool { return slices.Contains(g.listeners, l) }

// podPort returns the port at which the pod binds a listener's.
func (g *gateway) podPort(p ports.Port) ports.Port {
	if p < firstUnprivileged {
		return p + g.shift
	}
	return p
}

// samePodPort returns the numbers that the pod binds where it binds p, which is among them.
func (g *gateway) samePodPort(p ports.Port) []ports.Port {
	return slices.Compact(slices.DeleteFunc([]ports.Port{p - g.shift, p, p + g.shift}, func(o ports.Port) bool {
		return p == 0 || !o.Valid() || g.podPort(o) != g.podPort(p)
	}))
}

// takenBy completes "the port p is".
func (g *gateway) takenBy(l listener, p ports.Port) string {
	what := fmt.Sprintf("the %s listener %s", l.protocol, l.name)
	if slices.Contains(g.merged, l) {
		what += fmt.Sprintf(" of the merged %s (%s)", l.parent, l.Position())
	}
	if p == l.port {
		return "the port of " + what
	}
	return fmt.Sprintf("taken by %s on %d, as %s binds both at %d in its pod", what, l.port, g.controller.name, g.podPort(p))
}

// listenersOf returns the Gateway's listeners as they are in a changed copy.
func (g *gateway) listenersOf(in *ingress.Ingress) []listener {
	all := slices.DeleteFunc(slices.Clone(g.listeners), func(l listener) bool { return g.in.Has(l.key()) && !in.Has(l.key()) })
	for _, k := range ingress.Diff(g.in, in).Added {
		all = append(all, g.newListener(k))
	}
	return all
}

// podPortClashes returns the listeners that need the same port of the pod as another. Those that Own covers are left to that.
func (g *gateway) podPortClashes(listeners []listener) (found []problem) {
	if g.shift == 0 && len(g.merged) == 0 {
		return nil
	}
	covered := func(l listener) bool {
		return l.protocol == "TCP" && slices.ContainsFunc(g.in.Own, func(own ingress.OwnPort) bool { return own.Port == l.port })
	}
	all := slices.Concat(listeners, g.merged)
	for i, l := range listeners {
		for j, o := range all {
			shared := l.port == o.port && (j < len(listeners) || l.secure() && o.secure())
			if !l.raw() || i == j || shared || l.port == 0 || l.transport() != o.transport() || g.podPort(l.port) != g.podPort(o.port) || covered(l) || covered(o) {
				continue
			}
			found = append(found, problem{
				rule: listenerConflict, cause: fmt.Sprint("pod ", l.transport(), g.podPort(l.port)), certain: true, listener: l,
				text: fmt.Sprintf("%d is %s", l.port, g.takenBy(o, l.port)), hint: "choose another port",
			})
		}
	}
	return found
}
