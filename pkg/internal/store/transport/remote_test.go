package transport

import (
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/access"
	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

const token = "ghp_s3cret-token-value"

func open(t *testing.T, url string, o access.Options) *Remote {
	t.Helper()
	r, err := Open(url, o)
	at.Check(t, err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// wantPermanent requires an error that says nothing was done, and that no other try would fix.
func wantPermanent(t *testing.T, err error, phrases ...string) {
	t.Helper()
	at.WantError(t, err, phrases...)
	if Temporary(err) || !NotSent(err) {
		t.Errorf("%v: temporary %v, not sent %v", err, Temporary(err), NotSent(err))
	}
	if strings.Contains(at.Shown(err), token) {
		t.Errorf("the token is in: %s", at.Shown(err))
	}
}

func TestURLs(t *testing.T) {
	gittest.Home(t)
	at.Write(t, ".gitconfig", "[url \"https://u:"+token+"@example.com/\"]\ninsteadOf = ex:")
	at.Write(t, ".ssh/config", "Host work\nHostName git.example.com\nHost pinned.example.com\nHostName 192.0.2.1")
	for url, want := range map[string]string{
		"https://u:" + token + "@example.com:8443/a/b.git": "https example.com:8443 /a/b.git https://example.com:8443/a/b.git",
		"https://" + token + "@example.com/a":              "https example.com /a https://example.com/a",
		"ex:a/b\r\n":                                       "https example.com /a/b https://example.com/a/b",
		"ssh://git:" + token + "@example.com:2222/a/b":     "ssh example.com:2222 /a/b ssh://git@example.com:2222/a/b",
		"git+ssh://[::1]/~me/a":                            "ssh [::1] ~me/a git+ssh://[::1]/~me/a",
		"git@example.com:a/b.git":                          "ssh example.com a/b.git git@example.com:a/b.git",
		"git@[::1]:a":                                      "ssh [::1] a git@[::1]:a",
		"[git@example.com:23]:a":                           "ssh example.com:23 a [git@example.com:23]:a",
		"work:a/b":                                         "ssh git.example.com a/b work:a/b",
		"pinned.example.com:a/b":                           "ssh pinned.example.com a/b pinned.example.com:a/b",
		"file:///srv/my%20repo":                            "file  /srv/my repo file:///srv/my%20repo",
		"./a:b@2":                                          "file  ./a:b@2 ./a:b@2",
	} {
		r := open(t, url, access.Options{})
		scheme, host, path := r.Location()
		if got := fmt.Sprint(scheme, " ", host, " ", path, " ", r); got != want {
			t.Errorf("%q: got %q, want %q", url, got, want)
		}
	}
}

func TestBadURLsAreRefusedWithoutTheirCredentials(t *testing.T) {
	gittest.Home(t)
	for _, url := range []string{
		"", "-repo", "ssh://-host/a", "ssh://-user@host/a", "git@-host:a", "host:-path", "host:", "https:///a", "git://host/a", "ext::program",
		"ssh://a;b/c", "host:a\nb", "https://host:0/a", "https://host:65536/a", "https://u%0Av@host/a",
		"https://u:" + token + "%zz@host/a", "https://u:a/" + token + "@host/a", "https://u:12/" + token + "@host/a",
		"https://u:a@b/" + token + "@host/a", "https://a/" + token + "@host/a", "https://u:" + token + "#@host/a", "https://u:" + token + " @host/a", "htps://u:" + token + "@host/a",
		"https:/u:" + token + "@host/a", "https//u:" + token + "@host/a", "u:" + token + "@host/a", "https://host/a?token=" + token,
	} {
		_, err := Open(url, access.Options{})
		at.WantError(t, err, "cannot use the repo")
		if fault.From(err).Kind != fault.Usage || strings.Contains(at.Shown(err), token) {
			t.Errorf("%q: kind %v: %s", url, fault.From(err).Kind, at.Shown(err))
		}
	}
	_, err := Open("https://example.com/a", access.Options{Token: "two\nlines"})
	at.WantError(t, err, "line break")
}

func TestRedact(t *testing.T) {
	gittest.Home(t)
	r := open(t, "https://me:p%40ss%2Fword@example.com/a", access.Options{Token: token})
	got := r.Redact("me " + token + " p@ss/word p%40ss%2Fword bWU6cEBzcy93b3Jk https://other@example.org/x ssh://git@example.org/x socks5://u:v@proxy")
	if want := "me *** *** *** *** https://***@example.org/x ssh://git@example.org/x socks5://***@proxy"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestUnknownHostIsATypoUntilItHasAnswered(t *testing.T) {
	gittest.Home(t)
	r := open(t, "https://git.example.com/a", access.Options{})
	lookup := &net.OpError{Op: "dial", Err: &net.DNSError{Name: "git.example.com", IsNotFound: true}}
	wantPermanent(t, r.unreachable(lookup), "unknown host git.example.com")
	r.answered.Store(true)
	if err := r.unreachable(lookup); !Temporary(err) || !NotSent(err) {
		t.Errorf("%v is not worth another try", err)
	}
}

func TestPlainErrors(t *testing.T) {
	for err, want := range map[error]bool{io.EOF: true, io.ErrUnexpectedEOF: true, context.DeadlineExceeded: true, context.Canceled: false, nil: false} {
		if Temporary(err) != want || NotSent(err) {
			t.Errorf("%v: temporary %v, not sent %v", err, Temporary(err), NotSent(err))
		}
	}
}

func TestGitUser(t *testing.T) {
	gittest.Home(t)
	t.Setenv("PATH", "")
	want := func(want string) {
		t.Helper()
		r, err := Open("repo.git", access.Options{})
		at.Check(t, err)
		defer r.Close()
		if name, email := r.GitUser(); name+"|"+email != want {
			t.Errorf("got %s|%s, want %s", name, email, want)
		}
	}
	want("|")
	at.Write(t, ".gitconfig", "[user]\nname = Test\nemail = test@example.com")
	want("Test|test@example.com")
	at.Write(t, ".git/config", "[user]\nemail = checkout@example.com")
	t.Setenv("GIT_AUTHOR_NAME", "Job")
	want("Job|checkout@example.com")
}

func TestQuoteCleansAServersText(t *testing.T) {
	gittest.Home(t)
	r := open(t, "https://user:s3cr3t-token@example.com/repo.git", access.Options{})
	got := r.Quote("\x1b[1;31mno\x1b[0m\x00\r\n\nremote: ====\nremote: \x1b]0;title\a\u202eway\ts3cr3t-\x07token \u009b\n")
	if len(got) != 2 || got[0] != "remote: no" || !strings.HasPrefix(got[1], "remote: way ") || strings.Contains(got[1], "s3cr3t") {
		t.Errorf("got %q", got)
	}
}
