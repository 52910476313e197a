package traefik

import (
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/kinds/gatewayapi"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

func (t *traefik) readWebPort(port ports.Port, e *entryPoint) {
	t.in.Own = append(t.in.Own, ingress.OwnPort{Port: port, TCPOnly: true, What: "the port of the entry point " + e.name, At: e.at})
	if helm.IsTrue(e.Get("http3", "enabled")) {
		quic := chart.Port(e.Get("http3", "advertisedPort"), port)
		if t.dialsPod() {
			quic = port
		}
		t.in.Own = append(t.in.Own, ingress.OwnPort{Port: quic, UDPOnly: true, What: "the HTTP/3 port of the entry point " + e.name, At: e.at})
		if e.onService {
			t.in.Service.HTTP3 = append(t.in.Service.HTTP3, quic)
		}
	}
	if e.onService {
		t.holdNodePort("ports."+e.name+".nodePort", e.Get("nodePort"))
	}
	t.noteOnService(e)
}

// noteOnService tells the load balancer of a port that is no plain mapping.
func (t *traefik) noteOnService(e *entryPoint) {
	if e.onService {
		t.in.Service.Web = append(t.in.Service.Web, ingress.WebPort{Port: e.exposed, NodePort: chart.Port(e.Get("nodePort"), 0)})
	}
}

// servesHTTP tells the ingress's own entry points from those for raw TCP, which the values alone do not.
func (t *traefik) servesHTTP(e *entryPoint) bool {
	if e.builtIn || e.protocol != ports.TCP {
		return e.builtIn
	}
	if slices.ContainsFunc(t.naming[e.name], func(r *route) bool { return r.catchesAll() }) || t.opened(e) {
		return false
	}
	if listeners := t.listenersOn(e); len(listeners) > 0 {
		return slices.ContainsFunc(listeners, func(l gatewayapi.Listener) bool { return strings.HasPrefix(l.Protocol, "HTTP") })
	}
	hasSetting := func(path ...string) bool { return e.Get(path...) != nil || e.Get("http").Get(path...) != nil }
	if strings.HasPrefix(e.name, "web") || strings.Contains(e.name, "http") || helm.IsTrue(e.Get("http3", "enabled")) ||
		slices.ContainsFunc([]string{"redirections", "redirectTo", "middlewares", "forwardedHeaders"}, func(key string) bool { return hasSetting(key) }) ||
		t.values.Get("metrics", "prometheus", "entryPoint").Text() == e.name || namesEntryPoint(t.values.Get("ingressRoute"), e.name) {
		return true
	}
	for _, o := range t.objects("IngressRoute", e.name) {
		if namesEntryPoint(o.Doc(), e.name) {
			return true
		}
	}
	for _, o := range t.objects("Ingress", e.name) {
		names := o.Doc().Get("metadata", "annotations", routerAnnotation+"entrypoints").Text()
		if slices.Contains(strings.Split(strings.ReplaceAll(names, " ", ""), ","), e.name) {
			return true
		}
	}
	return false
}

// namedByAChart reports whether another chart seems to make a route to the entry point from its values.
func (t *traefik) namedByAChart(e *entryPoint) bool {
	return slices.ContainsFunc(t.Site.Releases, func(r helm.Release) bool { return namesEntryPoint(r.Values, e.name) })
}

// namesEntryPoint reports whether a key such as entryPoints, anywhere below n, has the name.
func namesEntryPoint(n *yamledit.Node, name string) bool {
	is := func(item *yamledit.Node) bool { return item.Text() == name }
	return slices.ContainsFunc(n.Items(), func(item *yamledit.Node) bool { return namesEntryPoint(item, name) }) ||
		slices.ContainsFunc(n.Entries(), func(e yamledit.Entry) bool {
			return strings.HasPrefix(strings.ToLower(e.Key.Text()), "entrypoint") && (is(e.Value) || slices.ContainsFunc(e.Value.Items(), is)) ||
				namesEntryPoint(e.Value, name)
		})
}

// takesTLS reports whether an entry point for HTTP is one for HTTPS, so that server names can share it.
func (t *traefik) takesTLS(e *entryPoint) bool {
	return strings.Contains(e.name, "secure") || strings.Contains(e.name, "https") ||
		helm.IsTrue(e.Get("tls", "enabled")) || helm.IsTrue(e.Get("http", "tls", "enabled")) ||
		slices.ContainsFunc(t.listenersOn(e), func(l gatewayapi.Listener) bool { return l.Protocol == "HTTPS" })
}
