package forge

import (
	"regexp"
	"strings"
	"unicode"
)

// The smallest limits among the forges, in characters, less some room.
const (
	maxTitle = 240
	maxBody  = 60000
)

// plainTitle returns one line in which @name notifies nobody.
func plainTitle(title string) string {
	const wordJoiner = "\u2060"
	title = regexp.MustCompile(`\B@`).ReplaceAllString(oneLine(title), "@"+wordJoiner)
	return shorten(title, maxTitle)
}

// plainBody returns a code block, in which no forge sees markup, mentions or issue references.
func plainBody(body string) string {
	lines := strings.Split(shorten(strings.TrimSpace(body), maxBody), "\n")
	for i, line := range lines {
		line = strings.Map(func(c rune) rune {
			if c != '\t' && unicode.IsControl(c) {
				return -1
			}
			return c
		}, line)
		// GitLab finds quick actions by pattern, and not every version knows every kind of fence.
		if strings.HasPrefix(line, "/") {
			line = " " + line
		}
		lines[i] = line
	}
	if body = strings.Join(lines, "\n"); body == "" {
		return ""
	}
	longest := 2
	for _, run := range strings.FieldsFunc(body, func(c rune) bool { return c != '`' }) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + body + "\n" + fence
}

func isUnprintable(c rune) bool { return unicode.IsSpace(c) || unicode.IsControl(c) }

func oneLine(text string) string { return strings.Join(strings.FieldsFunc(text, isUnprintable), " ") }

func shorten(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit-1]) + "…"
	}
	return text
}
