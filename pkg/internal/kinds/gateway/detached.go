package gateway

import (
	"fmt"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

const namespaceLabel = "kubernetes.io/metadata.name"

// admittedPath leads from one of portctl's listeners to the namespace that it admits.
func admittedPath() []string {
	return []string{"allowedRoutes", "namespaces", "selector", "matchLabels", namespaceLabel}
}

// checkDetached reports listeners and routes of portctl's that a later edit has parted.
// Hand-written ones are left out, as their other half may be in any file.
func (g *gateway) checkDetached(report *ingress.Report) {
	note := func(file string, line int, hint, format string, args ...any) {
		what := fmt.Sprintf(format, args...)
		report.Add(detachedRoute, ingress.Warning, fault.Position{File: file, Line: line}, what, "%s", what).WithHint("%s", hint)
	}
	for k, m := range g.in.Mappings {
		name := listenerName(k)
		admitted := g.names[name].Get(admittedPath()...).Text()
		switch r, _ := g.ownRoute(k); {
		case admitted == "" || ports.IsTemplate(admitted):
		case m.Foreign && m.Text == "":
			note(g.in.File, m.At.Line, fmt.Sprintf("restore the route or correct its parentRefs, or run `portctl unmap %s --force`", k),
				"no route in %s attaches to the listener %s", g.routesFile(), name)
		case m.Foreign || ports.IsTemplate(r.Namespace):
		case admitted != r.Namespace:
			note(g.in.File, m.At.Line, fmt.Sprintf("set %s to %s in its allowedRoutes", namespaceLabel, r.Namespace),
				"the listener %s admits the namespace %s, and its route is in %s", name, admitted, r.Namespace)
		case g.confined != nil && r.file == g.routesFile() && r.Namespace != g.namespace:
			note(r.file, r.doc.Line(), "move it to a file that no namespace is applied to, and run `portctl init --routes-file PATH --namespace NS`",
				"%s would not stay in its namespace: %s", r.Object, g.confined.Unwrap())
		}
	}
	for _, r := range g.routes {
		lost := slices.ContainsFunc(r.doc.Get("spec", "parentRefs").Items(), func(ref *yamledit.Node) bool {
			section := ref.Get("sectionName").Text()
			return r.Name == g.in.Name+"-"+section && ref.Get("namespace").Text() == g.namespace && g.names[section] == nil
		})
		if lost && r.managed() {
			note(r.file, r.doc.Line(), "delete the route, or map its port again", "the listener of %s is gone", r.Object)
		}
	}
}
