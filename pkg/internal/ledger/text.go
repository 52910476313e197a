package ledger

import (
	"bytes"
	"regexp"

	"portctl/pkg/internal/ports"
)

// Lines says on which line a top-level field of a state file lists a number.
type Lines map[string]map[ports.Port]int

// IndexLines reads the layout that portctl writes. In any other it may find nothing.
func IndexLines(data []byte) Lines {
	lines, field, number := Lines{}, "", 0
	for line := range bytes.Lines(data) {
		number++
		word, _, _ := bytes.Cut(bytes.Trim(line, " \",\r\n"), []byte(`"`))
		if p, ok := ports.AsPort(string(word)); ok && field != "" {
			lines[field][p] = number
		} else if bytes.HasPrefix(line, []byte(`  "`)) {
			field = string(word)
			lines[field] = map[ports.Port]int{}
		}
	}
	return lines
}

// Redact hides the clear secrets in a state file of the pcloud allocator.
func Redact(name string, data []byte) []byte {
	if !IsStateFile(name) {
		return data
	}
	reserve := regexp.MustCompile(`(?i)"reserve"\s*:\s*\{(?:\s*"[^"]*"\s*:\s*"(?:[^"\\]|\\.)*"\s*,?)*`)
	secret := regexp.MustCompile(`("\d+"\s*:\s*)"(?:[^"\\]|\\.)*"`)
	return reserve.ReplaceAllFunc(data, func(section []byte) []byte { return secret.ReplaceAll(section, []byte(`$1"<hidden>"`)) })
}
