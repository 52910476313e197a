package gatewayapi

import (
	"cmp"
	"fmt"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
)

// Proxies is another kind, whose ingresses serve Gateways with their own pods and Service.
// A listener opens nothing there: it names a port that the pods have already.
type Proxies struct {
	// For returns the one that serves a Gateway, or nil. Its edits stay within the target's clusters.
	For func(site *ingress.Site, gateway manifest.ID, class string, target ingress.Target) Proxy
	// Settings are those that a Gateway needs for its proxy.
	Settings []ingress.Setting
}

// Ports is what a proxy's listeners have to go by.
type Ports interface {
	// Installation is the proxy's release.
	Installation() *helm.Release
	// Dialed returns the port that clients dial to reach a TCP port of the pods, or zero.
	Dialed(inPod ports.Port) ports.Port
}

// Proxy opens and closes ports for one Gateway.
type Proxy interface {
	Ports
	Observer() ingress.Observer
	// Describe gives the Gateway, as read, the proxy's Service and pins, and keeps it off the proxy's other ports.
	Describe(in *ingress.Ingress)
	Admit(k ports.Key) error
	CheckChange(before, after *ingress.Ingress, d ingress.Delta, r *ingress.Report)
	// Write queues the proxy's side of a change, and returns the pods' port for each key that is written.
	Write(before, after *ingress.Ingress, changes *repofiles.Changes) map[ports.Key]ports.Port
}

// Listener is a listener as a proxy sees it.
type Listener struct {
	Gateway                  manifest.ID
	Name, Protocol, Hostname string
	// Port is that of the pods.
	Port ports.Port
	At   fault.Position
}

func (l Listener) String() string {
	return fmt.Sprintf("the %s listener %s of %s", l.Protocol, l.Name, l.Gateway)
}

// Key returns the mapping that the listener is, where clients dial that port for it.
func (l Listener) Key(dialed ports.Port) ports.Key {
	return listener{protocol: l.Protocol, hostname: l.Hostname, port: dialed}.key()
}

// Manifest is a Gateway as a proxy sees it.
type Manifest struct {
	manifest.ID
	Class     string
	Layers    []ingress.Layer
	Listeners []Listener
}

// Manifests returns the Gateways that the cluster has as manifests.
func Manifests(site *ingress.Site) []Manifest {
	var all []Manifest
	for _, o := range Gateways(site) {
		g := &gateway{object: o, namespace: o.Namespace}
		g.addListeners(g.id(), o.Doc().Get("spec"))
		all = append(all, Manifest{o.ID, className(o), Layers(o), g.exportListeners()})
	}
	return all
}

func (g *gateway) exportListeners() []Listener {
	var all []Listener
	for _, l := range g.listeners {
		all = append(all, Listener{g.object.ID, l.name, l.protocol, l.hostname, l.inPod, l.Position()})
	}
	return all
}

// dialed returns the port at which clients reach a listener. One that the proxy does not expose keeps its own number.
func (g *gateway) dialed(l listener) ports.Port {
	if g.pods == nil || l.transport() != ports.TCP {
		return l.inPod
	}
	return cmp.Or(g.pods.Dialed(l.inPod), l.inPod)
}

// isUnopened reports whether a written listener names a port that the proxy does not expose.
func (g *gateway) isUnopened(l listener) bool {
	return g.pods != nil && l.Node != nil && l.transport() == ports.TCP && g.pods.Dialed(l.inPod) == 0
}

// withoutEntryPoint reports a listener that its controller has no port for, as far as the repo shows.
func (g *gateway) withoutEntryPoint(l listener) []problem {
	c := g.controller
	p := problem{listener: l, rule: gatewayPort, cause: "entry point " + l.port.String()}
	switch {
	case g.isUnopened(l):
		p.certain = len(c.release.Unseen) == 0
		p.text = fmt.Sprintf("%s exposes no entry point whose `port` is %d", c.name, l.inPod)
		p.hint = fmt.Sprintf("add one under `ports` at %s, or unmap the port and map it again", c.at())
	case c.needsEntryPoints && g.pods == nil:
		p.text = fmt.Sprintf("%s needs an entry point on %d, and portctl finds no release of it that serves this Gateway", c.name, l.port)
		p.hint = fmt.Sprintf("add an exposed entry point with `port: %d` under `ports` in its chart's values", l.port)
	default:
		return nil
	}
	return []problem{p}
}

// useRelease makes the proxy's release the controller's. Its ports are known, so the usual ones need not be guessed.
func (g *gateway) useRelease() {
	for _, known := range implementations() {
		if g.pods != nil && known.needsEntryPoints {
			c := controller{implementation: known, sure: true, release: g.pods.Installation()}
			c.own, c.version = nil, c.versionOf(c.release)
			g.controller = c
		}
	}
}
