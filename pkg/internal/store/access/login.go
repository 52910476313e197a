package access

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"portctl/pkg/internal/store/access/gitconfig"
)

// A username this long, with no real password beside it, is taken for a token.
const minTokenLength = 16

// credential is a username and password for HTTP.
type credential struct {
	username, password string
	// origin says where it came from, for messages.
	origin string
	// final is set on what the user gave for this run: no other identity may stand in for it.
	final bool
	// attributes go back to git's helpers with the verdict. They are nil where it is none of their business.
	attributes []string
	approved   atomic.Bool
}

// token returns the secret part, which some hosts take as the username.
func (c *credential) token() string {
	switch {
	case c == nil:
		return ""
	case (c.password == "" || c.password == "x-oauth-basic") && len(c.username) >= minTokenLength:
		return c.username
	}
	return c.password
}

// source finds a credential, or returns nil.
type source func(context.Context) *credential

// login holds the credential for one host, and finds another when it is rejected.
type login struct {
	*Remote
	url      *url.URL
	username string // "" lets a helper choose
	current  atomic.Pointer[credential]
	// asking keeps concurrent requests from prompting twice.
	asking sync.Mutex
}

func (r *Remote) newLogin(u *url.URL) *login {
	username, _ := r.config.GetFor("credential", "username", u)
	return &login{Remote: r, url: u, username: username}
}

// namedLogin starts with what the user gave, so that the first request needs no 401.
func (r *Remote) namedLogin() *login {
	l := r.newLogin(r.at.url)
	password, _ := r.at.url.User.Password()
	inURL := &credential{username: r.at.user, password: password, origin: "the credentials in the URL", final: password != ""}
	r.remember(inURL)
	l.username = cmp.Or(r.options.Username, r.at.user, l.username)
	switch {
	case r.options.Token != "":
		l.use(&credential{username: l.tokenUser(), password: r.options.Token, origin: "the token", final: true})
	case r.at.url.User != nil:
		l.use(inURL)
	}
	return l
}

// tokenUser is the username that goes with a token. Most hosts ignore it.
func (l *login) tokenUser() string {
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

func (r *Remote) remember(c *credential) {
	if c.token() != "" {
		r.secrets.add(c.token(), base64.StdEncoding.EncodeToString([]byte(c.username+":"+c.password)))
	}
}

func (l *login) use(c *credential) {
	l.remember(c)
	l.current.Store(c)
}

// storedSources are those that need no answer from the user.
func (l *login) storedSources() []source { return []source{l.fromNetrc, l.fromHelpers} }

func (l *login) sources() []source { return append(l.storedSources(), l.fromUser) }

// replace moves on from a rejected credential (nil for none) to one from the remaining sources.
// It reports whether to try again.
func (l *login) replace(ctx context.Context, rejected *credential, remaining *[]source) bool {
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
		if c != nil && (rejected == nil || c.username != rejected.username || c.password != rejected.password) {
			l.use(c)
			l.logf("using %s", c.origin)
			return true
		}
	}
	return false
}

// approve lets the helpers keep a credential that worked.
func (l *login) approve(ctx context.Context, c *credential) {
	if c != nil && !c.approved.Swap(true) {
		l.tellHelpers(ctx, "store", c)
	}
}

// fromUser asks git's askpass program, or else the terminal.
func (l *login) fromUser(ctx context.Context) *credential {
	c := &credential{username: l.username, origin: "the password that was entered"}
	place := l.url.Scheme + "://" + l.url.Host
	program := cmp.Or(os.Getenv("GIT_ASKPASS"), l.config.Get("core", "askpass"), os.Getenv("SSH_ASKPASS"))
	var err error
	switch {
	case program != "":
		c.origin = "the credentials from " + program
		if c.username == "" {
			c.username, err = askProgram(ctx, program, "Username for '"+place+"': ")
		}
		if err == nil {
			c.password, err = askProgram(ctx, program, "Password for '"+l.url.Scheme+"://"+url.User(c.username).String()+"@"+l.url.Host+"': ")
		}
	case l.options.Prompt != nil && gitconfig.IsTrue(cmp.Or(os.Getenv("GIT_TERMINAL_PROMPT"), "1")):
		c.username = l.tokenUser()
		c.password, err = l.options.Prompt("Token or password for " + place + ": ")
	}
	if err != nil {
		l.logf("cannot ask for credentials: %v", err)
	}
	if err != nil || c.token() == "" {
		return nil
	}
	c.attributes = []string{"username=" + c.username, "password=" + c.password}
	return c
}
