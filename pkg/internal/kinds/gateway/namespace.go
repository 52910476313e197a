package gateway

import (
	"cmp"
	"path"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/yamledit"
)

// Kustomizations returns the paths at which a kustomization beside the file can be.
func Kustomizations(file string) []string {
	dir := path.Dir(file)
	return []string{path.Join(dir, "kustomization.yaml"), path.Join(dir, "kustomization.yml"), path.Join(dir, "Kustomization")}
}

// kustomization returns the one beside the file that sets a namespace, if there is one.
func kustomization(files ingress.Files, beside string) (name string, doc *yamledit.Node, err error) {
	for _, name := range Kustomizations(beside) {
		file, err := files.YAML(name)
		if err != nil {
			return "", nil, err
		}
		if docs := file.Docs(); len(docs) > 0 && docs[0].Get("namespace").Text() != "" {
			return name, docs[0], nil
		}
	}
	return "", nil, nil
}

// readNamespace finds where the Gateway lives, and whether routes would be moved there with it.
func (g *gateway) readNamespace(files ingress.Files) error {
	name, doc, err := kustomization(files, g.in.File)
	if err != nil {
		return err
	}
	set := doc.Get("namespace")
	g.namespace = cmp.Or(g.settings.Namespace, set.Text(), g.in.Namespace)
	switch routes := g.routesFile(); {
	case routes != g.in.File:
		return g.checkRoutesFile(files, routes)
	case doc != nil:
		g.confined = fault.New(fault.Refused, "this kustomization would move it to %s", set.Text()).At(name, set.Line())
	case g.in.Namespace == "" || g.in.Namespace != g.namespace:
		g.confined = fault.New(fault.Refused, "the Gateway gets its namespace from outside its file, and the route would too").
			At(g.in.File, g.in.Line)
	}
	return nil
}

// checkRoutesFile catches a routes file that was put into a kustomization with a namespace after all.
func (g *gateway) checkRoutesFile(files ingress.Files, routes string) error {
	name, doc, err := kustomization(files, routes)
	listed := slices.ContainsFunc(doc.Get("resources").Items(), func(n *yamledit.Node) bool {
		return path.Clean(n.Text()) == path.Base(routes)
	})
	if set := doc.Get("namespace"); listed {
		g.confined = fault.New(fault.Refused, "this kustomization lists %s and would move it to %s", routes, set.Text()).At(name, set.Line())
	}
	return err
}

func (g *gateway) routesFile() string { return g.routeFiles[len(g.routeFiles)-1] }

// admitNamespace refuses a route that would not stay in the target's namespace.
func (g *gateway) admitNamespace(namespace string) error {
	const hint = "say where routes go and where the Gateway lives: `portctl init --routes-file PATH --namespace NS`, " +
		"with PATH in a kustomization that sets no namespace"
	switch {
	case g.confined != nil && namespace != g.namespace:
		return fault.New(fault.Refused, "a route in namespace %s would not stay there: %w", namespace, g.confined.Unwrap()).
			At(g.confined.File, g.confined.Line).WithHint(hint)
	case g.namespace == "":
		return fault.New(fault.Refused, "a route must name the Gateway's namespace, and the file does not give it").
			At(g.in.File, g.in.Line).WithHint(hint)
	}
	return nil
}
