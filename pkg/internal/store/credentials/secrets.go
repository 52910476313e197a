package credentials

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const (
	mask = "***"
	// A shorter secret would garble every message, and give itself away by the gaps.
	minSecretLength = 4
	// maxSecrets bounds the list in a server whose helper keeps renewing a token.
	maxSecrets = 256
)

// Secrets are the credentials seen so far.
type Secrets struct {
	mu     sync.Mutex
	values []string
}

// Add notes more secrets.
func (s *Secrets) Add(values ...string) {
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

// Redact masks the secrets in text, and the credentials of any URL.
func (s *Secrets) Redact(text string) string {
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

// HideUserinfo masks whatever could be a credential in a URL that may not parse.
func HideUserinfo(raw string) string {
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
