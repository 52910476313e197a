package service

import (
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
)

const ruleStale = "stale-service"

// Admit implements ingress.Driver.
func (s *service) Admit(k ports.Key, m ingress.Mapping) error {
	t := m.Target
	_, shown := s.podPort(k.Protocol, t)
	_, numeric := ports.AsPort(t.Port)
	switch own := s.targetOf(t.Port); {
	case t.Proxied():
		return fault.New(fault.Refused, "a Service passes packets on as they are, and cannot add or remove a PROXY header").
			WithHint("map it without PROXY, or on an ingress")
	case t != own:
		return fault.New(fault.Refused, "%s serves only the pods of %s/%s", s.in.Object, own.Namespace, own.Service).In(s.in.Position).
			WithHint("pass --via service in place of --file and --name, and %s gets a Service of its own", t.Service)
	case !shown && !numeric && !s.hasOwnSelector(), !ports.IsLabel(portName(k, t.Port)):
		return fault.New(fault.Refused, "portctl cannot tell which %s port of the pods %s is", k.Protocol, t).
			WithHint("give its number: %s/%s:NUMBER", t.Namespace, t.Service)
	}
	return nil
}

// Check implements ingress.Driver.
func (s *service) Check(in *ingress.Ingress, r *ingress.Report) {
	s.nodes.Check(in, r)
	s.pairs().Check(in, r)
	keys := ingress.Sorted(in.Mappings)
	if i := slices.IndexFunc(keys, func(k ports.Key) bool { return in.Mappings[k].Partial }); i >= 0 {
		k, m := keys[i], in.Mappings[keys[i]]
		r.Add(ruleStale, ingress.Warning, m.At, "", "%s no longer has the selector or the pods' port of %s", in.Object, m.Target).
			WithHint("`portctl map %s %s --via service` brings it up to date", k, m.Target)
	}
	if i := slices.IndexFunc(keys, func(k ports.Key) bool { return in.Mappings[k].Sources != in.Mappings[keys[0]].Sources }); i >= 0 {
		r.Add(ingress.SourceRangeRule, ingress.Error, in.Position, "one list", "%s and %s are on %s, which has one list of source ranges for all its ports",
			keys[0], keys[i], in.Object).
			WithHint("change them all at once, or unmap the port and map it again, which gives it a Service of its own")
	}
}

// CheckChange implements ingress.Driver.
func (s *service) CheckChange(_, after *ingress.Ingress, d ingress.Delta, r *ingress.Report) {
	routes.CheckNamespaces(s.site, after, d, r)
	if s.object != nil {
		s.pairs().CheckChange(after, chart.EachMapping(after, d), r)
	}
	if s.object == nil {
		r.Notes = append(r.Notes, describe(after))
	}
	if t := s.targetOf(""); s.target() == nil && len(d.Written()) > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("the repo does not show the Service %s/%s, so its port is taken to be the one on which the pods listen",
			t.Namespace, t.Service))
	}
}

// pairs is the rule for TCP and UDP on one number. A Service that is created with both gets both, however it is applied.
func (s *service) pairs() chart.Pairs {
	p := chart.Pairs{Apply: manifest.ServerSide, Hint: "have the deployer apply on the server's side"}
	if s.object != nil {
		p.Apply = s.object.Delivery().Apply
	}
	return p
}

// describe says what a new Service gets.
func describe(in *ingress.Ingress) string {
	a := in.Address()
	scope := string(a.Scope)
	if scope != "" {
		scope += " "
	}
	text := fmt.Sprintf("the new %s gets ", in.Object)
	switch b := a.Balancer; {
	case b.Cloud:
		text += fmt.Sprintf("a new %sload balancer from %s, which is billed", scope, b)
	case b.OnNodes:
		text += "the nodes' own addresses from " + b.Name
	case a.IPs != "":
		text += fmt.Sprintf("the %saddress %s from %s", scope, a.IPs, b)
	case b.Name != "":
		text += fmt.Sprintf("a new %saddress from %s", scope, b)
	default:
		return text + "a new address from a load balancer that the repo does not show; on a cloud, that is usually public, and billed"
	}
	if a.Scope == "" && !a.Balancer.OnNodes {
		text += "; the repo does not show whether that is public"
	}
	var others []string
	for _, taken := range in.Taken() {
		if !slices.Contains(others, taken.By.What) {
			others = append(others, taken.By.What)
		}
	}
	if len(others) > 0 && !a.Balancer.OnNodes {
		text += "; it shares the address with " + strings.Join(others, ", ")
	}
	return text
}
