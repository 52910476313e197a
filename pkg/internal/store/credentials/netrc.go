package credentials

import (
	"cmp"
	"context"
	"os"
	"regexp"
	"strconv"
	"strings"

	"portctl/pkg/internal/store/access/userfile"
)

// fromNetrc returns the first entry of ~/.netrc for the host, else its default entry.
func (l *Login) fromNetrc(context.Context) *Credential {
	data, err := userfile.Read(cmp.Or(os.Getenv("NETRC"), userfile.Expand("~/.netrc")))
	if err != nil {
		data, _ = userfile.Read(userfile.Expand("~/_netrc"))
	}
	for _, e := range parseNetrc(string(data)) {
		// The default entry is not for a host that a redirect chose.
		applies := strings.EqualFold(e.machine, l.url.Hostname()) || e.isDefault && l.url.Hostname() == l.Host
		if applies && (l.username == "" || e.login == "" || e.login == l.username) {
			return &Credential{Username: cmp.Or(e.login, l.tokenUser()), Password: e.password, Origin: "the credentials in .netrc"}
		}
	}
	return nil
}

type netrcEntry struct {
	machine, login, password string
	isDefault                bool
}

func parseNetrc(text string) []netrcEntry {
	entries := []netrcEntry{{}}
	words := netrcWords(text)
	for i := 0; i < len(words); i++ {
		if words[i] == "default" || words[i] == "machine" {
			entries = append(entries, netrcEntry{isDefault: words[i] == "default"})
		}
		last := &entries[len(entries)-1]
		if field := map[string]*string{"machine": &last.machine, "login": &last.login, "password": &last.password}[words[i]]; field != nil && i+1 < len(words) {
			i++
			*field = words[i]
		}
	}
	return entries[1:]
}

// netrcWords leaves out comments and macros, and unquotes.
func netrcWords(text string) []string {
	var words []string
	word, inMacro := regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\S+`), false
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		inMacro = line != "" && (inMacro || strings.HasPrefix(line, "macdef"))
		if inMacro || strings.HasPrefix(line, "#") {
			continue
		}
		for _, w := range word.FindAllString(line, -1) {
			if unquoted, err := strconv.Unquote(w); err == nil && w[0] == '"' {
				w = unquoted
			}
			words = append(words, w)
		}
	}
	return words
}
