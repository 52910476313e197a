// Package flux works out what Flux's Kustomizations apply.
package flux

import (
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// BootstrapName is what Flux calls the source and the Kustomization that it starts from.
const BootstrapName = "flux-system"

// Objects are those that a Flux installation can see.
type Objects interface {
	Generators() []*manifest.Object
	FindFor(referrer *manifest.Object, kind, namespace, name string) *manifest.Object
}

// Flux is one installation.
type Flux struct {
	reader  *manifest.Reader
	objects Objects
	// own are the sources that are this repo, each with the folder at which it starts.
	own map[manifest.ID]string
	// repo is the last part of this repo's URL, once a source has shown it.
	repo          string
	sourceIgnores []string
	ignoreTexts   string
	shared        map[sourced]*variables
}

// New returns an installation that looks up sources and variables in objects.
func New(reader *manifest.Reader, objects Objects) *Flux {
	return &Flux{reader: reader, objects: objects, own: map[manifest.ID]string{}, shared: map[sourced]*variables{}}
}

// SetURL tells the installation this repo's URL.
func (f *Flux) SetURL(url string) {
	if !strings.Contains(url, "${") {
		f.repo = manifest.RepoName(url)
	}
}

// IsKustomization reports whether the object is a Kustomization of Flux's.
func IsKustomization(o *manifest.Object) bool {
	return o.Kind == "Kustomization" && o.Group == "kustomize.toolkit.fluxcd.io"
}

// Sync returns the sync settings in a FluxInstance, or in the values of the chart that makes one, or nil.
func Sync(doc *yamledit.Node) *yamledit.Node {
	switch doc.Get("kind").Text() {
	case "FluxInstance":
		return doc.Get("spec", "sync")
	case "HelmRelease":
		return doc.Get("spec", "values", "instance", "sync")
	}
	return doc.Get("instance", "sync")
}

// Ready reports whether all that a Kustomization refers to is among the objects yet.
func (f *Flux) Ready(ks *manifest.Object) bool {
	source := SourceOf(ks)
	_, known := f.own[source]
	if source.Kind == "ExternalArtifact" {
		_, _, known = f.artifactOrigin(source, path.Join(".", ks.Doc().Get("spec", "path").Text()))
	}
	return (known || f.source(source) != nil) &&
		!slices.ContainsFunc(ks.Doc().Get("spec", "postBuild", "substituteFrom").Items(), func(ref *yamledit.Node) bool {
			return f.variableSource(ks, ref) == nil
		})
}

// Build returns what a Kustomization applies, before its variables.
func (f *Flux) Build(ks *manifest.Object) *manifest.Output {
	out, spec := &manifest.Output{}, ks.Doc().Get("spec")
	if spec == nil {
		return out
	}
	at, source := spec.Position(), SourceOf(ks)
	switch dir, own := f.PathOf(ks); {
	case !own:
		from := f.remote(source, spec.Get("path").Text(), at)
		out.SkipRemote(from, at, "the Flux Kustomization %s applies %s of the %s, which is not this repo", ks.FullName(), from.Path, source)
	case !f.reader.IsFolder(dir):
		out.Skip(at, "the Flux Kustomization %s applies %s, which does not exist", ks.FullName(), dir)
	default:
		out = f.buildFolder(dir, f.options(spec, source), "the Flux Kustomization "+ks.FullName(), at)
		out.SetAppliedBy(ks)
		out.Folders[0].PatchesIn, out.Folders[0].PatchesAt = spec, []string{"patches"}
	}
	return out
}

func (f *Flux) options(spec *yamledit.Node, source manifest.ID) kustomize.Options {
	return kustomize.Options{
		Namespace: spec.Get("targetNamespace"), NamePrefix: spec.Get("namePrefix"), NameSuffix: spec.Get("nameSuffix"),
		Patches: spec.Get("patches"), Components: spec.Get("components"), Ignored: f.ignored(source),
		IgnoreMissingComponents: spec.Get("ignoreMissingComponents").Text() == "true",
	}
}

// BuildRoot returns what Flux applies from a folder that it is pointed at from outside the repo.
func (f *Flux) BuildRoot(dir string) *manifest.Output {
	return f.buildFolder(dir, kustomize.Options{Ignored: f.ignored(manifest.ID{})}, "Flux", fault.Position{File: dir})
}

func (f *Flux) buildFolder(dir string, options kustomize.Options, what string, at fault.Position) *manifest.Output {
	folder := &manifest.Folder{Path: dir, What: what, At: at}
	if kustomize.FileIn(f.reader, dir) == "" {
		built := f.kustomizationsBelow(dir, options.Ignored.Has)
		folder.Takes = func(file string) bool {
			return repofiles.IsYAML(file) && !options.Ignored.Has(file) && outermost(built, dir, file) == file
		}
		for _, file := range f.reader.Files.Below(dir) {
			if (repofiles.IsYAML(file) || kustomize.IsFile(file)) && !options.Ignored.Has(file) {
				options.Resources = append(options.Resources, outermost(built, dir, file))
			}
		}
		options.Resources = slices.Compact(options.Resources)
	}
	out := kustomize.Build(f.reader, dir, options)
	out.SetFolder(folder)
	return out
}

func (f *Flux) kustomizationsBelow(dir string, ignored func(string) bool) map[string]bool {
	folders := map[string]bool{}
	for _, file := range f.reader.Files.Below(dir) {
		if kustomize.IsFile(file) && !ignored(file) {
			folders[path.Dir(file)] = true
		}
	}
	return folders
}

// outermost returns the first of the folders on the way from top to the file, or else the file.
func outermost(folders map[string]bool, top, file string) string {
	found := file
	for dir := path.Dir(file); dir != top && dir != "."; dir = path.Dir(dir) {
		if folders[dir] {
			found = dir
		}
	}
	return found
}
