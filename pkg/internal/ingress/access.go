package ingress

import (
	"cmp"
	"fmt"
	"slices"

	"portctl/pkg/internal/address"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// SourceRangeRule reports a list of clients that does not hold.
const SourceRangeRule = "source-range"

// Way is what lies in an ingress's proxy between a port and its target.
type Way struct {
	// Sources is whom its list admits, and At is where that is written.
	Sources ports.Sources
	At      fault.Position
	// Void says why the proxy does not apply that list to every connection, or is empty.
	Void, Cure string
	// TakesProxy says that the client's address is taken from a PROXY header, where Trusts sends one.
	TakesProxy bool
	Trusts     ports.Sources
	// Fronts are the Services that have the port, where those are not the ingress's usual ones.
	Fronts []address.Service
	// OnHost is the setting that binds the port on the nodes, or zero.
	OnHost Spot
}

// Access is who can reach a port, after all that lies on the way. It is never narrower than the truth.
type Access struct {
	Sources ports.Sources
	Scope   address.Scope
	IPs     address.IPs
}

// Widening says how a port is open to more than it was, or returns "". It does not look at addresses.
func (a Access) Widening(was Access) string {
	switch {
	case !was.Sources.Covers(a.Sources) && !was.Sources.Open():
		return fmt.Sprintf("is limited to %s, and would be open to %s", was.Sources, describe(a.Sources))
	case was.Scope == address.Private && a.Scope != address.Private:
		return "is on a private address, and would be on one that is " + string(cmp.Or(a.Scope, "not known to be private"))
	}
	return ""
}

func describe(s ports.Sources) string {
	if s.Open() {
		return "anybody"
	}
	return s.String()
}

// Gap is a way around a list. Own marks one around the mapping's own.
type Gap struct {
	address.Gap
	Own bool
}

// ReadFilter reads the fields of a Service's spec that say who may connect.
func ReadFilter(field func(path ...string) *yamledit.Node) address.Filter {
	ranges := field("loadBalancerSourceRanges")
	return address.Filter{
		SourceRanges: Texts(ranges), RangesAt: ranges.Key().Position(),
		Families: Texts(field("ipFamilies")), FamilyPolicy: field("ipFamilyPolicy").Text(),
		NoNodePorts: field("allocateLoadBalancerNodePorts").Text() == "false",
		Pinned:      slices.ContainsFunc(field("ports").Items(), func(n *yamledit.Node) bool { return n.Get("nodePort") != nil }),
	}
}

// ListOf returns ranges as a list to write.
func ListOf(s ports.Sources) yamledit.Value { return yamledit.TextList(s.List()) }

// HasProxy reports whether connections end in the ingress's pods, and do not go from its Service to the target.
func (in *Ingress) HasProxy() bool { return in.Can.Way != nil || !in.Can.SourceRanges }

func (in *Ingress) way(k ports.Key) Way {
	m := in.Mappings[k]
	if in.Can.Way != nil {
		return in.Can.Way(k, m)
	}
	return Way{TakesProxy: m.Target.AcceptProxy, Trusts: in.Trusts, OnHost: in.OnHost}
}

// outward returns the Services through which clients reach a port.
func (in *Ingress) outward(k ports.Key, w Way) []address.Service {
	fronts := w.Fronts
	if fronts == nil {
		fronts = in.Fronts(k.Protocol)
		fronts[0].Pinned = fronts[0].Pinned || in.Pins[ports.Key{Protocol: k.Protocol, Port: k.Port}].NodePort != 0
	}
	if m, mapped := in.Mappings[k]; mapped && !in.HasProxy() {
		fronts[0].SourceRanges = m.Sources.List()
	}
	return slices.DeleteFunc(slices.Clone(fronts), func(s address.Service) bool {
		return len(s.ExternalIPs) == 0 && (s.Type == TypeClusterIP || s.Type == "" && w.OnHost.What != "")
	})
}

// Access returns who can reach a key, which need not be mapped.
func (in *Ingress) Access(k ports.Key) Access {
	var a Access
	a.Sources, _ = in.Admits(k)
	a.IPs, a.Scope = in.Reach(in.FrontsOf(k))
	return a
}

// FrontsOf returns the Services that carry one key.
func (in *Ingress) FrontsOf(k ports.Key) []address.Service {
	if fronts := in.way(k).Fronts; len(fronts) > 0 {
		return fronts
	}
	return in.Fronts(k.Protocol)
}

// Admits returns whom the lists on the way of a key admit, and the ways around them.
func (in *Ingress) Admits(k ports.Key) (ports.Sources, []Gap) {
	w := in.way(k)
	own := in.Mappings[k].Sources != ports.Anybody
	var gaps []Gap
	outer, fronts := ports.Nobody, in.outward(k, w)
	for _, s := range fronts {
		admitted, around := in.Addresses().Admits(s)
		outer = outer.Union(admitted)
		for _, gap := range around {
			gaps = append(gaps, Gap{gap, own && !in.HasProxy()})
		}
	}
	if w.OnHost.What != "" && len(fronts) > 0 && !outer.Open() {
		gaps = append(gaps, Gap{Gap: address.Gap{
			At: w.OnHost.At, Hint: "turn that off, or close the nodes' ports with a firewall",
			Message: fmt.Sprintf("%s binds the ports on the nodes too, where the Service's ranges do not count", w.OnHost.What),
		}})
	}
	if w.OnHost.What != "" || len(fronts) == 0 {
		outer = ports.Anybody
	}
	if w.Sources.Open() && w.Sources.Known() {
		return outer, gaps
	}
	inner, why, cure := in.judge(k, w)
	if why != "" {
		message := fmt.Sprintf("%s is not limited to %s: %s", k, w.Sources, why)
		gaps = append(gaps, Gap{address.Gap{At: w.At, Message: message, Hint: cure}, own})
	}
	return outer.Intersect(inner), gaps
}

// judge returns whom a list in the proxy really admits, why that is not what it says, and the way out.
func (in *Ingress) judge(k ports.Key, w Way) (admitted ports.Sources, why, cure string) {
	switch {
	case w.Void != "":
		return ports.Anybody, w.Void, w.Cure
	case w.TakesProxy && w.Trusts.Open():
		return ports.Anybody, "it believes anybody's PROXY header, so a client can claim an address of the list",
			"trust only the load balancer, as with `portctl map --trust-proxy CIDR`"
	}
	why, cure = in.HidesClients(k)
	switch private := ports.ReadSources("10.0.0.0/8,172.16.0.0/12,192.168.0.0/16,100.64.0.0/10,fc00::/7"); {
	case why == "":
		return w.Sources, "", ""
	case w.Sources.Known() && w.Sources.Intersect(private) == ports.Nobody:
		return w.Sources, why + ", so the list shuts everybody out", cure
	}
	return ports.Anybody, why + ", so the list admits everybody or nobody", cure
}

// HidesClients says why the proxy does not see the addresses of a key's clients, and what would let it.
// Both are empty where it does.
func (in *Ingress) HidesClients(k ports.Key) (why, cure string) {
	w := in.way(k)
	for _, s := range in.outward(k, w) {
		if why, cure = in.Addresses().HidesClients(s); why != "" && !w.TakesProxy {
			return why, cure
		}
	}
	return "", ""
}

// NoSourceRanges refuses a mapping's Sources, for a reason that no setting changes.
func NoSourceRanges(k ports.Key, m Mapping, format string, args ...any) *fault.Error {
	return fault.New(fault.Refused, "%s cannot be limited to %s: %s", k, m.Sources, fmt.Sprintf(format, args...)).
		WithHint("%s", OwnServiceHint(k, m))
}

// OwnServiceHint gives the command that limits a port without the ingress.
func OwnServiceHint(k ports.Key, m Mapping) string {
	return fmt.Sprintf("give the port a Service of its own: `portctl map %s %d %s --via service --source-range %s`",
		k.Protocol, k.Port, m.Target.Plain(), cmp.Or(string(m.Sources), "CIDR"))
}
