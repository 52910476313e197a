package helm

import (
	"maps"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm/apptemplate"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// Question is what a caller wants of the objects that charts make. A field that is empty asks for any.
type Question struct {
	Kind, Namespace string
	// Own asks only the releases that are themselves in the namespace.
	Own bool
	// Words, between blanks, are those of which an object has one.
	Words string
}

// MayBearOn reports whether a release has to be rendered to answer a question. It need not be where neither its chart
// nor its values have the words in question. So a template that spells a kind or a namespace letter by letter is
// missed here, and shows only when all is rendered.
func (r *Renderer) MayBearOn(release *Release, q Question) bool {
	if q.Own && release.Namespace != q.Namespace {
		return false
	}
	has := func(word string) bool { return r.mayHave(release, word) }
	// The deployer's patches may set any field, but for the kind.
	patched := release.PostRender != nil
	return (q.Namespace == "" || patched || release.Namespace == q.Namespace || release.Namespace == "" || has(q.Namespace)) &&
		(q.Kind == "" || has(q.Kind)) &&
		(q.Words == "" || patched || slices.ContainsFunc(strings.Fields(q.Words), has))
}

func (r *Renderer) mayHave(release *Release, word string) bool {
	switch {
	case release.Chart.Dir != "":
		f := r.folderAt(release.Chart.Dir)
		if r.options.Fetch != nil && len(f.remote) > 0 || f.mayHave(r.reader.Files, word) {
			return true
		}
	case release.Chart.Archive != nil, r.options.Fetch != nil:
		return true
	}
	if _, known := r.texts[release.Values]; !known {
		r.texts[release.Values] = yamledit.Words(release.Values)
	}
	text := r.texts[release.Values]
	// It may be a dependency.
	return strings.Contains(text, word) || apptemplate.Makes(word) && (release.Chart.Dir != "" || release.isAppTemplate())
}

// mayHave reports whether a file from which a render may make objects may have the word. It fetches none.
func (f *folder) mayHave(files *repofiles.Files, word string) bool {
	found, known := f.words[word]
	if known {
		return found
	}
	isText := func(file string) bool { return repofiles.IsYAML(file) || MayRead(file) && path.Ext(file) != ".tgz" }
	for _, file := range f.paths {
		found = found || !isText(file) || files.Search(file)(word)
	}
	for _, file := range f.others {
		found = found || isText(file) && f.readsOthers(files) && files.Search(file)(word)
	}
	f.words[word] = found
	return found
}

// readsOthers reports whether a template reads files of its chart.
func (f *folder) readsOthers(files *repofiles.Files) bool {
	if f.usesFiles == nil {
		f.usesFiles = new(slices.ContainsFunc(slices.Collect(maps.Values(f.paths)), func(file string) bool {
			return (repofiles.IsYAML(file) || path.Ext(file) == ".tpl") && files.Search(file)(".Files")
		}))
	}
	return *f.usesFiles
}
