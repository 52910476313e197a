package ingress

import (
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
)

// Mapping is a ports.Mapping with how and where it is written. Compare the embedded value.
type Mapping struct {
	ports.Mapping
	// Text is the target as it is spelled, to show or to write.
	Text string
	// Problem says why Text is malformed.
	Problem string
	// HandWritten marks an entry with more to it than portctl writes. Only --force changes it.
	HandWritten bool
	// At is the entry or listener. It is zero for one that is not written yet.
	At fault.Position
	// Route is where the target is named, if that is elsewhere. On a new mapping, its file is the one that was asked for.
	Route fault.Position
	// Chart is the one that makes the route, or empty.
	Chart string
	// Variable is how the port is written, where a variable supplies it.
	Variable string
	// Unrouted marks a port that is open and has no route, so that a mapping may take it as it is.
	Unrouted bool
	// Ignored marks an entry that holds its port, but whose target the controller does not read.
	Ignored bool
	// Partial marks one that some of the clusters that a write reaches lack, or have otherwise,
	// or of which a part is missing, such as the Service's port. Mapping it again completes it.
	// Split marks one that is moreover written in several places.
	Partial, Split bool
}

// NewMapping returns one that is not written yet.
func NewMapping(m ports.Mapping) Mapping { return Mapping{Mapping: m, Text: m.Target.String()} }

// SetText sets the target from a file's text, which may be a template or lack its namespace.
func (m *Mapping) SetText(text string) {
	read, _ := ports.ReadMapping(text)
	m.Text, m.Target, m.Unparsed = text, read.Target, read.Unparsed
}

// Namespace returns the namespace that traffic goes to, as far as the text tells.
func (m Mapping) Namespace() string {
	if namespace, _, ok := strings.Cut(m.Text, "/"); ok {
		return namespace
	}
	return ""
}

// Describe names the target for a message.
func (m Mapping) Describe() string {
	if m.Text == "" {
		return "no known target"
	}
	if m.Variable != "" {
		return m.Text + " through " + m.Variable
	}
	return m.Text
}

// Pin fixes the node port of one protocol of one port.
type Pin struct {
	// NodePort is zero where the value is no port.
	NodePort ports.Port
	// Malformed is the value where it is neither a port nor a template.
	Malformed string
	At        fault.Position
}

// KeyProblem is what is wrong with a key.
type KeyProblem int

// The ways in which a key can be wrong.
const (
	BadKey KeyProblem = iota
	DuplicateKey
	// DuplicateParent is the key of a port map itself, or of a map around it.
	DuplicateParent
	UnquotedKey
	// TemplateKey is no fault, but hides which port is meant.
	TemplateKey
)

// InvalidKey is a key of a port map that is not a quoted, unique port.
type InvalidKey struct {
	Problem KeyProblem
	// Map is the map's dotted path.
	Map  string
	Text string
	// Key has no port where the text does not resemble one.
	Key ports.Key
	// OfPin tells a map of pins from a map of targets.
	OfPin bool
	At    fault.Position
}
