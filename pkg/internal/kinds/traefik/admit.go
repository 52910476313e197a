package traefik

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
)

// maxRouteName keeps the name of a route's file within what file systems take.
const maxRouteName = 120

// Admit implements ingress.Driver.
func (t *traefik) Admit(k ports.Key, m ingress.Mapping) error {
	if err := cmp.Or(t.admitPort(k, m.Target), t.admitPeers(k, m), t.admitList(k, m)); err != nil {
		return err
	}
	if err := t.admitBesideListeners(k, t.isCharts); err != nil {
		return err
	}
	if t.usesGateway(k, m) {
		return t.admitOnGateway(k, m)
	}
	if err := t.admitRoute(k, m.Target); err != nil {
		return err
	}
	if t.retargets(k, m) {
		return nil
	}
	_, err := t.place(t.newRoute(k, m))
	return err
}

// admitPort refuses what the entry point, old or new, cannot carry.
func (t *traefik) admitPort(k ports.Key, target ports.Target) error {
	e := t.kept(k)
	switch {
	case k.Host != "" && target.AcceptProxy:
		return fault.New(fault.Refused, "the PROXY header comes before the server name, so one name cannot accept it by itself").
			WithHint("map the name without that, and set proxyProtocol on the port's entry point for all of its names")
	case strings.Contains(k.Host, "*"):
		return fault.New(fault.Refused, "Traefik matches server names exactly, and %s is a pattern", k.Host).WithHint("map each name by itself")
	case e == nil:
		return t.admitNew(k)
	case t.web[e] && k.Host != "" && !t.takesTLS(e):
		return fault.New(fault.Refused, "port %d is the entry point %s, which serves plain HTTP and takes no server names", k.Port, e.name).In(e.at).
			WithHint("use the port of websecure, or one that is free")
	case !t.web[e] && k.Host == "" && !t.opened(e) && target.AcceptProxy != t.acceptsProxy(e):
		does := map[bool]string{true: "accepts", false: "does not accept"}[t.acceptsProxy(e)]
		target.AcceptProxy = !target.AcceptProxy
		return fault.New(fault.Refused, "the hand-written entry point %s %s the PROXY protocol, and portctl leaves it as it is", e.name, does).In(e.at).
			WithHint("map the port to %s, or change proxyProtocol there first", target)
	}
	return nil
}

// admitPeers refuses other trusted peers than a hand-written entry point has.
func (t *traefik) admitPeers(k ports.Key, m ingress.Mapping) error {
	e := t.kept(k)
	if e == nil || !m.Target.AcceptProxy || t.opened(e) || m.Trusts == t.writtenPeers(e) {
		return nil
	}
	return fault.New(fault.Refused, "the hand-written entry point %s trusts the PROXY header of %s, and portctl leaves it as it is",
		e.name, t.writtenPeers(e)).In(e.at).WithHint("change proxyProtocol there first")
}

// kept returns the entry point that a new route for the key goes to, or nil where it needs a new one.
// A hand-written route is never edited, so its entry point has to go for the port to be taken from it.
func (t *traefik) kept(k ports.Key) *entryPoint {
	if m := t.in.Mappings[k]; k.Host == "" && m.HandWritten && !m.Unrouted && !t.onGateway[k] {
		return nil
	}
	return t.entryPointOf(k)
}

func (t *traefik) admitNew(k ports.Key) error {
	if t.dialsPod() && k.Port < firstHighPort && !t.bindsLowPorts() && !slices.ContainsFunc(t.entryPoints, listensLow) {
		return fault.New(fault.Refused, "on the host's network Traefik must listen on %d itself, and it exits where it may not bind a port below %d", k.Port, firstHighPort).
			In(t.in.OnHost.At).WithHint("choose a higher port, or let Traefik run as root with the capability NET_BIND_SERVICE")
	}
	return t.requireVersion(exposeIsMap, "`expose`")
}

func listensLow(e *entryPoint) bool { return e.container != 0 && e.container < firstHighPort }

// admitRoute refuses a route that Traefik would not read, or that another Traefik would read too.
func (t *traefik) admitRoute(k ports.Key, target ports.Target) error {
	p := t.crds()
	if _, at := p.option("enabled"); !p.enabled() {
		return fault.New(fault.Refused, "this needs an %s, and Traefik reads none", routeKind(k.Protocol)).In(at.At).WithHint("set %s to true", at.What)
	}
	if err := p.admit(target.Namespace); err != nil {
		return err
	}
	if _, at := p.option("labelSelector"); !p.selects(p.wantedLabels()) {
		return fault.New(fault.Refused, "portctl cannot tell which labels a route needs to match %s", at.What).In(at.At).
			WithHint("write the selector as name=value")
	}
	name := t.routeName(k)
	for _, r := range slices.Concat(t.routes, t.passedOver) {
		if r.protocol == k.Protocol && r.namespace == target.Namespace && r.Name == name && !t.replaces(k, r) {
			return fault.New(fault.Refused, "there is already an %s", r.ID).In(r.at()).WithHint("remove or rename that route")
		}
	}
	e := t.kept(k)
	for _, o := range t.others() {
		if e != nil && o.entryPointNamed(e.name) != nil && o.class() == t.class() && o.crds().enabled() &&
			o.crds().hides(target.Namespace).What == "" && o.crds().selects(p.wantedLabels()) {
			return fault.New(fault.Refused, "%s has an entry point %s too, and would serve the same route", o.ID.FullName(), e.name).In(o.in.Position).
				WithHint("give each Traefik its own providers.%s.ingressClass, or choose a port that portctl opens itself", crdProvider)
		}
	}
	return nil
}

func (p provider) admit(namespace string) error {
	if at := p.hides(namespace); at.What != "" {
		return fault.New(fault.Refused, "%s keeps Traefik from seeing routes in the namespace %s", at.What, namespace).In(at.At).
			WithHint("add the namespace to providers.%s.namespaces", p.name)
	}
	return nil
}

// replaces reports whether a new route for the key takes the place of r: the key's own, or one whose entry point is gone.
func (t *traefik) replaces(k ports.Key, r *route) bool {
	return (t.routeOf[k] == r || r.protocol == k.Protocol && t.isDangling(r) && r.Name == t.routeName(k) && t.passesOver(r) == "") && r.isOurs()
}

// isDangling reports whether no Traefik of the cluster has any of the route's entry points.
func (t *traefik) isDangling(r *route) bool {
	return !slices.ContainsFunc(r.entryPoints(), func(name string) bool {
		return t.entryPointNamed(name) != nil || slices.ContainsFunc(t.others(), func(o *traefik) bool { return o.entryPointNamed(name) != nil })
	})
}

// routeName starts with the release's name, and with its namespace too where another Traefik has the same name.
func (t *traefik) routeName(k ports.Key) string {
	release := t.ID.Name
	if !ports.IsLabel(release) || t.Target.Any("not named "+release, func(c *ingress.Candidate) bool { return c.Name != release }) {
		release = chartName
	}
	if ports.IsLabel(t.ID.Namespace) && slices.ContainsFunc(t.others(), func(o *traefik) bool { return o.ID.Name == t.ID.Name }) {
		release = t.ID.Namespace + "-" + release
	}
	name := strings.TrimSuffix(release+"-"+baseName(k)+"-"+k.Host, "-")
	if len(name) > maxRouteName {
		sum := sha256.Sum256([]byte(name))
		name = fmt.Sprintf("%s-%x", strings.TrimRight(name[:maxRouteName-9], ".-"), sum[:4])
	}
	return name
}

func (t *traefik) newRoute(k ports.Key, m ingress.Mapping) routes.Object {
	return routes.Object{Group: t.apiGroup(), Kind: routeKind(k.Protocol), Name: t.routeName(k), Target: m.Target, Key: k, File: m.Route.File}
}

// place returns where a new route goes. Failing its target's namespace, that is beside Traefik,
// and in Traefik's own namespace where that is the only way and may lead to others.
func (t *traefik) place(route routes.Object) (routes.Place, error) {
	placer := t.placer
	placer.Alone = t.inAnyCluster("classes differ", func(o *traefik) bool { return o.class() != t.class() })
	placer.Home = routes.Home{Object: t.Object, Release: &t.Release}
	if t.Object != nil && t.Object.Namespace == "" && t.Object.Folder == nil {
		const why = "the release gets its namespace from outside its file, and the route would too"
		placer.Home.Moves = ingress.Spot{What: why, At: t.Home().At}
	}
	place, err := placer.Place(route)
	if err == nil || !t.crds().is("allowCrossNamespace", false) || t.crds().admit(t.Namespace) != nil {
		return place, err
	}
	route.Target = ports.Target{Namespace: t.Namespace, Service: t.Name}
	if beside, refusal := placer.Place(route); refusal == nil {
		return beside, nil
	}
	return place, err
}
