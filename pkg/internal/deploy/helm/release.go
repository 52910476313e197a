// Package helm is a Helm release, whoever installs it: the layers of its values, and the objects that its chart makes.
package helm

import (
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/yamledit"
)

// Release is one installation of a chart, or of a chart's dependency.
type Release struct {
	// ID is what users know it by. It is that of Object, but for Argo CD has the destination's namespace.
	ID manifest.ID
	// Object installs it. It is nil for a kustomization's helmCharts, and for a values file that nothing reads.
	Object *manifest.Object
	// Name and Namespace are the release's own.
	Name, Namespace string
	Chart           Chart
	// Keys lead from the top of the values to this chart's, where it is another's dependency.
	Keys []string

	// Values are all layers and settings merged, without the defaults of a chart that is not in the repo. Complete sets them.
	Values *yamledit.Node
	// given are the values without the chart's own values.yaml, as the deployer hands them to Helm.
	given   *yamledit.Node
	sources []source
	// Layers are in rising order.
	Layers   []ValuesLayer
	Settings []Setting
	// PatchAt leads to the values in Object, where a patch of that can add to them.
	PatchAt []string
	// OptionalFiles are values files of its cluster's own that it would read, and that do not exist.
	OptionalFiles []string
	// Unseen are sources of values that could not be read.
	Unseen []Unseen
	// faults are those of the sources that are in the repo, and broken.
	faults []error
	// Ignored are values that are written down, and that the deployer passes over.
	Ignored *yamledit.Node

	// PostRender does to the chart's objects what the deployer does before it applies them. It may be nil.
	PostRender func(*manifest.Output)
	// PortPatches are those of the deployer's patches that may open a port.
	PortPatches []Unseen
	// Folder is the chart's, where the deployer is pointed at that.
	Folder *manifest.Folder

	// Deliver is nil where the repo does not show what installs it.
	Deliver manifest.Deliver
	// ChartFiles says what becomes of an edit to the chart's own files. It is nil where those are not in this repo.
	ChartFiles *manifest.Delivery

	// ServerSide is how server-side apply is turned on. Delivery says whether it is.
	ServerSide Switch
	// PreserveValues is the setting that keeps removed values in the release, or nil.
	PreserveValues *yamledit.Node
}

// Switch is a setting of the deployer's.
type Switch struct {
	// Hint tells a person how to turn it on.
	Hint string
	// Path leads to it in the release's object, where giving it the Value is all that it takes.
	Path  []string
	Value string
}

// Setting sets one value, as --set does.
type Setting struct {
	Path []string
	What string
	At   fault.Position
	// Deliberate marks the sort that users write in order to override.
	Deliberate bool
}

// Unseen is a source of values that portctl cannot read.
type Unseen struct {
	What string
	At   fault.Position
}

// Complete finishes the releases of one cluster, and adds one for each dependency of a chart in the repo.
func Complete(reader *manifest.Reader, all []Release) []Release {
	markShared(all)
	for i := range all {
		r := &all[i]
		r.merge(reader)
		for i, l := range r.Layers {
			if l.Base.IsPlaced() || r.Object != nil && r.Object.Templated && l.At.File == r.Object.File() {
				r.Layers[i].Base = nil
			}
		}
	}
	return withDependencies(all)
}

// ValuesFile returns the releases that a file stands for which nothing in the repo is known to read.
func ValuesFile(reader *manifest.Reader, name string) []Release {
	files := reader.Files
	r := Release{
		Chart:      Chart{Origin: Unknown},
		ServerSide: Switch{Hint: "upgrade the release with server-side apply (Helm 4: --server-side=true)"},
	}
	if chart, ok := chartIn(files, path.Dir(name)); ok {
		r.Chart, r.Name = chart, chart.Name
	}
	if !r.AddFile(files, name, name, fault.Position{File: name}) {
		return nil
	}
	r.Layers[0].Defines = true
	r.merge(reader)
	return withDependencies([]Release{r})
}

// Below returns the release as the chart sees it whose values are below the keys.
func (r Release) Below(keys ...string) Release {
	r.Keys, r.Values, r.Ignored = slices.Concat(r.Keys, keys), r.Values.Get(keys...), r.Ignored.Get(keys...)
	r.given, r.Layers = r.given.Get(keys...), slices.Clone(r.Layers)
	for i, l := range r.Layers {
		r.Layers[i].Path = slices.Concat(l.Path, keys)
	}
	var settings []Setting
	for _, s := range r.Settings {
		if len(s.Path) > len(keys) && slices.Equal(s.Path[:len(keys)], keys) {
			s.Path = s.Path[len(keys):]
			settings = append(settings, s)
		}
	}
	r.Settings = settings
	return r
}

// Delivery returns what will happen to the release.
func (r Release) Delivery() manifest.Delivery {
	if r.Deliver == nil {
		return manifest.Delivery{}
	}
	return r.Deliver(nil)
}

// Home returns the layer that defines the release.
func (r Release) Home() ValuesLayer {
	return r.Layers[max(0, slices.IndexFunc(r.Layers, func(l ValuesLayer) bool { return l.Defines }))]
}

// IsTrue reads a switch as Helm does, with YAML 1.1's words.
func IsTrue(n *yamledit.Node) bool { return Enabled(n, false) }

// Enabled is IsTrue for a switch with a default.
func Enabled(n *yamledit.Node, otherwise bool) bool {
	switch strings.ToLower(n.Text()) {
	case "true", "yes", "on", "y":
		return true
	case "false", "no", "off", "n":
		return false
	}
	return otherwise
}
