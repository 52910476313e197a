// Package fault is the error type that reaches users: a cause, a place and a way out.
package fault

import (
	"errors"
	"fmt"
)

// Kind says what a caller can do about an error. It decides the exit code and the HTTP status.
type Kind int

const (
	// Failed means git or I/O failed, and nothing landed or can still land.
	Failed Kind = iota
	// Usage means the request itself is wrong.
	Usage
	// BadFile means a file cannot be read or edited safely.
	BadFile
	// Refused means the request is well formed but not allowed.
	Refused
	// NotFound means there is no such mapping or reservation.
	NotFound
	// Unknown means a push was sent and its outcome could not be learned.
	Unknown
	// NotLive means the change is in git, and the cluster does not show it working.
	NotLive
)

// Error is a failure with a one-line cause and a hint. Neither may hold a secret.
type Error struct {
	Kind Kind
	File string
	Line int
	Hint string
	// Details are further lines, such as a server's reason or a list of choices.
	Details []string

	cause error
}

// New returns an error of the given kind. The format may wrap with %w.
func New(kind Kind, format string, args ...any) *Error {
	return &Error{Kind: kind, cause: fmt.Errorf(format, args...)}
}

// WithHint sets the way out.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// WithDetails adds lines to print between the cause and the hint.
func (e *Error) WithDetails(lines ...string) *Error {
	e.Details = append(e.Details, lines...)
	return e
}

// At sets the place. A line of 0 names only the file.
func (e *Error) At(file string, line int) *Error {
	e.File, e.Line = file, line
	return e
}

func (e *Error) Error() string {
	if e.File == "" {
		return e.cause.Error()
	}
	return Place(e.File, e.Line) + ": " + e.cause.Error()
}

func (e *Error) Unwrap() error { return e.cause }

// From returns the *Error in err's chain. Any other error counts as Failed.
func From(err error) *Error {
	var e *Error
	if errors.As(err, &e) {
		return e
	}
	return &Error{Kind: Failed, cause: err}
}

// Place prints a file and line as compilers do.
func Place(file string, line int) string {
	if line <= 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

// Position is where something is written. The zero value is nowhere, and a line of 0 is the whole file.
type Position struct {
	File string
	Line int
}

func (p Position) String() string { return Place(p.File, p.Line) }

// IsZero reports whether the position is nowhere.
func (p Position) IsZero() bool { return p == Position{} }

// In sets the place.
func (e *Error) In(p Position) *Error { return e.At(p.File, p.Line) }
