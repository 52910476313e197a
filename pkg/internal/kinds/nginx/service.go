package nginx

import (
	"cmp"
	"fmt"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// web is one of the Service's two ports for HTTP.
type web struct {
	name, enable string
	port         ports.Port
}

func webPorts() []web { return []web{{"http", "enableHttp", 80}, {"https", "enableHttps", 443}} }

func (r *reader) readService() {
	n := r.controller.Get("service")
	s := &r.in.Service
	*s = ingress.Service{
		Type:                  cmp.Or(n.Get("type").Text(), ingress.TypeLoadBalancer),
		Class:                 n.Get("loadBalancerClass").Text(),
		Annotations:           ingress.Strings(n.Get("annotations")),
		ExternalTrafficPolicy: n.Get("externalTrafficPolicy").Text(),
		HealthCheckNodePort:   chart.Port(n.Get("healthCheckNodePort"), 0),
		At:                    cmp.Or(n.Get("type").Position(), n.Position()),
	}
	for _, cidr := range n.Get("loadBalancerSourceRanges").Items() {
		s.SourceRanges = append(s.SourceRanges, cidr.Text())
	}
	// RKE2's chart has no Service by default; values that describe one mean to have it.
	if !helm.Enabled(n.Get("enabled"), !r.rke2 || n != nil) || !helm.Enabled(n.Get("external", "enabled"), true) {
		s.Type = ""
	}
	hasNodePorts := s.Type != "" && s.Type != ingress.TypeClusterIP
	for _, w := range webPorts() {
		if !helm.Enabled(n.Get(w.enable), true) {
			continue
		}
		port := ingress.WebPort{Port: r.own("the Service's "+w.name+" port", n.Get("ports", w.name), w.port)}
		if hasNodePorts {
			port.NodePort = r.nodePort("nodePorts."+w.name, n.Get("nodePorts", w.name), 0)
		}
		s.Web = append(s.Web, port)
	}
	if hasNodePorts {
		r.nodePort("healthCheckNodePort", n.Get("healthCheckNodePort"), 0)
	}
	r.readInternalService(n.Get("internal"))
	if metrics := r.controller.Get("metrics"); helm.IsTrue(metrics.Get("enabled")) {
		r.nodePort("metrics.service.nodePort", metrics.Get("service", "nodePort"), 0)
	}
}

// readInternalService notes the second Service, which has every mapping too, and node ports of its own.
func (r *reader) readInternalService(n *yamledit.Node) {
	for _, w := range webPorts() {
		if helm.IsTrue(n.Get("enabled")) {
			r.own("the internal Service's "+w.name+" port", n.Get("ports", w.name), 0)
		}
	}
	// Its node ports count unless it is switched off outright, as another source of values may enable it.
	if !helm.Enabled(n.Get("enabled"), true) {
		return
	}
	for _, w := range webPorts() {
		r.nodePort("internal.nodePorts."+w.name, n.Get("nodePorts", w.name), 0)
	}
	for _, protocol := range ports.Protocols() {
		for _, e := range r.entries([]string{"controller", "service", "internal", "nodePorts", string(protocol)}, protocol, true) {
			r.nodePort(fmt.Sprintf("internal.nodePorts.%s.%d", protocol, e.key.Port), e.value, e.key.Port)
		}
	}
}

func (r *reader) nodePort(what string, n *yamledit.Node, serves ports.Port) ports.Port {
	port := chart.Port(n, 0)
	if port != 0 {
		r.in.NodePorts = append(r.in.NodePorts, ingress.NodePort{Port: port, What: what, At: n.Position(), For: serves})
	}
	return port
}

// readOwnPorts notes the ports that the controller skips or already listens on.
func (r *reader) readOwnPorts() {
	flags := []struct {
		name string
		port ports.Port
	}{
		{"http-port", 80}, {"https-port", 443}, {"ssl-passthrough-proxy-port", 442}, {"default-server-port", 8181},
		{"profiler-port", 10245}, {"status-port", 10246}, {"stream-port", 10247}, {"healthz-port", 10254},
	}
	for _, flag := range flags {
		r.own("the controller's "+flag.name, r.controller.Get("extraArgs", flag.name), flag.port)
	}
	if webhook := r.controller.Get("admissionWebhooks"); helm.Enabled(webhook.Get("enabled"), true) {
		r.own("the admission webhook's port", webhook.Get("port"), 8443)
	}
	if metrics := r.controller.Get("metrics"); helm.IsTrue(metrics.Get("enabled")) || metrics.Get("port") != nil {
		r.own("the controller's metrics port", metrics.Get("port"), 10254)
	}
	containerPorts := r.controller.Get("containerPort")
	for _, w := range webPorts() {
		r.own("the controller's containerPort."+w.name, containerPorts.Get(w.name), w.port)
		if r.hostPorts() {
			r.own("the controller's hostPort for "+w.name, r.controller.Get("hostPort", "ports", w.name), w.port)
		}
	}
	// Nothing listens on any further ones: people list their mapped ports there. A mapping then
	// declares the TCP port twice, which only server-side apply and host ports reject.
	for _, e := range containerPorts.Entries() {
		if port := chart.Port(e.Value, 0); port != 0 {
			r.in.Own = append(r.in.Own, ingress.OwnPort{
				Port: port, TCPOnly: true, What: "the controller's containerPort." + e.Key.Text(), At: e.Key.Position(),
				Tolerated: r.Traits.ClientSideApply != "" && !r.hostPorts(),
			})
		}
	}
}

func (r *reader) own(what string, n *yamledit.Node, otherwise ports.Port) ports.Port {
	port := chart.Port(n, otherwise)
	if port != 0 {
		r.in.Own = append(r.in.Own, ingress.OwnPort{Port: port, What: what, At: n.Position()})
	}
	return port
}
