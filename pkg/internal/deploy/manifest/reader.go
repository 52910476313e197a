package manifest

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// MaxWork is how many files, objects and patched objects all clusters of a repo may have together.
const MaxWork = 500_000

var kindLine = regexp.MustCompile(`(?m)^[ \t{-]*"?kind"?: *["']?(\w+|\{\{)`)

// Reader turns files into objects. It fetches nothing, but notes the files that it lacked.
type Reader struct {
	Files *repofiles.Files
	// Lacking are the files that were asked for and have not been fetched.
	Lacking []string

	wanted []string
	cache  *Cache
	work   int
}

// NewReader returns a reader that reports only what may bear on the wanted kinds.
func NewReader(files *repofiles.Files, wanted []string, cache *Cache) *Reader {
	cache.startReading()
	return &Reader{Files: files, wanted: wanted, cache: cache}
}

// Wants reports whether callers will ask for objects of the kind.
func (r *Reader) Wants(kind string) bool { return slices.Contains(r.wanted, kind) }

// Kinds returns the kinds that a text which does not parse seems to hold. "{{" stands for a templated one.
func (r *Reader) Kinds(text []byte) []string {
	var kinds []string
	for line := range bytes.Lines(text) {
		if !bytes.Contains(line, []byte("kind")) {
			continue
		}
		if match := kindLine.FindSubmatch(line); match != nil {
			kinds = append(kinds, string(match[1]))
		}
	}
	return kinds
}

// isWorthReport reports whether a file that does not parse may hold a ConfigMap, an object of a wanted kind or a way in.
func (r *Reader) isWorthReport(file string) bool {
	text, _ := r.Files.Read(file) // what cannot be read may hold any
	if len(text) == 0 {
		return text == nil
	}
	type kindsOf struct {
		start *byte
		size  int
	}
	return Keep(r, kindsOf{&text[0], len(text)}, func() bool {
		return slices.Contains(text, 0) || r.SpeaksOfExposure([]string{file}) ||
			slices.ContainsFunc(r.Kinds(text), func(kind string) bool { return kind == "{{" || kind == "ConfigMap" || r.Wants(kind) })
	})
}

// Spend counts work towards MaxWork, and reports whether it is still within it.
func (r *Reader) Spend(work int) bool {
	r.work += work
	return r.work <= MaxWork
}

// Ready reports whether the file has been fetched, and notes it if not.
func (r *Reader) Ready(file string) bool {
	fetched := r.Files.Fetched(file)
	if !fetched {
		r.Lacking = append(r.Lacking, file)
	}
	return fetched
}

// IsFolder reports whether there are files below the path.
func (r *Reader) IsFolder(dir string) bool { return r.Files.HasFolder(dir) }

// Read adds the objects in a file to out.
func (r *Reader) Read(file string, out *Output) {
	out.Files = append(out.Files, file)
	if !r.Ready(file) {
		return
	}
	heads, err := r.Files.Heads(file)
	if err != nil {
		if r.isWorthReport(file) {
			out.Unread = append(out.Unread, UnreadFor(file, err))
		}
		return
	}
	if !r.Spend(1 + len(heads)) {
		out.Unread = append(out.Unread, TooMuchWork())
		return
	}
	for i := range heads {
		head := &heads[i]
		o, at := fromHead(r, file, head), fault.Position{File: file, Line: head.Line}
		switch {
		case strings.HasPrefix(o.Kind, "ENC["):
			if o.Mentions("\nspec:") {
				out.Skip(at, "the file is encrypted")
			}
			continue
		case o.Name == "" && o.Mentions("{{") && r.Wants(o.Kind):
			out.Unread = append(out.Unread, UnreadFor(file, repofiles.Template(at)))
			continue
		case o.Encrypted && r.Wants(o.Kind) && (o.Doc() == nil || hidesPorts(o.Doc(), "", false)):
			entry := UnreadAt(at, "the %s is partly encrypted", o.ID)
			entry.Object = o.ID
			out.Unread = append(out.Unread, entry)
		}
		out.Objects = append(out.Objects, o)
	}
}

// ReadFile returns the objects in a file.
func (r *Reader) ReadFile(file string) *Output {
	out := &Output{}
	r.Read(file, out)
	return out
}

// Holds reports whether a file has an object of one of the kinds.
func (r *Reader) Holds(file string, kinds ...string) bool {
	heads, _ := r.Files.Heads(file) // whoever reads it reports a fault
	return slices.ContainsFunc(heads, func(h repofiles.Head) bool { return slices.Contains(kinds, h.Kind) })
}

// ParseIfHolds parses such a file ahead of its use. Different files may be parsed at the same time.
func (r *Reader) ParseIfHolds(file string, kinds ...string) {
	if r.Holds(file, kinds...) {
		_, _ = r.Files.YAML(file)
	}
}

// ParseIfSmall is ParseIfHolds for a file that is likely to be needed, and costs little memory if it is not.
func (r *Reader) ParseIfSmall(file string) {
	if text, _ := r.Files.Read(file); len(text) < 64<<10 {
		_, _ = r.Files.YAML(file) // whoever reads it reports a fault
	}
}

// Settings returns the documents of a file that has no objects, such as a chart's values, or has one of the kinds.
func (r *Reader) Settings(file string, kinds ...string) []*yamledit.Node {
	if heads, _ := r.Files.Heads(file); len(heads) > 0 && !r.Holds(file, kinds...) {
		return nil
	}
	parsed, err := r.Files.YAML(file)
	if err != nil {
		return nil
	}
	return parsed.Docs()
}

// TooMuchWork is the entry for a repo that is past MaxWork.
func TooMuchWork() Unread {
	return UnreadAt(fault.Position{File: "."}, "the clusters get more than %d files, objects and patches together; the rest was not read", MaxWork)
}

// Join returns the path of name within dir, and whether that is still in the repo. The root is ".".
func Join(dir, name string) (string, bool) {
	joined := path.Join(".", dir, name)
	return joined, joined != ".." && !strings.HasPrefix(joined, "../")
}

// Within returns the path from dir to a file or folder, and whether it is dir or lies below it.
func Within(dir, name string) (string, bool) {
	switch dir {
	case name:
		return ".", true
	case ".":
		return name, true
	}
	return strings.CutPrefix(name, dir+"/")
}

// RepoName returns the last part of a git URL, which the URLs of one repo have in common.
func RepoName(url string) string {
	url = strings.TrimSuffix(strings.TrimRight(strings.ToLower(url), "/"), ".git")
	return url[strings.LastIndexAny(url, "/:")+1:]
}

// IsOwnURL reports whether a git URL has the owner and the name of one of this repo's remotes.
func (r *Reader) IsOwnURL(url string) bool {
	return slices.ContainsFunc(r.Files.URLs(), func(own string) bool { return ownerAndName(own) == ownerAndName(url) })
}

func ownerAndName(url string) string {
	url = strings.TrimSuffix(strings.TrimRight(strings.ToLower(url), "/"), ".git")
	parts := strings.FieldsFunc(url, func(r rune) bool { return r == '/' || r == ':' })
	return path.Join(parts[max(0, len(parts)-2):]...)
}

// WithoutLogin returns a URL without its user, password and query, which may hold a token.
func WithoutLogin(url string) string {
	url, _, _ = strings.Cut(url, "?")
	scheme, rest, found := strings.Cut(url, "://")
	if !found {
		return url[strings.LastIndex(url, "@")+1:]
	}
	return scheme + "://" + rest[strings.LastIndex(rest, "@")+1:]
}

// Fresh returns a reader of the same files that has done no work yet.
func (r *Reader) Fresh() *Reader {
	return &Reader{Files: r.Files, wanted: r.wanted, cache: r.cache}
}

// MentionsIn returns a test of whether a key or a value below n holds a word, for a node that is asked often.
func (r *Reader) MentionsIn(n *yamledit.Node) func(word string) bool {
	type wordsOf struct{ *yamledit.Node }
	return Keep(r, wordsOf{n}, func() func(string) bool { return mentionsIn(n) })
}

// mentionsIn gathers the words when the first is asked for.
func mentionsIn(n *yamledit.Node) func(word string) bool {
	words := sync.OnceValue(func() string { return yamledit.Words(n) })
	return func(word string) bool { return strings.Contains(words(), word) }
}
