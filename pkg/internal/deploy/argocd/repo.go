package argocd

import (
	"maps"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/gotemplate"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// ArgoCD is Argo CD as it sees this repo.
type ArgoCD struct {
	reader *manifest.Reader
	// own holds the last part of each URL that is this repo's.
	own map[string]bool
	// proven says that a path other than the root has shown which those are.
	proven    bool
	folders   []string
	templates *gotemplate.Renderer
}

// New decides from the Applications and ApplicationSets that are written in the repo which URL is its own.
func New(reader *manifest.Reader, written []*manifest.Object) *ArgoCD {
	a := &ArgoCD{reader: reader, own: map[string]bool{}, templates: gotemplate.New(reader, gotemplate.Dialect{Left: "{{", Right: "}}"})}
	var all []evidence
	for _, o := range written {
		spec := o.Doc().Get("spec")
		all = append(all, slices.Concat(evidenceIn(spec), evidenceIn(spec.Get("template", "spec")), generatorEvidence(spec.Get("generators")))...)
	}
	// Where the remote's URL is in use, another is this repo's only if all its paths are here, and say enough.
	a.proven = slices.ContainsFunc(all, func(e evidence) bool { return reader.IsOwnURL(e.url) })
	if a.proven {
		foreign := map[string]bool{}
		for _, e := range all {
			name := path.Join(".", fixedPart(e.path))
			a.own[e.repo()] = a.own[e.repo()] || strings.Contains(name, "/")
			foreign[e.repo()] = foreign[e.repo()] || !reader.IsFolder(name) && !reader.Files.Has(name)
		}
		maps.DeleteFunc(a.own, func(repo string, _ bool) bool { return foreign[repo] })
		for _, url := range reader.Files.URLs() {
			a.own[manifest.RepoName(url)] = true
		}
	}
	a.learn(all)
	return a
}

// evidence is a path that is expected in the repo at some URL.
type evidence struct{ url, path string }

func (e evidence) repo() string { return manifest.RepoName(e.url) }

func evidenceIn(spec *yamledit.Node) []evidence {
	var found []evidence
	refs := map[string]string{}
	for _, source := range sourcesOf(spec) {
		repo := source.Get("repoURL").Text()
		refs["$"+source.Get("ref").Text()] = repo
		if name := source.Get("path").Text(); name != "" && source.Get("chart") == nil {
			found = append(found, evidence{repo, name})
		}
	}
	for _, source := range sourcesOf(spec) {
		for _, file := range source.Get("helm", "valueFiles").Items() {
			if ref, name, _ := strings.Cut(file.Text(), "/"); refs[ref] != "" {
				found = append(found, evidence{refs[ref], name})
			}
		}
	}
	return found
}

func generatorEvidence(generators *yamledit.Node) []evidence {
	var found []evidence
	for _, generator := range generators.Items() {
		git := generator.Get("git")
		for _, item := range slices.Concat(git.Get("directories").Items(), git.Get("files").Items()) {
			found = append(found, evidence{git.Get("repoURL").Text(), item.Get("path").Text()})
		}
		found = slices.Concat(found, generatorEvidence(generator.Get("matrix", "generators")), generatorEvidence(generator.Get("merge", "generators")))
	}
	return found
}

// learn takes for this repo the one that has the most of its paths here, unless that is settled.
func (a *ArgoCD) learn(all []evidence) {
	if a.proven {
		return
	}
	votes, most, seen := map[string]int{}, 0, map[evidence]bool{}
	for _, e := range all {
		name, inside := manifest.Join(".", fixedPart(e.path))
		if inside && name != "." && e.url != "" && !seen[e] && !strings.Contains(e.repo(), "}}") && (a.reader.IsFolder(name) || a.reader.Files.Has(name)) {
			seen[e] = true
			votes[e.repo()]++
			most = max(most, votes[e.repo()])
		}
	}
	if a.proven = most > 0; a.proven {
		clear(a.own)
	}
	for _, e := range all {
		// With no better evidence, a repo whose root is deployed is taken for this one.
		if a.proven && votes[e.repo()] == most || len(a.own) == 0 && !a.proven && path.Join(".", fixedPart(e.path)) == "." {
			a.own[e.repo()] = true
		}
	}
}

// fixedPart returns the folders of a path that come before any wildcard or parameter.
func fixedPart(pattern string) string {
	if i := strings.IndexAny(pattern, "*?[{"); i >= 0 {
		return pattern[:strings.LastIndex(pattern[:i], "/")+1]
	}
	return pattern
}

func (a *ArgoCD) isOwn(url string) bool {
	return a.reader.IsOwnURL(url) || a.own[manifest.RepoName(url)]
}
