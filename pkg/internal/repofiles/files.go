// Package repofiles is the files of one commit: fetched in batches, parsed once, and edited.
package repofiles

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/yamledit"
)

const (
	// maxEntries is how many entries all parsed files of denseFrom entries or more may have together.
	maxEntries = 2_000_000
	denseFrom  = 5000
)

// Files reads and parses each file of a snapshot once. Once files are fetched,
// different ones may be read and parsed at the same time.
type Files struct {
	*stored
	// changed are the files that With has laid over the snapshot.
	changed map[string]*file
	paths   []string
	// reads is set while Record runs.
	reads *Reads
}

// stored is what all Files of one snapshot share.
type stored struct {
	ctx    context.Context
	snap   store.Snapshot
	listed []string
	// links has the target of each symlink, and linked their paths in order.
	links   map[string]string
	linked  []string
	linkSum [sha256.Size]byte
	urls    []string
	// edited are the files that With made last, and wereEdited those of the commit before, which this one may have.
	edited, wereEdited map[string]*file
	// ids are those of the listed files, or nil.
	ids   []store.ID
	files map[string]*file
	large *lastLarge
	// entries counts those of the dense files that have been parsed.
	entries atomic.Int64
	// skimming is held while a large file is parsed only for its heads.
	skimming sync.Mutex
}

// lastLarge is the large file that was read last, as one is often asked for several times running.
type lastLarge struct {
	mu   sync.Mutex
	file *file
	data []byte
}

type file struct {
	store.Blob
	id      store.ID
	yaml    *yamledit.File
	yamlErr error
	// syntaxErr is yamlErr as the parser gave it, where that lies with the text alone. Callers add to yamlErr.
	syntaxErr *fault.Error
	heads     []Head
	scanned   bool
	// holds and lacks are the words that were looked for.
	holds, lacks []string
}

// Open lists the files of a snapshot, and reads none yet.
func Open(ctx context.Context, snap store.Snapshot) (*Files, error) {
	l, err := snap.List(ctx)
	s := &stored{
		ctx: ctx, snap: snap, listed: l.Paths, ids: l.IDs, links: l.Links, linked: slices.Sorted(maps.Keys(l.Links)), urls: l.URLs,
		files: map[string]*file{}, large: &lastLarge{},
	}
	s.linkSum = sha256.Sum256(fmt.Appendf(nil, "%q", l.Links))
	return &Files{stored: s, paths: s.listed}, err
}

// With returns the files as the edits leave them. What was read and parsed of the others is shared.
func (f *Files) With(edits ...Edit) *Files {
	after := &Files{stored: f.stored, changed: map[string]*file{}, paths: f.paths}
	maps.Copy(after.changed, f.changed)
	for _, e := range edits {
		after.changed[e.Path] = &file{Blob: store.Blob{Data: e.New, Exists: !e.Deleted}}
		after.paths = listed(after.paths, e)
	}
	f.edited = after.changed
	return after
}

// listed returns sorted paths as an edit leaves them.
func listed(paths []string, e Edit) []string {
	switch i, found := slices.BinarySearch(paths, e.Path); {
	case found && e.Deleted:
		return slices.Concat(paths[:i], paths[i+1:])
	case !found && !e.Deleted:
		return slices.Concat(paths[:i], []string{e.Path}, paths[i:])
	}
	return paths
}

// Paths returns the sorted paths of all regular files. Callers must not change it.
func (f *Files) Paths() []string { return f.Below(".") }

// Has reports whether there is a regular file at the path.
func (f *Files) Has(name string) bool {
	_, found := slices.BinarySearch(f.paths, name)
	if f.reads != nil {
		note(&f.reads.exists, existence{name, false, found})
	}
	return found
}

// HasFolder reports whether there are files below the path.
func (f *Files) HasFolder(dir string) bool {
	found := len(within(f.paths, dir)) > 0
	if f.reads != nil {
		note(&f.reads.exists, existence{dir, true, found})
	}
	return found
}

// Below returns the paths at any depth below a folder. The root is "." or "".
func (f *Files) Below(dir string) []string {
	paths := within(f.paths, dir)
	if f.reads != nil {
		f.reads.folders = append(f.reads.folders, listing{dir, slices.Clone(paths)})
	}
	return paths
}

// within returns those of some sorted paths that are below a folder.
func within(paths []string, dir string) []string {
	if dir == "." || dir == "" {
		return paths
	}
	first, _ := slices.BinarySearch(paths, dir+"/")
	end, _ := slices.BinarySearch(paths, dir+"0") // the character after the slash
	return paths[first:end]
}

// Fetch reads the files that are not known yet, in one round trip.
func (f *Files) Fetch(paths ...string) error {
	wanted := slices.DeleteFunc(slices.Clone(paths), func(name string) bool { return f.known(name) != nil })
	if wanted = slices.Compact(slices.Sorted(slices.Values(wanted))); len(wanted) == 0 {
		return nil
	}
	blobs, err := f.snap.Read(f.ctx, wanted...)
	if err != nil {
		return err
	}
	for i, name := range wanted {
		f.files[name] = f.fileOf(name, blobs[i])
	}
	return nil
}

// Fetched reports whether reading the file costs no round trip.
func (f *Files) Fetched(name string) bool { return f.known(name) != nil }

func (f *Files) known(name string) *file {
	if f.reads != nil {
		note(&f.reads.files, f.versionOf(name))
	}
	if changed := f.changed[name]; changed != nil {
		return changed
	}
	return f.files[name]
}

func (f *Files) file(name string) (*file, error) {
	file := f.known(name)
	if file == nil {
		if err := f.Fetch(name); err != nil {
			return nil, err
		}
		file = f.known(name)
	}
	return file, file.Err
}

// Read returns a file's bytes, which are nil where it does not exist.
func (f *Files) Read(name string) ([]byte, error) {
	file, err := f.file(name)
	if err != nil {
		return nil, err
	}
	return f.large.bytes(file)
}

// Search returns a test of whether a file can be read and has a word.
func (f *Files) Search(name string) (has func(word string) bool) {
	file, err := f.file(name)
	return func(word string) bool { return err == nil && file.has(word, f.large) }
}

// maxWords bounds what a file remembers. The words that every reading asks for are fewer.
const maxWords = 64

func (file *file) has(word string, large *lastLarge) bool {
	switch {
	case slices.Contains(file.lacks, word):
		return false
	case slices.Contains(file.holds, word):
		return true
	}
	data, err := large.bytes(file)
	found := bytes.Contains(data, []byte(word))
	switch {
	case err != nil || len(file.holds)+len(file.lacks) == maxWords:
	case found:
		file.holds = append(file.holds, word)
	default:
		file.lacks = append(file.lacks, word)
	}
	return found
}

func (l *lastLarge) bytes(file *file) (_ []byte, err error) {
	if file.Load == nil {
		return file.Data, nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file != file {
		l.file = nil
		if l.data, err = file.Load(); err != nil {
			return nil, err
		}
		l.file = file
	}
	return l.data, nil
}

// YAML returns a file parsed. It has no documents where it does not exist.
func (f *Files) YAML(name string) (*yamledit.File, error) {
	file, err := f.file(name)
	if err != nil {
		return nil, err
	}
	if file.yaml == nil && file.yamlErr == nil {
		if file.Data, err = f.large.bytes(file); err != nil {
			return nil, err
		}
		// Edits are made to the tree, so the bytes must stay those that it came from.
		file.Load = nil
		if file.yamlErr = f.makeRoom(name, file); file.yamlErr == nil {
			file.yaml, file.yamlErr = parse(name, file.Data)
			if failed, ok := file.yamlErr.(*fault.Error); ok { //nolint:errorlint // a copy would drop what wraps it
				file.syntaxErr = new(*failed)
			}
		}
	}
	return file.yaml, file.yamlErr
}

// makeRoom refuses a dense file once the parsed ones take too much memory together. Other files always have room.
func (s *stored) makeRoom(name string, file *file) error {
	if len(file.Data) < denseFrom || s.files[name] != file {
		return nil
	}
	entries := int64(yamledit.Entries(file.Data))
	if entries < denseFrom || entries > yamledit.MaxEntries || s.entries.Add(entries) <= maxEntries {
		return nil
	}
	return fault.New(fault.BadFile, "the repo's large YAML files have more than %d entries together", maxEntries).At(name, 0).
		WithHint("make them smaller, or move what no port depends on into files of its own")
}

// Values returns the root of a file that holds one document, such as a chart's values.
// An empty file gets a document, so that it can be edited.
func (f *Files) Values(name string) (*yamledit.Node, error) {
	parsed, err := f.YAML(name)
	if err == nil && len(parsed.Docs()) == 0 {
		file := f.known(name)
		if parsed, err = parse(name, withDocument(file.Data)); err == nil {
			file.yaml = parsed
		}
	}
	if err != nil {
		return nil, err
	}
	return parsed.Docs()[0], nil
}

func withDocument(data []byte) []byte {
	text, end := string(data), "\n"
	if strings.Contains(text, "\r\n") {
		end = "\r\n"
	}
	if strings.TrimPrefix(text, "\ufeff") != "" && !strings.HasSuffix(text, "\n") {
		text += end
	}
	return []byte(text + "---" + end)
}

func parse(name string, data []byte) (*yamledit.File, error) {
	file, err := yamledit.Parse(name, data)
	if err != nil {
		if line := templateLine(data, fault.From(err).Line); line > 0 {
			return nil, Template(fault.Position{File: name, Line: line})
		}
	}
	return file, err
}

// templateLine returns the line of a template's expression that explains a syntax error, or 0.
func templateLine(data []byte, errorLine int) int {
	for i, line := range bytes.Split(data, []byte("\n")) {
		if bytes.HasPrefix(bytes.TrimSpace(line), []byte("{{")) || i+1 == errorLine && bytes.Contains(line, []byte(" {{")) {
			return i + 1
		}
	}
	return 0
}

// TemplateError marks text that is YAML only once it is rendered.
type TemplateError struct{}

func (TemplateError) Error() string {
	return "this is a template ({{ }}), not YAML that portctl can edit"
}

// Template is the refusal of such text.
func Template(at fault.Position) error {
	return fault.New(fault.BadFile, "%w", TemplateError{}).In(at).
		WithHint("put the template's expressions in quotes, or move the ports to a values file and give that to --file")
}
