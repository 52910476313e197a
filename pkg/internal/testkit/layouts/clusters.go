package layouts

import (
	"fmt"
	"path"
	"strings"
)

// part is what a cluster adds to a base: in an overlay, or in the Flux Kustomization that applies it.
type part struct {
	name      string
	bases     []string
	namespace string
	prefix    string
	// patches are items of `patches`, and files lie beside the overlay, which it then needs.
	patches    []string
	files      Files
	settings   string
	components []string
	variables  string
}

func (g *generator) cluster(name string) {
	root := "clusters/" + name
	g.Clusters = append(g.Clusters, Cluster{name, root})
	var resources []string
	for _, p := range []part{{name: "common", bases: []string{"base/common"}}, g.ingressPart(), g.gatewayPart(), g.appsPart()} {
		overlay := path.Join("overlays", name, p.name)
		switch {
		case !g.Flux:
			g.overlay(overlay, p)
			resources = append(resources, "../../"+overlay)
		case len(p.bases) == 1 && p.files == nil && p.settings == "" && g.sometimes():
			g.fluxKustomization(root, p.bases[0], p)
		default:
			g.overlay(overlay, p)
			g.fluxKustomization(root, overlay, part{name: p.name, variables: p.variables})
		}
	}
	if !g.Flux {
		g.kustomization(root, "", resources...)
		return
	}
	if g.sometimes() {
		g.plainFolder(root, "extras/"+name)
	}
	g.Files[root+"/flux-system/gotk-sync.yaml"] = object("source.toolkit.fluxcd.io/v1", "GitRepository", "flux-system", "flux-system",
		"spec:\n  url: https://git.example.com/platform/fleet.git\n  ref:\n    branch: main\n") + "---\n" + fluxKustomization("flux-system", root, "")
	g.kustomization(root+"/flux-system", "", "gotk-sync.yaml")
}

func (g *generator) ingressPart() part {
	p := part{name: "ingress", bases: []string{"base/ingress"}, namespace: g.maybe("edge"), prefix: g.pick("", "", "main-")}
	entry := func(port any) string { return fmt.Sprintf("values:\n  tcp:\n    \"%v\": tools/mail:25\n", port) }
	switch g.random.IntN(5) {
	case 0:
		p.files = Files{"ports.yaml": release("ingress", entry(g.port()))}
		p.patches = []string{"path: ports.yaml"}
	case 1:
		p.patches = []string{inlinePatch("kind: HelmRelease\nname: ingress-.*", release("", entry(g.port())))}
	case 2:
		p.patches = []string{inlinePatch("kind: HelmRelease", fmt.Sprintf("- op: add\n  path: /spec/values/tcp/%d\n  value: tools/mail:25\n", g.port()))}
	case 3:
		p.files = Files{"ports.yaml": release("ingress", entry(g.port())+"  controller: null\n")}
		p.settings = list("patchesStrategicMerge", "ports.yaml")
	}
	return p
}

func (g *generator) gatewayPart() part {
	p := part{name: "gateway", bases: []string{"base/gateway"}}
	var port any = g.port()
	if g.Flux && g.sometimes() {
		p.variables, port = fmt.Sprintf("EXTRA_PORT: \"%d\"\n", port), g.pick("${EXTRA_PORT}", `"${EXTRA_PORT}"`, fmt.Sprintf("${UNSET:=%d}", port))
	}
	switch g.random.IntN(4) {
	case 0:
		p.files = Files{"listeners.yaml": gateway("public", g.listeners+listener("extra", "TCP", port))}
		p.patches = []string{"path: listeners.yaml"}
	case 1:
		p.files = Files{"listener.yaml": addListener("extra", port)}
		p.settings = list("patchesJson6902", "path: listener.yaml\ntarget:\n  group: gateway.networking.k8s.io\n  version: v1\n  kind: Gateway\n  name: public")
	case 2:
		p.files = Files{"settings.yaml": object("v1", "ConfigMap", "gateways", "settings", fmt.Sprintf("data:\n  port: \"%d\"\n", g.port()))}
		p.bases = append(p.bases, "settings.yaml")
		p.settings = list("replacements", "source:\n  kind: ConfigMap\n  name: settings\n  fieldPath: data.port\n"+
			list("targets", "select:\n  kind: Gateway\nfieldPaths:\n  - spec.listeners.[name="+g.apps[0]+"].port"))
	}
	if g.sometimes() {
		p.components = []string{"components/metrics"}
	}
	return p
}

func (g *generator) appsPart() part {
	p := part{name: "apps", namespace: g.pick("", "", "apps")}
	for i, app := range g.apps {
		if i == 0 || g.sometimes() {
			p.bases = append(p.bases, "base/apps/"+app)
		}
	}
	switch ports := fmt.Sprintf("spec:\n  ports:\n    - name: admin\n      port: %d\n      protocol: TCP\n", g.port()); g.random.IntN(4) {
	case 0:
		p.files = Files{"ports.yaml": object("v1", "Service", g.apps[0], g.apps[0], ports)}
		p.patches = []string{"path: ports.yaml"}
	case 1:
		p.patches = []string{inlinePatch("kind: Service\nlabelSelector: tier=public", object("v1", "Service", "", "any", "spec:\n  type: LoadBalancer\n"))}
	case 2:
		p.patches = []string{inlinePatch("kind: (TCP|UDP)Route\nname: "+g.apps[0], "$patch: delete\n"+object("v1", "Route", "", "any", ""))}
	}
	return p
}

// additions returns the settings that an overlay and a Flux Kustomization have in common.
func (p part) additions(dir, namespaceKey string) string {
	text := list("patches", p.patches...)
	for _, component := range p.components {
		text += list("components", upTo(dir)+component)
	}
	if p.namespace != "" {
		text += namespaceKey + ": " + p.namespace + "\n"
	}
	if p.prefix != "" {
		text += "namePrefix: " + p.prefix + "\n"
	}
	return text
}

func upTo(dir string) string { return strings.Repeat("../", strings.Count(dir, "/")+1) }

func (g *generator) overlay(dir string, p part) {
	var resources []string
	for _, base := range p.bases {
		if p.files[base] == "" {
			base = upTo(dir) + base
		}
		resources = append(resources, base)
	}
	for name, text := range p.files {
		g.Files[path.Join(dir, name)] = text
	}
	g.kustomization(dir, p.additions(dir, "namespace")+p.settings, resources...)
}

func fluxKustomization(name, dir, settings string) string {
	return object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system", name,
		"spec:\n  interval: 10m\n  prune: true\n  path: ./"+dir+"\n  sourceRef:\n    kind: GitRepository\n    name: flux-system\n"+indent(settings, 2))
}

func (g *generator) fluxKustomization(root, dir string, p part) {
	settings := p.additions(dir, "targetNamespace")
	if p.variables != "" {
		settings += "postBuild:\n  substitute:\n" + indent(p.variables, 4)
	}
	g.Files[path.Join(root, p.name+".yaml")] = fluxKustomization(p.name, dir, settings)
}

// plainFolder adds a folder with no kustomization, of which Flux takes every file.
func (g *generator) plainFolder(root, dir string) {
	service := func(name string) string {
		return object("v1", "Service", "", name, fmt.Sprintf("spec:\n  type: LoadBalancer\n  ports:\n    - port: %d\n", g.port()))
	}
	g.Files[dir+"/deep/vpn.yml"] = service("${NAME}")
	g.Files[dir+"/listed/used.yaml"], g.Files[dir+"/listed/unused.yaml"] = service("used"), service("unused")
	g.kustomization(dir+"/listed", "nameSuffix: -v2\n", "used.yaml")
	g.fluxKustomization(root, dir, part{name: "extras", namespace: "extras", variables: "NAME: vpn\n"})
}
