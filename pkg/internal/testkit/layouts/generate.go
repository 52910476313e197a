package layouts

import (
	"fmt"
	"math/rand/v2"
	"path"
	"strings"
)

// Layout is a repo whose clusters share an ingress-nginx, a Gateway and some apps with routes.
// No port is used twice in it, and all are from 2000 to 2999.
type Layout struct {
	Files Files
	// Flux says that Flux deploys it. Otherwise each cluster is a kustomization.
	Flux     bool
	Clusters []Cluster
}

// Cluster is one of a layout.
type Cluster struct{ Name, Root string }

type generator struct {
	Layout
	random *rand.Rand
	ports  int
	// gatewayPrefix is the base's namePrefix, which routes have to spell out.
	gatewayPrefix string
	// valuesFrom says that the release has a generated ConfigMap of values too.
	valuesFrom bool
	apps       []string
	// listeners are the base's, which a patch that replaces the list repeats.
	listeners string
}

// Generate returns the layout of a seed. Those of odd seeds are Flux's.
func Generate(seed uint64) Layout {
	g := &generator{Layout: Layout{Files: Files{}, Flux: seed%2 == 1}, random: rand.New(rand.NewPCG(seed, 0))}
	g.gatewayPrefix, g.valuesFrom = g.pick("", "", "shared-"), g.sometimes()
	g.ingressBase()
	for _, name := range []string{"game", "dns", "db"}[:1+g.random.IntN(3)] {
		g.appBase(name)
	}
	g.gatewayBase()
	for _, name := range []string{"prod", "staging", "edge"}[:1+g.random.IntN(3)] {
		g.cluster(name)
	}
	return g.Layout
}

func (g *generator) sometimes() bool { return g.random.IntN(2) == 0 }

func (g *generator) pick(choices ...string) string { return choices[g.random.IntN(len(choices))] }

func (g *generator) maybe(text string) string { return g.pick("", text) }

func (g *generator) port() int {
	g.ports++
	return 2000 + g.ports
}

func indent(text string, width int) string {
	var indented strings.Builder
	for line := range strings.Lines(text) {
		indented.WriteString(strings.Repeat(" ", width) + line)
	}
	return indented.String()
}

func list(key string, items ...string) string {
	if len(items) == 0 {
		return ""
	}
	text := key + ":\n"
	for _, item := range items {
		text += "  - " + indent(strings.TrimSuffix(item, "\n"), 4)[4:] + "\n"
	}
	return text
}

func object(apiVersion, kind, namespace, name, rest string) string {
	text := fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata:\n  name: %s\n", apiVersion, kind, name)
	if namespace != "" {
		text += "  namespace: " + namespace + "\n"
	}
	return text + rest
}

func (g *generator) kustomization(dir, settings string, resources ...string) {
	g.Files[path.Join(dir, "kustomization.yaml")] = "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n" + list("resources", resources...) + settings
}

func release(namespace, spec string) string {
	return object("helm.toolkit.fluxcd.io/v2", "HelmRelease", namespace, "ingress-nginx", "spec:\n"+indent(spec, 2))
}

func gateway(name, listeners string) string {
	return object("gateway.networking.k8s.io/v1", "Gateway", "gateways", name, "spec:\n  gatewayClassName: envoy\n  listeners:\n"+indent(listeners, 4))
}

func listener(name, protocol string, port any) string {
	return fmt.Sprintf("- name: %s\n  protocol: %s\n  port: %v\n  allowedRoutes:\n    namespaces:\n      from: All\n", name, protocol, port)
}

func (g *generator) ingressBase() {
	spec := `interval: 1h
chart:
  spec:
    chart: ingress-nginx
    version: 4.12.1
    sourceRef:
      kind: HelmRepository
      name: ingress-nginx
      namespace: sources
`
	settings := "namespace: ingress\n"
	if g.valuesFrom {
		spec += "valuesFrom:\n  - kind: ConfigMap\n    name: ports\n"
		g.Files["base/ingress/ports.yaml"] = fmt.Sprintf("udp:\n  \"%d\": tools/syslog:514\n", g.port())
		g.Files["base/ingress/references.yaml"] = "nameReference:\n  - kind: ConfigMap\n    version: v1\n    fieldSpecs:\n      - kind: HelmRelease\n        path: spec/valuesFrom/name\n"
		settings += list("configMapGenerator", "name: ports\nfiles:\n  - values.yaml=ports.yaml\noptions:\n  disableNameSuffixHash: true") + list("configurations", "references.yaml")
	}
	spec += fmt.Sprintf("values:\n  controller:\n    replicaCount: 2\n  tcp:\n    \"%d\": tools/git:22\n", g.port())
	g.Files["base/ingress/release.yaml"] = release(g.maybe("ingress"), spec)
	g.kustomization("base/ingress", settings, "release.yaml")
	g.Files["base/common/source.yaml"] = object("source.toolkit.fluxcd.io/v1", "HelmRepository", "sources", "ingress-nginx", "spec:\n  url: https://kubernetes.github.io/ingress-nginx\n")
	g.Files["base/common/class.yaml"] = object("gateway.networking.k8s.io/v1", "GatewayClass", "", "envoy", "spec:\n  controllerName: gateway.envoyproxy.io/gatewayclass-controller\n")
	g.kustomization("base/common", "", "source.yaml", "class.yaml")
}

func (g *generator) appBase(name string) {
	dir, protocol, namespace := "base/apps/"+name, g.pick("TCP", "UDP"), g.maybe(name)
	g.apps, g.listeners = append(g.apps, name), g.listeners+listener(name, protocol, g.port())
	service := object("v1", "Service", namespace, name, fmt.Sprintf("spec:\n  type: %s\n  selector:\n    app: %s\n  ports:\n    - name: main\n      port: %d\n      protocol: %s\n",
		g.pick("ClusterIP", "LoadBalancer"), name, g.port(), protocol))
	route := object("gateway.networking.k8s.io/v1alpha2", protocol+"Route", namespace, name, fmt.Sprintf(
		"spec:\n  parentRefs:\n    - name: %spublic\n      namespace: gateways\n      sectionName: %s\n  rules:\n    - backendRefs:\n        - name: %s\n          port: %d\n",
		g.gatewayPrefix, name, name, 2000+g.ports))
	settings := "namespace: " + name + "\n" + g.maybe(list("labels", "pairs:\n  tier: public"))
	if g.sometimes() {
		g.Files[dir+"/all.yaml"] = service + "---\n" + route
		g.kustomization(dir, settings, "all.yaml")
		return
	}
	g.Files[dir+"/service.yaml"], g.Files[dir+"/route.yaml"] = service, route
	g.kustomization(dir, settings, "service.yaml", "route.yaml")
}

func (g *generator) gatewayBase() {
	g.Files["base/gateway/gateway.yaml"] = gateway("public", g.listeners)
	settings := ""
	if g.gatewayPrefix != "" {
		settings = "namePrefix: " + g.gatewayPrefix + "\n"
	}
	g.kustomization("base/gateway", settings, "gateway.yaml")
	g.Files["components/metrics/kustomization.yaml"] = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n" +
		list("patches", inlinePatch("kind: Gateway", addListener("metrics", g.port())))
}

func inlinePatch(target, patch string) string {
	text := "patch: |\n" + indent(patch, 2)
	if target != "" {
		text += "target:\n" + indent(target, 2)
	}
	return text
}

func addListener(name string, port any) string {
	return "- op: add\n  path: /spec/listeners/-\n  value:\n    " + indent(listener(name, "TCP", port), 2)[4:]
}
