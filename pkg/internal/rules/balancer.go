package rules

import (
	"cmp"
	"fmt"
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules/loadbalancer"
)

// Describe returns an ingress's Service as a load balancer sees it, without its ports.
func Describe(in *ingress.Ingress) loadbalancer.Service {
	s := in.Service
	return loadbalancer.Service{
		Type: s.Type, Class: s.Class, Annotations: s.Annotations,
		ExternalTrafficPolicy: s.ExternalTrafficPolicy, HealthCheckNodePort: s.HealthCheckNodePort, UDPAnnotations: s.UDPAnnotations,
	}
}

// Balancer returns the load balancer in front of the ingress.
func (s Subject) Balancer() loadbalancer.Balancer {
	b := loadbalancer.Detect(s.LoadBalancer, Describe(s.In))
	if s.In.Can.OnRequest && s.LoadBalancer == "" && b.Kind == loadbalancer.None {
		// A Service of portctl's own names no provider where it needs none, but the cluster's others may.
		return loadbalancer.Detect(s.In.Address().Balancer.Provider, Describe(s.In))
	}
	return b
}

// Internal returns the subject with its internal Service in place of the other, and whether it has one.
func (s Subject) Internal() (Subject, bool) {
	internal := s.In.Service.Internal
	if internal == nil {
		return s, false
	}
	in := *s.In
	in.Service, in.Pins = internal.Service, internal.Pins
	s.In, s.Pooling = &in, false
	// The kind that was set is the other Service's, so it counts only where this one leaves doubt.
	own := loadbalancer.Detect("", Describe(&in))
	if settled := own.Kind != loadbalancer.None && !own.Guessed || in.Service.Type != ingress.TypeLoadBalancer; settled && s.LoadBalancer != loadbalancer.None {
		s.LoadBalancer = ""
	}
	return s, true
}

// Service is Describe with the ports, in the chart's order.
func (s Subject) Service() loadbalancer.Service {
	svc, front := Describe(s.In), s.In.Fronts(ports.TCP)[0]
	front.Provider = s.LoadBalancer
	admitted, _ := s.In.Addresses().Admits(front)
	svc.SourceRanges = admitted.List()
	add := func(k ports.Key, nodePort ports.Port, status string) {
		m := s.In.Mappings[k]
		// Where the target is unknown, or a policy elsewhere decides, there is nothing to warn of.
		accepts := m.Target.AcceptProxy || !m.Known() || s.In.Service.ProxyByPolicy
		svc.Ports = append(svc.Ports, loadbalancer.Port{Key: k, NodePort: nodePort, Status: status, AcceptsProxy: accepts})
	}
	for _, web := range s.In.Service.Web {
		add(ports.Key{Protocol: ports.TCP, Port: web.Port}, web.NodePort, loadbalancer.StatusHTTP)
	}
	for _, port := range s.In.Service.HTTP3 {
		if k := (ports.Key{Protocol: ports.UDP, Port: port}); !s.In.Has(k) {
			add(k, 0, loadbalancer.StatusHTTP)
		}
	}
	keys := ingress.Sorted(s.In.Mappings)
	for _, protocol := range ports.Protocols() {
		for _, k := range keys {
			// Server names share one port, which may be one of those for the web.
			plain := ports.Key{Protocol: k.Protocol, Port: k.Port}
			if k.Protocol == protocol && (k.Host == "" || !slices.ContainsFunc(svc.Ports, func(p loadbalancer.Port) bool { return p.Key == plain })) {
				add(plain, s.In.Pins[plain].NodePort, loadbalancer.StatusMapped)
			}
		}
	}
	if s.In.IsNodePort() {
		for _, p := range s.pool() {
			status := loadbalancer.StatusReserved
			if s.State.Open.Has(p) {
				status = loadbalancer.StatusOpen
			}
			for _, k := range p.Keys() {
				add(k, p, status)
			}
		}
	}
	return svc
}

// hasBalancerWork spares a Service that nothing is known about. One of no known kind may still have a provider's annotations.
func (s Subject) hasBalancerWork() bool {
	return s.Balancer().Kind != loadbalancer.None || len(s.In.Service.Annotations) > 0
}

// balancerIssues returns the standing issues of the ingress's Service, and reports those of its internal one.
func (c *checker) balancerIssues() []loadbalancer.Issue {
	if internal, ok := c.Internal(); ok && internal.hasBalancerWork() {
		internal.report(&c.Report, onInternal, internal.Balancer().Check(internal.Service()))
	}
	if !c.hasBalancerWork() {
		return nil
	}
	return c.Balancer().Check(c.Service())
}

// BalancerChange reports what a change does to the load balancer of each of the ingress's Services.
func BalancerChange(before, after Subject, r *ingress.Report) {
	check := func(which string, before, after Subject) {
		if after.hasBalancerWork() {
			issues := after.Balancer().CheckChange(before.Service(), after.Service())
			after.report(r, which, slices.DeleteFunc(issues, func(issue loadbalancer.Issue) bool {
				// There the repo shows who has which port.
				return issue.Rule == loadbalancer.SharedIP && (after.In.Can.OnRequest || len(after.In.Taken()) > 0)
			}))
		}
	}
	check("", before, after)
	if internal, ok := after.Internal(); ok {
		was, _ := before.Internal()
		check(onInternal, was, internal)
	}
}

const onInternal = "on the internal Service, "

func (c *checker) addIssues(issues []loadbalancer.Issue) { c.report(&c.Report, "", issues) }

// report adds the issues of one Service, which a prefix tells from the other's.
func (s Subject) report(r *ingress.Report, prefix string, issues []loadbalancer.Issue) {
	for _, issue := range issues {
		severity := Warning
		if issue.Error {
			severity = Error
		}
		at := cmp.Or(s.In.Mappings[issue.Key].At, s.In.Service.At)
		r.Add(issue.Rule, severity, at, fmt.Sprint(prefix, issue.Key), "%s%s", prefix, issue.Message).WithHint("%s", issue.Hint).Port = issue.Key.Port
	}
}
