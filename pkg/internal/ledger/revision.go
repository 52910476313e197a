package ledger

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"regexp"
)

// Revision is the line of a state file by which two changes that could claim one port conflict in git.
type Revision [12]byte

// placeholder stands where a state file will be, and has only its revision.
const placeholder = `{
  "revision": "%x",
  "note": "` + placeholderNote + ` +argocd:skip-file-rendering"
}
`

const placeholderNote = "Written by portctl, so that two changes which could claim one port conflict."

var revisionField = regexp.MustCompile(`("revision":\s*")([^"\n]*)"`)

// IsPlaceholder reports whether a text has a revision and no state.
func IsPlaceholder(text []byte) bool {
	const farLarger = 4096
	return len(text) < farLarger && bytes.Contains(text, []byte(`"note": "`+placeholderNote))
}

// RevisionOf returns that of a state file or a placeholder, or zero.
func RevisionOf(text []byte) (r Revision) {
	if found := revisionField.FindSubmatch(text); found != nil {
		digits, _ := hex.DecodeString(string(found[2])) // any value will do for one that was edited
		copy(r[:], digits)
	}
	return r
}

// WithRevision returns a state file under another revision, or for no text a placeholder.
func WithRevision(text []byte, r Revision) []byte {
	start, rest, isJSON := bytes.Cut(text, []byte("{"))
	switch {
	case revisionField.Match(text):
		return revisionField.ReplaceAll(text, fmt.Appendf(nil, `${1}%x"`, r))
	case isJSON && bytes.Contains(rest, []byte(":")):
		// The pcloud allocator's file has none.
		return fmt.Appendf(nil, "%s{\n  \"revision\": \"%x\",%s", start, r, rest)
	case len(text) > 0:
		return text
	}
	return fmt.Appendf(nil, placeholder, r)
}
