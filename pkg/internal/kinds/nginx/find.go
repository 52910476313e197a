// Package nginx is the ingress-nginx chart as an ingress, wherever its values live.
package nginx

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/yamledit"
)

const chartName = "ingress-nginx"

// home is where one release's values live, and what the object around them says.
type home struct {
	object ingress.Object
	line   int
	// The values are at path below base, and need not exist yet.
	base *yamledit.Node
	path []string
	// embedded says that a string at that path holds them.
	embedded bool
	// manifest says that Kubernetes' tools read them as part of an object.
	manifest bool
	// umbrella says that they may be another chart's, with ingress-nginx below a key.
	umbrella bool
	// rke2 says that the chart is RKE2's build, which has other defaults.
	rke2 bool

	releaseName       string
	valuesPath        string
	traits            chart.Traits
	unseen, misplaced []ingress.Spot
	patchOnly         ingress.Spot
	evident           bool
	rejected          error
}

// Kind is the ingress-nginx chart.
type Kind struct{}

// Name implements ingress.Kind.
func (Kind) Name() string { return "nginx" }

// Find implements ingress.Kind.
func (Kind) Find(name string, file *yamledit.File, valuesPath string) []ingress.Candidate {
	var found []ingress.Candidate
	for _, doc := range file.Docs() {
		for _, h := range homes(file, doc, valuesPath) {
			if h.rejected != nil {
				h.rejected = fault.From(h.rejected).At(name, h.line)
			}
			found = append(found, ingress.Candidate{
				Object: h.object, File: name, Line: h.line, ValuesPath: h.valuesPath, Evident: h.evident, Rejected: h.rejected,
				Load: func(files ingress.Files, s ingress.Settings) (*ingress.Ingress, error) {
					return h.load(files, name, s.ValuesPath)
				},
			})
		}
	}
	return found
}

func homes(file *yamledit.File, doc *yamledit.Node, valuesPath string) []home {
	group, object := ingress.ObjectOf(doc)
	switch {
	case object.Kind == "HelmRelease" && slices.Contains([]string{"helm.toolkit.fluxcd.io", "helm.fluxcd.io", ""}, group):
		return []home{helmRelease(file, doc, object)}
	case group == "argoproj.io" && object.Kind == "Application":
		return application(doc.Get("spec"), object, valuesPath)
	case group == "argoproj.io" && object.Kind == "ApplicationSet":
		return application(doc.Get("spec", "template", "spec"), object, valuesPath)
	case group == "helm.cattle.io" && (object.Kind == "HelmChart" || object.Kind == "HelmChartConfig"):
		return []home{helmChart(doc, object)}
	case group == "" && object.Kind == "" && len(file.Docs()) == 1:
		return valuesFile(doc, valuesPath)
	}
	return nil
}

// SamePath reports whether two values paths mean the same. The chart's own name need not be given.
func SamePath(a, b string) bool { return cmp.Or(a, chartName) == cmp.Or(b, chartName) }

// isChart reports whether a chart's name, path or URL is that of ingress-nginx.
func isChart(ref string) bool {
	base, _, _ := strings.Cut(strings.TrimPrefix(path.Base(ref), "rke2-"), ":")
	version, packaged := strings.CutPrefix(base, chartName+"-")
	return base == chartName || packaged && strings.HasSuffix(version, ".tgz") && strings.ContainsAny(version[:1], "v0123456789")
}

// hasIngressName guesses from the name alone, for objects that do not name their chart.
func hasIngressName(name string) bool {
	has := func(word string) bool { return strings.Contains(name, word) }
	others := []string{"traefik", "haproxy", "kong", "istio", "contour", "apisix", "gateway", "cloudflare", "monitor"}
	return has(chartName) || (has("nginx") || has("ingress")) && !slices.ContainsFunc(others, has)
}

func anotherChart(object ingress.Object, chart string) error {
	err := fault.New(fault.BadFile, "%s is of another chart, %q, not of ingress-nginx", object, chart)
	if path.Base(chart) == "nginx-ingress" {
		return err.WithHint("nginx-ingress is F5's chart, which has other values; give --file a release of ingress-nginx")
	}
	return err.WithHint("give --file a release of ingress-nginx, or a Gateway")
}

// valuesFile takes a document that is no manifest for the chart's values, if its keys allow it.
func valuesFile(doc *yamledit.Node, valuesPath string) []home {
	h := home{
		object: ingress.Object{Kind: ingress.ValuesKind}, line: doc.Line(), base: doc, umbrella: true,
		evident: holdsChartKeys(doc.Get(chartName)),
		traits:  chart.Traits{ClientSideApply: "upgrade the release with server-side apply (Helm 4: --server-side=true)"},
	}
	if valuesPath != "" && valuesPath != chartName {
		// An umbrella chart may have the chart several times, under aliases.
		h.object.Name, h.valuesPath, h.evident = valuesPath, valuesPath, holdsChartKeys(doc.Get(strings.Split(valuesPath, ".")...))
	}
	foreign := slices.ContainsFunc(doc.Entries(), func(e yamledit.Entry) bool { return !isChartKey(e.Key.Text()) })
	switch {
	case doc.Kind() != yamledit.Map && doc.Kind() != yamledit.Null:
		return nil
	case valuesPath == "" && doc.Get(chartName) == nil && foreign && !holdsChartKeys(doc):
		h.rejected = fault.New(fault.BadFile, "this is no manifest, and its keys are not those of ingress-nginx's values").
			WithHint("if the values are below a key, say which with --values-path a.b; if these are its values, add `tcp: {}`")
	}
	return []home{h}
}

// holdsChartKeys reports whether the map has a key that few other charts have.
func holdsChartKeys(n *yamledit.Node) bool {
	return slices.ContainsFunc([]string{"controller", "tcp", "udp", "defaultBackend", "portNamePrefix"},
		func(key string) bool { return n.Get(key) != nil })
}

func isChartKey(key string) bool {
	return slices.Contains([]string{
		"global", "nameOverride", "fullnameOverride", "namespaceOverride", "commonLabels", "revisionHistoryLimit",
		"rbac", "serviceAccount", "imagePullSecrets", "podSecurityPolicy", "dhParam",
	}, key)
}

// isF5 recognises the values of F5's chart, which also start with `controller`.
func isF5(values *yamledit.Node) bool {
	return slices.ContainsFunc([]string{"nginxplus", "enableCustomResources", "globalConfiguration", "appprotect"},
		func(key string) bool { return values.Get("controller", key) != nil })
}
