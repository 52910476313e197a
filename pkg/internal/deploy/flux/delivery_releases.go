package flux

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

const (
	watchLabel = "reconcile.fluxcd.io/watch"
	watchFlag  = "--watch-configs-label-selector"
	// serverSideMinor is the first Flux 2 whose Helm can apply on the server's side.
	serverSideMinor = 8
)

var (
	installedVersion = regexp.MustCompile(`app\.kubernetes\.io/version: ["']?v(\d+)\.(\d+)`)
	askedVersion     = regexp.MustCompile(`^(\D*)(\d+)\.(\d+)`)
)

// deliverRelease says what Flux does with a HelmRelease, and with the templates of its chart.
func (v *view) deliverRelease(o *manifest.Object) manifest.Deliver {
	return func(*manifest.Object) manifest.Delivery {
		return manifest.Delivery{
			What: "the " + o.String(), At: o.Doc().Position(), By: o, Cluster: destination(o),
			Prune: manifest.Prunes, Delayed: suspended(o), Apply: v.releaseApply(o.Doc().Get("spec")),
			WaitsFor: v.predecessors(o, true),
		}
	}
}

func (v *view) releaseApply(spec *yamledit.Node) manifest.Apply {
	switch upgrade := spec.Get("upgrade", "serverSideApply").Text(); {
	case upgrade == "enabled":
		return manifest.ServerSide
	case upgrade == "disabled", !helm.Enabled(spec.Get("install", "serverSideApply"), true):
		return manifest.ClientSide
	}
	return v.versionApply()
}

// versionApply goes by the version of Flux that the repo installs.
func (v *view) versionApply() manifest.Apply {
	compare := func(major, minor string) manifest.Apply {
		a, _ := strconv.Atoi(major) // the patterns take only digits
		b, _ := strconv.Atoi(minor)
		if a > 2 || a == 2 && b >= serverSideMinor {
			return manifest.ServerSideAvailable
		}
		return manifest.ClientSide
	}
	if asked := askedVersion.FindStringSubmatch(v.instance().Get("distribution", "version").Text()); asked != nil {
		// A range that is open upwards shows only the oldest version that may run.
		if apply := compare(asked[2], asked[3]); apply != manifest.ClientSide || !strings.ContainsAny(asked[1], ">^") {
			return apply
		}
	}
	for _, o := range v.cluster.ObjectsWith("Deployment", "helm-controller") {
		if o.Name != "helm-controller" {
			continue
		}
		text, _ := v.reader.Files.Read(o.File()) // the object was read from it
		if installed := installedVersion.FindSubmatch(text); installed != nil {
			return compare(string(installed[1]), string(installed[2]))
		}
	}
	return manifest.ApplyUnknown
}

// deliverChart says what becomes of an edit to a chart that Flux takes from this repo. spec is its HelmChart's.
func (v *view) deliverChart(r *helm.Release, spec *yamledit.Node, source manifest.ID) {
	files := &manifest.Delivery{Revision: v.revision(source), Delayed: suspended(v.sourceObject(source))}
	if spec.Get("reconcileStrategy").Text() != "Revision" {
		files.Frozen = manifest.Reason{
			Why:    fmt.Sprintf("Flux keeps the chart of the %s until the version in its Chart.yaml changes", r.ID),
			Remedy: "set reconcileStrategy: Revision there", At: spec.Position(),
		}
	}
	r.ChartFiles = files
	for i := range r.Layers {
		r.Layers[i].Delivery = files
	}
}

// deliverValuesFrom says what becomes of an edit to a ConfigMap that a HelmRelease takes values from.
func (v *view) deliverValuesFrom(release, source *manifest.Object) *manifest.Delivery {
	d := &manifest.Delivery{Frozen: frozen(source)}
	_, selector := v.flag("helm-controller", watchFlag)
	labelled := source.Doc().Get("metadata", "labels", watchLabel).Text() == "Enabled"
	if !labelled && selector == nil && !yamledit.Mentions(v.instance(), watchFlag) && !v.hasHash(source) {
		interval := cmp.Or(release.Doc().Get("spec", "interval").Text(), "its interval")
		d.Delayed = manifest.Reason{
			Why:    fmt.Sprintf("Flux does not watch the %s, and reads it for the %s only after up to %s", source.ID, release.ID, interval),
			Remedy: fmt.Sprintf("label it %s: Enabled, or run `flux reconcile helmrelease -n %s %s`", watchLabel, release.Namespace, release.Name),
			At:     source.Doc().Position(),
		}
	}
	return d
}

// hasHash reports whether an object is generated with a hash in its name, so that an edit renames it.
func (v *view) hasHash(o *manifest.Object) bool {
	first := o.Layers()[0]
	return first.Role == manifest.Generator && !slices.ContainsFunc(o.Layers(), func(l manifest.ObjectLayer) bool {
		off := func(options *yamledit.Node) bool { return options.Get("disableNameSuffixHash").Text() == "true" }
		return l.Role == manifest.Generator && (off(l.Root.Get("options")) || off(l.Root.Parent().Parent().Get("generatorOptions")))
	})
}
