package ingress

import (
	"cmp"
	"fmt"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
)

// Severity says whether a finding refuses a write.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one fault in one place.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Message  string   `json:"message"`
	Hint     string   `json:"hint"`

	// Port is the number that the finding is about, if it is about one.
	Port ports.Port `json:"-"`
	// Identity tells the same fault before and after a change, when lines and wording may differ.
	Identity string `json:"-"`
	// Flags pick the ingress that the hint is about, where a command needs them.
	Flags string `json:"-"`
	// RefusesIfNew marks a warning that no write may add.
	RefusesIfNew bool `json:"-"`
}

func (f Finding) String() string {
	return fmt.Sprintf("%s: %s [%s]", fault.Place(f.File, f.Line), f.Message, f.Rule)
}

// WithHint sets the way out.
func (f *Finding) WithHint(format string, args ...any) *Finding {
	f.Hint = fmt.Sprintf(format, args...)
	return f
}

// Report gathers the findings of one ingress.
type Report struct {
	// At is where a finding points that has no position, such as one about an entry that is not written yet.
	At       fault.Position
	Findings []Finding
	// Notes tell the user of a consequence that is no fault.
	Notes []string
}

// Add records a finding. about tells it from the rule's other findings, and is often a port or a key.
func (r *Report) Add(rule string, severity Severity, at fault.Position, about any, format string, args ...any) *Finding {
	at = cmp.Or(at, r.At)
	f := Finding{
		Rule: rule, Severity: severity, File: at.File, Line: cmp.Or(at.Line, 1),
		Message: fmt.Sprintf(format, args...), Identity: fmt.Sprint(rule, " ", about),
	}
	switch about := about.(type) {
	case ports.Port:
		f.Port = about
	case ports.Key:
		f.Port = about.Port
	}
	r.Findings = append(r.Findings, f)
	return &r.Findings[len(r.Findings)-1]
}

// Sorted returns the findings in the order of their files and lines.
func (r *Report) Sorted() []Finding {
	slices.SortFunc(r.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Identity, b.Identity))
	})
	return r.Findings
}
