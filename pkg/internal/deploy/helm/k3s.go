package helm

import (
	"cmp"
	"path"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

const k3sGroup = "helm.cattle.io"

// k3s reads the HelmCharts of k3s and RKE2. A HelmChartConfig adds to the one of its name,
// or else to a chart that comes with the distribution, which it is named after.
func (f finder) k3s() []Release {
	var all []Release
	for _, kind := range []string{"HelmChart", "HelmChartConfig"} {
		for _, o := range f.cluster.Objects(kind) {
			if o.Group != k3sGroup || o.Doc() == nil || kind == "HelmChartConfig" && f.cluster.Find("HelmChart", o.Namespace, o.Name) != nil {
				continue
			}
			all = append(all, f.helmChart(o))
		}
	}
	return all
}

func (f finder) helmChart(o *manifest.Object) Release {
	spec := o.Doc().Get("spec")
	r := Release{ID: o.ID, Object: o, Name: o.Name, Namespace: cmp.Or(spec.Get("targetNamespace").Text(), o.Namespace)}
	r.Chart = Chart{Name: cmp.Or(spec.Get("chart").Text(), o.Name), Repository: spec.Get("repo").Text()}
	_, packaged := splitPackage(path.Base(r.Chart.Name))
	if r.Chart.Version = cmp.Or(spec.Get("version").Text(), packaged); spec.Get("chart") == nil && spec.Get("chartContent") != nil {
		r.Chart.Origin = Referenced
	}
	if !IsTrue(spec.Get("serverSide")) {
		r.ClientSideApply = `set spec.serverSide: "true" where the Helm controller has that field; ` +
			"otherwise check that the Service has both protocols after the rollout, and if not, delete it and let Helm make it again"
	}
	r.addChartValues(o)
	r.Layers[0].Defines = true
	if config := f.cluster.Find("HelmChartConfig", o.Namespace, o.Name); config != nil && o.Kind == "HelmChart" {
		r.addChartValues(config)
	}
	for _, e := range spec.Get("set").Entries() {
		r.set(e.Key.Text(), e.Value, e.Key, Setting{What: "spec.set entry " + e.Key.Text(), Deliberate: true})
	}
	return r
}

// addChartValues adds valuesContent, and spec.values, which beats it.
func (r *Release) addChartValues(o *manifest.Object) {
	spec := o.Doc().Get("spec")
	for _, layer := range o.Layers() {
		written := layer.Root.Get("spec")
		switch {
		case layer.Role != manifest.Definition && layer.Role != manifest.MergePatch:
			r.Layers = append(r.Layers, Layer{ID: o.ID, At: layer.Root.Position()})
		case written.Get("values").Kind() == yamledit.Map && strings.TrimSpace(written.Get("valuesContent").Text()) == "":
			r.Layers = append(r.Layers, objectLayer(layer.Root, "spec", "values"))
		default:
			r.Layers = append(r.Layers, objectLayer(layer.Root, "spec", "valuesContent").inString())
		}
	}
	r.overlay(embedded(spec.Get("valuesContent")))
	r.overlay(spec.Get("values"))
	if n := spec.Get("valuesSecrets"); n != nil {
		r.cannotSee("spec.valuesSecrets", n.Position())
	}
}
