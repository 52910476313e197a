package access

import (
	"regexp"
	"strings"
	"unicode"
)

var terminalCodes = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(\a|\x1b\\))`)

// Printable takes terminal escapes and control characters, but for line feeds, out of a host's text.
func Printable(text string) string {
	return strings.Map(func(c rune) rune {
		switch {
		case c == '\t':
			return ' '
		case c == '\n', unicode.IsGraphic(c):
			return c
		}
		return -1
	}, terminalCodes.ReplaceAllString(text, ""))
}
