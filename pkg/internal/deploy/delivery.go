package deploy

import (
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
)

// Delivery is what will happen to an object, or to a release, on its way from git to a cluster.
type Delivery = manifest.Delivery

// Obstacle says why a new object would fail its delivery, now or on a cluster that is built anew.
// installers are the objects that install the chart which brings its CRD, as far as those are known.
func (c *Cluster) Obstacle(d Delivery, id manifest.ID, installers ...*manifest.Object) manifest.Reason {
	if forbidden := d.Forbids(id); !forbidden.IsZero() {
		return forbidden
	}
	// What the deployer applies already shows that the cluster has it from somewhere else.
	appliesOne := func(alike func(*manifest.Object) bool) bool {
		return slices.ContainsFunc(c.objects, func(o *manifest.Object) bool { return alike(o) && o.Delivery().Is(d) })
	}
	later := func(o *manifest.Object) bool { return o.Delivery().ComesAfter(d) }
	notBefore := func(o *manifest.Object) bool { return later(o) || o.Delivery().Is(d) }

	namespaces := c.named("Namespace", id.Namespace)
	maker := all(namespaces, later)
	if len(namespaces) == 0 {
		maker = all(c.namespaceInstallers(id.Namespace), notBefore)
	}
	inNamespace := func(o *manifest.Object) bool { return o.Namespace == id.Namespace }
	if d.NeedsNamespaces && maker != nil && !isBuiltIn(id.Namespace) && !appliesOne(inNamespace) {
		return tooEarly(d, "the namespace "+id.Namespace, maker)
	}

	definitions := slices.DeleteFunc(slices.Clone(c.ofKind("CustomResourceDefinition")), func(o *manifest.Object) bool {
		return !strings.HasSuffix(o.Name, "."+id.Group)
	})
	maker = all(definitions, later)
	if len(definitions) == 0 && !c.takesCRDsFromOutside(id.Group) {
		maker = all(installers, notBefore)
	}
	if d.NeedsCRDs && maker != nil && !appliesOne(func(o *manifest.Object) bool { return o.Group == id.Group }) {
		return tooEarly(d, "the CRD of "+id.Kind, maker)
	}
	return manifest.Reason{}
}

// all returns the first object, where there is one and all pass the test.
func all(objects []*manifest.Object, test func(*manifest.Object) bool) *manifest.Object {
	if len(objects) == 0 || slices.ContainsFunc(objects, func(o *manifest.Object) bool { return !test(o) }) {
		return nil
	}
	return objects[0]
}

// namespaceInstallers returns the releases that create the namespace.
func (c *Cluster) namespaceInstallers(namespace string) []*manifest.Object {
	return slices.DeleteFunc(slices.Clone(c.ofKind("HelmRelease")), func(o *manifest.Object) bool {
		return !o.Mentions("createNamespace") || o.Doc().Get("spec", "targetNamespace").Text() != namespace ||
			o.Doc().Get("spec", "install", "createNamespace").Text() != "true"
	})
}

// takesCRDsFromOutside reports whether a chart or an address that the cluster gets is named after the group's CRDs.
func (c *Cluster) takesCRDsFromOutside(group string) bool {
	project, _, _ := strings.Cut(group, ".")
	named := func(name string) bool { return strings.Contains(name, project) && strings.Contains(name, "crd") }
	return slices.ContainsFunc(c.Remotes, func(r manifest.Remote) bool { return named(r.URL + r.Path) }) ||
		slices.ContainsFunc(c.objects, func(o *manifest.Object) bool { return named(o.Name) })
}

func tooEarly(d Delivery, missing string, maker *manifest.Object) manifest.Reason {
	return manifest.Reason{
		Why: fmt.Sprintf("%s comes with the %s, which needs %s to succeed first, so a new cluster would never get past it",
			missing, maker.ID, d.What),
		Remedy: "apply it from a place that comes later",
		At:     d.At,
	}
}

// InFile returns the objects that are written in the file.
func (c *Cluster) InFile(file string) []*manifest.Object {
	return c.InFiles(func(other string) bool { return other == file })
}

// InFiles returns those in the files that pass the test. What a chart renders goes by its release instead.
func (c *Cluster) InFiles(test func(file string) bool) []*manifest.Object {
	var found []*manifest.Object
	for _, o := range c.objects {
		if !o.Templated && test(o.File()) {
			found = append(found, o)
		}
	}
	return found
}

// Builds returns how often a kustomization is built for the cluster.
func (c *Cluster) Builds(kustomization string) (times int) {
	for _, folder := range c.folders {
		for _, file := range folder.Files {
			if file == kustomization {
				times++
			}
		}
	}
	return times
}

// AppliesMore reports whether an applier brings the cluster a release, or an object that is not excepted.
func (c *Cluster) AppliesMore(by *manifest.Object, except func(*manifest.Object) bool) bool {
	hasChart := func(source AppSource) bool { return !source.Local || source.IsChart }
	return slices.ContainsFunc(c.objects, func(o *manifest.Object) bool { return o.AppliedBy == by && !except(o) }) ||
		slices.ContainsFunc(c.Charts, func(chart manifest.Chart) bool { return chart.AppliedBy == by }) ||
		slices.ContainsFunc(c.Apps, func(app App) bool { return app.Object == by && slices.ContainsFunc(app.Sources, hasChart) })
}

// Installs reports whether an object of the cluster installs something in another.
func (c *Cluster) Installs(in *Cluster) bool {
	runsHere := func(o *manifest.Object) bool { return slices.Contains(c.named(o.Kind, o.Name), o) }
	return c != in && (slices.ContainsFunc(in.Installers, runsHere) ||
		slices.ContainsFunc(in.Apps, func(app App) bool { return runsHere(app.Object) }))
}
