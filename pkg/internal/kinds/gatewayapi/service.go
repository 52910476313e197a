package gatewayapi

import (
	"maps"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// envoyKubernetes returns the EnvoyProxy's settings for the Gateway's Service and pods, or nil.
func (g *gateway) envoyKubernetes() *yamledit.Node {
	return g.controller.proxyOf(g.Site, g.object).Get("provider", "kubernetes")
}

// readService works out the Service that the controller makes for the Gateway.
func (g *gateway) readService() {
	s, spec := &g.in.Service, g.object.Doc().Get("spec")
	s.Labels = ingress.Strings(spec.Get("infrastructure", "labels"))
	var ips []string
	for _, n := range spec.Get("addresses").Items() {
		if kind := n.Get("type").Text(); kind == "" || kind == "IPAddress" {
			ips = append(ips, n.Get("value").Text())
		}
	}
	if g.controller.mergesGateways() {
		s.ID = "GatewayClass " + className(g.object)
	}
	if !g.controller.readsEnvoyProxy {
		if len(ips) > 0 {
			s.LoadBalancerIP, s.ExternalIPs = ips[0], ips[1:]
		}
		return
	}
	n := g.envoyKubernetes().Get("envoyService")
	maps.Copy(s.Annotations, ingress.Strings(n.Get("annotations")))
	maps.Copy(s.Labels, ingress.Strings(n.Get("labels")))
	s.At, s.ExternalIPs = n.Position(), ips
	s.Class, s.LoadBalancerIP = n.Get("loadBalancerClass").Text(), n.Get("loadBalancerIP").Text()
	s.Filter = ingress.ReadFilter(n.Get)
	if family := g.controller.proxyOf(g.Site, g.object).Get("ipFamily").Text(); family == "DualStack" {
		s.FamilyPolicy = family
	} else if family != "" {
		s.Families = []string{family}
	}
	s.ExternalTrafficPolicy = "Local"
	if policy := n.Get("externalTrafficPolicy"); policy != nil {
		s.ExternalTrafficPolicy = policy.Text()
	}
	if g.controller.release != nil {
		s.Namespace = g.controller.release.Namespace
	}
	switch n.Get("type").Text() {
	case ingress.TypeClusterIP:
		s.Type = ingress.TypeClusterIP
	case ingress.TypeNodePort:
		s.Type = "" // portctl can neither pin its node ports nor tell them
	}
}

// admitHostPort refuses a listener that would lack a host port, where those are the only way into the pods.
func (g *gateway) admitHostPort(k ports.Key) error {
	if g.in.Service.Type != ingress.TypeClusterIP || len(g.in.Service.ExternalIPs) > 0 {
		return nil
	}
	var bound []*yamledit.Node
	for _, workload := range []string{"envoyDeployment", "envoyDaemonSet"} {
		pod := g.envoyKubernetes().Get(workload, "patch", "value", "spec", "template", "spec")
		for _, container := range pod.Get("containers").Items() {
			bound = append(bound, container.Get("ports").Items()...)
		}
	}
	bound = slices.DeleteFunc(bound, func(n *yamledit.Node) bool { return n.Get("hostPort") == nil })
	inPod := g.podPort(k.Port)
	if len(bound) == 0 || slices.ContainsFunc(bound, func(n *yamledit.Node) bool {
		return n.Get("containerPort").Text() == inPod.String() && (n.Get("protocol").Text() == "UDP") == (k.Protocol == ports.UDP)
	}) {
		return nil
	}
	return fault.New(fault.Refused, "the EnvoyProxy lets clients in through host ports only, and the container port %d has none", inPod).
		In(bound[0].Position()).
		WithHint("add {containerPort: %d, hostPort: %d, protocol: %s} to that list first", inPod, k.Port, k.Protocol.Upper())
}
