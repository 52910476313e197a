package access

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"portctl/pkg/internal/fault"
)

// APIToken returns a token for the host's API: the given one, one in the URL, or one that git
// has stored for the host. It asks the user nothing, and returns "" where there is none.
func (r *Remote) APIToken(ctx context.Context) (string, error) {
	var l *login
	switch {
	case r.options.Token != "" || r.at.scheme == "file":
		return r.options.Token, nil
	case r.http != nil:
		l = r.http.named.login
		if token := l.current.Load().token(); token != "" {
			return token, nil
		}
		if token := headerToken(r.http.named.header); token != "" {
			return token, nil
		}
	default:
		l = r.newLogin(&url.URL{Scheme: "https", Host: joinHost(r.hostName(), ""), Path: "/" + strings.TrimPrefix(r.at.path, "/")})
	}
	for _, find := range l.storedSources() {
		if c := find(ctx); c.token() != "" {
			r.remember(c)
			return c.token(), nil
		}
	}
	return "", ctx.Err()
}

// headerToken returns the token in an Authorization header, such as CI systems put in http.extraHeader.
func headerToken(header http.Header) string {
	if username, password, ok := (&http.Request{Header: header}).BasicAuth(); ok {
		return (&credential{username: username, password: password}).token()
	}
	_, token, _ := strings.Cut(header.Get("Authorization"), " ")
	return token
}

// APIClient returns a client for the host's API, with the remote's CA and proxy settings.
// It follows no redirect to another host.
func (r *Remote) APIClient(apiURL string) (*http.Client, error) {
	u, err := url.Parse(apiURL)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, fault.New(fault.Usage, "cannot use the API URL %q", hideUserinfo(apiURL)).WithHint("--api-url takes a URL that starts with https://")
	}
	if err := r.requireEncryption(u); err != nil {
		return nil, err
	}
	transport, err := r.newTransport(u)
	if err != nil {
		return nil, err
	}
	return &http.Client{Transport: transport, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		// A write that is redirected as a GET would look like a success.
		if len(via) > maxRedirects || !sameHost(u, next.URL) || next.Method != via[0].Method {
			return http.ErrUseLastResponse
		}
		return nil
	}}, nil
}
