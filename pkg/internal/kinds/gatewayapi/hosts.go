package gatewayapi

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

const anyHost = "*"

// covers reports whether a hostname, which may be a wildcard, takes in another.
func covers(pattern, host string) bool {
	suffix, wild := strings.CutPrefix(pattern, "*")
	return pattern == host || wild && strings.HasSuffix(host, suffix)
}

// overlap reports whether some server name fits both. No hostname stands for every name.
func overlap(a, b string) bool {
	a, b = cmp.Or(a, anyHost), cmp.Or(b, anyHost)
	return covers(a, b) || covers(b, a)
}

// hosts returns the server names that the route gets on a listener.
func (r route) hosts(l listener) []string {
	accepted := cmp.Or(l.hostname, anyHost)
	items := r.spec.Get("hostnames").Items()
	if len(items) == 0 {
		return []string{accepted}
	}
	var hosts []string
	for _, item := range items {
		if host := strings.ToLower(item.Text()); covers(accepted, host) {
			hosts = append(hosts, host)
		} else if covers(host, accepted) {
			hosts = append(hosts, accepted)
		}
	}
	return hosts
}

// readHosts adds a mapping for each server name that a TLS listener routes. The listener with just that name comes first.
func (g *gateway) readHosts(l listener) {
	if k := l.key(); k.Host != "" && l.name == listenerName(k) {
		g.in.Mappings[k] = g.mapping(l)
	}
	for _, r := range g.attached(l) {
		for _, host := range r.hosts(l) {
			k := ports.Key{Protocol: ports.TCP, Port: l.port, Host: host}
			if was, has := g.in.Mappings[k]; !has || host == l.hostname && was.At != l.Position() {
				m := ingress.Mapping{HandWritten: true, At: l.Position(), Route: r.at(), Chart: r.Chart}
				m.SetText(r.target())
				g.in.Mappings[k] = m
			}
		}
	}
}

// admitHost refuses a server name on a port that the Gateway API does not let it share.
func (g *gateway) admitHost(k ports.Key) error {
	if k.Host == "" {
		return nil
	}
	for _, own := range g.controller.own {
		if own.port == k.Port && g.controller.sure && !own.optional {
			return fault.New(fault.Refused, "%s cannot be mapped: %d is %s", k, k.Port, own.describe(g.controller)).WithHint("choose another port")
		}
	}
	for _, l := range slices.Concat(g.listeners, g.merged) {
		switch {
		case l.port != k.Port || l.transport() != ports.TCP || l.key() == k && g.in.Has(k) && g.owns(l):
		case !l.secure():
			return fault.New(fault.Refused, "%s cannot be mapped: %d is %s, and only HTTPS and TLS listeners share a port by name", k, k.Port, g.takenBy(l, k.Port)).
				In(l.Position()).WithHint("choose another port")
		case l.hostname == k.Host:
			return fault.New(fault.Refused, "the %s listener %s of %s already has the name %s on port %d", l.protocol, l.name, l.parent, k.Host, k.Port).
				In(l.Position()).WithHint("choose another name or port, or remove that listener")
		}
	}
	return nil
}

// checkNewHosts refuses a server name that would take traffic from another namespace, or from a website.
func (g *gateway) checkNewHosts(after *ingress.Ingress, d ingress.Delta, report *ingress.Report) {
	for _, k := range d.Added {
		if k.Host == "" {
			continue
		}
		if holder := g.holderOf(k, after); holder.What != "" {
			report.Add(hostnameTaken, ingress.Error, holder.At, k, "%s would share its server name with %s, and one would take the other's traffic", k, holder.What).
				WithHint("choose another name or port, or pass --allow %s if that is meant", hostnameTaken)
		}
	}
}

// holderOf returns who else gets the key's server name on its port. A route that takes every name has a claim to none.
func (g *gateway) holderOf(k ports.Key, in *ingress.Ingress) ingress.Spot {
	for _, o := range ingress.Sorted(in.Mappings) {
		if m := in.Mappings[o]; o.Port == k.Port && o.Host != "" && o.Host != anyHost && overlap(o.Host, k.Host) && m.Namespace() != in.Mappings[k].Namespace() {
			return ingress.Spot{What: o.String() + " to " + m.Describe(), At: cmp.Or(m.Route, m.At)}
		}
	}
	for _, l := range slices.Concat(g.listeners, g.merged) {
		if l.port != k.Port || !l.secure() || !overlap(l.hostname, k.Host) {
			continue
		}
		kinds := []string{"HTTPRoute", "GRPCRoute"}
		if l.protocol == "TLS" {
			if kinds = []string{"TLSRoute"}; g.owns(l) {
				continue
			}
		}
		for _, kind := range kinds {
			for _, o := range g.Site.Cluster.Objects(kind) {
				r := route{o, cmp.Or(o.Namespace, l.parent.Namespace), o.Doc().Get("spec")}
				if r.parentRef(l) != nil && slices.ContainsFunc(r.hosts(l), func(host string) bool { return covers(k.Host, host) }) {
					return ingress.Spot{What: o.String(), At: r.at()}
				}
			}
		}
	}
	return ingress.Spot{}
}
