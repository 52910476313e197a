package yamledit

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"portctl/pkg/internal/fault"
)

const (
	maxSize  = 8 << 20
	maxDepth = 200
	// maxAliased caps the nodes that aliases add to a file when they are expanded.
	maxAliased = 1_000_000
	// indexFrom is the size from which a map gets an index.
	indexFrom = 12
)

// File is a YAML file. Neither it nor its nodes are safe for concurrent use.
type File struct {
	src *source
	// size is that of the file, to which the source may have added a line break.
	size int
	// parts are the roots that ParsePart has returned.
	parts []*Node
}

// source is a stream of documents: a file, or a string in a file.
type source struct {
	name string
	docs []*Node
	host *Node // the string that holds the stream; nil for a file

	// text is the whole file, also for a string, and always ends in a line break. All spans point
	// into it, so an edit inside a string is an edit like any other.
	text text
	// margin is the column at which the stream's lines begin.
	margin int
	// bareEnd is where the stream ends if it has no final line break, else -1.
	bareEnd int
	// frames holds each document's extent, with its markers.
	frames []frame
	// located says that the nodes have spans, without which they cannot be edited.
	located bool
	// json says that the file is JSON, and must stay so.
	json bool
	// placed says that the nodes only have positions in the file, and are not written there.
	placed bool
}

// Parse reads a file. The name is for errors. Duplicate keys are no error.
func Parse(name string, data []byte) (*File, error) {
	f, err := Open(name, data)
	if err == nil {
		err = f.ParseWhole()
	}
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Open returns a file that is not parsed yet.
func Open(name string, data []byte) (*File, error) {
	src := &source{name: name, bareEnd: -1}
	if len(data) > maxSize {
		return nil, src.errorf(0, "the file is larger than %d MiB", maxSize>>20).
			WithHint("move the ingress into a file of its own")
	}
	src.text = text(data)
	if isUTF16(string(src.text)) {
		return nil, src.errorf(1, "the file is UTF-16").WithHint("save it as UTF-8")
	}
	src.json = isJSONFile(name, data)
	if end := len(data); end > src.text.first() && src.text.breakBefore(end) == 0 {
		src.bareEnd = end
		src.text += text(src.text.eol(end))
	}
	return &File{src: src, size: len(data)}, nil
}

// ParseWhole gives the file its documents. Those that ParsePart has returned stay the same nodes.
func (f *File) ParseWhole() error {
	src := f.src
	docs, err := src.parse(string(src.text[:f.size]))
	if err != nil {
		return err
	}
	src.docs = docs
	src.frames, src.located = src.locate(docs, src.text.first(), len(src.text), 1)
	for _, part := range f.parts {
		if i := slices.IndexFunc(docs, func(root *Node) bool { return root.start() == part.start() }); i >= 0 {
			docs[i] = part
		}
	}
	return nil
}

// ParsePart returns the one document between two offsets, which are at the starts of lines, without parsing the others.
// It returns nil where there is no such document. Its nodes can be edited after ParseWhole.
func (f *File) ParsePart(from, to int) *Node {
	src := f.src
	for _, known := range [][]*Node{f.parts, src.docs} {
		if i := slices.IndexFunc(known, func(root *Node) bool { return root.start() >= from && root.start() < to }); i >= 0 {
			return known[i]
		}
	}
	if src.docs != nil {
		return nil
	}
	docs, err := src.parse(string(src.text[from:to]))
	if err != nil || len(docs) != 1 {
		return nil
	}
	line := 1 + strings.Count(string(src.text[:from]), "\n")
	if to == f.size {
		to = len(src.text)
	}
	if _, located := src.locate(docs, from, to, line); !located {
		return nil
	}
	src.located = true
	f.parts = append(f.parts, docs[0])
	return docs[0]
}

// Docs returns the root of each document. An empty document is Null, and a file of nothing but
// comments has none.
func (f *File) Docs() []*Node { return f.src.docs }

func isUTF16(s string) bool {
	return strings.HasPrefix(s, "\xff\xfe") || strings.HasPrefix(s, "\xfe\xff") ||
		len(s) >= 4 && (s[0] == 0 && s[2] == 0 || s[1] == 0 && s[3] == 0)
}

func (s *source) errorf(line int, format string, args ...any) *fault.Error {
	return fault.New(fault.BadFile, format, args...).At(s.name, line)
}

// fileLine turns a line of the stream into a line of the file.
func (s *source) fileLine(line int) int {
	switch {
	case s.host == nil:
		return line
	case s.host.style == literal && s.host.src.located:
		return s.host.Line() + line
	}
	return s.host.Line()
}

// parse returns the documents of a stream, without spans.
func (s *source) parse(content string) ([]*Node, error) {
	// No entry takes less than a byte.
	if len(content) > MaxEntries && Entries(content) > MaxEntries {
		return nil, s.errorf(s.fileLine(0), "it has more than %d entries", MaxEntries).WithHint("split it into smaller files")
	}
	content = forParser(content, s.json)
	reader := strings.NewReader(content)
	b := builder{src: s}
	var docs []*Node
	err := decode(reader, func(root *yaml.Node) {
		b.anchors = map[*yaml.Node]anchored{}
		docs = append(docs, b.node(root, nil, 0))
	})
	if err != nil {
		return nil, s.syntaxError(content, len(content)-reader.Len(), err)
	}
	return docs, b.err
}

// decode hands over the root of each document in turn, so that only one is in memory.
// Decoding into nodes expands no alias.
func decode(r io.Reader, use func(root *yaml.Node)) error {
	for decoder := yaml.NewDecoder(r); ; {
		doc, err := decodeNext(decoder)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		for _, root := range doc.Content {
			use(root)
		}
	}
}

func decodeNext(decoder *yaml.Decoder) (doc yaml.Node, err error) {
	defer func() {
		// yaml.v3 panics on some malformed input.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	err = decoder.Decode(&doc)
	return doc, err
}
