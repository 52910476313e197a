package traefik

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/kinds/gatewayapi"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

const (
	entryPointClash = "entry-point-clash"
	badEntryPoint   = "bad-entry-point"
	portNameLength  = "port-name-length"
	ignoredValue    = "ignored-value"
	notExposed      = "not-exposed"
	unboundRoute    = "route-without-entry-points"
	rivalRoutes     = "rival-routes"
	hiddenPort      = "hidden-target-port"
	foreignName     = "hand-written-name"

	// maxPortName is Kubernetes' limit on the name of a container port.
	maxPortName = 15
)

var validPortName = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

func rules() []string {
	return slices.Concat(chart.Rules(), gatewayapi.Rules(), []string{
		entryPointClash, badEntryPoint, portNameLength, ignoredValue, notExposed, unboundRoute, rivalRoutes, hiddenPort, foreignName,
	})
}

// Check implements ingress.Driver.
func (t *traefik) Check(in *ingress.Ingress, r *ingress.Report) {
	t.Traits.Check(in, r)
	if t.pairsShareAList() {
		t.Pairs.Check(in, r)
	}
	t.nodes.Check(in, r)
	t.checkClashes(r)
	t.checkNames(r)
	for _, e := range t.entryPoints {
		t.checkFields(e, r)
	}
	if n := t.values.Get("service", "type"); t.version.from(typeInSpec) && n.Text() != "" && t.in.Service.Type != "" && n.Text() != t.in.Service.Type {
		r.Add(ignoredValue, ingress.Warning, n.Position(), "type", "from version %d the chart ignores service.type, so the Service is a %s", typeInSpec, t.in.Service.Type).
			WithHint("move it to service.spec.type")
	}
	t.checkRoutes(r)
	t.checkChartGateway(in, r)
}

// checkClashes reports two entry points on one port of the pod or of the Service.
func (t *traefik) checkClashes(r *ingress.Report) {
	inPod := map[ports.Key]*entryPoint{}
	for _, e := range t.entryPoints {
		k, outside := ports.Key{Protocol: e.protocol, Port: e.container}, t.key(e)
		switch first, twin := inPod[k], inPod[k.Twin()]; {
		case k.Port == 0:
		case first != nil:
			r.Add(entryPointClash, ingress.Error, e.at, e.name, "%s listens on %s, as %s does, so Traefik exits at start", e.name, k, first.describe()).
				WithHint("give it another `port`, and keep its exposedPort")
		case outside.Port != 0 && t.byKey[outside] != e && e.onService && t.shareService(e, t.byKey[outside]):
			r.Add(entryPointClash, ingress.Error, e.at, e.name, "%s is exposed on %s, as %s is", e.name, outside, t.byKey[outside].describe()).
				WithHint("give one of them another exposedPort")
		case twin != nil && t.Pairs.Apply != manifest.ServerSide && !t.hostNetwork():
			r.Add(chart.ClientSidePair, ingress.Warning, e.at, e.name, "%s and %s share the container port %d, and client-side apply may keep only one of them", twin.name, e.name, k.Port).
				WithHint("give one of them another `port`, and keep its exposedPort")
		}
		if inPod[k] == nil {
			inPod[k] = e
		}
	}
}

// shareService reports whether two entry points are exposed on the same Services.
func (t *traefik) shareService(a, b *entryPoint) bool {
	return b.onService && slices.Equal(t.otherServices(a.Node), t.otherServices(b.Node))
}

func (e *entryPoint) describe() string {
	if e.builtIn {
		return "the chart's own entry point " + e.name
	}
	return e.name
}

// checkNames reports names that Kubernetes does not take for a container port.
func (t *traefik) checkNames(r *ingress.Report) {
	seen := map[string]string{}
	for _, e := range t.entryPoints {
		if e.Node == nil || ports.IsTemplate(e.name) {
			continue
		}
		name := strings.ToLower(e.name)
		cut := strings.TrimSuffix(name[:min(len(name), maxPortName)], "-")
		switch {
		case !validPortName.MatchString(name) || !strings.ContainsAny(name, "abcdefghijklmnopqrstuvwxyz"):
			r.Add(badEntryPoint, ingress.Error, e.at, e.name+" name", "%q cannot name a container port", e.name).
				WithHint("use letters, digits and single hyphens, with at least one letter")
		case seen[cut] != "":
			r.Add(portNameLength, ingress.Error, e.at, e.name, "%s and %s both become the port name %s", seen[cut], e.name, cut).
				WithHint("make them differ within the first %d characters", maxPortName)
		case len(name) > maxPortName && !t.version.from(namesAreCut):
			severity := ingress.Warning
			if t.version.before(namesAreCut) {
				severity = ingress.Error
			}
			r.Add(portNameLength, severity, e.at, e.name, "the name %s has %d characters; Kubernetes allows %d, and the chart cuts it only from version %d",
				e.name, len(name), maxPortName, namesAreCut).WithHint("shorten it, in its routes too")
		}
		seen[cut] = e.name
	}
}

func (t *traefik) checkFields(e *entryPoint, r *ingress.Report) {
	bad := func(n *yamledit.Node, format string, args ...any) *ingress.Finding {
		return r.Add(badEntryPoint, ingress.Error, n.Position(), e.name+" "+n.Key().Text(), "%s: %s", e.name, fmt.Sprintf(format, args...))
	}
	if n := e.Get("protocol"); n.Kind() == yamledit.Scalar && n.Text() != "TCP" && n.Text() != "UDP" && !ports.IsTemplate(n.Text()) {
		bad(n, "the protocol %q fails the release", n.Text()).WithHint("write TCP or UDP, in capitals")
	}
	switch n := e.Get("expose"); {
	case n.Kind() == yamledit.Scalar && t.version.from(exposeIsMap):
		bad(n, "from version %d the chart needs a map for `expose`", exposeIsMap).WithHint("write expose: {default: %s}", n.Text())
	case n.Kind() == yamledit.Map && t.version.before(exposeIsMap):
		bad(n, "before version %d the chart needs true or false for `expose`", exposeIsMap).WithHint("write expose: true")
	}
	if e.Node != nil && !e.builtIn && e.Get("port") == nil {
		bad(e.Node, "it has no `port` to listen on").WithHint("add a `port` of %d or more", firstHighPort)
	}
	if t.hostNetwork() && e.host != 0 && e.host != e.container {
		bad(e.Get("hostPort"), "on the host's network, hostPort must equal port").WithHint("remove hostPort")
	}
}
