//go:build e2e

package layers

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"testing"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// built is the objects that a real tool gives one cluster. Its methods read them with none of portctl's own rules.
type built []*yamledit.Node

func line(ingress, protocol string, port any, target string) string {
	return fmt.Sprintf("%s %s %v %s", cmp.Or(ingress, "direct"), protocol, port, target)
}

// exposed returns a sorted line for each port that is open to the outside.
func (b built) exposed(t *testing.T) []string {
	var lines []string
	for _, doc := range b {
		switch id := manifest.IDOf(doc); id.Kind {
		case "HelmRelease":
			lines = append(lines, b.releasePorts(t, id, doc.Get("spec"))...)
		case "Gateway":
			lines = append(lines, b.gatewayPorts(id, doc.Get("spec"))...)
		case "Service":
			for _, p := range doc.Get("spec", "ports").Items() {
				if doc.Get("spec", "type").Text() == "LoadBalancer" {
					port := p.Get("port").Text()
					lines = append(lines, line("", protocolOf(p), port, fullName(id)+":"+port))
				}
			}
		}
	}
	return slices.Sorted(slices.Values(lines))
}

func fullName(id manifest.ID) string { return id.Namespace + "/" + id.Name }

func protocolOf(n *yamledit.Node) string {
	return map[string]string{"": "tcp", "TCP": "tcp", "UDP": "udp"}[n.Get("protocol").Text()]
}

func (b built) releasePorts(t *testing.T, id manifest.ID, spec *yamledit.Node) []string {
	var layers []*yamledit.Node
	for _, from := range spec.Get("valuesFrom").Items() {
		i := slices.IndexFunc(b, func(doc *yamledit.Node) bool {
			o := manifest.IDOf(doc)
			return o.Kind == "ConfigMap" && o.Namespace == id.Namespace && o.Name == from.Get("name").Text()
		})
		if i < 0 {
			t.Fatalf("%s takes values from a ConfigMap that was not built", id)
		}
		values, err := yamledit.Parse("values.yaml", []byte(b[i].Get("data", "values.yaml").Text()))
		if err != nil {
			t.Fatal(err)
		}
		layers = append(layers, values.Docs()...)
	}
	lines := map[string]string{}
	for _, values := range append(layers, spec.Get("values")) {
		for _, protocol := range []string{"tcp", "udp"} {
			for _, e := range values.Get(protocol).Entries() {
				lines[protocol+e.Key.Text()] = line(fullName(id), protocol, e.Key.Text(), e.Value.Text())
			}
		}
	}
	return slices.Collect(maps.Values(lines))
}

func (b built) gatewayPorts(id manifest.ID, spec *yamledit.Node) []string {
	var lines []string
	for _, l := range spec.Get("listeners").Items() {
		target := ""
		for _, route := range b {
			if namespace := manifest.IDOf(route).Namespace; attaches(route, id, l) {
				backend := route.Get("spec", "rules").Items()[0].Get("backendRefs").Items()[0]
				target += namespace + "/" + backend.Get("name").Text() + ":" + backend.Get("port").Text()
			}
		}
		lines = append(lines, line(fullName(id), protocolOf(l), l.Get("port").Text(), target))
	}
	return lines
}

// attaches knows the two sorts of listener in a layout: one for all namespaces, and one for a single namespace.
func attaches(route *yamledit.Node, gateway manifest.ID, l *yamledit.Node) bool {
	id, admitted := manifest.IDOf(route), l.Get("allowedRoutes", "namespaces")
	admits := admitted.Get("from").Text() == "All" || admitted.Get("selector", "matchLabels", "kubernetes.io/metadata.name").Text() == id.Namespace
	return admits && id.Kind == l.Get("protocol").Text()+"Route" && slices.ContainsFunc(route.Get("spec", "parentRefs").Items(), func(ref *yamledit.Node) bool {
		return ref.Get("name").Text() == gateway.Name && ref.Get("namespace").Text() == gateway.Namespace && ref.Get("sectionName").Text() == l.Get("name").Text()
	})
}
