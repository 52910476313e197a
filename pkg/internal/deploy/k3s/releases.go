package k3s

import (
	"cmp"
	"encoding/base64"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

const group = "helm.cattle.io"

// Releases reads the HelmCharts of k3s and RKE2. A HelmChartConfig adds to the one of its name,
// or else to a chart that comes with the distribution, which it is named after.
func (d *Deployer) Releases(in *deploy.Cluster) []helm.Release {
	var all []helm.Release
	for _, kind := range []string{"HelmChart", "HelmChartConfig"} {
		for _, o := range in.Objects(kind) {
			if o.Group != group || o.Doc() == nil || kind == "HelmChartConfig" && in.Find("HelmChart", o.Namespace, o.Name) != nil {
				continue
			}
			all = append(all, helmChart(in, o))
		}
	}
	return all
}

func helmChart(in *deploy.Cluster, o *manifest.Object) helm.Release {
	spec := o.Doc().Get("spec")
	r := helm.Release{ID: o.ID, Object: o, Name: o.Name, Namespace: cmp.Or(spec.Get("targetNamespace").Text(), o.Namespace)}
	r.Chart = helm.Chart{Name: cmp.Or(spec.Get("chart").Text(), o.Name), Repository: spec.Get("repo").Text()}
	_, packaged := helm.SplitPackage(path.Base(r.Chart.Name))
	if r.Chart.Version = cmp.Or(spec.Get("version").Text(), packaged); spec.Get("chart") == nil && spec.Get("chartContent") != nil {
		r.Chart.Origin = helm.Referenced
	}
	r.ServerSide.Hint = `set spec.serverSide: "true", or check after the rollout that the Service has both protocols`
	r.Chart.PlainHTTP = helm.IsTrue(spec.Get("plainHTTP"))
	if archive, err := base64.StdEncoding.DecodeString(spec.Get("chartContent").Text()); err == nil && len(archive) > 0 {
		r.Chart.Archive = archive
	}
	r.Deliver = deliverRelease(o)
	addChartValues(&r, o)
	r.Layers[0].Defines = true
	if config := in.Find("HelmChartConfig", o.Namespace, o.Name); config != nil && o.Kind == "HelmChart" {
		addChartValues(&r, config)
	}
	for _, e := range spec.Get("set").Entries() {
		value := e.Value
		// Other strings go through --set-string.
		if slices.Contains([]string{"true", "false", "null"}, strings.ToLower(value.Text())) {
			value = helm.Typed(value)
		}
		r.Set(e.Key.Text(), value, e.Key, helm.Setting{What: "spec.set entry " + e.Key.Text(), Deliberate: true})
	}
	return r
}

// addChartValues adds valuesContent, and spec.values, which beats it.
func addChartValues(r *helm.Release, o *manifest.Object) {
	spec := o.Doc().Get("spec")
	for _, layer := range o.Layers() {
		written := layer.Root.Get("spec")
		switch {
		case layer.Role != manifest.Definition && layer.Role != manifest.MergePatch:
			r.Layers = append(r.Layers, helm.ValuesLayer{ID: o.ID, At: layer.Root.Position()})
		case written.Get("values").Kind() == yamledit.Map && strings.TrimSpace(written.Get("valuesContent").Text()) == "":
			r.Layers = append(r.Layers, helm.LayerIn(layer.Root, "spec", "values"))
		default:
			r.Layers = append(r.Layers, helm.LayerIn(layer.Root, "spec", "valuesContent").InString())
		}
	}
	r.Overlay(r.Embedded(spec.Get("valuesContent")))
	r.Overlay(spec.Get("values"))
	if n := spec.Get("valuesSecrets"); n != nil {
		r.CannotSee("spec.valuesSecrets", n.Position())
	}
}
