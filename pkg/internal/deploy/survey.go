package deploy

import (
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/argocd"
	"portctl/pkg/internal/deploy/flux"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/parallel"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// survey is what the repo shows of deployers, whether or not anything applies it.
type survey struct {
	kustomizationFiles []string
	fluxKustomizations []*manifest.Object
	fluxSyncs          []*yamledit.Node
	artifactGenerators []*manifest.Object
	applications       []*manifest.Object
	// declared are the Applications and ApplicationSets in the values of a chart.
	declared []*manifest.Object
	// applicationCharts are the charts whose templates make Applications, each with one such template.
	applicationCharts map[string]string
	// manifestFolders are those of k3s or RKE2, each with one of its files.
	manifestFolders map[string]string
	// broken are the files that seem to hold a deployer and do not parse.
	broken []manifest.Unread
}

func newSurvey(r *manifest.Reader) *survey {
	s := &survey{applicationCharts: map[string]string{}, manifestFolders: map[string]string{}}
	files := r.Files.Paths()
	found := make([]signs, len(files))
	parallel.Each(files, func(i int, file string) { found[i] = signsIn(r, file) })
	for i, file := range files {
		if kustomize.IsFile(file) {
			s.kustomizationFiles = append(s.kustomizationFiles, file)
		}
		s.look(r, file, found[i])
	}
	// A chart with templates of its own is rendered instead, and a variant of values.yaml is no second root.
	all := slices.Clone(s.declared)
	s.declared = slices.DeleteFunc(s.declared, func(o *manifest.Object) bool {
		dir := path.Dir(o.File())
		return s.applicationCharts[dir] != "" || slices.ContainsFunc(all, func(other *manifest.Object) bool {
			return other.ID == o.ID && other.File() != o.File() && other.File() == path.Join(dir, "values.yaml")
		})
	})
	return s
}

// signs are what the path and the words of a file suggest that it holds.
type signs struct {
	// chart is the folder of the chart among whose templates it is, and manifestFolder that of k3s or RKE2.
	chart, manifestFolder string
	settings, deployers   bool
}

// signsIn also parses the file where that is nearly sure to be needed. It touches no other, so that it can run on all cores.
func signsIn(r *manifest.Reader, file string) (s signs) {
	if kustomize.IsFile(file) {
		_, _ = r.Files.YAML(file) // whoever reads it reports a fault
	}
	if !repofiles.IsYAML(file) || isSetAside(file) {
		return s
	}
	if chart, isTemplate := chartOf(r, file); isTemplate {
		return signs{chart: chart}
	}
	has := r.Files.Search(file)
	if i := strings.LastIndex("/"+file, "/manifests/"); i >= 0 {
		dir := file[:i+len("manifests")]
		if above := path.Base(path.Dir(dir)); above == "server" && strings.Contains(dir, "rancher/") || above == "k3s" || above == "rke2" || has("helm.cattle.io/") {
			s.manifestFolder = dir
		}
	}
	s.settings = has("FluxInstance") || has("instance:") && has("  sync:") || has("repoURL:") && (has("applications:") || has("applicationsets:"))
	s.deployers = (has("kustomize.toolkit.fluxcd.io/v") || has("argoproj.io/v") || has("kind: ArtifactGenerator")) &&
		(!kustomize.IsFile(file) || !has("kustomize.config.k8s.io"))
	if s.deployers || has("HelmRelease") {
		heads, _ := r.Files.Heads(file)
		if slices.ContainsFunc(heads, func(h repofiles.Head) bool {
			return h.Kind == "HelmRelease" || slices.Contains(deployerKinds(), h.Kind)
		}) {
			_, _ = r.Files.YAML(file)
		}
	}
	return s
}

func (s *survey) look(r *manifest.Reader, file string, found signs) {
	if found.chart != "" {
		if text, _ := r.Files.Read(file); argocd.HoldsApplications(r, text) {
			s.applicationCharts[found.chart] = file
		}
	}
	if found.manifestFolder != "" {
		s.manifestFolders[found.manifestFolder] = file
	}
	if found.settings {
		s.lookAtSettings(r, file)
	}
	if !found.deployers {
		return
	}
	var out manifest.Output
	r.Read(file, &out)
	s.broken = append(s.broken, out.Unread...)
	for _, o := range out.Objects {
		isFlux := flux.IsKustomization(o)
		switch {
		case o.Kind == "ArtifactGenerator":
			s.artifactGenerators = append(s.artifactGenerators, o)
		case !isFlux && !argocd.IsApplication(o) && !argocd.IsApplicationSet(o):
		case o.Doc() == nil:
			s.broken = append(s.broken, manifest.UnreadFor(file, o.Err()))
		case isFlux && o.Doc().Get("spec", "sourceRef") != nil:
			s.fluxKustomizations = append(s.fluxKustomizations, o)
		case o.Doc().Get("spec", "destination") != nil || o.Doc().Get("spec", "generators") != nil:
			s.applications = append(s.applications, o)
		}
	}
}

// lookAtSettings finds the roots in a FluxInstance, and in the values that Flux or Argo CD is installed with.
func (s *survey) lookAtSettings(r *manifest.Reader, file string) {
	heads, _ := r.Files.Heads(file)
	if len(heads) > 0 && !slices.ContainsFunc(heads, func(h repofiles.Head) bool { return h.Kind == "FluxInstance" || h.Kind == "HelmRelease" }) {
		return // Large CRDs have the same words.
	}
	parsed, err := r.Files.YAML(file)
	if err != nil {
		return
	}
	for _, doc := range parsed.Docs() {
		s.declared = append(s.declared, argocd.DeclaredInValues(doc)...)
		if sync := flux.Sync(doc); sync.Get("path") != nil {
			s.fluxSyncs = append(s.fluxSyncs, sync)
		}
	}
}

// chartOf returns the folder of the chart among whose templates the file is.
func chartOf(r *manifest.Reader, file string) (string, bool) {
	i := strings.LastIndex("/"+file, "/templates/")
	if i < 0 {
		return "", false
	}
	dir := path.Clean(file[:i])
	return dir, r.Files.Has(path.Join(dir, "Chart.yaml"))
}

// isSetAside reports whether a file is in a folder whose name says that nothing starts from there.
func isSetAside(file string) bool {
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		if len(folder) > 1 && folder[0] == '.' || slices.Contains([]string{
			"archive", "archives", "archived", "attic", "deprecated", "disabled", "graveyard", "old", "retired", "unused",
			"doc", "docs", "example", "examples", "fixtures", "samples", "testdata", "node_modules",
		}, strings.ToLower(strings.Trim(folder, "_"))) {
			return true
		}
	}
	return false
}
