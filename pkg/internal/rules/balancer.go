package rules

import (
	"cmp"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules/loadbalancer"
)

// Describe returns an ingress's Service as a load balancer sees it, without its ports.
func Describe(in *ingress.Ingress) loadbalancer.Service {
	s := in.Service
	return loadbalancer.Service{
		Type: s.Type, Class: s.Class, Annotations: s.Annotations, SourceRanges: s.SourceRanges,
		ExternalTrafficPolicy: s.ExternalTrafficPolicy, HealthCheckNodePort: s.HealthCheckNodePort,
	}
}

// Balancer returns the load balancer in front of the ingress.
func (s Subject) Balancer() loadbalancer.Balancer {
	return loadbalancer.Detect(s.LoadBalancer, Describe(s.In))
}

// Service is Describe with the ports, in the chart's order.
func (s Subject) Service() loadbalancer.Service {
	svc := Describe(s.In)
	add := func(k ports.Key, nodePort ports.Port, status string) {
		m := s.In.Mappings[k]
		// Where the target is unknown, or a policy elsewhere decides, there is nothing to warn of.
		accepts := m.Target.AcceptProxy || !m.Known() || s.In.Service.ProxyByPolicy
		svc.Ports = append(svc.Ports, loadbalancer.Port{Key: k, NodePort: nodePort, Status: status, AcceptsProxy: accepts})
	}
	for _, web := range s.In.Service.Web {
		add(ports.Key{Protocol: ports.TCP, Port: web.Port}, web.NodePort, loadbalancer.StatusHTTP)
	}
	keys := ingress.Sorted(s.In.Mappings)
	for _, protocol := range ports.Protocols() {
		for _, k := range keys {
			if k.Protocol == protocol && k.Host == "" {
				add(k, s.In.Pins[k].NodePort, loadbalancer.StatusMapped)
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

func (c *checker) balancerIssues() []loadbalancer.Issue {
	if b := c.Balancer(); b.Kind != loadbalancer.None {
		return b.Check(c.Service())
	}
	return nil
}

func (c *checker) addIssues(issues []loadbalancer.Issue) {
	for _, issue := range issues {
		severity := Warning
		if issue.Error {
			severity = Error
		}
		at := cmp.Or(c.In.Mappings[issue.Key].At, c.In.Service.At)
		c.Add(issue.Rule, severity, at, issue.Key, "%s", issue.Message).WithHint("%s", issue.Hint)
	}
}
