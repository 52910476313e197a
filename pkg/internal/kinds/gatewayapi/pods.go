package gatewayapi

import (
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// ownPods returns those that the controller makes for the Gateway.
func (g *gateway) ownPods(d ingress.Delta) ingress.Pods {
	c := g.controller
	pods := ingress.Pods{Ports: map[ports.Key]ingress.PodPort{}}
	mode := valueOf(c.release, "config.envoyGateway.provider.kubernetes.deploy.type").Text()
	switch {
	case !c.sure || yamledit.Mentions(c.proxyOf(g.Site, g.object), "hostNetwork"):
	case c.pods == besideGateway || mode == "GatewayNamespace":
		pods.Namespace = g.namespace
	case c.pods == besideController && c.release != nil:
		pods.Namespace = c.release.Namespace
	}
	if !c.mergesGateways() {
		pods.Labels = map[string]string{c.podLabel: g.object.Name}
	}
	for _, k := range d.Written() {
		pods.Ports[k] = ingress.PodPort{Number: g.podPort(k.Port)}
	}
	return pods
}
