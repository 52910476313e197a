package nginx

import (
	"cmp"
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/yamledit"
)

// helmChart reads a HelmChart or HelmChartConfig of k3s and RKE2. The latter is named after its chart.
func helmChart(doc *yamledit.Node, object ingress.Object) home {
	spec := doc.Get("spec")
	chart := cmp.Or(spec.Get("chart").Text(), object.Name)
	h := home{
		object: object, line: doc.Get("kind").Line(), base: doc, path: []string{"spec", "valuesContent"}, embedded: true,
		releaseName: object.Name, rke2: strings.Contains(chart, "rke2-"+chartName),
		evident: isChart(chart) || spec.Get("chart") == nil && strings.Contains(object.Name, chartName),
	}
	if !h.evident {
		h.rejected = anotherChart(object, chart)
	}
	h.traits.ClientSideApply = "after the rollout, check that the Service has both protocols; if not, delete it and let Helm make it again"
	for _, e := range spec.Get("set").Entries() {
		h.soften(e.Key.Text(), "spec.set entry "+e.Key.Text(), e.Key.Line())
	}
	for _, field := range []string{"values", "valuesSecrets"} {
		if n := spec.Get(field); n != nil {
			h.traits.Unseen = append(h.traits.Unseen, ingress.Spot{What: "spec." + field, Line: n.Line()})
		}
	}
	return h
}
