package transport

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/credentials"
)

// APIToken returns a token for the host's API: the given one, one in the URL, or one that git
// has stored for the host. It asks the user nothing, and returns "" where there is none.
func (r *Remote) APIToken(ctx context.Context) (string, error) {
	var l *credentials.Login
	switch {
	case r.options.Token != "" || r.at.scheme == "file":
		return r.options.Token, nil
	case r.http != nil:
		l = r.http.named.login
		if token := l.Current().Token(); token != "" {
			return token, nil
		}
		if token := credentials.HeaderToken(r.http.named.header); token != "" {
			return token, nil
		}
	default:
		l = r.logins.NewLogin(&url.URL{Scheme: "https", Host: joinHost(r.hostName(), ""), Path: "/" + strings.TrimPrefix(r.at.path, "/")})
	}
	if token := l.StoredToken(ctx); token != "" {
		return token, nil
	}
	return "", ctx.Err()
}

// APIClient returns a client for the host's API, with the remote's CA and proxy settings.
// It follows no redirect to another host.
func (r *Remote) APIClient(apiURL string) (*http.Client, error) {
	u, err := url.Parse(apiURL)
	if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, fault.New(fault.Usage, "cannot use the API URL %q", credentials.HideUserinfo(apiURL)).WithHint("--api-url takes a URL that starts with https://")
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
