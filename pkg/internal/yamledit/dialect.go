package yamledit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"
)

var (
	// version12 matches a directive, which only other directives and comments part from its "---".
	version12 = regexp.MustCompile(`((?:^\x{feff}?|[\r\n])%YAML[ \t]+1\.)2((?:[ \t][^\r\n]*)?[\r\n](?:\s|[#%][^\r\n]*[\r\n])*---)`)
	// jsonEscape matches an escaped backslash, and the two escapes that only JSON has.
	jsonEscape = regexp.MustCompile(`\\[\\/]|(?i)\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}`)
)

// forParser spells content as yaml.v3 takes it, with the same values on the same lines.
func forParser(content string, isJSON bool) string {
	switch {
	case isJSON && strings.Contains(content, `\`):
		return jsonEscape.ReplaceAllStringFunc(content, func(escape string) string {
			var char string
			_ = json.Unmarshal([]byte(`"`+escape+`"`), &char) // The pattern admits only valid ones.
			return fmt.Sprintf(`\U%08x`, []rune(char)[0])
		})
	case strings.Contains(content, "%YAML"):
		// The parser reads 1.2, but takes no directive that says so.
		return version12.ReplaceAllString(content, "${1}1${2}")
	}
	return content
}

func hasJSONName(name string) bool { return strings.EqualFold(path.Ext(name), ".json") }

// isJSONFile reports whether data is a JSON object or array. Without a string, as in {}, it is as
// much YAML, and the name decides.
func isJSONFile(name string, data []byte) bool {
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte(bom)))
	return len(data) > 0 && (data[0] == '{' || data[0] == '[') && (hasJSONName(name) || bytes.ContainsRune(data, '"')) && json.Valid(data)
}

// isJSONOrBlank also takes a file whose only document was removed.
func (t text) isJSONOrBlank() bool {
	start := t.skipSpace(t.first())
	return start == len(t) || json.Valid([]byte(t[start:]))
}
