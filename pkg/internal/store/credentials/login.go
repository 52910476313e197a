// Package credentials finds the username and password for a git host over HTTP where git would: in the
// URL, in .netrc, from a credential helper or from the user. It keeps them out of messages.
// The tests of package transport cover it, by logging in.
package credentials

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"

	"portctl/pkg/internal/store/access"
	"portctl/pkg/internal/store/access/gitconfig"
	"portctl/pkg/internal/store/access/program"
)

// A username this long, with no real password beside it, may be a token, and is kept out of messages.
const minTokenLength = 16

// tokenShape matches the tokens of GitHub, GitLab, Gitea and Forgejo.
var tokenShape = regexp.MustCompile(`^(gh[opsur]_|github_pat_|glpat-|[0-9a-f]{40}$)`)

// Credential is a username and password for HTTP.
type Credential struct {
	Username, Password string
	// Origin says where it came from, for messages.
	Origin string
	// final is set on what the user gave for this run: no other identity may stand in for it.
	final bool
	// nameOnly is set on a URL's user name that has no password, and does not look like a token.
	nameOnly bool
	// attributes go back to git's helpers with the verdict. They are nil where it is none of their business.
	attributes []string
	approved   atomic.Bool
}

// Token returns the secret part, which some hosts take as the username.
func (c *Credential) Token() string {
	if c == nil || c.nameOnly {
		return ""
	}
	return c.secret()
}

// secret returns the part that must not be shown.
func (c *Credential) secret() string {
	if (c.Password == "" || c.Password == "x-oauth-basic") && len(c.Username) >= minTokenLength {
		return c.Username
	}
	return c.Password
}

// HeaderToken returns the token in an Authorization header, such as CI systems put in http.extraHeader.
func HeaderToken(header http.Header) string {
	if username, password, ok := (&http.Request{Header: header}).BasicAuth(); ok {
		return (&Credential{Username: username, Password: password}).Token()
	}
	_, token, _ := strings.Cut(header.Get("Authorization"), " ")
	return token
}

// Source finds a credential, or returns nil.
type Source func(context.Context) *Credential

// Finder makes the logins of one remote.
type Finder struct {
	Options access.Options
	Config  *gitconfig.Config
	// Host is the one that the user named, and not one that a redirect chose.
	Host string
	// Secrets learns of every credential that is found.
	Secrets *Secrets
	Logf    func(format string, args ...any)
}

// Login holds the credential for one host, and finds another when it is rejected.
type Login struct {
	*Finder
	url      *url.URL
	username string // "" lets a helper choose
	current  atomic.Pointer[Credential]
	// asking keeps concurrent requests from prompting twice.
	asking sync.Mutex
}

// NewLogin returns a login for u that has no credential yet.
func (f *Finder) NewLogin(u *url.URL) *Login {
	username, _ := f.Config.GetFor("credential", "username", u)
	return &Login{Finder: f, url: u, username: username}
}

// NamedLogin starts with what the user gave, so that the first request needs no 401.
// header is what goes with every request.
func (f *Finder) NamedLogin(u *url.URL, header http.Header) *Login {
	l := f.NewLogin(u)
	password, _ := u.User.Password()
	inURL := &Credential{Username: u.User.Username(), Password: password, Origin: "the credentials in the URL", final: password != ""}
	l.username = cmp.Or(f.Options.Username, u.User.Username(), l.username)
	l.remember(inURL)
	switch {
	case f.Options.Token != "":
		l.use(&Credential{Username: l.tokenUser(), Password: f.Options.Token, Origin: "the token", final: true})
	case inURL.nameOnly && header.Get("Authorization") != "":
		// A name, such as the organization in Azure's URLs, must not replace the header.
	case u.User != nil:
		l.use(inURL)
	}
	return l
}

// tokenUser is the username that goes with a token. Most hosts ignore it.
func (l *Login) tokenUser() string {
	switch host := strings.ToLower(l.url.Hostname()); {
	case l.username != "":
		return l.username
	case host == "bitbucket.org":
		return "x-token-auth"
	case strings.Contains(host, "gitlab"):
		return "oauth2"
	}
	return "x-access-token"
}

// remember keeps a credential out of messages, and notes whether it only repeats the URL's user name.
func (l *Login) remember(c *Credential) {
	c.nameOnly = c.Password == "" && c.Username == l.url.User.Username() && !tokenShape.MatchString(c.Username)
	if c.secret() != "" {
		l.Secrets.Add(c.secret(), base64.StdEncoding.EncodeToString([]byte(c.Username+":"+c.Password)))
	}
}

func (l *Login) use(c *Credential) {
	l.remember(c)
	l.current.Store(c)
}

// storedSources are those that need no answer from the user.
func (l *Login) storedSources() []Source { return []Source{l.fromNetrc, l.fromHelpers} }

// Sources returns where to look after a 401, in order.
func (l *Login) Sources() []Source { return append(l.storedSources(), l.fromUser) }

// Current returns the credential to send, or nil.
func (l *Login) Current() *Credential { return l.current.Load() }

// StoredToken returns a token that git has stored for the host, or "". It asks the user nothing.
func (l *Login) StoredToken(ctx context.Context) string {
	for _, find := range l.storedSources() {
		c := find(ctx)
		if c == nil {
			continue
		}
		if l.remember(c); c.Token() != "" {
			return c.Token()
		}
	}
	return ""
}

// Replace moves on from a rejected credential (nil for none) to one from the remaining sources.
// It reports whether to try again.
func (l *Login) Replace(ctx context.Context, rejected *Credential, remaining *[]Source) bool {
	l.asking.Lock()
	defer l.asking.Unlock()
	if l.current.Load() != rejected {
		return true // another request has already moved on
	}
	if rejected != nil && rejected.final {
		return false
	}
	l.tellHelpers(ctx, "erase", rejected)
	for len(*remaining) > 0 {
		c := (*remaining)[0](ctx)
		*remaining = (*remaining)[1:]
		if c != nil && (rejected == nil || c.Username != rejected.Username || c.Password != rejected.Password) {
			l.use(c)
			l.Logf("using %s", c.Origin)
			return true
		}
	}
	return false
}

// Approve lets the helpers keep a credential that worked.
func (l *Login) Approve(ctx context.Context, c *Credential) {
	if c != nil && !c.approved.Swap(true) {
		l.tellHelpers(ctx, "store", c)
	}
}

// fromUser asks git's askpass program, or else the terminal.
func (l *Login) fromUser(ctx context.Context) *Credential {
	c := &Credential{Username: l.username, Origin: "the password that was entered"}
	place := l.url.Scheme + "://" + l.url.Host
	askpass := cmp.Or(os.Getenv("GIT_ASKPASS"), l.Config.Get("core", "askpass"), os.Getenv("SSH_ASKPASS"))
	var err error
	switch {
	case askpass != "":
		c.Origin = "the credentials from " + askpass
		if c.Username == "" {
			c.Username, err = program.Ask(ctx, askpass, "Username for '"+place+"': ")
		}
		if err == nil {
			c.Password, err = program.Ask(ctx, askpass, "Password for '"+l.url.Scheme+"://"+url.User(c.Username).String()+"@"+l.url.Host+"': ")
		}
	case l.Options.Prompt != nil && gitconfig.IsTrue(cmp.Or(os.Getenv("GIT_TERMINAL_PROMPT"), "1")):
		c.Username = l.tokenUser()
		c.Password, err = l.Options.Prompt("Token or password for " + place + ": ")
	}
	if err != nil {
		l.Logf("cannot ask for credentials: %v", err)
	}
	if err != nil || c.Token() == "" {
		return nil
	}
	c.attributes = []string{"username=" + c.Username, "password=" + c.Password}
	return c
}
