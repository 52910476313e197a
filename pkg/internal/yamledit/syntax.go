package yamledit

import (
	"fmt"
	"sort"
	"strings"

	"gopkg.in/yaml.v3"
)

// readAhead is more than the parser reads beyond the place where it fails.
const readAhead = 4096

// syntaxError explains why content is no YAML. The parser had read this many bytes of it.
func (s *source) syntaxError(content string, read int, err error) error {
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	line := 0
	if _, scanErr := fmt.Sscanf(problem, "line %d:", &line); scanErr == nil {
		_, problem, _ = strings.Cut(problem, ": ")
	}
	switch {
	case line == 0, strings.HasSuffix(problem, "expected key"), strings.HasSuffix(problem, "'-' indicator"):
		// yaml.v3 names no line here, or that of the enclosing collection.
		line = failingLine(content, read, err)
	case strings.Contains(problem, "expected ',' or"), strings.HasSuffix(problem, "node content"):
		line++ // It counts these from 0.
	}
	hint := "fix the YAML at or just above that line"
	switch {
	case strings.HasPrefix(problem, "unknown anchor"):
		// The parser quotes the name, which is often a password that starts with *.
		problem, hint = "an alias has no anchor", "quote a value that starts with *, or define the anchor above it"
	case isTemplate(content):
		hint = "if this is a template, point --file at plain YAML, such as the values that it is rendered from; otherwise " + hint
	case strings.Contains(problem, "tab character"), strings.Contains(problem, "cannot start any token"):
		hint = "indent with spaces, not tabs, and quote a value that starts with @, ` or %"
	case strings.Contains(problem, "UTF-8"), strings.Contains(problem, "control characters"):
		hint = "save the file as UTF-8, without control characters"
	}
	return s.errorf(s.fileLine(line), "invalid YAML: %s", problem).WithHint("%s", hint)
}

// failingLine returns the fewest lines of content that fail as the whole did.
func failingLine(content string, read int, whole error) int {
	line, end := 1, 0
	var candidates []int
	for text := range strings.Lines(content[:read]) {
		if end += len(text); end < read-readAhead {
			line++
		} else {
			candidates = append(candidates, end)
		}
	}
	return line + sort.Search(len(candidates)-1, func(i int) bool {
		err := decode(strings.NewReader(content[:candidates[i]]), func(*yaml.Node) {})
		// A cut through a bad character gives another message about it.
		return err != nil && (err.Error() == whole.Error() || strings.Contains(err.Error(), "UTF-8"))
	})
}

// isTemplate looks for {{ outside quotes and comments.
func isTemplate(content string) bool {
	for line := range strings.Lines(content) {
		if before, _, ok := strings.Cut(line, "{{"); ok && !strings.ContainsAny(before, `"'#`) {
			return true
		}
	}
	return false
}
