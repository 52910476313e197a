package gatewayapi

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/kinds/routes"
)

const (
	stable = "v1"
	alpha  = "v1alpha2"
)

// crds is an installation of the Gateway API's CRDs. The zero value is one that the repo does not show.
type crds struct {
	version      version
	experimental bool
	at           fault.Position
}

// stableSince returns the release of the Gateway API that made a protocol's route v1, and standard.
func stableSince(protocol string) version {
	if protocol == "TLS" {
		return version{1, 5}
	}
	return version{1, 6}
}

// serves reports whether the CRDs have a version of a protocol's route.
func (c crds) serves(protocol, routeVersion string) bool {
	if routeVersion == stable {
		return !c.version.before(stableSince(protocol))
	}
	return c.experimental
}

// routeVersion returns the API version for a new route of the protocol, and whether anything in the repo shows it.
func (g *gateway) routeVersion(protocol string) (v string, shown bool) {
	// TCPRoute and UDPRoute became v1 together, and TLSRoute earlier.
	related := func(r route) bool { return (r.Kind == "TLSRoute") == (protocol == "TLS") }
	byHand := g.versionInUse(func(r route) bool { return related(r) && !routes.Managed(r.Object) })
	if v := cmp.Or(g.Target.Settings[versionSetting], byHand); v != "" {
		return v, true
	}
	c, installed := g.controller, g.findCRDs(protocol)
	if c.version.known() && (c.readsAlpha(protocol) || !c.followsCRDs || !installed.version.known()) {
		return pick(c.readsAlpha(protocol)), true
	}
	if installed.version.known() {
		return pick(!installed.serves(protocol, stable)), true
	}
	v = cmp.Or(g.versionInUse(related), g.versionInUse(func(r route) bool { return r.Version == alpha }))
	return cmp.Or(v, stable), v != ""
}

func pick(isAlpha bool) string {
	if isAlpha {
		return alpha
	}
	return stable
}

// versionInUse returns the newest version among some of the cluster's routes, or "".
func (g *gateway) versionInUse(counts func(route) bool) string {
	for _, v := range []string{stable, "v1alpha3", alpha} {
		if slices.ContainsFunc(g.routes, func(r route) bool { return r.Version == v && counts(r) }) {
			return v
		}
	}
	return ""
}

var (
	bundleVersion = regexp.MustCompile(`gateway\.networking\.k8s\.io/bundle-version"?: *["']?(v[\d.]+)`)
	experimental  = regexp.MustCompile(`gateway\.networking\.k8s\.io/channel"?: *["']?experimental`)
	crdRepo       = regexp.MustCompile(`kubernetes-sigs/gateway-api([/.]|$)`)
	versionInURL  = regexp.MustCompile(`[/=](v\d+\.\d+\.\d+)`)
	crdFile       = regexp.MustCompile(`k8s\.io_(\w+)\.yaml`)
)

// findCRDs returns the installation that offers the most for a protocol's route.
func (g *gateway) findCRDs(protocol string) crds {
	var best crds
	add := func(c crds) {
		if c.version.known() && (!best.version.known() || c.experimental && !best.experimental) {
			best = c
		}
	}
	cluster, plural := g.Site.Cluster, strings.ToLower(protocol)+"routes"
	// A CRD is long, so its file is searched and not parsed.
	for _, name := range []string{plural, "gateways"} {
		for _, o := range cluster.Objects("CustomResourceDefinition") {
			if o.Name != name+"."+group {
				continue
			}
			text, _ := g.Site.Files.Read(o.File()) // the cluster was built from it
			if match := bundleVersion.FindSubmatch(text); match != nil {
				add(crds{parseVersion(string(match[1])), name == plural && experimental.Match(text), fault.Position{File: o.File()}})
			}
		}
	}
	for _, remote := range cluster.Remotes {
		add(remoteCRDs(remote, plural))
	}
	return best
}

// remoteCRDs returns what an include from outside the repo installs for a route.
func remoteCRDs(remote manifest.Remote, plural string) crds {
	url := remote.URL + "/" + remote.Path + "=" + remote.Ref
	release, one := versionInURL.FindStringSubmatch(url), crdFile.FindStringSubmatch(url)
	// Another path may be narrowed to either channel by the source's ignore rules.
	unclear := remote.Path != "" && !strings.Contains(remote.Path, "config/crd")
	if !crdRepo.MatchString(remote.URL) || release == nil || one != nil && one[1] != plural || unclear {
		return crds{}
	}
	return crds{parseVersion(release[1]), strings.Contains(url, "experimental"), remote.At}
}

// crdsCause is that of a problem which does not depend on the controller.
const crdsCause = "crds"

func (g *gateway) hasRouteByHand(protocol string) bool {
	return slices.ContainsFunc(g.routes, func(r route) bool { return r.Kind == protocol+"Route" && !routes.Managed(r.Object) })
}

// routeVersionProblems returns why the cluster or the controller may not take the listener's new route.
func (g *gateway) routeVersionProblems(l listener) []problem {
	c, installed := g.controller, g.findCRDs(l.protocol)
	v, shown := g.routeVersion(l.protocol)
	p := problem{listener: l, rule: gatewaySupport, cause: "version"}
	switch v1Since := c.routes[l.protocol].v1Since; {
	case g.hasRouteByHand(l.protocol):
		return nil
	case installed.version.known() && !installed.serves(l.protocol, v):
		// A recorded version, or a chart with CRDs of its own, says that the cluster may have others.
		p.cause, p.certain = crdsCause, g.Target.Settings[versionSetting] == "" && !c.bundlesCRDs
		p.text = fmt.Sprintf("it needs %sRoute %s, which these CRDs of Gateway API %s do not have: %s", l.protocol, v, installed.version, installed.at)
		p.hint = "install the experimental CRDs of Gateway API 1.6, or record what the cluster has with `portctl init --route-version VERSION`"
	case !shown && c.sure && v1Since.known():
		p.text = fmt.Sprintf("its route is v1, and the repo does not show whether this %s reads that", c.name)
		if v1Since != neverVersion() {
			p.text += fmt.Sprintf(", as it does from %s", v1Since)
		}
		p.hint = "for an older one, run `portctl init --route-version v1alpha2` and map the port anew"
	default:
		return nil
	}
	return []problem{p}
}
