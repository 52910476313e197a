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
	// paths is the same pointer for as long as no file comes or goes.
	paths *[]string
	// reads is set while Record runs.
	reads *Reads
}

// stored is what all Files of one snapshot share.
type stored struct {
	ctx  context.Context
	snap store.Snapshot
	*listing
	// files has one for each listed path, and others those of the other paths that were asked for.
	files  []*file
	others map[string]*file
	// links has the target of each symlink, and linked their paths in order.
	links   map[string]string
	linked  []string
	linkSum [sha256.Size]byte
	urls    []string
	// edited are the files that With made last, and wereEdited those of the commit before, which this one may have.
	edited, wereEdited map[string]*file
	*contents
	// entries counts those of the dense files that have been parsed.
	entries atomic.Int64
}

// listing is the paths of a snapshot's regular files. Commits that have the same ones share it.
type listing struct {
	sorted []string
	place  map[string]int32
}

func newListing(sorted []string) *listing {
	l := &listing{sorted, make(map[string]int32, len(sorted))}
	for i, name := range sorted {
		l.place[name] = int32(i)
	}
	return l
}

// file is one content at one path. Commits in which it has the same git id share it.
type file struct {
	name string
	id   store.ID
	// in is the last snapshot that has it.
	in *stored
	// fetched says that Blob is set.
	fetched bool
	store.Blob
	// text is set once any of it is parsed, and yaml once all is.
	text, yaml *yamledit.File
	yamlErr    error
	// syntaxErr is yamlErr as the parser gave it, where that lies with the text alone. Callers add to yamlErr.
	syntaxErr *fault.Error
	heads     []Head
	// scanned says that heads are set, and inDoubt that finding them takes a parse.
	scanned, inDoubt bool
	// words says, by their numbers, which of those that were looked for it has.
	words []presence
	// sum is empty until it is asked for.
	sum string
}

// Open lists the files of a snapshot, and reads none yet.
func Open(ctx context.Context, snap store.Snapshot) (*Files, error) {
	return new(Cache).Open(ctx, snap)
}

// With returns the files as the edits leave them. What was read and parsed of the others is shared.
func (f *Files) With(edits ...Edit) *Files {
	after := &Files{stored: f.stored, changed: map[string]*file{}, paths: f.paths}
	maps.Copy(after.changed, f.changed)
	for _, e := range edits {
		after.changed[e.Path] = &file{name: e.Path, fetched: true, Blob: store.Blob{Data: e.New, Exists: !e.Deleted}}
		after.paths = listed(after.paths, e)
	}
	f.edited = after.changed
	return after
}

// listed returns sorted paths as an edit leaves them.
func listed(before *[]string, e Edit) *[]string {
	paths := *before
	switch i, found := slices.BinarySearch(paths, e.Path); {
	case found && e.Deleted:
		return new(slices.Concat(paths[:i], paths[i+1:]))
	case !found && !e.Deleted:
		return new(slices.Concat(paths[:i], []string{e.Path}, paths[i:]))
	}
	return before
}

// Paths returns the sorted paths of all regular files. Callers must not change it.
func (f *Files) Paths() []string { return f.Below(".") }

// Has reports whether there is a regular file at the path.
func (f *Files) Has(name string) bool {
	_, found := f.place[name]
	if changed := f.changed[name]; changed != nil {
		found = changed.Exists
	}
	if f.reads != nil {
		note(&f.reads.exists, existence{name, false, found})
	}
	return found
}

// HasFolder reports whether there are files below the path.
func (f *Files) HasFolder(dir string) bool {
	found := len(within(*f.paths, dir)) > 0
	if f.reads != nil {
		note(&f.reads.exists, existence{dir, true, found})
	}
	return found
}

// Below returns the paths at any depth below a folder. The root is "." or "".
func (f *Files) Below(dir string) []string {
	paths := within(*f.paths, dir)
	if f.reads != nil {
		f.reads.folders = append(f.reads.folders, folder{dir, slices.Clone(paths)})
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
	wanted := slices.DeleteFunc(slices.Clone(paths), f.Fetched)
	if len(wanted) == 0 {
		return nil
	}
	slices.Sort(wanted)
	wanted = slices.Compact(wanted)
	blobs, err := f.snap.Read(f.ctx, wanted...)
	if err != nil {
		return err
	}
	for i, name := range wanted {
		f.fill(f.at(name), blobs[i])
	}
	return nil
}

// Fetched reports whether reading the file costs no round trip.
func (f *Files) Fetched(name string) bool { return f.at(name).fetched }

// at returns the file at a path, which need not exist or be fetched.
func (f *Files) at(name string) *file {
	found := f.changed[name]
	if found == nil {
		found = f.storedAt(name)
	}
	if f.reads != nil {
		note(&f.reads.files, found)
	}
	return found
}

func (s *stored) storedAt(name string) *file {
	if i, listed := s.place[name]; listed {
		return s.files[i]
	}
	if s.others[name] == nil {
		s.others[name] = &file{name: name, in: s}
	}
	return s.others[name]
}

func (f *Files) file(name string) (*file, error) {
	file := f.at(name)
	if !file.fetched {
		if err := f.Fetch(name); err != nil {
			return nil, err
		}
		file = f.at(name)
	}
	return file, file.Err
}

// Read returns a file's bytes, which are nil where it does not exist.
func (f *Files) Read(name string) ([]byte, error) {
	file, err := f.file(name)
	if err != nil {
		return nil, err
	}
	return f.bytes(file)
}

// Sum returns a hash of a file's bytes, or "" where it cannot be read.
func (f *Files) Sum(name string) string {
	file, err := f.file(name)
	if err != nil {
		return ""
	}
	if file.sum == "" {
		data, err := f.bytes(file)
		if err != nil {
			return ""
		}
		file.sum = fmt.Sprintf("%x", sha256.Sum256(data))
	}
	return file.sum
}

// Search returns a test of whether a file can be read and has a word.
func (f *Files) Search(name string) (has func(word string) bool) {
	file, err := f.file(name)
	return func(word string) bool { return err == nil && f.has(file, word) }
}

// YAML returns a file parsed. It has no documents where it does not exist.
func (f *Files) YAML(name string) (*yamledit.File, error) {
	file, err := f.file(name)
	if err != nil {
		return nil, err
	}
	if file.yaml != nil || file.yamlErr != nil {
		return file.yaml, file.yamlErr
	}
	if err := f.pin(file); err != nil {
		return nil, err
	}
	if file.yamlErr = f.makeRoom(file, file.Data); file.yamlErr != nil {
		return nil, file.yamlErr
	}
	if err = file.open(); err == nil {
		err = file.text.ParseWhole()
	}
	if err != nil {
		file.failWith(explainTemplate(name, file.Data, err))
		return nil, file.yamlErr
	}
	file.yaml = file.text
	return file.yaml, nil
}

// failWith records why the text does not parse.
func (file *file) failWith(err error) {
	file.yamlErr = err
	if failed, ok := err.(*fault.Error); ok { //nolint:errorlint // a copy would drop what wraps it
		file.syntaxErr = new(*failed)
	}
}

// pin keeps a file's bytes in memory. Edits are made to the tree, so the bytes must stay those that it came from.
func (f *Files) pin(file *file) error {
	data, err := f.bytes(file)
	if err == nil {
		file.Data, file.Load = data, nil
	}
	return err
}

func (file *file) open() (err error) {
	if file.text == nil {
		file.text, err = yamledit.Open(file.name, file.Data)
	}
	return err
}

// makeRoom refuses a dense file once the parsed ones take too much memory together. Other files always have room.
func (s *stored) makeRoom(file *file, text []byte) error {
	if len(text) < denseFrom || file.in != s {
		return nil
	}
	entries := int64(yamledit.Entries(text))
	if entries < denseFrom || entries > yamledit.MaxEntries || s.entries.Add(entries) <= maxEntries {
		return nil
	}
	return fault.New(fault.BadFile, "the repo's large YAML files have more than %d entries together", maxEntries).At(file.name, 0).
		WithHint("make them smaller, or move what no port depends on into files of its own")
}

// Values returns the root of a file that holds one document, such as a chart's values.
// An empty file gets a document, so that it can be edited.
func (f *Files) Values(name string) (*yamledit.Node, error) {
	parsed, err := f.YAML(name)
	if err == nil && len(parsed.Docs()) == 0 {
		file := f.at(name)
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
	return file, explainTemplate(name, data, err)
}

// explainTemplate returns the parser's error, or a better one for a template.
func explainTemplate(name string, data []byte, err error) error {
	if err == nil {
		return nil
	}
	if line := templateLine(data, fault.From(err).Line); line > 0 {
		return Template(fault.Position{File: name, Line: line})
	}
	return err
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
