package access

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

const (
	mask = "***"
	// A shorter secret would garble every message, and give itself away by the gaps.
	minSecretLength = 4
	// maxSecrets bounds the list in a server whose helper keeps renewing a token.
	maxSecrets     = 256
	maxDetailLines = 20
)

// secrets are the credentials seen so far.
type secrets struct {
	mu     sync.Mutex
	values []string
}

func (s *secrets) add(values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		for _, form := range []string{value, url.QueryEscape(value)} {
			if len(form) >= minSecretLength && !slices.Contains(s.values, form) {
				s.values = append(s.values, form)
			}
		}
	}
	if len(s.values) > maxSecrets {
		s.values = slices.Delete(s.values, maxSecrets/2, maxSecrets*3/4)
	}
}

func (s *secrets) redact(text string) string {
	s.mu.Lock()
	// The longest go first, since one secret may hold another.
	values := slices.SortedFunc(slices.Values(s.values), func(a, b string) int { return len(b) - len(a) })
	s.mu.Unlock()
	for _, value := range values {
		text = strings.ReplaceAll(text, value, mask)
	}
	if !strings.Contains(text, "@") {
		return text
	}
	return regexp.MustCompile(`(?i)(https?://)[^/\s]+@|(://)[^/\s:]*:[^/\s]*@`).ReplaceAllString(text, "$1$2"+mask+"@")
}

// hideUserinfo masks whatever could be a credential in a URL that may not parse.
func hideUserinfo(raw string) string {
	start := 0
	if i := strings.Index(raw, "://"); i >= 0 && !strings.ContainsAny(raw[:i], ":@") {
		start = i + len("://")
	}
	if at := strings.LastIndexByte(raw, '@'); at >= start {
		raw = raw[:start] + mask + raw[at:]
	}
	if i := strings.IndexAny(raw, "?#"); i >= 0 {
		raw = raw[:i+1] + mask
	}
	return raw
}

// detailLines makes a remote's words fit to print: redacted, few, and without terminal escapes.
func (r *Remote) detailLines(text string) []string {
	var lines []string
	for line := range strings.Lines(r.Redact(printable(text))) {
		line = strings.TrimSpace(strings.TrimPrefix(line, "remote:"))
		if strings.Trim(line, "=@") != "" && len(lines) < maxDetailLines {
			lines = append(lines, "remote: "+line)
		}
	}
	return lines
}

func printable(text string) string {
	return strings.Map(func(c rune) rune {
		if c != '\n' && unicode.IsControl(c) {
			return -1
		}
		return c
	}, text)
}
