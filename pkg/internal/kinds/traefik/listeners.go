package traefik

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/gatewayapi"
	"portctl/pkg/internal/ports"
)

const controllerName = "traefik.io/gateway-controller"

// Installation implements gatewayapi.Ports.
func (t *traefik) Installation() *helm.Release { return &t.Release }

// Dialed implements gatewayapi.Ports.
func (t *traefik) Dialed(inPod ports.Port) ports.Port {
	for _, e := range t.entryPoints {
		if e.container == inPod && e.protocol == ports.TCP {
			return t.key(e).Port
		}
	}
	return 0
}

// readGateways finds the listeners that Traefik serves, those of its chart's Gateway first.
func (t *traefik) readGateways() {
	if !t.gateways().enabled() {
		return
	}
	if t.chartGateway = t.readChartGateway(); t.chartGateway != nil {
		t.listeners = t.chartGateway.Listeners()
	}
	for _, g := range gatewayapi.Manifests(t.Site) {
		if t.serves(g.Class, g.Namespace) {
			t.served, t.listeners = append(t.served, g), append(t.listeners, g.Listeners...)
		}
	}
}

// keepOffPools keeps an ingress off what is reserved on the Gateways that Traefik serves, apart from one.
func (t *traefik) keepOffPools(in *ingress.Ingress, except manifest.ID) {
	for _, g := range t.served {
		if g.ID != except {
			gatewayapi.KeepOffPool(t.Site, in, g.Layers, g.String())
		}
	}
}

// chartClass returns the name of the GatewayClass that the chart makes or expects.
func (t *traefik) chartClass() string {
	return cmp.Or(t.values.Get("gatewayClass", "name").Text(), chartName)
}

// serves reports whether Traefik serves a namespace's Gateways of a class. Its label selector is for classes.
func (t *traefik) serves(class, namespace string) bool {
	p := t.gateways()
	if !p.enabled() || p.hides(namespace).What != "" {
		return false
	}
	for _, o := range t.Site.Cluster.Objects("GatewayClass") {
		if o.Name == class {
			return o.Doc().Get("spec", "controllerName").Text() == controllerName && p.selects(ingress.Strings(o.Doc().Get("metadata", "labels")))
		}
	}
	return class == t.chartClass()
}

func (t *traefik) listenersOn(e *entryPoint) []gatewayapi.Listener {
	return slices.DeleteFunc(slices.Clone(t.listeners), func(l gatewayapi.Listener) bool {
		return l.Port != e.container || e.protocol != ports.TCP || l.Protocol == "UDP"
	})
}

// isCharts reports whether a listener is one of the Gateway that the chart makes.
func (t *traefik) isCharts(l gatewayapi.Listener) bool {
	return t.chartGateway != nil && l.Gateway == t.chartGateway.ID()
}

// keepsListener reports whether a listener stays on the entry point after a change to the Gateway whose listeners own accepts.
func (t *traefik) keepsListener(e *entryPoint, own func(gatewayapi.Listener) bool, d ingress.Delta) bool {
	return slices.ContainsFunc(t.listenersOn(e), func(l gatewayapi.Listener) bool {
		return !own(l) || !slices.Contains(d.Removed, l.Key(t.key(e).Port))
	})
}

// admitBesideListeners refuses a key that another Gateway has. Only a port for HTTP can be shared between ingresses, by name.
func (t *traefik) admitBesideListeners(k ports.Key, own func(gatewayapi.Listener) bool) error {
	e := t.entryPointOf(k)
	if e == nil {
		return nil
	}
	for _, l := range t.listenersOn(e) {
		if !own(l) && (!t.web[e] || k.Host != "" && l.Hostname == k.Host) {
			return fault.New(fault.Refused, "%s cannot be mapped: %s has it", k, l).In(l.At).
				WithHint("choose another port, or map it on that Gateway with --name %s", l.Gateway.FullName())
		}
	}
	return nil
}
