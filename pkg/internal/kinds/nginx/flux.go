package nginx

import (
	"cmp"
	"fmt"
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/yamledit"
)

// helmRelease reads a Flux HelmRelease of any API version.
func helmRelease(file *yamledit.File, doc *yamledit.Node, object ingress.Object) home {
	spec := doc.Get("spec")
	h := home{
		object: object, line: doc.Get("kind").Line(), base: doc, path: []string{"spec", "values"}, manifest: true,
		releaseName: cmp.Or(spec.Get("releaseName").Text(), object.Name),
	}
	h.identify(file, spec)
	if spec.Get("upgrade", "serverSideApply").Text() != "enabled" {
		h.traits.ClientSideApply = "set spec.upgrade.serverSideApply: enabled (Flux 2.8 or later)"
	}
	if preserve := spec.Get("upgrade", "preserveValues"); isTrue(preserve) {
		h.traits.PreserveValues = ingress.Spot{What: "spec.upgrade.preserveValues", At: preserve.Position()}
	}
	for _, ref := range spec.Get("valuesFrom").Items() {
		h.readValuesFrom(ref)
	}
	return h
}

// identify decides from the chart, or failing that from names, whether this is ingress-nginx.
func (h *home) identify(file *yamledit.File, spec *yamledit.Node) {
	ref := spec.Get("chartRef")
	refName := ref.Get("name").Text()
	chart := cmp.Or(spec.Get("chart", "spec", "chart").Text(), spec.Get("chart", "name").Text(),
		spec.Get("chart", "path").Text(), referencedChart(file, ref))
	switch {
	case isChart(chart), chart == "" && strings.Contains(refName, chartName):
		h.evident = true
	case chart != "":
		h.rejected = anotherChart(h.object, chart)
	case ref == nil:
		h.evident = hasIngressName(h.object.Name)
		h.patchOnly = ingress.Spot{What: "names no chart, so it is taken for a patch", At: spec.Parent().Get("kind").Position()}
	case hasIngressName(refName) && refName != "nginx-ingress":
		h.evident = true
		h.patchOnly = ingress.Spot{What: "names its chart only in another file", At: ref.Position()}
	default:
		h.rejected = anotherChart(h.object, refName)
	}
}

// referencedChart follows a chartRef to a source in the same file.
func referencedChart(file *yamledit.File, ref *yamledit.Node) string {
	for _, doc := range file.Docs() {
		if _, o := ingress.ObjectOf(doc); ref != nil && o.Kind == ref.Get("kind").Text() && o.Name == ref.Get("name").Text() {
			return cmp.Or(doc.Get("spec", "url").Text(), doc.Get("spec", "chart").Text())
		}
	}
	return ""
}

func (h *home) readValuesFrom(ref *yamledit.Node) {
	target := ref.Get("targetPath")
	if target.Text() == "" {
		what := strings.TrimSpace(fmt.Sprintf("valuesFrom %s %s", ref.Get("kind").Text(), ref.Get("name").Text()))
		h.unseen = append(h.unseen, ingress.Spot{What: what, At: ref.Position()})
	} else if o, ok := overrideOf(target.Text(), "valuesFrom with targetPath "+target.Text(), target.Position()); ok {
		h.traits.Overrides = append(h.traits.Overrides, o)
	}
}
