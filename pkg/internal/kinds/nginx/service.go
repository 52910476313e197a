package nginx

import (
	"cmp"
	"fmt"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/kinds/nginxconf"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// web is one of the Service's two ports for HTTP.
type web struct {
	name, enable string
	port         ports.Port
}

func webPorts() []web { return []web{{"http", "enableHttp", 80}, {"https", "enableHttps", 443}} }

func (r *reader) servicePath() []string {
	if r.internalOnly {
		return []string{"controller", "service", "internal"}
	}
	return []string{"controller", "service"}
}

// hasServices allows for RKE2's chart, which has none by default; values that describe one mean to have it.
func (r *reader) hasServices() bool {
	n := r.controller.Get("service")
	return helm.Enabled(n.Get("enabled"), !r.rke2 || n != nil)
}

func (r *reader) hasExternal() bool {
	return r.hasServices() && helm.Enabled(r.controller.Get("service", "external", "enabled"), true)
}

// hasInternal follows the chart, which leaves out an internal Service that has no annotations.
func (r *reader) hasInternal() bool {
	n := r.controller.Get("service", "internal")
	return r.hasServices() && helm.IsTrue(n.Get("enabled")) && len(n.Get("annotations").Entries()) > 0
}

func (r *reader) externalType() string {
	return cmp.Or(r.controller.Get("service", "type").Text(), ingress.TypeLoadBalancer)
}

func (r *reader) internalType() string {
	return cmp.Or(r.controller.Get("service", "internal", "type").Text(), r.externalType())
}

func (r *reader) readService() {
	n := r.controller.Get("service")
	s := &r.in.Service
	if *s = nginxconf.ReadService(n, n.Get("annotations"), r.externalType()); !r.hasExternal() {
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
	if internal := r.readInternalService(n); r.internalOnly {
		*s = internal.Service
	} else if r.hasInternal() {
		s.Internal = internal
	}
	if metrics := r.controller.Get("metrics"); helm.IsTrue(metrics.Get("enabled")) {
		r.nodePort("metrics.service.nodePort", metrics.Get("service", "nodePort"), 0)
	}
}

// readInternalService reads the second Service, which has every mapping too, and node ports of its own.
func (r *reader) readInternalService(external *yamledit.Node) *ingress.InternalService {
	n := external.Get("internal")
	s := &ingress.InternalService{Service: nginxconf.ReadService(n, n.Get("annotations"), r.internalType())}
	// Its node ports count unless it is switched off outright, as another source of values may enable it.
	if !helm.Enabled(n.Get("enabled"), true) {
		return s
	}
	for _, w := range webPorts() {
		if helm.IsTrue(n.Get("enabled")) {
			r.own("the internal Service's "+w.name+" port", n.Get("ports", w.name), 0)
		}
		nodePort := r.nodePort("internal.nodePorts."+w.name, n.Get("nodePorts", w.name), 0)
		if helm.Enabled(external.Get(w.enable), true) {
			s.Web = append(s.Web, ingress.WebPort{Port: chart.Port(n.Get("ports", w.name), chart.Port(external.Get("ports", w.name), w.port)), NodePort: nodePort})
		}
	}
	r.nodePort("internal.healthCheckNodePort", n.Get("healthCheckNodePort"), 0)
	if r.internalOnly {
		return s
	}
	s.Pins = r.readPins([]string{"controller", "service", "internal", "nodePorts"})
	for _, k := range ingress.Sorted(s.Pins) {
		r.nodePort(fmt.Sprintf("internal.nodePorts.%s.%d", k.Protocol, k.Port), n.Get("nodePorts", string(k.Protocol), k.Port.String()), k.Port)
	}
	return s
}

func (r *reader) nodePort(what string, n *yamledit.Node, serves ports.Port) ports.Port {
	port := chart.Port(n, 0)
	if port != 0 {
		r.in.NodePorts = append(r.in.NodePorts, ingress.NodePort{Port: port, What: what, At: n.Position(), For: serves})
	}
	return port
}

// readOwnPorts notes the ports that the chart declares on the controller's pods.
func (r *reader) readOwnPorts() {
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
				Tolerated: r.Delivery().Apply != manifest.ServerSide && !r.hostPorts(),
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
