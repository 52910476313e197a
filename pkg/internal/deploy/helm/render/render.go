// Package render runs Helm's own loader and engine on a chart, in a child process with caps on memory and time.
// A template can read nothing but its chart and its values, and gives the same result every time.
package render

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	"helm.sh/helm/v4/pkg/ignore"

	"portctl/pkg/internal/sandbox"
)

// kubeVersion is the version that charts take the cluster to have, as a repo does not tell.
const kubeVersion = "v1.35.0"

// File is a file of a chart, named from the chart's folder.
type File struct {
	Name string
	Data []byte
}

// Request is all that a render depends on.
type Request struct {
	// The chart is Files, or else the packaged Archive.
	Files   []File
	Archive []byte
	// Name and Namespace are the release's.
	Name, Namespace string
	// Values are YAML, and are laid over the chart's own.
	Values string
	// ValuesFiles, if there are any, name the files of the chart that take the place of its values.yaml.
	ValuesFiles []string
	// Lenient passes over `required` and `fail`, for a release some of whose values are not known.
	Lenient bool
	// APIVersions are what the cluster serves beside Kubernetes' own, as group/version and group/version/Kind.
	APIVersions []string
}

// Result is what a chart makes.
type Result struct {
	Objects []Object
	// Missing are the dependencies that are turned on and did not come with the chart. It was rendered without them.
	Missing []Dependency
	// Failure says why there are no objects. It quotes no value.
	Failure string
}

// Dependency is an entry of a Chart.yaml.
type Dependency struct {
	Name, Version, Repository string
	// Keys lead from the top of the values to its own.
	Keys []string
}

var job = sandbox.Define("chart", func(r Request) (Result, error) { return run(r), nil })

// Chart renders a chart. Its error is the machine's, and never the chart's. It is safe for concurrent use.
func Chart(r Request) (Result, error) {
	result, err := job.Run(r)
	if err != nil && !errors.Is(err, sandbox.ErrNoChild) {
		return Result{Failure: err.Error()}, nil
	}
	return result, err
}

func run(r Request) (result Result) {
	c, err := load(r)
	if err != nil {
		return Result{Failure: loadFailure(err)}
	}
	given, err := loader.LoadValues(strings.NewReader(r.Values))
	if err != nil {
		return Result{Failure: "its values are not what Helm can read"}
	}
	if r.ValuesFiles != nil {
		c.Values = valuesOf(c, r.ValuesFiles)
	}
	addStandIns(c)
	if err := chartutil.ProcessDependencies(c, given); err != nil {
		return Result{Failure: "the values of a dependency are not a map"}
	}
	result.Missing = standInsOf(c, nil)
	version, _ := common.ParseKubeVersion(kubeVersion)
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion = *version
	capabilities.APIVersions = slices.Concat(capabilities.APIVersions, r.APIVersions)
	release := common.ReleaseOptions{Name: r.Name, Namespace: r.Namespace, Revision: 1, IsInstall: true}
	// The schema is not checked, as that would fetch what its $ref names.
	values, err := util.ToRenderValuesWithSchemaValidation(c, given, release, capabilities, true)
	if err != nil {
		result.Failure = "the values of a dependency are not a map"
		return result
	}
	renderer := engine.Engine{LintMode: r.Lenient, CustomTemplateFuncs: steadyFunctions()}
	texts, err := renderer.RenderWithContext(context.Background(), c, values)
	if err != nil {
		result.Failure = templateFailure(err, c, r.Values)
		return result
	}
	if result.Objects, err = objectsIn(texts); err != nil {
		result.Failure = err.Error()
	}
	for i, o := range result.Objects {
		owner, _ := ownerOf(c, o.Template)
		result.Objects[i].Chart = owner.Metadata.Annotations[ownName]
	}
	return result
}

// ownerOf returns the chart or dependency that a template belongs to, and the name that it has there.
func ownerOf(c *chart.Chart, template string) (*chart.Chart, string) {
	for _, sub := range c.Dependencies() {
		if rest, found := strings.CutPrefix(template, "charts/"+sub.Name()+"/"); found {
			return ownerOf(sub, rest)
		}
	}
	return c, template
}

func valuesOf(c *chart.Chart, files []string) map[string]any {
	values := map[string]any{}
	for _, name := range files {
		if i := slices.IndexFunc(c.Raw, func(f *common.File) bool { return f.Name == path.Clean(name) }); i >= 0 {
			upper, _ := loader.LoadValues(bytes.NewReader(c.Raw[i].Data)) // a template that needs it fails in turn
			values = loader.MergeMaps(values, upper)
		}
	}
	return values
}

func load(r Request) (*chart.Chart, error) {
	if r.Files == nil {
		return loader.LoadArchive(bytes.NewReader(r.Archive))
	}
	rules := ignore.Empty()
	if i := slices.IndexFunc(r.Files, func(f File) bool { return f.Name == ignore.HelmIgnore }); i >= 0 {
		var err error
		if rules, err = ignore.Parse(bytes.NewReader(r.Files[i].Data)); err != nil {
			return nil, fmt.Errorf("cannot load %s: %w", ignore.HelmIgnore, err)
		}
	}
	rules.AddDefaults()
	var files []*archive.BufferedFile
	for _, f := range r.Files {
		if !isIgnored(rules, f.Name) {
			files = append(files, &archive.BufferedFile{Name: f.Name, Data: bytes.TrimPrefix(f.Data, []byte("\ufeff"))})
		}
	}
	return loader.LoadFiles(files)
}

// entry tells Helm's rules whether a name is a folder's, which is all that they ask.
type entry struct {
	fs.FileInfo
	folder bool
}

func (e entry) IsDir() bool { return e.folder }

func isIgnored(rules *ignore.Rules, file string) bool {
	for name := file; name != "."; name = path.Dir(name) {
		if rules.Ignore(name, entry{folder: name != file}) {
			return true
		}
	}
	return false
}

// These annotations keep a chart's name, which an alias overwrites.
const (
	ownName = "portctl/name"
	// standsFor marks an empty chart that has the place of a missing dependency.
	standsFor = "portctl/stands-for"
)

// addStandIns adds an empty chart for each missing dependency, so that Helm decides whether that is turned on.
func addStandIns(c *chart.Chart) {
	if c.Metadata.Annotations == nil {
		c.Metadata.Annotations = map[string]string{}
	}
	c.Metadata.Annotations[ownName] = c.Name()
	present := c.Dependencies()
	for _, sub := range present {
		addStandIns(sub)
	}
	for i, d := range c.Metadata.Dependencies {
		if slices.ContainsFunc(present, func(sub *chart.Chart) bool { return sub.Name() == d.Name }) {
			continue
		}
		// The version ties the entry to its own stand-in, whatever range it has.
		version := fmt.Sprintf("0.0.%d", i)
		c.AddDependency(&chart.Chart{Metadata: &chart.Metadata{
			APIVersion: chart.APIVersionV2, Name: d.Name, Version: version,
			Annotations: map[string]string{standsFor: d.Name, "version": d.Version, "repository": d.Repository},
		}})
		d.Version = version
	}
}

func standInsOf(c *chart.Chart, keys []string) []Dependency {
	var missing []Dependency
	for _, sub := range c.Dependencies() {
		keys, notes := slices.Concat(keys, []string{sub.Name()}), sub.Metadata.Annotations
		if notes[standsFor] != "" {
			missing = append(missing, Dependency{notes[standsFor], notes["version"], notes["repository"], keys})
		}
		missing = append(missing, standInsOf(sub, keys)...)
	}
	slices.SortFunc(missing, func(a, b Dependency) int { return slices.Compare(a.Keys, b.Keys) })
	return missing
}
