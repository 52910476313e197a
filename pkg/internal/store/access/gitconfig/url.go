package gitconfig

import (
	"cmp"
	"net/url"
	"path"
	"strings"
)

// Rewrite returns the URL that `git push` would use, after pushInsteadOf and insteadOf.
func (c *Config) Rewrite(remote string) string {
	for _, key := range []string{"pushinsteadof", "insteadof"} {
		var best entry
		for _, e := range c.entries {
			if e.section == "url" && e.key == key && len(e.value) > len(best.value) && strings.HasPrefix(remote, e.value) {
				best = e
			}
		}
		if best.value != "" {
			return best.subsection + remote[len(best.value):]
		}
	}
	return remote
}

// GetFor returns the value of section.<url>.key that fits u best, else that of section.key.
func (c *Config) GetFor(section, key string, u *url.URL) (value string, ok bool) {
	best := 0
	for _, e := range c.entries {
		if e.section != section || e.key != key {
			continue
		}
		if score := matchScore(e.subsection, u); score >= best {
			value, ok, best = e.value, true, score
		}
	}
	return value, ok
}

// ListFor returns every value of section.key that applies to u. An empty value clears those before it.
func (c *Config) ListFor(section, key string, u *url.URL) []string {
	var values []string
	for _, e := range c.entries {
		switch {
		case e.section != section || e.key != key || matchScore(e.subsection, u) < 0:
		case e.value == "":
			values = nil
		default:
			values = append(values, e.value)
		}
	}
	return values
}

// matchScore is negative where pattern does not apply to u, and otherwise grows with how exact it is.
func matchScore(pattern string, u *url.URL) int {
	if pattern == "" {
		return 0
	}
	if !strings.Contains(pattern, "://") {
		pattern = u.Scheme + "://" + pattern
	}
	p, err := url.Parse(pattern)
	if err != nil || p.Scheme != u.Scheme || Port(p) != Port(u) {
		return -1
	}
	labels := func(u *url.URL) string { return strings.ReplaceAll(strings.ToLower(u.Hostname()), ".", "/") }
	sameHost, _ := path.Match(labels(p), labels(u))
	prefix := strings.TrimSuffix(p.Path, "/")
	if !sameHost || !strings.HasPrefix(u.Path+"/", prefix+"/") || p.User != nil && p.User.Username() != u.User.Username() {
		return -1
	}
	return len(p.Hostname())<<20 + len(prefix)<<1 + min(len(p.User.Username()), 1)
}

// Port returns the port of an http or https URL, also where it is left out.
func Port(u *url.URL) string {
	if u.Scheme == "http" {
		return cmp.Or(u.Port(), "80")
	}
	return cmp.Or(u.Port(), "443")
}
