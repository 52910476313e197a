package helm

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"path"
	"strings"
)

// AppName returns the name of the release's chart as its templates see it, which for a dependency is its alias.
// chart is the name that it has upstream.
func (r Release) AppName(chart string) string {
	switch {
	case len(r.Keys) > 0 && r.Chart.Is(chart):
		chart = r.Keys[len(r.Keys)-1]
	case strings.HasPrefix(path.Base(r.Chart.Name), "rke2-"):
		chart = "rke2-" + chart
	}
	return cmp.Or(r.Values.Get("nameOverride").Text(), chart)
}

// FullName returns the name that Helm's usual helper gives the chart's objects.
// A release whose name is not known is taken to be named after its chart.
func (r Release) FullName(chart string) string {
	app := r.AppName(chart)
	name := cmp.Or(r.Name, app)
	if !strings.Contains(name, app) {
		name += "-" + app
	}
	name = cmp.Or(r.Values.Get("fullnameOverride").Text(), name)
	return strings.TrimSuffix(name[:min(len(name), 63)], "-")
}

// ShortName returns a release's name as Flux fits it into the 53 characters that Helm allows.
func ShortName(name string) string {
	if len(name) <= 53 {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", name[:40], sum[:6])
}
