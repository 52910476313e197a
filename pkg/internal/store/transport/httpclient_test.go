package transport

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"portctl/pkg/internal/store/access"
	"portctl/pkg/internal/store/credentials"
	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

func TestPrivateCA(t *testing.T) {
	s, ca := serveTLS(t, public)
	gittest.Home(t)
	wantPermanent(t, get(open(t, s.URL, access.Options{})), "cannot verify the certificate", "--ca-file")
	for _, way := range []string{"flag", "config", "GIT_SSL_CAINFO", "SSL_CERT_FILE", "GIT_SSL_CAPATH"} {
		t.Run(way, func(t *testing.T) {
			home := gittest.Home(t)
			o, file := access.Options{}, at.Write(t, "certs/ca.pem", at.AsOnWindows(ca))
			switch way {
			case "flag":
				o.CAFile = file
			case "config":
				at.Write(t, ".gitconfig", "[http \""+s.URL+"\"]\nsslCAInfo = ~/certs/ca.pem")
			case "GIT_SSL_CAPATH":
				t.Setenv(way, home+"/certs")
			default:
				t.Setenv(way, file)
			}
			at.Check(t, get(open(t, s.URL, o)))
			at.Check(t, get(open(t, serve(t, redirectTo(s.URL, public)).URL+"/old", o)))
		})
	}
	for file, phrase := range map[string]string{"missing": "cannot read the CA file", at.Write(t, "text", "hello"): "holds no certificate"} {
		_, err := Open(s.URL, access.Options{CAFile: file})
		at.WantError(t, err, phrase)
	}
	wantPermanent(t, get(open(t, strings.Replace(serve(t, public).URL, "http", "https", 1), access.Options{})), "does not answer with TLS")
}

func TestClientCertificate(t *testing.T) {
	gittest.Home(t)
	s := newWebServer(t, public)
	s.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	s.StartTLS()
	key, err := x509.MarshalPKCS8PrivateKey(s.TLS.Certificates[0].PrivateKey)
	at.Check(t, err)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	o := access.Options{CAFile: at.Write(t, "both.pem", string(both))}
	if get(open(t, s.URL, o)) == nil {
		t.Error("got in without a certificate")
	}
	at.Write(t, ".gitconfig", "[http]\nsslCert = ~/both.pem")
	at.Check(t, get(open(t, s.URL, o)))
}

// tunnelTo is a proxy that wants a password, and leads every CONNECT to target.
func tunnelTo(target *webServer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if credentials.HeaderToken(http.Header{"Authorization": r.Header["Proxy-Authorization"]}) != token {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		server, err := net.Dial("tcp", target.Listener.Addr().String())
		if err != nil {
			return
		}
		defer server.Close()
		client, _, _ := w.(http.Hijacker).Hijack()
		defer client.Close()
		_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(client, server) }()
		_, _ = io.Copy(server, client)
	}
}

func TestProxies(t *testing.T) {
	s, ca := serveTLS(t, public)
	address := serve(t, tunnelTo(s)).Listener.Addr().String()
	for _, way := range []string{"https_proxy", "HTTPS_PROXY", "ALL_PROXY", "config"} {
		t.Run(way, func(t *testing.T) {
			gittest.Home(t)
			o := access.Options{CAFile: at.Write(t, "ca", ca)}
			use := func(proxy string) {
				if way == "config" {
					at.Write(t, ".gitconfig", "[http]\nproxy = "+proxy)
				} else {
					t.Setenv(way, proxy)
				}
			}
			use("http://me:" + token + "@" + address)
			at.Check(t, get(open(t, "https://example.com/a", o)))
			s.want(t, "GET /a/info/refs :")
			wantPermanent(t, get(open(t, "https://git.test/a", o)), "cannot verify the certificate", "host name")
			use("me:wrong-" + token + "@" + address)
			wantPermanent(t, get(open(t, "https://example.com/a", o)), "proxy did not let", "407")
		})
	}
}
