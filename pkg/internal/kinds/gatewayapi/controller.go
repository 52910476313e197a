package gatewayapi

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/yamledit"
)

// controller is what the repo shows of the one that serves a Gateway. Its implementation is zero where that is not known.
type controller struct {
	implementation
	// sure is false where only the class's name suggests the implementation.
	sure    bool
	version version
	// release installs it, or is nil.
	release *helm.Release
	// parameters is the class's EnvoyProxy, or nil.
	parameters *yamledit.Node
}

func (c controller) String() string {
	if c.version.known() {
		return c.name + " " + c.version.String()
	}
	return c.name
}

func className(gateway *manifest.Object) string {
	return gateway.Doc().Get("spec", "gatewayClassName").Text()
}

// findController goes by the class's controllerName, and by its name only where the repo does not hold the class.
func findController(site *ingress.Site, class string) controller {
	var spec *yamledit.Node
	for _, o := range site.Cluster.Objects("GatewayClass") {
		if o.Name == class {
			spec = o.Doc().Get("spec")
		}
	}
	for _, known := range implementations() {
		c := controller{implementation: known, sure: spec != nil}
		if spec != nil && spec.Get("controllerName").Text() != known.controllerName {
			continue
		}
		named := c.findRelease(site, class)
		if !c.sure && !named && !slices.Contains(known.classes, class) {
			continue
		}
		if installed := c.release != nil || c.findDeployment(site); installed {
			c.sure = true
		}
		if ref := spec.Get("parametersRef"); ref.Get("kind").Text() == "EnvoyProxy" {
			c.parameters = envoyProxy(site, ref.Get("namespace").Text(), ref.Get("name").Text())
		}
		return c
	}
	return controller{}
}

// envoyProxy returns the spec of one, or nil. Its namespace may be set where the repo does not show it.
func envoyProxy(site *ingress.Site, namespace, name string) *yamledit.Node {
	for _, o := range site.Cluster.Objects("EnvoyProxy") {
		if o.Name == name && (o.Namespace == namespace || o.Namespace == "") {
			return o.Doc().Get("spec")
		}
	}
	return nil
}

// findRelease takes the release that names the class, or else the first, and reports whether it names the class.
func (c *controller) findRelease(site *ingress.Site, class string) (named bool) {
	for i := range site.Releases {
		r := &site.Releases[i]
		if !r.Chart.Is(c.chart) {
			continue
		}
		if named = class != "" && valueOf(r, c.classValue).Text() == class; named || c.release == nil {
			c.release, c.version = r, c.versionOf(r)
		}
		if named {
			break
		}
	}
	return named
}

func (c *controller) versionOf(r *helm.Release) version {
	if tag := valueOf(r, c.tagValue).Text(); tag != "" {
		return parseVersion(tag)
	}
	chart := parseVersion(r.Chart.Version)
	if i := slices.IndexFunc(c.chartVersions, func(v chartVersion) bool { return v.major <= chart[0] }); i >= 0 && chart.known() {
		return c.chartVersions[i].controller
	}
	return chart
}

// findDeployment reads the version of a controller that is installed from plain manifests.
func (c *controller) findDeployment(site *ingress.Site) bool {
	for _, o := range site.Cluster.Objects("Deployment") {
		if !o.Mentions(c.image + ":") {
			continue
		}
		for _, container := range o.Doc().Get("spec", "template", "spec", "containers").Items() {
			if v, found := imageVersion(container.Get("image").Text(), c.image); found {
				c.version = v
				return true
			}
		}
	}
	return false
}

// valueOf returns the value at a dotted path, or nil.
func valueOf(r *helm.Release, path string) *yamledit.Node {
	if r == nil || path == "" {
		return nil
	}
	return r.Values.Get(strings.Split(path, ".")...)
}

// at is where a message about the controller points.
func (c controller) at() fault.Position {
	if c.release == nil {
		return fault.Position{}
	}
	return c.release.Home().At
}

// readsAlpha reports whether the controller is known to read the routes of a protocol as v1alpha2 only.
func (c controller) readsAlpha(protocol string) bool {
	return c.version.before(c.routes[protocol].v1Since)
}

// ownProxy returns the EnvoyProxy in the controller's own configuration, or nil.
func (c controller) ownProxy() *yamledit.Node {
	return valueOf(c.release, "config.envoyGateway.envoyProxy")
}

func (c controller) mergesGateways() bool {
	return helm.IsTrue(cmp.Or(c.parameters.Get("mergeGateways"), c.ownProxy().Get("mergeGateways")))
}

// proxyOf returns the EnvoyProxy that holds for a Gateway: its own, else its class's, else the controller's.
// One with a mergeType is laid over the next.
func (c controller) proxyOf(site *ingress.Site, gateway *manifest.Object) *yamledit.Node {
	over := func(general, specific *yamledit.Node) *yamledit.Node {
		if cmp.Or(specific.Get("mergeType").Text(), "Replace") != "Replace" {
			return yamledit.Overlay(general, specific)
		}
		return cmp.Or(specific, general)
	}
	ofClass := over(c.ownProxy(), c.parameters)
	ref := gateway.Doc().Get("spec", "infrastructure", "parametersRef")
	if ref == nil || c.mergesGateways() {
		return ofClass
	}
	return over(ofClass, envoyProxy(site, gateway.Namespace, ref.Get("name").Text()))
}
