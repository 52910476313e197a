package traefik

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

const (
	apiGroup    = "traefik.io"
	oldAPIGroup = "traefik.containo.us"

	classAnnotation = "kubernetes.io/ingress.class"
	// reusedAnnotation marks a route whose entry point was there before, though it looks like one of portctl's.
	reusedAnnotation = "portctl/reused-entry-point"
	// numberAnnotation holds the number that was asked for, where the route has to name the target's port.
	numberAnnotation = "portctl/target-port"
)

var (
	hostMatcher = regexp.MustCompile(`HostSNI(Regexp)?\(((?:\s*[` + "`" + `"][^` + "`" + `"]*[` + "`" + `"]\s*,?)*)\)`)
	quotedText  = regexp.MustCompile("[`\"]([^`\"]*)[`\"]")
)

// route is an IngressRouteTCP or IngressRouteUDP.
type route struct {
	*manifest.Object
	spec      *yamledit.Node
	protocol  ports.Protocol
	namespace string
	rules     []rule
}

// rule is an item of a route's routes.
type rule struct {
	*yamledit.Node
	// hosts are the server names that it matches. catchAll says that it needs none.
	hosts    []string
	catchAll bool
}

func routeKind(p ports.Protocol) string { return "IngressRoute" + p.Upper() }

// sources returns where the routes are. Nothing ties a lone values file to a cluster, so all of the repo's count.
func (t *traefik) sources() ([]*deploy.Cluster, error) {
	sources := []*deploy.Cluster{t.Site.Cluster}
	if t.Object == nil && t.Site.Cluster.Deployer == deploy.None {
		clusters := t.Site.Deployment.Clusters
		loose := slices.DeleteFunc(slices.Clone(t.Site.Files.Paths()), func(name string) bool {
			return !repofiles.IsYAML(name) || slices.ContainsFunc(clusters, func(c *deploy.Cluster) bool { return c.Reads(name) })
		})
		sources = append(slices.Clone(clusters), t.Site.Deployment.Loose(loose...))
	}
	recorded, err := t.placer.Recorded()
	if recorded != nil {
		sources = append(sources, recorded)
	}
	return sources, err
}

// objects returns those of one of Traefik's kinds, with the chart's extraObjects. With a word, only those that may hold it.
func (t *traefik) objects(kind, word string) []*manifest.Object {
	type place struct {
		manifest.ID
		file string
	}
	var all []*manifest.Object
	seen := map[place]bool{}
	for _, cluster := range t.clusters {
		for _, o := range cluster.Objects(kind) {
			if at := (place{o.ID, o.File()}); !seen[at] && (word == "" || o.Mentions(word)) && o.Doc() != nil {
				all, seen[at] = append(all, o), true
			}
		}
	}
	for _, item := range t.values.Get("extraObjects").Items() {
		if item.Kind() == yamledit.Scalar {
			item, _, _ = manifest.Embedded(item) // a template that is no YAML shows no route
		}
		if item.Get("kind").Text() == kind {
			o := manifest.New(item, item.Written())
			o.Namespace = cmp.Or(o.Namespace, t.Namespace)
			all = append(all, o)
		}
	}
	return all
}

func (t *traefik) readRoutes() {
	t.naming = map[string][]*route{}
	for _, protocol := range ports.Protocols() {
		for _, o := range t.objects(routeKind(protocol), "") {
			if o.Group != apiGroup && o.Group != oldAPIGroup {
				continue
			}
			r := &route{Object: o, spec: o.Doc().Get("spec"), protocol: protocol, namespace: cmp.Or(o.Namespace, t.Namespace)}
			for _, n := range r.spec.Get("routes").Items() {
				r.rules = append(r.rules, readRule(n))
			}
			if len(r.rules) == 0 && ingress.IsClosed(o) {
				continue
			}
			if t.passesOver(r) != "" {
				t.passedOver = append(t.passedOver, r)
				continue
			}
			t.routes = append(t.routes, r)
			for _, name := range r.entryPoints() {
				t.naming[name] = append(t.naming[name], r)
			}
			if len(r.entryPoints()) == 0 {
				t.unbound = append(t.unbound, r)
			}
		}
	}
}

func readRule(n *yamledit.Node) rule {
	matchers := hostMatcher.FindAllStringSubmatch(n.Get("match").Text(), -1)
	r := rule{Node: n, catchAll: len(matchers) == 0}
	for _, matcher := range matchers {
		for _, quoted := range quotedText.FindAllStringSubmatch(matcher[2], -1) {
			if host := strings.ToLower(quoted[1]); host == "*" {
				r.catchAll = true
			} else {
				r.hosts = append(r.hosts, host)
			}
		}
	}
	return r
}

func (r *route) entryPoints() []string {
	var names []string
	for _, n := range r.spec.Get("entryPoints").Items() {
		names = append(names, n.Text())
	}
	return names
}

func (r *route) annotation(name string) string {
	return r.Doc().Get("metadata", "annotations", name).Text()
}

func (r *route) class() string {
	return cmp.Or(r.spec.Get("ingressClassName").Text(), r.annotation(classAnnotation))
}

func (r *route) at() fault.Position { return routes.Written(r.Object).Position() }

func (r *route) hasTLS() bool { return r.spec.Get("tls").Kind() == yamledit.Map }

func (r *route) catchesAll() bool {
	return slices.ContainsFunc(r.rules, func(rule rule) bool { return rule.catchAll })
}

// isOurs reports whether portctl wrote the route, and nobody has given it another job since.
func (r *route) isOurs() bool {
	if !routes.Managed(r.Object) || len(r.entryPoints()) != 1 || len(r.rules) != 1 {
		return false
	}
	rule := r.rules[0]
	return len(rule.Get("services").Items()) == 1 && routes.HasOnly(rule.Node, "match", "services", "middlewares") && r.namesOnlyItsList() && len(rule.hosts) <= 1 &&
		r.hasTLS() != rule.catchAll
}

// service returns the rule's first, or nil.
func (r rule) service() *yamledit.Node {
	if services := r.Get("services").Items(); len(services) > 0 {
		return services[0]
	}
	return nil
}

// target returns where a rule sends traffic, without whether its entry point accepts the PROXY protocol.
func (t *traefik) target(r *route, rule rule) ports.Target {
	service := rule.service()
	target := ports.Target{
		Namespace: cmp.Or(service.Get("namespace").Text(), r.namespace), Service: service.Get("name").Text(), Port: service.Get("port").Text(),
		SendProxy: service.Get("proxyProtocol").Kind() == yamledit.Map,
	}
	if name := service.Get("serversTransport").Text(); name != "" {
		for _, o := range t.objects("ServersTransportTCP", "proxyProtocol") {
			target.SendProxy = target.SendProxy || o.Name == name && o.InNamespace(r.namespace) && o.Doc().Get("spec", "proxyProtocol") != nil
		}
	}
	asked := target
	if asked.Port = r.annotation(numberAnnotation); asked.Port != "" && t.hiddenPortName(asked, r.protocol) == target.Port {
		return asked
	}
	return target
}

// hiddenPortName returns the name of the target's port where its number would lead elsewhere:
// Traefik takes the Service's first port of a number, whatever its protocol.
func (t *traefik) hiddenPortName(target ports.Target, protocol ports.Protocol) string {
	service := ingress.TargetService(t.Site.Cluster, target)
	if service == nil {
		return ""
	}
	items, first := service.Doc().Get("spec", "ports").Items(), ""
	for i, p := range ingress.ServicePorts(service) {
		if p.Port.String() != target.Port {
			continue
		}
		inPod := cmp.Or(items[i].Get("targetPort").Text(), target.Port)
		if first = cmp.Or(first, inPod); p.Protocol == protocol && inPod != first {
			return p.Name
		}
	}
	return ""
}
