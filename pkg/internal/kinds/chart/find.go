package chart

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// Chart is what a kind says about its chart, so that its releases can be found.
type Chart struct {
	Kind, Name string
	// TellingKeys are top-level values that few other charts have, and OtherKeys are the rest of this one's.
	TellingKeys, OtherKeys []string
	// NameWords suggest this chart in the name of an object that does not name its chart.
	NameWords []string
	// OtherWords, in such a name, suggest a chart that only goes with this one.
	OtherWords []string
	// Resembles is set for a chart that is not the usual one. Such a chart is never preferred over another
	// ingress, and a release that does not name it is taken for it only where its values resemble this chart's.
	Resembles func(values *yamledit.Node) bool
	// HasPorts reports whether the values of one layer hold mappings.
	HasPorts func(values *yamledit.Node) bool
	// Load fills in the ingress from the values.
	Load func(*Values) error
}

// match is a release as one chart sees it.
type match struct {
	helm.Release
	// evident says that the files show it to be that chart's.
	evident bool
	// doubt says why portctl may not see all of it.
	doubt    string
	rejected error
}

// Find returns a candidate for each release of the site, and for each path at which it may hold the chart's values.
func (c Chart) Find(site *ingress.Site) []*ingress.Candidate {
	var found []*ingress.Candidate
	for _, r := range site.Releases {
		var paths []string
		for _, l := range r.Layers {
			paths = append(paths, site.ValuesPaths(c.layerName(r, l))...)
		}
		slices.Sort(paths)
		if paths = slices.Compact(paths); len(paths) == 0 || r.Keys != nil {
			paths = []string{""}
		}
		for _, valuesPath := range paths {
			// A dependency is a release of its own.
			if slices.ContainsFunc(r.Chart.Dependencies, func(d helm.Dependency) bool {
				return d.Key == valuesPath || valuesPath == "" && d.Is(c.Name)
			}) {
				continue
			}
			if m := c.match(r, valuesPath); c.Resembles == nil || m.evident || m.rejected == nil && c.Resembles(m.Values) {
				found = append(found, c.candidate(site, m))
			}
		}
	}
	return found
}

// match decides from the chart, or failing that from names and keys, whether the release is of this chart.
func (c Chart) match(r helm.Release, valuesPath string) match {
	origin, name := r.Chart.Origin, r.Chart.Name
	umbrella := origin == helm.Folder || origin == helm.Unknown || r.Chart.Dir != "" && !r.Chart.Is(c.Name)
	m := match{Release: r}
	if valuesPath != "" {
		m.Release = r.Below(strings.Split(valuesPath, ".")...)
	} else if umbrella && r.Values.Get(c.Name) != nil {
		m.Release = r.Below(c.Name)
	}
	switch {
	case origin == helm.Named && r.Chart.Is(c.Name),
		origin == helm.Folder && r.Chart.Is(c.Name) && (helm.Chart{Name: r.Chart.Repository}).Is(c.Name),
		origin == helm.Referenced && c.namedIn(name):
		m.evident = true
	case origin == helm.Referenced && r.ID.Kind == "HelmRelease" && c.suggestedBy(name) && name != "nginx-ingress":
		m.evident, m.doubt = true, "names its chart only in an object that portctl cannot find"
	case origin == helm.Patch && !c.isAnother(r.ID.Name):
		m.evident, m.doubt = c.suggestedBy(r.ID.Name), "names no chart, so it is taken for a patch"
	case umbrella && len(m.Keys) > len(r.Keys) && r.Values != nil, origin == helm.Unknown:
		c.matchKeys(&m)
	default:
		m.rejected = &another{r.Home().ID, cmp.Or(name, r.ID.Name), r.Home().At}
	}
	return m
}

// matchKeys judges values whose chart is not known by their keys.
func (c Chart) matchKeys(m *match) {
	telling := slices.ContainsFunc(c.TellingKeys, func(key string) bool { return m.Values.Get(key) != nil })
	foreign := slices.ContainsFunc(m.Values.Entries(), func(e yamledit.Entry) bool {
		return !slices.Contains(c.OtherKeys, e.Key.Text()) && e.Key.Text() != "enabled"
	})
	keys := strings.Join(m.Keys, ".")
	switch kind := m.Values.Kind(); {
	case keys == c.Name:
		m.evident = telling
	case c.isAnother(keys):
		m.rejected = &another{chart: keys, at: m.Home().At}
	case foreign && !telling || keys == "" && (kind == yamledit.List || kind == yamledit.Scalar):
		m.rejected = fault.New(fault.BadFile, "there is no ingress in this file: it is no manifest, and its keys are not those of an ingress's chart").In(m.Home().At).
			WithHint("if the chart's values are below a key, say which with --values-path a.b; `portctl ingresses` lists what portctl can edit")
	default:
		m.evident = telling && keys != ""
	}
}

func (c Chart) namedIn(name string) bool {
	return strings.Contains(name, c.Name) && !slices.ContainsFunc(c.OtherWords, func(word string) bool { return strings.Contains(name, word) })
}

func (c Chart) suggestedBy(name string) bool {
	has := func(word string) bool { return strings.Contains(name, word) }
	return c.namedIn(name) || slices.ContainsFunc(c.NameWords, has) && !c.isAnother(name) && !slices.ContainsFunc([]string{"gateway", "monitor"}, has)
}

// isAnother reports whether a name gives away that it is about another proxy.
func (c Chart) isAnother(name string) bool {
	proxies := []string{"nginx", "traefik", "haproxy", "kong", "istio", "contour", "apisix", "cloudflare", "envoy", "cilium"}
	named := slices.DeleteFunc(proxies, func(proxy string) bool { return !strings.Contains(name, proxy) })
	return len(named) > 0 && !slices.ContainsFunc(named, func(proxy string) bool { return strings.Contains(c.Name, proxy) })
}

// another is Another, worded only if somebody looks. Nearly every release is one.
type another struct {
	object manifest.ID
	chart  string
	at     fault.Position
}

func (a *another) Unwrap() error { return Another(ingress.ObjectOf(a.object), a.chart).In(a.at) }
func (a *another) Error() string { return a.Unwrap().Error() }

// Another is the refusal of a release, or of values, of a chart that no kind knows.
func Another(object ingress.Object, chart string) *fault.Error {
	err := fault.New(fault.BadFile, "%s is of another chart, %q, which portctl cannot edit", cmp.Or(object.String(), "this"), chart)
	if path.Base(chart) == "nginx-ingress" {
		return err.WithHint("nginx-ingress is F5's chart, whose values differ from ingress-nginx's; `portctl ingresses` lists what portctl can edit")
	}
	return err.WithHint("`portctl ingresses` lists what it can edit, with the flags for each")
}

// layerName returns a layer with only what tells it from others.
func (c Chart) layerName(r helm.Release, l helm.ValuesLayer) ingress.Layer {
	layer := ingress.Layer{Object: ingress.ObjectOf(l.ID), Position: l.At}
	if l.ID.Kind == "" {
		layer.Kind = ingress.ValuesKind
		// An umbrella chart may have the chart several times, under aliases.
		if keys := strings.Join(r.Keys, "."); keys != c.Name {
			layer.Name = keys
		}
	}
	return layer
}

func (c Chart) layer(r helm.Release, l helm.ValuesLayer) ingress.Layer {
	layer := c.layerName(r, l)
	layer.Defines, layer.HasPorts, layer.Frozen = l.Defines, c.HasPorts(l.Written()), l.Frozen()
	switch {
	case l.Base == nil && l.Err == nil:
		layer.ReadOnly = "portctl edits no JSON patch, replacement, Secret or Helm template"
	case l.Shared && !layer.HasPorts:
		layer.ReadOnly = "releases of other charts get it too"
	}
	return layer
}

func (c Chart) candidate(site *ingress.Site, m match) *ingress.Candidate {
	candidate := &ingress.Candidate{
		Kind: c.Kind, Cluster: site.Cluster, Namespace: m.ID.Namespace, Name: m.ID.Name, ValuesPath: strings.Join(m.Keys, "."),
		Evident: m.evident && c.Resembles == nil, Guess: !m.evident,
	}
	candidate.Layers, candidate.Rejected = make([]ingress.Layer, len(m.Layers)), m.rejected
	for i, l := range m.Layers {
		candidate.Layers[i] = c.layer(m.Release, l)
	}
	if m.rejected == nil {
		c.addFunctions(candidate, site, m)
	}
	return candidate
}

// addFunctions stands apart, as they keep the match in memory.
func (c Chart) addFunctions(candidate *ingress.Candidate, site *ingress.Site, m match) {
	valuesOf := func(layer ingress.Layer) helm.ValuesLayer { return m.Layers[candidate.IndexOf(layer)] }
	candidate.Load = func(target ingress.Target) (*ingress.Ingress, error) {
		return c.load(site, candidate, m, valuesOf(target.Layer), target)
	}
	candidate.AddLayer = func(own func(file string) bool) []repofiles.Edit { return addLayer(site, m.Release, own) }
	candidate.RemoveLayer = func(l ingress.Layer) []repofiles.Edit { return removeLayer(site, m.Release, valuesOf(l)) }
}
