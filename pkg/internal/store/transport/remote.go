// Package transport reaches a git remote the way `git push` would for this user: it verifies the
// other side, logs in with what the packages credentials and sshkeys find, and starts a service there.
// It knows nothing else of git's protocol.
package transport

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"unicode"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/access"
	"portctl/pkg/internal/store/access/gitconfig"
	"portctl/pkg/internal/store/credentials"
)

// Stream is a running git service.
type Stream interface {
	io.ReadWriter
	// CloseWrite ends the service's input.
	CloseWrite() error
	Close() error
	// Explain adds what the remote said to an error of this stream: a missing repo, denied access.
	Explain(err error) error
}

// Remote is one repo on a git host or on this machine. It is safe for concurrent use.
type Remote struct {
	options access.Options
	config  *gitconfig.Config
	at      endpoint
	secrets credentials.Secrets
	logins  *credentials.Finder
	// answered is set once the host has spoken, after which its absence is an outage and no typo.
	answered atomic.Bool
	// lifetime ends with Close, and every connection and helper with it.
	lifetime context.Context
	end      context.CancelFunc

	// At most one of these is set; a local path has neither.
	http *httpRemote
	ssh  *sshRemote
}

// Open prepares to reach a URL (ssh, scp-style, https, http or file) or a path. It uses no network.
func Open(url string, o access.Options) (*Remote, error) {
	config, err := gitconfig.Load()
	if err != nil {
		return nil, err
	}
	o.Token = strings.TrimSpace(strings.TrimPrefix(o.Token, "\ufeff"))
	if strings.ContainsFunc(o.Token+o.Username, unicode.IsControl) {
		return nil, fault.New(fault.Usage, "the token or username holds a line break or another control character").
			WithHint("the token file must hold the token alone, on one line, in UTF-8")
	}
	r := &Remote{options: o, config: config}
	if r.at, err = parseEndpoint(config.Rewrite(strings.TrimSpace(url))); err != nil {
		return nil, err
	}
	r.secrets.Add(o.Token)
	r.logins = &credentials.Finder{Options: o, Config: config, Host: r.at.host, Secrets: &r.secrets, Logf: r.logf}
	r.lifetime, r.end = context.WithCancel(context.Background())
	switch r.at.scheme {
	case "http", "https":
		r.http, err = newHTTPRemote(r)
	case "ssh":
		r.ssh = newSSHRemote(r)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// String returns the URL without its credentials.
func (r *Remote) String() string { return r.at.display }

// Redact removes from text every credential that r knows, and those in URLs.
func (r *Remote) Redact(text string) string { return r.secrets.Redact(text) }

// Quote makes a host's text safe to print: no credentials, no control characters, and only its last lines.
func (r *Remote) Quote(text string) []string {
	const maxLines, maxRunes = 30, 500
	var lines []string
	for _, line := range strings.FieldsFunc(text, func(c rune) bool { return c == '\n' || c == '\r' }) {
		line = strings.TrimSpace(strings.TrimPrefix(r.Redact(access.Printable(line)), "remote:"))
		if strings.Trim(line, "=@") != "" { // not the frame of a banner
			lines = append(lines, fmt.Sprintf("remote: %.*s", maxRunes, line))
		}
	}
	return lines[max(0, len(lines)-maxLines):]
}

// IsHTTP reports whether to use Do rather than Start.
func (r *Remote) IsHTTP() bool { return r.http != nil }

// Do sends a request to the repo's URL plus suffix, such as "/info/refs?service=git-upload-pack".
// It follows redirects and answers a 401 with credentials; otherwise it never repeats a request.
// A final 401, 403, 404 or 407 is an error, and any other status a response.
func (r *Remote) Do(ctx context.Context, method, suffix string, header http.Header, body []byte) (*http.Response, error) {
	if r.http == nil {
		return nil, errors.New("transport: Do needs an http remote")
	}
	return r.http.do(ctx, request{method, suffix, header, body})
}

// Start runs git-upload-pack or git-receive-pack on the repo, with protocol ("version=2" or "") as
// GIT_PROTOCOL. Cancelling ctx ends the stream. A call may wait until an earlier stream has been read from.
func (r *Remote) Start(ctx context.Context, service, protocol string) (Stream, error) {
	switch {
	case r.http != nil:
		return nil, errors.New("transport: Start needs an ssh or local remote")
	case ctx.Err() != nil:
		return nil, r.unreachable(ctx.Err())
	case r.ssh != nil:
		return r.ssh.start(ctx, service, protocol)
	}
	return r.startLocal(ctx, service, protocol)
}

// Close drops the connections. Callers close their streams themselves.
func (r *Remote) Close() error {
	if r.http != nil {
		r.http.named.transport.CloseIdleConnections()
		r.http.site.Load().transport.CloseIdleConnections()
	}
	r.end()
	return nil
}

// Location returns where the repo is: "ssh", "https", "http" or "file", the host with any port, and
// the path. An alias from ssh_config gives the name that it stands for.
func (r *Remote) Location() (scheme, host, path string) {
	return r.at.scheme, joinHost(r.hostName(), r.at.port), r.at.path
}

func (r *Remote) hostName() string {
	if r.ssh != nil && net.ParseIP(r.ssh.host.Name) == nil {
		return r.ssh.host.Name
	}
	return r.at.host
}

func (r *Remote) logf(format string, args ...any) {
	if r.options.Verbose != nil {
		r.options.Verbose("%s", r.Redact(fmt.Sprintf(format, args...)))
	}
}

// GitUser returns the author that git would use in the current directory. Either part may be "".
func (r *Remote) GitUser() (name, email string) {
	config := r.config
	return cmp.Or(os.Getenv("GIT_AUTHOR_NAME"), config.Get("author", "name"), config.Get("user", "name")),
		cmp.Or(os.Getenv("GIT_AUTHOR_EMAIL"), config.Get("author", "email"), config.Get("user", "email"), os.Getenv("EMAIL"))
}
