package traefik

import (
	"cmp"
	"maps"
	"slices"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/gatewayapi"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
)

// proxy is a Traefik as it opens entry points for one Gateway of its class.
type proxy struct {
	t       *traefik
	gateway manifest.ID
}

// proxyFor takes, of several Traefiks that serve the class, the one that names it, else the Gateway's neighbour.
func proxyFor(site *ingress.Site, id manifest.ID, class string, target ingress.Target) gatewayapi.Proxy {
	serving := slices.DeleteFunc(allIn(site, target), func(t *traefik) bool { return !t.serves(class, id.Namespace) })
	if len(serving) == 0 {
		return nil
	}
	t := serving[max(0, slices.IndexFunc(serving, func(t *traefik) bool { return t.namespace() == id.Namespace }))]
	if i := slices.IndexFunc(serving, func(t *traefik) bool { return t.values.Get("gatewayClass", "name").Text() == class }); i >= 0 {
		t = serving[i]
	}
	if t.readMappings() != nil {
		return nil // it is reported as an ingress of its own
	}
	t.joinReach()
	return proxy{t, id}
}

func (p proxy) Installation() *helm.Release        { return p.t.Installation() }
func (p proxy) Dialed(inPod ports.Port) ports.Port { return p.t.Dialed(inPod) }

func (p proxy) owns(l gatewayapi.Listener) bool { return l.Gateway == p.gateway }

// holds reports whether the key's entry point is there for this Gateway's mappings.
func (p proxy) holds(k ports.Key) bool {
	e := p.t.entryPointOf(k)
	return e != nil && !p.t.web[e] && slices.ContainsFunc(p.t.listenersOn(e), p.owns)
}

func (p proxy) Describe(in *ingress.Ingress) {
	own := p.t.in
	in.Can.Pinning = own.Can.Pinning
	in.Can.Way = p.t.way
	in.WebList = own.WebList
	in.Can.Pods = func(d ingress.Delta) ingress.Pods { return p.t.pods(tcpOnly(d)) }
	in.Service, in.OnHost, in.Avoid = own.Service, own.OnHost, append(in.Avoid, own.Avoid...)
	in.Service.Annotations, in.Service.ProxyByPolicy = maps.Clone(own.Service.Annotations), true
	in.Service.Web = slices.DeleteFunc(slices.Clone(own.Service.Web), func(w ingress.WebPort) bool {
		return in.Has(ports.Key{Protocol: ports.TCP, Port: w.Port})
	})
	for _, o := range own.Own {
		if k := (ports.Key{Protocol: ports.TCP, Port: o.Port}); o.Takes(k) && !p.holds(k) {
			in.Take(k, o.What, o.At)
		}
	}
	for _, k := range ingress.Sorted(own.Mappings) {
		in.Avoid = append(in.Avoid, k.Port)
		if m := own.Mappings[k]; k.Protocol == ports.TCP && k.Host == "" && !m.Unrouted {
			in.Take(k, "mapped on "+own.Object.String(), m.At)
		}
	}
	p.t.keepOffPools(in, p.gateway)
	gatewayapi.KeepOffPool(p.t.Site, in, p.t.Candidate.Layers, own.Object.String())
	for k, e := range p.t.byKey {
		if pin, ok := p.t.pin(e); ok && p.holds(k) {
			in.Pins[k] = pin
		}
	}
}

func (p proxy) Admit(k ports.Key) error {
	t := p.t
	if k.Protocol != ports.TCP {
		return nil // the Gateway's rules refuse it
	}
	e := t.entryPointOf(k)
	if m, mapped := t.in.Mappings[k]; mapped && !m.Unrouted || e != nil && !t.web[e] && len(t.in.Hosts(plain(k))) > 0 {
		return fault.New(fault.Refused, "%s cannot be mapped: %s, which serves this Gateway, has it", k, t.in.Object).In(e.at).
			WithHint("choose another port, or map it there with --name %s", t.ID.FullName())
	}
	if err := t.admitBesideListeners(k, p.owns); err != nil {
		return err
	}
	if e == nil && (t.Own.Base == nil || !t.Target.MayEdit(t.in.File)) {
		return fault.New(fault.Refused, "%s needs an entry point in Traefik's values, which portctl cannot edit for just the clusters that get the Gateway", k).
			In(t.in.Position).WithHint("add an exposed entry point for port %d there by hand, and map the port again", k.Port)
	}
	return t.admitPort(k, ports.Target{AcceptProxy: e != nil && k.Host == "" && t.acceptsProxy(e)})
}

// tcpOnly leaves out UDP, for which Traefik's Gateways have no routes.
func tcpOnly(d ingress.Delta) ingress.Delta {
	for _, keys := range []*[]ports.Key{&d.Added, &d.Retargeted, &d.Removed} {
		*keys = slices.DeleteFunc(slices.Clone(*keys), func(k ports.Key) bool { return k.Protocol != ports.TCP })
	}
	return d
}

func (p proxy) CheckChange(before, after *ingress.Ingress, d ingress.Delta, r *ingress.Report) {
	d = tcpOnly(d)
	p.t.checkEntryPointChange(before, after, d, p.closed(after, d), r)
}

// closed returns the names of the entry points that go with the Gateway's listeners.
func (p proxy) closed(after *ingress.Ingress, d ingress.Delta) []string {
	t := p.t
	var closed []string
	for _, k := range d.Removed {
		if e := t.entryPointOf(k); p.holds(k) && !after.Serves(plain(k)) && t.opened(e) && !t.keepsListener(e, p.owns, d) && len(t.naming[e.name]) == 0 {
			closed = append(closed, e.name)
		}
	}
	return closed
}

func (p proxy) Write(before, after *ingress.Ingress, changes *repofiles.Changes) map[ports.Key]ports.Port {
	t, d := p.t, tcpOnly(ingress.Diff(before, after))
	opened, inPod := t.writeEntryPoints(after, d, p.closed(after, d), changes), map[ports.Key]ports.Port{}
	for _, k := range d.Written() {
		inPod[k] = cmp.Or(opened[plain(k)], t.kept(k)).container
	}
	return inPod
}
