package helm

import (
	"maps"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm/apptemplate"
	"portctl/pkg/internal/repofiles"
)

// Question is what a caller wants of the objects that charts make. A field that is empty asks for any.
type Question struct {
	Kind, Namespace string
	// Own asks only the releases that are themselves in the namespace.
	Own bool
	// Words, between blanks, are those of which an object has one.
	Words string
}

// Words reports whether the objects of a release may have a word.
type Words func(word string) bool

// MayBearOn reports whether a release has to be rendered to answer a question. It need not be where neither its chart
// nor its values have the words in question. So a template that spells a kind or a namespace letter by letter is
// missed here, and shows only when all is rendered.
func (r *Release) MayBearOn(q Question, has Words) bool {
	if q.Own && r.Namespace != q.Namespace {
		return false
	}
	// The deployer's patches may set any field, but for the kind.
	patched := r.PostRender != nil
	return (q.Kind == "" || has(q.Kind)) &&
		(q.Namespace == "" || patched || r.Namespace == q.Namespace || r.Namespace == "" || has(q.Namespace)) &&
		(q.Words == "" || patched || has.oneOf(q.Words))
}

func (has Words) oneOf(words string) bool {
	for word := range strings.SplitSeq(words, " ") {
		if has(word) {
			return true
		}
	}
	return false
}

// WordsOf returns those of a release's chart and values.
func (r *Renderer) WordsOf(release *Release) Words {
	var f *folder
	if release.Chart.Dir != "" {
		f = r.folderAt(release.Chart.Dir)
	}
	switch {
	case f == nil && release.Chart.Archive != nil, r.options.Fetch != nil && (f == nil || len(f.remote) > 0):
		return func(string) bool { return true }
	case f == nil && !release.isAppTemplate():
		return func(string) bool { return false } // Its chart is not at hand.
	}
	inValues := r.reader.MentionsIn(release.Values)
	// A chart in the repo may have it as a dependency.
	hasAppTemplate := f == nil || f.mayHave(r.reader.Files, appTemplateName)
	return func(word string) bool {
		return hasAppTemplate && apptemplate.Makes(word) || f != nil && f.mayHave(r.reader.Files, word) || inValues(word)
	}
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
