package access

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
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
	tlsConfig, err := r.tlsConfig(u)
	if err != nil {
		return nil, err
	}
	return &http.Transport{
		Proxy: r.proxy(u),
		OnProxyConnectResponse: func(_ context.Context, _ *url.URL, _ *http.Request, resp *http.Response) error {
			if resp.StatusCode != http.StatusOK {
				return r.proxyRefused(resp)
			}
			return nil
		},
		DialContext:         (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:     tlsConfig,
		TLSHandshakeTimeout: dialTimeout,
		ForceAttemptHTTP2:   r.httpSetting(u, "", "version") != "HTTP/1.1",
		HTTP2:               &http.HTTP2Config{SendPingTimeout: pingAfter},
		MaxIdleConnsPerHost: 4,
		IdleConnTimeout:     idleTimeout,
	}, nil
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
			r.secrets.add(password)
		}
		return proxy, err
	}
}

func (r *Remote) proxyRefused(resp *http.Response) *fault.Error {
	busy := resp.StatusCode >= http.StatusInternalServerError && r.answered.Load()
	return r.fail(failure{notSent: true, temporary: busy}, "the proxy did not let portctl through to %s: %d %s", r, resp.StatusCode, http.StatusText(resp.StatusCode)).
		WithHint("check the proxy and its credentials in HTTPS_PROXY, HTTP_PROXY or git's http.proxy, or list the host in NO_PROXY")
}

func (r *Remote) tlsConfig(u *url.URL) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12, ClientSessionCache: tls.NewLRUClientSessionCache(4)}
	var err error
	if config.RootCAs, err = r.roots(u); err != nil {
		return nil, err
	}
	if certFile := r.httpSetting(u, "GIT_SSL_CERT", "sslcert"); certFile != "" {
		pair, err := tls.LoadX509KeyPair(certFile, cmp.Or(r.httpSetting(u, "GIT_SSL_KEY", "sslkey"), certFile))
		if err != nil {
			return nil, fault.New(fault.Usage, "cannot load the client certificate: %w", err).At(certFile, 0).
				WithHint("git's http.sslCert and http.sslKey must name PEM files without a passphrase")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// roots returns the system's authorities plus the user's, or nil where the user has none.
func (r *Remote) roots(u *url.URL) (*x509.CertPool, error) {
	named := cmp.Or(r.options.CAFile, r.httpSetting(u, "GIT_SSL_CAINFO", "sslcainfo"))
	var optional []string
	if dir := r.httpSetting(u, "GIT_SSL_CAPATH", "sslcapath"); dir != "" {
		optional, _ = filepath.Glob(filepath.Join(dir, "*"))
	}
	if file := os.Getenv("SSL_CERT_FILE"); file != "" && u.Scheme == "https" {
		optional = append(optional, file) // Go reads it by itself on Linux only
	}
	if named == "" && len(optional) == 0 {
		if u.Scheme == "https" {
			go systemRoots() // loads them while the connection is being made
		}
		return nil, nil
	}
	pool := systemRoots()
	for _, file := range optional {
		data, _ := userfile.Read(file)
		pool.AppendCertsFromPEM(data)
	}
	if named == "" {
		return pool, nil
	}
	const hint = "--ca-file, GIT_SSL_CAINFO and git's http.sslCAInfo take a file of PEM certificates"
	data, err := userfile.Read(named)
	if err != nil {
		return nil, fault.New(fault.Usage, "cannot read the CA file: %w", err).WithHint(hint)
	}
	if !pool.AppendCertsFromPEM(data) {
		return nil, fault.New(fault.Usage, "the CA file holds no certificate").At(named, 0).WithHint(hint)
	}
	return pool, nil
}

func systemRoots() *x509.CertPool {
	if pool, err := x509.SystemCertPool(); err == nil {
		return pool
	}
	return x509.NewCertPool()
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
