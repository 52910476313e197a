package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"

	"golang.org/x/net/http/httpguts"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/access/gitconfig"
	"portctl/pkg/internal/store/credentials"
)

const (
	maxRedirects = 10
	maxErrorBody = 4 << 10
	// Some hosts serve git's protocol only to a client whose name starts like this.
	userAgent = "git/2.0 (portctl)"
)

type request struct {
	method, suffix string
	header         http.Header
	body           []byte
}

// httpRemote reaches a repo over http or https.
type httpRemote struct {
	*Remote
	// site is where the repo was last found.
	site atomic.Pointer[site]
	// named is the site that the user gave.
	named *site
}

// site is a repo's URL with the credentials that may go there.
type site struct {
	base   *url.URL
	header http.Header
	login  *credentials.Login
	// transport has the proxy and TLS settings for this host.
	transport *http.Transport
}

func newHTTPRemote(r *Remote) (*httpRemote, error) {
	transport, err := r.newTransport(r.at.url)
	if err != nil {
		return nil, err
	}
	base := *r.at.url
	base.User = nil
	h := &httpRemote{Remote: r}
	header := r.extraHeaders()
	h.named = &site{base: &base, header: header, login: r.logins.NamedLogin(r.at.url, header), transport: transport}
	h.site.Store(h.named)
	return h, nil
}

func (r *Remote) extraHeaders() http.Header {
	header := http.Header{}
	for _, line := range r.config.ListFor("http", "extraheader", r.at.url) {
		name, value, _ := strings.Cut(line, ":")
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
			r.logf("skipping an http.extraHeader that is not a valid header")
			continue
		}
		header.Add(name, value)
		r.secrets.Add(value[strings.LastIndexByte(value, ' ')+1:])
	}
	r.secrets.Add(credentials.HeaderToken(header))
	return header
}

func (h *httpRemote) do(ctx context.Context, req request) (*http.Response, error) {
	at := h.site.Load()
	sources := at.login.Sources()
	for redirects := 0; ; {
		used := at.login.Current()
		resp, err := h.send(ctx, at, used, req)
		if err != nil {
			return nil, err
		}
		switch resp.StatusCode {
		case http.StatusMovedPermanently, http.StatusFound, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
			drain(resp)
			if redirects++; redirects > maxRedirects {
				return nil, h.refuse("%s redirects in a loop", h).WithHint("check the URL in --repo")
			}
			if at, err = h.follow(at, resp, req.suffix); err != nil {
				return nil, err
			}
			sources = at.login.Sources()
		case http.StatusUnauthorized:
			if err := h.signIn(ctx, at, used, &sources, drain(resp)); err != nil {
				return nil, err
			}
		case http.StatusForbidden:
			return nil, h.denied().WithDetails(h.Quote(drain(resp))...)
		case http.StatusNotFound:
			return nil, h.missingRepo().WithDetails(h.Quote(drain(resp))...)
		case http.StatusProxyAuthRequired:
			drain(resp)
			return nil, h.proxyRefused(resp)
		default:
			if resp.StatusCode == http.StatusOK {
				h.site.Store(at)
				at.login.Approve(ctx, used)
			}
			resp.Body = &responseBody{resp.Body, h.Remote}
			return resp, nil
		}
	}
}

// signIn finds the credential to try after a 401, or explains why there is none.
func (h *httpRemote) signIn(ctx context.Context, at *site, used *credentials.Credential, sources *[]credentials.Source, said string) error {
	if err := h.requireEncryption(at.base); err != nil {
		return err
	}
	found := make(chan bool, 1)
	// A user who is still signing in outlasts this request, and serves the next.
	go func() { found <- at.login.Replace(h.lifetime, used, sources) }()
	select {
	case <-ctx.Done():
		return h.unreachable(ctx.Err())
	case ok := <-found:
		if !ok {
			return h.unauthorized(at, used).WithDetails(h.Quote(said)...)
		}
		return nil
	}
}

// send makes one exchange.
func (h *httpRemote) send(ctx context.Context, at *site, c *credentials.Credential, r request) (*http.Response, error) {
	if c != nil || len(at.header) > 0 {
		if err := h.requireEncryption(at.base); err != nil {
			return nil, err
		}
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	req, err := http.NewRequestWithContext(ctx, r.method, strings.TrimRight(at.base.String(), "/")+r.suffix, bytes.NewReader(r.body))
	if err != nil {
		return nil, h.unreachable(err)
	}
	req.Header.Set("User-Agent", userAgent)
	maps.Copy(req.Header, at.header)
	maps.Copy(req.Header, r.header)
	if c != nil {
		req.SetBasicAuth(c.Username, c.Password)
	}
	resp, err := at.transport.RoundTrip(req)
	if err == nil {
		h.answered.Store(true)
		return resp, nil
	}
	if explained, ok := errors.AsType[*fault.Error](err); ok {
		return nil, explained
	}
	// In TLS 1.3 a server's verdict on the client's certificate comes after the handshake.
	if !connected.Load() || strings.Contains(err.Error(), "remote error: tls:") && strings.Contains(err.Error(), "certificate") {
		return nil, h.unreachable(err)
	}
	return nil, h.interrupted(err)
}

// follow returns the site that a redirect leads to. Credentials stay with their host.
func (h *httpRemote) follow(from *site, resp *http.Response, suffix string) (*site, error) {
	to, err := resp.Location()
	if err != nil {
		return nil, h.refuse("%s redirects to an invalid URL", h).WithHint("check the URL in --repo")
	}
	to.User, to.RawQuery, to.Fragment = nil, "", ""
	suffix, _, _ = strings.Cut(suffix, "?")
	trimmed, isRepo := strings.CutSuffix(to.String(), suffix)
	base, err := url.Parse(trimmed)
	if !isRepo || err != nil {
		return nil, h.refuse("%s redirects to %s, which is not a git repository", h, to).
			WithHint("check the URL in --repo; if that is a sign-in page, give a token with --token-file")
	}
	if base.Scheme != "https" && base.Scheme != from.base.Scheme {
		return nil, h.refuse("%s redirects to %s, which is not encrypted", h, base).WithHint("name that URL in --repo if you trust it")
	}
	h.logf("redirected to %s", base)
	next := &site{base: base, login: h.logins.NewLogin(base)}
	for _, known := range []*site{from, h.named} {
		if sameHost(known.base, base) {
			next.header, next.login = known.header, known.login
		}
	}
	if next.transport = from.transport; base.Scheme != from.base.Scheme || base.Host != from.base.Host {
		next.transport, err = h.newTransport(base)
	}
	return next, err
}

// sameHost reports whether credentials for from may go to to. It allows the usual step up to https.
func sameHost(from, to *url.URL) bool {
	fromPort, toPort := gitconfig.Port(from), gitconfig.Port(to)
	samePlace := from.Scheme == to.Scheme && fromPort == toPort
	upgraded := from.Scheme == "http" && to.Scheme == "https" && fromPort == "80" && toPort == "443"
	return strings.EqualFold(from.Hostname(), to.Hostname()) && (samePlace || upgraded)
}

func (h *httpRemote) unauthorized(at *site, used *credentials.Credential) *fault.Error {
	switch {
	case used != nil:
		return h.refuse("authentication failed: %s rejected %s", at.base, used.Origin).
			WithHint("give a token that is valid and has not expired, with --token-file or PORTCTL_TOKEN; some hosts also need --username")
	case at.login != h.named.login:
		return h.refuse("authentication required: %s redirects to %s, and credentials do not follow to another host", h, at.base).
			WithHint("name that URL in --repo if you trust it")
	case at.header.Get("Authorization") != "":
		return h.refuse("authentication failed: %s rejected the header in git's http.extraHeader", at.base).
			WithHint("give a token with --token-file or PORTCTL_TOKEN, which replaces that header")
	}
	return h.refuse("authentication required for %s", at.base).
		WithHint("give a token with --token-file or PORTCTL_TOKEN, or set up a git credential helper")
}

// drain frees the connection for reuse, and returns the body where it is meant for a terminal.
func drain(resp *http.Response) string {
	defer resp.Body.Close()
	text, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBody))
	if !strings.HasPrefix(resp.Header.Get("Content-Type"), "text/plain") {
		return ""
	}
	return string(text)
}

// responseBody marks its errors as temporary, since those of HTTP/2 have no public type.
type responseBody struct {
	io.ReadCloser
	remote *Remote
}

func (b *responseBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		return n, b.remote.interrupted(err)
	}
	return n, err
}
