package forge

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"portctl/pkg/internal/fault"
	at "portctl/pkg/internal/testkit/accesstest"
)

func config(remote, kind, api string) Config {
	u, _ := url.Parse(remote)
	return Config{Kind: kind, APIURL: api, Scheme: u.Scheme, Host: u.Host, Path: u.Path, Token: token,
		Client: func(string) (*http.Client, error) { return nil, nil }}
}

func TestWhereTheTokenGoes(t *testing.T) {
	for _, c := range []struct{ remote, kind, api, want string }{
		{"https://github.com/a/b.git", "", "", "https://api.github.com/repos/a/b/pulls"},
		{"ssh://ssh.github.com:443/a/b", "", "", "https://api.github.com/repos/a/b/pulls"},
		{"https://corp.ghe.com/a/b", "", "", "https://api.corp.ghe.com/repos/a/b/pulls"},
		{"https://github.com.example.org/a/b/", "", "", "https://github.com.example.org/api/v3/repos/a/b/pulls"},
		{"ssh://git.example.com:2222/a/b", "GitHub", "", "https://git.example.com/api/v3/repos/a/b/pulls"},
		{"https://git.example.com/a/b", "github", "https://api.example.com/", "https://api.example.com/repos/a/b/pulls"},
		{"ssh://altssh.gitlab.com:443/a/b/c.git", "", "", "https://gitlab.com/api/v4/projects/a%2Fb%2Fc/merge_requests"},
		{"https://example.com/lab/a/b", "", "https://example.com/lab/api/v4", "https://example.com/lab/api/v4/projects/a%2Fb/merge_requests"},
		{"ssh://example.com/lab/b", "gitlab", "https://example.com/lab", "https://example.com/lab/api/v4/projects/lab%2Fb/merge_requests"},
		{"https://example.com/lab/a/b", "gitlab", "https://example.com/lab", "https://example.com/lab/api/v4/projects/a%2Fb/merge_requests"},
		{"https://codeberg.org/a/b", "", "", "https://codeberg.org/api/v1/repos/a/b/pulls"},
		{"http://127.0.0.1:3000/x/git/a/b.git", "forgejo", "", "http://127.0.0.1:3000/x/git/api/v1/repos/a/b/pulls"},
		{"ssh://[::1]:2222/a/b", "gitea", "", "https://[::1]/api/v1/repos/a/b/pulls"},
		{"file:///srv/a/b.git", "", "https://example.com/api/v1", "https://example.com/api/v1/repos/a/b/pulls"},
	} {
		f, err := New(config(c.remote, c.kind, c.api))
		at.Check(t, err)
		if got := f.api + f.dialect.collection(); got != c.want {
			t.Errorf("%s: got %s, want %s", c.remote, got, c.want)
		}
	}
}

func TestUsageErrors(t *testing.T) {
	noToken := config("https://github.com/a/b", "", "")
	noToken.Token = ""
	for phrase, c := range map[string]Config{
		"which forge":     config("https://git.example.com/a/b", "", ""),
		"unknown forge":   config("https://github.com/a/b", "bitbucket", ""),
		"owner and name":  config("https://github.com/a", "", ""),
		"has no API":      config("file:///a/b", "gitea", ""),
		"not a plain URL": config("https://github.com/a/b", "", "https://"+token+"@example.com"),
		"needs a token":   noToken,
	} {
		_, err := New(c)
		if at.WantError(t, err, phrase); fault.From(err).Kind != fault.Usage || strings.Contains(at.Shown(err), token) {
			t.Errorf("kind %v: %s", fault.From(err).Kind, at.Shown(err))
		}
	}
}
