package yamledit

import (
	"fmt"
	"strings"
	"unicode"
)

// canBePlain reports whether YAML 1.1 and 1.2 both read s without quotes as that string. It errs
// on the side of quotes.
func canBePlain(s string, inFlow bool) bool {
	switch {
	case s == "", isKeyword(s), isNumeric(s), !isPrintable(s):
		return false
	case strings.IndexByte("-?:,[]{}#&*!|>'\"%@` ", s[0]) >= 0, strings.HasPrefix(s, "..."):
		return false
	case strings.HasSuffix(s, ":"), strings.HasSuffix(s, " "), strings.Contains(s, ": "), strings.Contains(s, " #"):
		return false
	}
	return !inFlow || !strings.ContainsAny(s, ",?[]{}")
}

func isKeyword(s string) bool {
	if len(s) > len("false") {
		return false
	}
	switch strings.ToLower(s) {
	case "y", "n", "yes", "no", "on", "off", "true", "false", "null", "~", "=", "<<", ".inf", "+.inf", ".nan":
		return true
	}
	return false
}

// isNumeric reports whether s might be a number in some base, or a date or time.
func isNumeric(s string) bool {
	return strings.IndexByte("0123456789+.", s[0]) >= 0 && strings.Trim(s, "0123456789abcdefABCDEFoOxXtTzZ_.,:+- ") == ""
}

func isPrintable(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return !unicode.IsPrint(r) })
}

// quote returns s in single quotes if they are wanted and can hold it, else in double quotes with
// only the escapes that JSON knows too.
func quote(s string, want style) string {
	if want == singleQuoted && isPrintable(s) {
		return "'" + strings.ReplaceAll(s, "'", "''") + "'"
	}
	var b strings.Builder
	b.WriteByte('"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case r == '\n':
			b.WriteString(`\n`)
		case r <= 0xffff && !unicode.IsPrint(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
	}
	b.WriteByte('"')
	return b.String()
}
