package helm

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"maps"
	"regexp"
	"slices"
	"strings"

	"portctl/pkg/internal/charts"
	"portctl/pkg/internal/deploy/helm/render"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/parallel"
	"portctl/pkg/internal/yamledit"
)

// Options are the inputs of rendering that are not in the repo.
type Options struct {
	// Fetch returns the charts that are in other repositories. Where it is nil, there are none.
	Fetch charts.Source
	// Proxies name the charts whose Services, workloads and Gateways the caller works out from their values.
	Proxies []string
}

// Renderer turns the releases of one reading of a repo into objects.
type Renderer struct {
	reader    *manifest.Reader
	options   Options
	folders   map[string]*folder
	contents  map[string]*content
	downloads map[charts.Ref]charts.Download
}

// NewRenderer returns a renderer that keeps what it renders in the reader's cache.
func NewRenderer(reader *manifest.Reader, options Options) *Renderer {
	return &Renderer{reader, options, map[string]*folder{}, map[string]*content{}, map[charts.Ref]charts.Download{}}
}

// Job is a release in a cluster.
type Job struct {
	*Release
	// APIs returns the versions and kinds that the cluster serves, in the groups that pass a test.
	APIs func(wanted func(group string) bool) []string
}

// Rendered is what a release makes, apart from the templates that are plain manifests.
type Rendered struct {
	manifest.Output
	// Absent are the release, or those of its dependencies, whose chart is not at hand.
	Absent []Release
}

// rendering is the render of one request, which all releases share that have the same inputs.
type rendering struct {
	render.Result
	done bool
	// docs has the objects that have been parsed.
	docs map[int]*yamledit.Node
	// holders says, for each word that was asked for, which objects have it.
	holders map[string][]bool
}

func (r *rendering) mentions(object int, word string) bool {
	if r.holders[word] == nil {
		r.holders[word] = make([]bool, len(r.Objects))
		for i, o := range r.Objects {
			r.holders[word][i] = bytes.Contains(o.JSON, []byte(word))
		}
	}
	return r.holders[word][object]
}

// task is a job on its way.
type task struct {
	Job
	// folder is nil for a packaged chart, and content for one that is not at hand.
	folder  *folder
	content *content
	request render.Request
	inputs  renderInputs
	*rendering
}

// renderInputs stands for a request, and is comparable.
type renderInputs struct {
	chart, values                      [sha256.Size]byte
	name, namespace, valuesFiles, apis string
	lenient                            bool
}

// printed are values as a render gets them.
type printed struct {
	text string
	sum  [sha256.Size]byte
}

// Render returns what each release makes. The charts are downloaded and rendered in parallel.
func (r *Renderer) Render(jobs []Job) []Rendered {
	all := make([]Rendered, len(jobs))
	for i, t := range r.run(jobs) {
		all[i] = r.finish(t)
	}
	return all
}

// Ahead does the slow part of Render, which later calls then find done.
func (r *Renderer) Ahead(jobs []Job) { r.run(jobs) }

func (r *Renderer) run(jobs []Job) []*task {
	r.download(jobs)
	r.fetch(jobs)
	tasks := make([]*task, len(jobs))
	waiting := map[*rendering]*task{}
	for i, job := range jobs {
		tasks[i] = r.prepare(job)
		if !tasks[i].done {
			waiting[tasks[i].rendering] = tasks[i]
		}
	}
	// The largest go first, so that none of them is left to run alone.
	bySize := slices.SortedFunc(maps.Values(waiting), func(a, b *task) int { return len(b.request.Values) - len(a.request.Values) })
	parallel.Each(bySize, func(_ int, t *task) {
		var err error
		t.Result, err = render.Chart(t.request)
		if t.done = err == nil; !t.done {
			t.Failure = err.Error()
		}
	})
	return tasks
}

func (r *Renderer) folderAt(dir string) *folder {
	if r.folders[dir] == nil {
		type folderAt string
		r.folders[dir] = manifest.RememberReading(r.reader, folderAt(dir), func(reader *manifest.Reader) (*folder, []string) {
			f := readFolder(reader.Files, dir)
			return f, slices.AppendSeq(slices.Collect(maps.Values(f.paths)), maps.Values(f.others))
		})
	}
	return r.folders[dir]
}

// fetch reads the files of all the charts in one round trip.
func (r *Renderer) fetch(jobs []Job) {
	var files []string
	for _, job := range jobs {
		if dir := job.Chart.Dir; dir != "" && r.contents[dir] == nil && r.folderAt(dir).content == nil {
			f := r.folderAt(dir)
			files = slices.AppendSeq(files, maps.Values(f.paths))
			if f.readsOthers(r.reader.Files) {
				files = slices.AppendSeq(files, maps.Values(f.others))
			}
		}
	}
	_ = r.reader.Files.Fetch(files...) // each chart reports what it cannot read
}

func (r *Renderer) download(jobs []Job) {
	if r.options.Fetch == nil {
		return
	}
	var refs []charts.Ref
	for _, job := range jobs {
		if job.Chart.Dir != "" {
			refs = slices.AppendSeq(refs, maps.Values(r.folderAt(job.Chart.Dir).remote))
		} else if ref, ok := job.Chart.Ref(); ok {
			refs = append(refs, ref)
		}
	}
	maps.Copy(r.downloads, r.options.Fetch(refs))
}

// downloadOf returns the zero value for a chart whose download was not tried.
func (r *Renderer) downloadOf(chart Chart) charts.Download {
	if len(r.downloads) == 0 {
		return charts.Download{}
	}
	ref, _ := chart.Ref()
	return r.downloads[ref]
}

// prepare finds the chart of a job, and any earlier render of the same inputs.
func (r *Renderer) prepare(job Job) *task {
	t := &task{Job: job, rendering: &rendering{done: true}}
	switch dir := job.Chart.Dir; {
	case dir != "":
		t.folder = r.folderAt(dir)
		if r.contents[dir] = cmp.Or(r.contents[dir], t.folder.content); r.contents[dir] == nil {
			var err error
			if r.contents[dir], err = t.folder.read(r.reader.Files, r.downloads); err != nil {
				t.Failure = err.Error()
				return t
			}
		}
		t.content = r.contents[dir]
		if r.options.Fetch == nil {
			t.folder.content = t.content
		}
	case job.Chart.Archive != nil:
		t.content = packaged(job.Chart.Archive)
	case r.downloadOf(job.Chart).Archive != nil:
		t.content = packaged(r.downloadOf(job.Chart).Archive)
	default:
		return t
	}
	type printedOf struct{ *yamledit.Node }
	values := manifest.Keep(r.reader, printedOf{job.given}, func() printed {
		text := yamledit.Flow(job.given)
		return printed{text, sha256.Sum256([]byte(text))}
	})
	t.request = render.Request{
		Files: t.content.files, Archive: t.content.archive,
		Name: job.Name, Namespace: cmp.Or(job.Namespace, "default"), Values: values.text,
		ValuesFiles: job.Chart.ValuesFiles, Lenient: job.Unseen != nil,
	}
	// A chart gets only the groups that it names, so that more clusters can share its render.
	if t.content.mentions("APIVersions") {
		t.request.APIVersions = job.APIs(func(group string) bool {
			return t.content.mentions(group) || strings.Contains(t.request.Values, group)
		})
	}
	t.inputs = renderInputs{
		chart: t.content.hash, values: values.sum, name: t.request.Name, namespace: t.request.Namespace, lenient: t.request.Lenient,
		valuesFiles: strings.Join(t.request.ValuesFiles, "\x00"), apis: strings.Join(t.request.APIVersions, " "),
	}
	t.rendering = manifest.Keep(r.reader, t.inputs, func() *rendering {
		return &rendering{docs: map[int]*yamledit.Node{}, holders: map[string][]bool{}}
	})
	return t
}

// Plain returns the templates of a chart in the repo that are plain manifests, and so can be edited.
// Its Files are all the templates.
func (r *Renderer) Plain(release Release) *manifest.Output {
	out, f := &manifest.Output{}, r.folderAt(release.Chart.Dir)
	for _, file := range f.plain {
		r.reader.Read(file, out)
	}
	out.Files = append(out.Files, f.templateFiles...)
	release.install(out)
	return out
}

var shapingTemplate = regexp.MustCompile(`(?m)^(\s*kind: *["']?(` + shapingKinds + `)| {0,2}kind: *["']?Gateway)["']?\s*(#.*)?$|` +
	`argocd.argoproj.io/secret-type: *["']?cluster`)

// shapingKinds deploy other objects.
const shapingKinds = "Application|ApplicationSet|Kustomization|HelmRelease|HelmChart|ResourceSet"

// Shapes reports whether a chart in the repo may make a deployer's objects or a Gateway.
// Without those, not all clusters, releases and ingresses can be found.
func (r *Renderer) Shapes(release Release) bool {
	f := r.folderAt(release.Chart.Dir)
	if f.shapes == nil {
		f.shapes = new(slices.ContainsFunc(f.templateFiles, func(file string) bool {
			has := r.reader.Files.Search(file)
			if !slices.ContainsFunc(shapingWords(), has) {
				return false
			}
			text, _ := r.reader.Files.Read(file) // it was read just now
			return isShaping(string(text))
		}))
	}
	return *f.shapes || len(f.templates) > 0 && r.valuesShape(release.Values)
}

func (r *Renderer) valuesShape(values *yamledit.Node) bool {
	type shapingOf struct{ *yamledit.Node }
	return manifest.Keep(r.reader, shapingOf{values}, func() bool { return yamledit.Mentions(values, "kind") && holdsShaping(values) })
}

// shapingWords are those of which such a template has one.
func shapingWords() []string {
	return []string{"Application", "Kustomization", "Helm", "ResourceSet", "Gateway", "secret-type:"}
}

func isShaping(text string) bool {
	if !strings.Contains(text, "kind:") && !strings.Contains(text, "secret-type:") {
		return false
	}
	for line := range strings.Lines(text) {
		if (strings.Contains(line, "kind:") || strings.Contains(line, "secret-type:")) && shapingTemplate.MatchString(line) {
			return true
		}
	}
	return false
}

// holdsShaping reports whether values hold such an object whole, for a template to print.
func holdsShaping(n *yamledit.Node) bool {
	return isShaping(n.Text()) || n.Get("apiVersion") != nil && isShaping("kind: "+n.Get("kind").Text()) ||
		slices.ContainsFunc(n.Items(), holdsShaping) ||
		slices.ContainsFunc(n.Entries(), func(e yamledit.Entry) bool { return holdsShaping(e.Value) })
}
