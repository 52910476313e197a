package flux

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/yamledit"
)

// defaultIgnore is what Flux leaves out of every source, as far as it can be YAML.
const defaultIgnore = ".github/\n.circleci/\n.sops.yaml\n.flux.yaml"

// SourceOf returns the source that a Kustomization reads.
func SourceOf(ks *manifest.Object) manifest.ID {
	ref := ks.Doc().Get("spec", "sourceRef")
	return manifest.ID{Kind: ref.Get("kind").Text(), Namespace: cmp.Or(ref.Get("namespace").Text(), ks.Namespace), Name: ref.Get("name").Text()}
}

// PathOf returns the folder that a Kustomization applies, and false where its source is another repo.
func (f *Flux) PathOf(ks *manifest.Object) (string, bool) {
	if ks.Doc() == nil {
		return "", false
	}
	return f.Locate(SourceOf(ks), ks.Doc().Get("spec", "path").Text(), ks.File())
}

// Locate turns a path within a source into one of this repo, and is false where the source is another repo.
// The source may hold only a folder of this repo, which is then one of those above the file near.
func (f *Flux) Locate(source manifest.ID, name, near string) (string, bool) {
	source.Group = ""
	name, inside := manifest.Join(".", name)
	if !inside || source.Kind == "HelmRepository" {
		return "", false
	}
	if source.Kind == "ExternalArtifact" {
		if from, fromName, found := f.artifactOrigin(source, name); found {
			source, name = from, fromName
		}
	}
	if _, known := f.own[source]; !known {
		f.learn(source, name, near)
	}
	top, own := f.own[source]
	if !own {
		return "", false
	}
	return path.Join(top, name), true
}

// learn takes a source for this repo where the evidence says so.
func (f *Flux) learn(source manifest.ID, name, near string) {
	repo := ""
	if url := f.source(source).Get("spec", "url").Text(); source.Kind == "GitRepository" && !strings.Contains(url, "${") {
		repo = manifest.RepoName(url)
		if f.reader.IsOwnURL(url) {
			f.own[source], f.repo = ".", cmp.Or(f.repo, repo)
			return
		}
	}
	if repo != "" && f.repo != "" {
		if repo == f.repo {
			f.own[source] = "."
		}
		return
	}
	tops := []string{"."}
	for dir := path.Dir(near); dir != "." && dir != "/" && source.Kind != "ExternalArtifact"; dir = path.Dir(dir) {
		if !deploy.IsSetAside(dir + "/") {
			tops = slices.Insert(tops, 1, dir)
		}
	}
	i := slices.IndexFunc(tops, func(top string) bool {
		return f.reader.IsFolder(path.Join(top, name)) || f.reader.Files.Has(path.Join(top, name))
	})
	// Every repo has a root, so that is no evidence. The source that bootstrap makes is, though.
	if i >= 0 && (name != "." || source.Name == BootstrapName) {
		f.own[source], f.repo = tops[i], cmp.Or(f.repo, repo)
	}
}

func (f *Flux) source(id manifest.ID) *yamledit.Node {
	if o := f.objects.FindFor(nil, id.Kind, id.Namespace, id.Name); o != nil {
		return o.Doc()
	}
	return nil
}

// remote returns a path of a source that is another repo.
func (f *Flux) remote(source manifest.ID, name string, at fault.Position) manifest.Remote {
	spec := f.source(source).Get("spec")
	ref := cmp.Or(spec.Get("ref", "tag"), spec.Get("ref", "name"), spec.Get("ref", "semver"), spec.Get("ref", "branch"))
	return manifest.Remote{
		URL: manifest.WithoutLogin(spec.Get("url").Text()), Ref: ref.Text(), Path: path.Join(".", name), At: cmp.Or(ref.Position(), at),
	}
}

// artifactOrigin returns the source and path from which an ArtifactGenerator copies a path of its artifact.
func (f *Flux) artifactOrigin(artifact manifest.ID, name string) (source manifest.ID, from string, found bool) {
	for _, generator := range f.objects.Generators() {
		spec := generator.Doc().Get("spec")
		if !generator.InNamespace(artifact.Namespace) {
			continue
		}
		for _, copied := range itemWith(spec.Get("artifacts"), "name", artifact.Name).Get("copy").Items() {
			alias, dir := artifactPath(copied.Get("from").Text())
			_, to := artifactPath(copied.Get("to").Text())
			rest, within := manifest.Within(to, name)
			ref := itemWith(spec.Get("sources"), "alias", alias)
			if !within || ref == nil {
				continue
			}
			source = manifest.ID{Kind: ref.Get("kind").Text(), Namespace: cmp.Or(ref.Get("namespace").Text(), generator.Namespace), Name: ref.Get("name").Text()}
			if from, found = path.Join(dir, rest), true; f.reader.IsFolder(path.Join(f.own[source], from)) {
				return source, from, true
			}
		}
	}
	return source, from, found
}

// artifactPath splits @alias/folder/** into the alias and the folder.
func artifactPath(pattern string) (alias, dir string) {
	alias, dir, _ = strings.Cut(strings.TrimPrefix(pattern, "@"), "/")
	return alias, path.Join(".", strings.TrimRight(dir, "*"))
}

func itemWith(list *yamledit.Node, key, value string) *yamledit.Node {
	for _, item := range list.Items() {
		if item.Get(key).Text() == value {
			return item
		}
	}
	return nil
}

// ignored returns the files that are left out of a source.
func (f *Flux) ignored(source manifest.ID) *kustomize.Ignored {
	type patterns struct{ ofFiles, top, ofSource string }
	key := patterns{f.ignoreFiles(), cmp.Or(f.own[source], "."), f.source(source).Get("spec", "ignore").Text()}
	ignored, _ := manifest.Remember(f.reader, key, func() (*kustomize.Ignored, error) {
		own := f.filePatterns()
		own = append(own, ignorePatterns(key.top, key.ofSource)...)
		matcher := gitignore.NewMatcher(append(ignorePatterns(".", defaultIgnore), own...))
		return &kustomize.Ignored{Has: func(file string) bool {
			// The defaults all start with a dot, and most repos have no other patterns.
			hasDot := strings.HasPrefix(file, ".") || strings.Contains(file, "/.")
			return (len(own) > 0 || hasDot) && matcher.Match(strings.Split(file, "/"), false)
		}}, nil
	})
	return ignored
}

func ignorePatterns(dir, text string) (patterns []gitignore.Pattern) {
	var domain []string
	if dir != "." {
		domain = strings.Split(dir, "/")
	}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
			patterns = append(patterns, gitignore.ParsePattern(line, domain))
		}
	}
	return patterns
}

func (f *Flux) filePatterns() (patterns []gitignore.Pattern) {
	for _, file := range f.sourceIgnores {
		text, _ := f.reader.Files.Read(file) // one that cannot be read has none
		patterns = append(patterns, ignorePatterns(path.Dir(file), string(text))...)
	}
	return patterns
}

// ignoreFiles finds the .sourceignore files, and returns their names and texts as one.
func (f *Flux) ignoreFiles() string {
	if f.sourceIgnores != nil {
		return f.ignoreTexts
	}
	f.sourceIgnores = []string{}
	for _, file := range f.reader.Files.Paths() {
		if IsIgnoreFile(file) {
			f.sourceIgnores = append(f.sourceIgnores, file)
		}
	}
	// The outermost comes first, since later patterns win.
	slices.SortStableFunc(f.sourceIgnores, func(a, b string) int { return len(a) - len(b) })
	for _, file := range f.sourceIgnores {
		text, _ := f.reader.Files.Read(file) // one that cannot be read has none
		f.ignoreTexts += fmt.Sprintf("%q%q", file, text)
	}
	return f.ignoreTexts
}

// IsIgnoreFile reports whether a file lists what Flux leaves out of a source.
func IsIgnoreFile(file string) bool {
	return strings.HasSuffix(file, ".sourceignore") && path.Base(file) == ".sourceignore"
}
