package argocd

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// The ways to build a source, named as the blocks that ask for them.
const (
	byHelm      = "helm"
	byKustomize = "kustomize"
	byDirectory = "directory"
	byPlugin    = "plugin"
)

// sourcesOf returns the sources whose files people edit.
func sourcesOf(spec *yamledit.Node) []*yamledit.Node {
	if dry := spec.Get("sourceHydrator", "drySource"); dry.Kind() == yamledit.Map {
		return []*yamledit.Node{dry}
	}
	if sources := spec.Get("sources").Items(); len(sources) > 0 {
		return sources
	}
	if source := spec.Get("source"); source.Kind() == yamledit.Map {
		return []*yamledit.Node{source}
	}
	return nil
}

// source works out where a source is, and lays the .argocd-source files of its folder over it.
func (a *ArgoCD) source(app *manifest.Object, node *yamledit.Node, out *manifest.Output) deploy.AppSource {
	source := deploy.AppSource{Node: node}
	if node.Get("chart").Text() != "" || !a.isOwn(node.Get("repoURL").Text()) {
		return source
	}
	source.Dir, source.Local = manifest.Join(".", node.Get("path").Text())
	source.Dir = a.reader.Files.Resolve(source.Dir)
	if !source.Local || node.Get("path").Text() == "" {
		return source
	}
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + app.Name + ".yaml"} {
		file := a.reader.Files.Resolve(path.Join(source.Dir, name))
		if !a.reader.Files.Has(file) {
			continue
		}
		override, err := a.reader.Files.Values(file)
		if err != nil {
			out.Unread = append(out.Unread, manifest.UnreadFor(file, err))
			continue
		}
		source.Overrides = append(source.Overrides, override)
		for _, block := range []string{byHelm, byKustomize, byDirectory, byPlugin} {
			if settings := override.Get(block); settings != nil {
				source.Node = yamledit.With(source.Node, node, []string{block}, yamledit.Overlay(source.Node.Get(block), settings))
			}
		}
	}
	source.IsChart = a.builder(source) == byHelm
	return source
}

// askedBuilders returns the blocks of a source that say how it is built. Argo CD drops empty ones, but for a plugin's.
func askedBuilders(source *yamledit.Node) []string {
	return slices.DeleteFunc([]string{byHelm, byKustomize, byDirectory, byPlugin}, func(block string) bool {
		if block == byPlugin {
			return source.Get(block).Kind() != yamledit.Map
		}
		return withoutEmpty(source.Get(block)) == nil
	})
}

// builder returns what builds a source in this repo. For a plugin it is what would without one.
func (a *ArgoCD) builder(source deploy.AppSource) string {
	asked := askedBuilders(source.Node)
	isChart := a.reader.Files.Has(path.Join(source.Dir, "Chart.yaml"))
	switch {
	case slices.Contains(asked, byDirectory):
		return byDirectory
	case isChart && slices.Contains(asked, byHelm):
		return byHelm
	case kustomize.FileIn(a.reader, source.Dir) != "":
		return byKustomize
	case isChart:
		return byHelm
	}
	return byDirectory
}

// withoutEmpty returns n without the values that Go's structs cannot tell from missing ones, or nil if that is all.
func withoutEmpty(n *yamledit.Node) *yamledit.Node {
	var entries []yamledit.Entry
	for _, e := range n.Entries() {
		if e.Key.Text() != "valuesObject" {
			e.Value = withoutEmpty(e.Value)
		}
		if e.Value != nil {
			entries = append(entries, e)
		}
	}
	switch {
	case len(entries) > 0:
		return yamledit.DerivedMap(n, entries)
	case len(n.Items()) > 0, n.Kind() == yamledit.Scalar && n.Text() != "" && (n.IsString() || n.Text() != "false"):
		return n
	}
	return nil
}

// valueFile is a file that an entry of helm.valueFiles leads to. Its name is "" where it is not in this repo.
type valueFile struct {
	name  string
	entry *yamledit.Node
}

// valueFiles returns a source's, in rising order and once each. A file that is named keeps its place, though a glob has it too.
func (a *ArgoCD) valueFiles(app deploy.App, source deploy.AppSource) []valueFile {
	var named, all []valueFile
	for _, entry := range source.Node.Get("helm", "valueFiles").Items() {
		named = append(named, valueFile{a.valueFilePath(app, source, entry.Text()), entry})
	}
	has := func(files []valueFile, name string) bool {
		return slices.ContainsFunc(files, func(f valueFile) bool { return f.name == name })
	}
	for _, file := range named {
		matches := a.glob(file.name)
		for _, match := range matches {
			if !has(named, match) && !has(all, match) {
				all = append(all, valueFile{match, file.entry})
			}
		}
		if len(matches) == 0 && (file.name == "" || !has(all, file.name)) {
			all = append(all, file)
		}
	}
	return all
}

// glob returns the files that a pattern matches, each folder's own before those of its folders.
func (a *ArgoCD) glob(pattern string) []string {
	if !strings.ContainsAny(pattern, "*?[") {
		return nil
	}
	dir, _ := doublestar.SplitPattern(pattern)
	matches := slices.DeleteFunc(slices.Clone(a.reader.Files.Below(dir)), func(name string) bool {
		matches, _ := doublestar.Match(pattern, name) // a malformed pattern matches nothing
		return !matches
	})
	slices.SortStableFunc(matches, func(x, y string) int {
		return slices.Compare(strings.Split("./"+x, "/")[:strings.Count(x, "/")+1], strings.Split("./"+y, "/")[:strings.Count(y, "/")+1])
	})
	return matches
}

// valueFilePath returns the path or pattern in this repo of an entry of valueFiles, or "".
func (a *ArgoCD) valueFilePath(app deploy.App, source deploy.AppSource, entry string) string {
	dir, local := source.Dir, source.Local
	first, rest, _ := strings.Cut(entry, "/")
	for _, other := range app.Sources {
		if ref := other.Node.Get("ref").Text(); ref != "" && first == "$"+ref {
			entry, local = "/"+rest, other.Local
		}
	}
	unknown := false
	entry = os.Expand(entry, func(name string) string {
		value, known := buildVariables(app, source)[name]
		unknown = unknown || !known
		return value
	})
	if strings.HasPrefix(entry, "/") {
		dir = "."
	}
	name, inside := manifest.Join(dir, entry)
	if !local || !inside || unknown || strings.Contains(entry, "://") {
		return ""
	}
	return a.reader.Files.Resolve(name)
}

// buildVariables returns those of Argo CD's build environment that the repo shows.
func buildVariables(app deploy.App, source deploy.AppSource) map[string]string {
	return map[string]string{
		"ARGOCD_APP_NAME":                   app.Object.Name,
		"ARGOCD_APP_NAMESPACE":              app.Namespace,
		"ARGOCD_APP_PROJECT_NAME":           cmp.Or(app.Object.Doc().Get("spec", "project").Text(), "default"),
		"ARGOCD_APP_SOURCE_PATH":            source.Node.Get("path").Text(),
		"ARGOCD_APP_SOURCE_TARGET_REVISION": source.Node.Get("targetRevision").Text(),
	}
}
