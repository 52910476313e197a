package nginx

import (
	"cmp"
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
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
	if !isTrue(spec.Get("serverSide")) {
		h.traits.ClientSideApply = `set spec.serverSide: "true" where the Helm controller has that field; ` +
			"otherwise check that the Service has both protocols after the rollout, and if not, delete it and let Helm make it again"
	}
	for _, e := range spec.Get("set").Entries() {
		h.soften(e.Key.Text(), "spec.set entry "+e.Key.Text(), e.Key.Position())
	}
	switch values := spec.Get("values"); {
	case values.Kind() != yamledit.Map:
	case strings.TrimSpace(spec.Get("valuesContent").Text()) == "":
		h.path, h.embedded, h.manifest = []string{"spec", "values"}, false, true
	default:
		h.overriddenBy(values)
	}
	if n := spec.Get("valuesSecrets"); n != nil {
		h.unseen = append(h.unseen, spot("spec.valuesSecrets", n))
	}
	return h
}

// overriddenBy records the entries of spec.values, which beat those of valuesContent.
func (h *home) overriddenBy(values *yamledit.Node) {
	h.unseen = append(h.unseen, spot("spec.values", values))
	for _, protocol := range ports.Protocols() {
		for _, path := range [][]string{{string(protocol)}, pinPath(protocol)} {
			for _, e := range values.Get(path...).Entries() {
				name := strings.Join(path, ".") + "." + e.Key.Text()
				if o, ok := overrideOf(name, "spec.values entry "+name, e.Key.Position()); ok {
					h.traits.Overrides = append(h.traits.Overrides, o)
				}
			}
		}
	}
}
