package transport

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"golang.org/x/net/http/httpproxy"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/access/userfile"
)

const (
	dialTimeout = 30 * time.Second
	idleTimeout = 50 * time.Second // below the 60 s after which most load balancers hang up
	pingAfter   = 15 * time.Second
)

// newTransport applies the proxy and TLS settings that git has for u.
func (r *Remote) newTransport(u *url.URL) (*http.Transport, error) {
	dialer := &net.Dialer{Timeout: dialTimeout}
	t := &http.Transport{
		Proxy: r.proxy(u),
		OnProxyConnectResponse: func(_ context.Context, _ *url.URL, _ *http.Request, resp *http.Response) error {
			if resp.StatusCode != http.StatusOK {
				return r.proxyRefused(resp)
			}
			return nil
		},
		DialContext:         dialer.DialContext,
		TLSHandshakeTimeout: dialTimeout,
		ForceAttemptHTTP2:   r.httpSetting(u, "", "version") != "HTTP/1.1",
		HTTP2:               &http.HTTP2Config{SendPingTimeout: pingAfter},
		MaxIdleConnsPerHost: 4,
		IdleConnTimeout:     idleTimeout,
	}
	if u.Scheme != "https" {
		return t, nil
	}
	config, loadRoots, err := r.tlsConfig(u)
	if err != nil {
		return nil, err
	}
	t.TLSClientConfig = config
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		go loadRoots()
		defer loadRoots() // the handshake must not start without them
		return dialer.DialContext(ctx, network, address)
	}
	return t, nil
}

// httpSetting returns a variable, or else http.<key> from git's configuration.
func (r *Remote) httpSetting(u *url.URL, variable, key string) string {
	value, _ := r.config.GetFor("http", key, u)
	return userfile.Expand(cmp.Or(os.Getenv(variable), value))
}

func (r *Remote) proxy(u *url.URL) func(*http.Request) (*url.URL, error) {
	settings := httpproxy.FromEnvironment()
	all := cmp.Or(os.Getenv("all_proxy"), os.Getenv("ALL_PROXY"))
	settings.HTTPProxy, settings.HTTPSProxy = cmp.Or(settings.HTTPProxy, all), cmp.Or(settings.HTTPSProxy, all)
	if configured, ok := r.config.GetFor("http", "proxy", u); ok {
		settings.HTTPProxy, settings.HTTPSProxy = configured, configured
	}
	choose := settings.ProxyFunc()
	return func(req *http.Request) (*url.URL, error) {
		proxy, err := choose(req.URL)
		if proxy != nil {
			password, _ := proxy.User.Password()
			r.secrets.Add(password)
		}
		return proxy, err
	}
}

func (r *Remote) proxyRefused(resp *http.Response) *fault.Error {
	busy := resp.StatusCode >= http.StatusInternalServerError && r.answered.Load()
	return r.fail(failure{notSent: true, temporary: busy}, "the proxy did not let portctl through to %s: %d %s", r, resp.StatusCode, http.StatusText(resp.StatusCode)).
		WithHint("check the proxy and its credentials in HTTPS_PROXY, HTTP_PROXY or git's http.proxy, or list the host in NO_PROXY")
}

// requireEncryption refuses a URL to which credentials would travel in the clear.
func (r *Remote) requireEncryption(u *url.URL) error {
	host := u.Hostname()
	if u.Scheme == "https" || r.options.AllowHTTP || host == "localhost" || net.ParseIP(host).IsLoopback() {
		return nil
	}
	err := r.refuse("credentials would go to %s over plain http", u.Host).
		WithHint("use https, or pass --allow-http on a network that you trust")
	err.Kind = fault.Usage
	return err
}
