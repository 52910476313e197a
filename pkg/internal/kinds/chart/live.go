package chart

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
)

// Objects returns the one that installs the release, and those that hold its values.
func (v *Values) Objects() []*manifest.Object {
	all := []*manifest.Object{v.Object}
	for _, l := range v.Layers {
		if l.ID.Kind == "ConfigMap" && v.Object != nil {
			all = append(all, v.Site.Cluster.FindFor(v.Object, l.ID.Kind, v.Object.Namespace, l.ID.Name))
		}
	}
	return slices.DeleteFunc(all, func(o *manifest.Object) bool { return o == nil })
}

// Front identifies the release's objects by their labels. The Services' names are left to the kind.
func (v *Values) Front(chart string) ingress.Front {
	namespace := cmp.Or(v.Values.Get("namespaceOverride").Text(), v.Namespace)
	// Argo CD may overwrite the label with its Application's name.
	instances := []string{v.Name, v.Name + "-" + namespace, v.ID.Name, v.Values.Get("instanceLabelOverride").Text()}
	// A values file on its own does not tell what its release is called.
	anyRelease := v.Chart.Dir == "" && v.Name == "" || v.Object == nil && v.Namespace == ""
	return ingress.Front{Namespace: namespace, Owns: func(o ingress.LiveObject) bool {
		instance, component := o.Labels["app.kubernetes.io/instance"], o.Labels["app.kubernetes.io/component"]
		// Flux shortens a long release name, and labels what it installs with the HelmRelease's own.
		byFlux := o.Labels["helm.toolkit.fluxcd.io/name"] == v.ID.Name && v.ID.Name != "" &&
			v.Object != nil && v.Object.InNamespace(o.Labels["helm.toolkit.fluxcd.io/namespace"])
		return strings.HasSuffix(o.Labels["app.kubernetes.io/name"], v.AppName(chart)) &&
			(component == "" || component == "controller") && !strings.HasSuffix(o.Name, "-metrics") && !strings.HasSuffix(o.Name, "-admission") &&
			(anyRelease || byFlux || instance != "" && slices.Contains(instances, instance) || o.Annotations["meta.helm.sh/release-name"] == v.Name)
	}}
}
