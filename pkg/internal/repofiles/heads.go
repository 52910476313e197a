package repofiles

import (
	"bytes"
	"runtime"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/yamledit"
)

// Head is what names the object in a document.
type Head struct {
	APIVersion, Kind, Name, Namespace string
	// Encrypted says that SOPS has encrypted some of its values.
	Encrypted bool
	// Line is the document's first, and Text returns at least the document.
	Line int
	Text func() []byte
	// Root is set once the document has been parsed.
	Root *yamledit.Node
	// index is set where it was parsed and not kept. It is the place among HeadsOf, from 1.
	index int
	// from and to are the document's offsets, where its lines were beyond doubt.
	from, to int

	file     *file
	contents *contents
}

// Mentions reports whether the document may have the word.
func (h *Head) Mentions(word string) bool {
	return h.contents.has(h.file, word) && (len(h.file.heads) == 1 || bytes.Contains(h.Text(), []byte(word)))
}

// RootOf returns the document of one of the Heads. Of a large file it parses only that document.
func (f *Files) RootOf(head *Head) (_ *yamledit.Node, err error) {
	if head.Root == nil {
		head.Root = f.part(head)
	}
	if head.Root == nil {
		head.Root, err = f.amongAll(head)
	}
	return head.Root, err
}

// part returns nil where the whole file has to be parsed.
func (f *Files) part(head *Head) *yamledit.Node {
	file := head.file
	if len(file.heads) == 1 || head.to == 0 || f.pin(file) != nil || len(file.Data) < skimFrom {
		return nil
	}
	if f.makeRoom(file, head.Text()) != nil || file.open() != nil {
		return nil
	}
	return file.text.ParsePart(head.from, head.to)
}

func (f *Files) amongAll(head *Head) (*yamledit.Node, error) {
	parsed, err := f.YAML(head.file.name)
	if err != nil {
		return nil, err
	}
	docs := parsed.Docs()
	if head.index > 0 {
		return HeadsOf(docs, nil)[head.index-1].Root, nil
	}
	i, _ := slices.BinarySearchFunc(docs, head.Line, func(doc *yamledit.Node, line int) int { return doc.Line() - line })
	for _, doc := range docs[i:] {
		if doc.Get("kind").Text() == head.Kind {
			return doc, nil
		}
	}
	return nil, fault.New(fault.BadFile, "this is no well-formed %s", head.Kind).At(head.file.name, head.Line)
}

// Heads returns the head of each document that has a kind, and of each item of a `kind: List`.
// It parses only a file that a look at its lines leaves in doubt, so a broken file may give no error.
func (f *Files) Heads(name string) ([]Head, error) {
	file, err := f.file(name)
	if err != nil {
		return nil, err
	}
	if file.scanned {
		return file.heads, nil
	}
	if file.inDoubt && file.yamlErr != nil {
		return nil, file.yamlErr
	}
	contents := f.contents // not f, which a Cache would then keep
	data, err := contents.bytes(file)
	if err != nil {
		return nil, err
	}
	again := func() []byte {
		data, _ := contents.bytes(file) // it was read before
		return data
	}
	heads, sure := scan(data, again)
	file.inDoubt = !sure
	switch {
	case sure:
	case len(data) >= skimFrom && file.yaml == nil && file.yamlErr == nil:
		if heads, err = f.skim(name, data, again); err != nil {
			file.failWith(err)
			return nil, err
		}
	default:
		parsed, err := f.YAML(name)
		if err != nil {
			return nil, err
		}
		heads = HeadsOf(parsed.Docs(), data)
	}
	for i := range heads {
		heads[i].file, heads[i].contents = file, contents
	}
	file.heads, file.scanned = heads, true
	return heads, nil
}

// skimFrom is the size from which a file is not kept parsed for its heads alone, nor parsed whole for one document.
const skimFrom = 128 << 10

// skim returns the heads of a file and lets go of the rest, so that only one such file is in memory at a time.
func (f *Files) skim(name string, data []byte, again func() []byte) ([]Head, error) {
	f.skimming.Lock()
	defer f.skimming.Unlock()
	if yamledit.Entries(data) > yamledit.MaxEntries/10 {
		defer runtime.GC() // or the heap would grow to twice its peak
	}
	parsed, err := parse(name, data)
	if err != nil {
		return nil, err
	}
	heads := HeadsOf(parsed.Docs(), nil)
	for i := range heads {
		heads[i].Root, heads[i].Text, heads[i].index = nil, again, i+1
	}
	return heads, nil
}

// HeadsOf returns the heads of parsed documents, which were read from text.
func HeadsOf(docs []*yamledit.Node, text []byte) []Head {
	var heads []Head
	for _, doc := range docs {
		kind := doc.Get("kind").Text()
		if items := doc.Get("items"); strings.HasSuffix(kind, "List") && items != nil {
			heads = append(heads, HeadsOf(items.Items(), text)...)
		} else if kind != "" {
			heads = append(heads, Head{
				APIVersion: doc.Get("apiVersion").Text(), Kind: kind,
				Name: doc.Get("metadata", "name").Text(), Namespace: doc.Get("metadata", "namespace").Text(),
				Encrypted: doc.Get("sops") != nil, Line: doc.Line(), Text: func() []byte { return text }, Root: doc,
			})
		}
	}
	return heads
}

// scanner reads the top-level keys of documents in block style, and the keys of their metadata.
type scanner struct {
	heads []Head
	head  Head
	// inMetadata says that the last top-level key was metadata, whose keys are at indent.
	inMetadata bool
	indent     int
	// afterValue says that the last line held a part of the head, which a deeper line would continue.
	afterValue bool
	// isLarge says that parsing a line by itself is cheap beside parsing the file.
	isLarge bool
}

// scan keeps no part of data: the heads get their text from again.
func scan(data []byte, again func() []byte) (heads []Head, sure bool) {
	skipped := len(data)
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	skipped -= len(data)
	if bytes.IndexByte(data, 0) >= 0 {
		return nil, false // UTF-16
	}
	if !bytes.Contains(data, []byte("kind")) {
		return nil, true
	}
	s := scanner{isLarge: len(data) >= skimFrom}
	start, end, number := 0, 0, 0
	for line := range bytes.Lines(data) {
		number++
		if rest, ok := bytes.CutPrefix(line, []byte("---")); ok && isBlank(rest) {
			s.endDocument(skipped+start, skipped+end, again)
			start = end
		} else if !s.line(line, number) {
			return nil, false
		}
		end += len(line)
	}
	s.endDocument(skipped+start, skipped+end, again)
	return s.heads, true
}

func (s *scanner) endDocument(from, to int, again func() []byte) {
	s.head.from, s.head.to = from, to
	s.head.Text = func() []byte {
		text := again()
		return text[min(from, len(text)):min(to, len(text))]
	}
	if s.head.Kind != "" {
		s.heads = append(s.heads, s.head)
	}
	*s = scanner{heads: s.heads, isLarge: s.isLarge}
}

// line takes in one line, and reports whether its meaning is beyond doubt.
func (s *scanner) line(line []byte, number int) bool {
	if line[0] == ' ' && s.head.Line > 0 && !s.inMetadata && !s.afterValue || isBlank(line) {
		return true
	}
	text := bytes.TrimLeft(line, " ")
	indent := len(line) - len(text)
	switch {
	case indent == 0 && bytes.HasPrefix(text, []byte("- ")):
		return s.head.Line > 0 && !s.inMetadata && !s.afterValue
	case indent == 0:
		if s.head.Line == 0 {
			s.head.Line = number
		}
		return s.topLevelKey(text)
	case !s.inMetadata:
		return false
	case s.indent == 0:
		s.indent = indent
	case indent > s.indent || bytes.HasPrefix(text, []byte("- ")):
		return !s.afterValue
	}
	key, value, ok := cutKey(text)
	s.afterValue = false
	switch string(key) {
	case "name":
		return s.value(&s.head.Name, value)
	case "namespace":
		return s.value(&s.head.Namespace, value)
	}
	return ok && indent == s.indent
}

func (s *scanner) topLevelKey(text []byte) bool {
	key, value, ok := cutKey(text)
	s.inMetadata, s.afterValue, s.indent = false, false, 0
	switch string(key) {
	case "apiVersion":
		return s.value(&s.head.APIVersion, value)
	case "kind":
		return s.value(&s.head.Kind, value) && !strings.HasSuffix(s.head.Kind, "List")
	case "metadata":
		if !isBlank(value) {
			return s.isLarge && s.flowMetadata(text)
		}
		s.inMetadata = true
		return s.head.Name == ""
	case "sops":
		s.head.Encrypted = true
	}
	return ok
}

// flowMetadata reads metadata that is all on one line.
func (s *scanner) flowMetadata(line []byte) bool {
	parsed, err := yamledit.Parse("", line)
	if err != nil || s.head.Name != "" {
		return false
	}
	metadata := parsed.Docs()[0].Get("metadata")
	s.head.Name, s.head.Namespace, s.afterValue = metadata.Get("name").Text(), metadata.Get("namespace").Text(), true
	return metadata.Kind() == yamledit.Map
}

// value reads a word, which may have an anchor, quotes and a comment.
func (s *scanner) value(into *string, text []byte) bool {
	word, rest := cutWord(text)
	if bytes.HasPrefix(word, []byte("&")) {
		word, rest = cutWord(rest)
	}
	if n := len(word); n > 2 && word[0] == word[n-1] && (word[0] == '"' || word[0] == '\'') {
		word = word[1 : n-1]
	}
	*into, s.afterValue = string(word), true
	return isBlank(rest) && len(word) > 0 && !strings.EqualFold(*into, "null") &&
		!bytes.ContainsAny(word[:1], "{[|>!*&#~%@`") && !bytes.ContainsAny(word, `"'\`)
}

func cutWord(text []byte) (word, rest []byte) {
	text = bytes.TrimLeft(text, " \t")
	if i := bytes.IndexAny(text, " \t\r\n"); i >= 0 {
		return text[:i], text[i:]
	}
	return text, nil
}

// cutKey splits a line that starts with a key of letters, digits and a few marks.
func cutKey(text []byte) (key, value []byte, ok bool) {
	word, value := cutWord(text)
	key, ok = bytes.CutSuffix(word, []byte(":"))
	if !ok || text[0] == '\t' || bytes.ContainsFunc(key, func(r rune) bool {
		return (r|0x20 < 'a' || r|0x20 > 'z') && (r < '-' || r > '9') && r != '_'
	}) {
		return nil, nil, false
	}
	return key, value, true
}

func isBlank(text []byte) bool {
	text = bytes.TrimLeft(text, " \t\r\n")
	return len(text) == 0 || text[0] == '#'
}
