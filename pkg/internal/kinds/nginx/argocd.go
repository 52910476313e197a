package nginx

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// application reads the spec of an Argo CD Application, or the one in an ApplicationSet's template.
func application(spec *yamledit.Node, object ingress.Object, valuesPath string) []home {
	// Argo CD ignores source where there are sources.
	sources := spec.Get("sources").Items()
	if len(sources) == 0 {
		sources = []*yamledit.Node{spec.Get("source")}
	}
	serverSide := slices.ContainsFunc(spec.Get("syncPolicy", "syncOptions").Items(), func(option *yamledit.Node) bool {
		return option.Text() == "ServerSideApply=true"
	})
	var ours, others []home
	for _, source := range sources {
		h := argoSource(source, object, valuesPath)
		if !serverSide {
			h.traits.ClientSideApply = "add ServerSideApply=true to syncPolicy.syncOptions"
		}
		if h.rejected == nil {
			ours = append(ours, h)
		} else {
			others = append(others, h)
		}
	}
	if len(ours) == 0 {
		return others[:1]
	}
	if len(ours) > 1 {
		for i := range ours {
			ours[i].object.Name = ours[i].releaseName
		}
	}
	return ours
}

func argoSource(source *yamledit.Node, object ingress.Object, valuesPath string) home {
	helm := source.Get("helm")
	h := home{
		object: object, line: source.Line(), base: source, path: []string{"helm", "valuesObject"}, manifest: true,
		releaseName: cmp.Or(helm.Get("releaseName").Text(), object.Name),
	}
	// valuesObject replaces the values string whole, so adding one would discard the string.
	values := helm.Get("valuesObject")
	if values.Kind() != yamledit.Map && helm.Get("values") != nil {
		h.path, h.embedded, h.manifest = []string{"helm", "values"}, true, false
		values, _ = helm.Get("values").Embedded() // load reports the error
	} else if shadowed := helm.Get("values"); shadowed != nil {
		root, _ := shadowed.Embedded() // Argo CD does not read it either
		for _, protocol := range ports.Protocols() {
			h.noteMisplaced(string(protocol)+" in helm.values, which valuesObject replaces,", root.Get(string(protocol)))
		}
	}
	chart, repo, dir := source.Get("chart").Text(), source.Get("repoURL").Text(), source.Get("path").Text()
	upstream := isChart(strings.TrimSuffix(repo, ".git")) && (strings.HasPrefix(repo, "oci://") || isChart(dir))
	switch {
	case isChart(chart), chart == "" && upstream:
		h.evident = true
	case chart == "" && dir != "" && (values.Get(chartName) != nil || valuesPath != "" && helm != nil):
		h.umbrella, h.evident = true, holdsChartKeys(values.Get(chartName))
	default:
		h.rejected = anotherChart(object, cmp.Or(chart, dir, repo))
	}
	for _, list := range []string{"parameters", "fileParameters"} {
		for _, parameter := range helm.Get(list).Items() {
			name := parameter.Get("name").Text()
			h.soften(strings.TrimPrefix(name, valuesPath+"."), "helm."+list+" entry "+name, parameter.Position())
		}
	}
	for _, file := range helm.Get("valueFiles").Items() {
		h.unseen = append(h.unseen, ingress.Spot{What: "helm.valueFiles entry " + file.Text(), At: file.Position()})
	}
	return h
}
