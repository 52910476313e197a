package traefik

import (
	"cmp"
	"maps"
	"slices"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/yamledit"
)

// serviceField returns a field of the Service's spec, which older charts also take one level up.
func (t *traefik) serviceField(name string) *yamledit.Node {
	return t.specField(t.values.Get("service"), name)
}

func (t *traefik) specField(service *yamledit.Node, name string) *yamledit.Node {
	n := service.Get("spec", name)
	if n == nil && !t.version.from(typeInSpec) {
		return service.Get(name)
	}
	return n
}

func (t *traefik) readService() {
	n, kind := t.values.Get("service"), t.serviceField("type")
	usualType := ingress.TypeLoadBalancer
	if t.isRKE2() {
		usualType = ingress.TypeClusterIP
	}
	s := &t.in.Service
	*s = ingress.Service{
		ID:                    t.Candidate.ServiceID(),
		Namespace:             t.Candidate.Namespace,
		LoadBalancerIP:        t.serviceField("loadBalancerIP").Text(),
		ExternalIPs:           ingress.Texts(cmp.Or(n.Get("externalIPs"), n.Get("spec", "externalIPs"))),
		Labels:                ingress.Strings(n.Get("labels")),
		Type:                  cmp.Or(kind.Text(), usualType),
		Class:                 t.serviceField("loadBalancerClass").Text(),
		Annotations:           ingress.Strings(n.Get("annotations")),
		ExternalTrafficPolicy: n.Get("spec", "externalTrafficPolicy").Text(),
		HealthCheckNodePort:   chart.Port(n.Get("spec", "healthCheckNodePort"), 0),
		At:                    cmp.Or(kind.Position(), n.Position()),
	}
	if !helm.Enabled(n.Get("single"), true) {
		s.UDPAnnotations = maps.Clone(s.Annotations)
		maps.Copy(s.UDPAnnotations, ingress.Strings(n.Get("annotationsUDP")))
	}
	maps.Copy(s.Annotations, ingress.Strings(n.Get("annotationsTCP")))
	s.Filter = ingress.ReadFilter(func(path ...string) *yamledit.Node { return t.serviceField(path[0]) })
	if !helm.Enabled(n.Get("enabled"), true) {
		s.Type = ""
	}
	t.holdNodePort("service.spec.healthCheckNodePort", n.Get("spec", "healthCheckNodePort"))
}

func (t *traefik) holdNodePort(what string, n *yamledit.Node) {
	if port := chart.Port(n, 0); port != 0 && t.serviceIsPublic() {
		t.in.NodePorts = append(t.in.NodePorts, ingress.NodePort{Port: port, What: what, At: n.Position()})
	}
}

func (t *traefik) serviceIsPublic() bool {
	return t.in.Service.Type != "" && t.in.Service.Type != ingress.TypeClusterIP
}

func (t *traefik) hostNetwork() bool { return helm.IsTrue(t.values.Get("hostNetwork")) }

// dialsPod reports whether clients dial the very port that Traefik listens on.
func (t *traefik) dialsPod() bool { return t.hostNetwork() && !t.serviceIsPublic() }

// webHostPort returns the host port of web or websecure, where the repo reaches Traefik that way.
func (t *traefik) webHostPort() *yamledit.Node {
	for _, name := range []string{"websecure", "web"} {
		if n := t.values.Get("ports", name, "hostPort"); chart.Port(n, 0) != 0 {
			return n
		}
	}
	return nil
}

// bindsLowPorts reports whether the values show that Traefik may listen below 1024.
func (t *traefik) bindsLowPorts() bool {
	container, pod := t.values.Get("securityContext"), t.values.Get("podSecurityContext")
	return cmp.Or(container.Get("runAsUser"), pod.Get("runAsUser")).Text() == "0" ||
		slices.ContainsFunc(container.Get("capabilities", "add").Items(), func(n *yamledit.Node) bool { return n.Text() == "NET_BIND_SERVICE" }) ||
		slices.ContainsFunc(pod.Get("sysctls").Items(), func(n *yamledit.Node) bool { return n.Get("name").Text() == "net.ipv4.ip_unprivileged_port_start" })
}

func (t *traefik) readDeployment() {
	if t.hostNetwork() {
		t.in.OnHost = chart.Spot("hostNetwork", t.values.Get("hostNetwork"))
	} else if n := t.webHostPort(); n != nil {
		t.in.OnHost = chart.Spot("hostPort", n)
	}
	if n := t.values.Get("updateStrategy", "type"); n.Text() == "Recreate" {
		t.Recreate = chart.Spot("updateStrategy.type", n)
	}
	if n := t.values.Get("updateStrategy", "rollingUpdate", "maxSurge"); n != nil && t.rolloutSticks() {
		t.StuckRollout = chart.Spot("updateStrategy", n)
	}
}

func (t *traefik) capabilities() ingress.Capabilities {
	pinning := ingress.Pinning{Setting: "ports", TypeSetting: "service.type"}
	if t.version.from(typeInSpec) {
		pinning.TypeSetting = "service.spec.type"
	}
	return ingress.Capabilities{
		Pinning: &pinning, WritesRoutes: true, RoutesByHost: true,
		SourceRanges: true, TrustsByPort: true, Way: t.way,
		Pods: t.pods, Observer: t.observer,
	}
}
