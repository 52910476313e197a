package transport

import (
	"context"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/access"
	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

const refs = "/info/refs?service=git-upload-pack"

// webServer records each request as "METHOD path user:password body".
type webServer struct {
	*httptest.Server
	connections atomic.Int32
	mu          sync.Mutex
	seen        []string
}

func newWebServer(t *testing.T, handle http.HandlerFunc) *webServer {
	s := &webServer{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.seen = append(s.seen, strings.TrimSpace(r.Method+" "+r.URL.Path+" "+user+":"+password+" "+string(body)))
		s.mu.Unlock()
		handle(w, r)
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.connections.Add(1)
		}
	}
	t.Cleanup(s.Close)
	return s
}

func serve(t *testing.T, handle http.HandlerFunc) *webServer {
	s := newWebServer(t, handle)
	s.Start()
	return s
}

// serveTLS also returns the server's certificate, which is for example.com and 127.0.0.1.
func serveTLS(t *testing.T, handle http.HandlerFunc) (*webServer, string) {
	s := newWebServer(t, handle)
	s.EnableHTTP2 = true
	s.StartTLS()
	return s, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

func (s *webServer) want(t *testing.T, want ...string) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	if !slices.Equal(s.seen, want) {
		t.Errorf("requests:\n got %q\nwant %q", s.seen, want)
	}
	s.seen = nil
}

func public(http.ResponseWriter, *http.Request) {}

func private(w http.ResponseWriter, r *http.Request) {
	if user, password, _ := r.BasicAuth(); password != token && user != token {
		http.Error(w, "no entry for "+password, http.StatusUnauthorized)
	}
}

func exchange(ctx context.Context, r *Remote, method, suffix, body string) error {
	resp, err := r.Do(ctx, method, suffix, nil, []byte(body))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, err = io.ReadAll(resp.Body); err == nil && resp.StatusCode != http.StatusOK {
		err = errors.New(resp.Status)
	}
	return err
}

func get(r *Remote) error { return exchange(context.Background(), r, http.MethodGet, refs, "") }

func push(r *Remote) error {
	return exchange(context.Background(), r, http.MethodPost, "/git-receive-pack", "pack")
}

func TestTokenGoesWithTheFirstRequestOnOneConnection(t *testing.T) {
	gittest.Home(t)
	at.Write(t, ".gitconfig", "[credential]\nhelper = !touch asked")
	s := serve(t, private)
	r := open(t, s.URL+"/repo/", access.Options{Token: at.AsOnWindows(token + "\n\n")})
	at.Check(t, errors.Join(get(r), push(r)))
	s.want(t, "GET /repo/info/refs x-access-token:"+token, "POST /repo/git-receive-pack x-access-token:"+token+" pack")
	if n := s.connections.Load(); n != 1 || exists("asked") {
		t.Errorf("%d connections; helper run: %v", n, exists("asked"))
	}
}

func TestTwoRequestsAtOnceKeepTheirConnections(t *testing.T) {
	gittest.Home(t)
	meet := make(chan struct{})
	s := serve(t, func(http.ResponseWriter, *http.Request) {
		select {
		case meet <- struct{}{}:
		case <-meet:
		}
	})
	r := open(t, s.URL, access.Options{})
	for range 3 {
		other := make(chan error)
		go func() { other <- push(r) }()
		at.Check(t, errors.Join(get(r), <-other))
	}
	if n := s.connections.Load(); n != 2 {
		t.Errorf("%d connections", n)
	}
}

func TestStatuses(t *testing.T) {
	gittest.Home(t)
	for status, phrase := range map[int]string{401: "rejected the token", 403: "access denied", 404: "repository not found", 407: "proxy"} {
		s := serve(t, func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "\x1bsaw "+token, status) })
		err := push(open(t, s.URL, access.Options{Token: token, Username: "me"}))
		wantPermanent(t, err, phrase)
		if status != http.StatusProxyAuthRequired {
			at.WantError(t, err, "remote: saw ***")
		}
		s.want(t, "POST /git-receive-pack me:"+token+" pack")
	}
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	if err := push(open(t, s.URL, access.Options{})); err == nil || err.Error() != "502 Bad Gateway" {
		t.Errorf("got %v, want the response", err)
	}
	wantPermanent(t, get(open(t, serve(t, private).URL, access.Options{})), "authentication required", "--token-file")
}

func TestCutPushIsNeverRepeatedNorCalledUnsent(t *testing.T) {
	gittest.Home(t)
	for _, sent := range []string{"", "half an answer"} {
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				return
			}
			if sent != "" {
				_, _ = io.WriteString(w, sent)
				w.(http.Flusher).Flush()
			}
			panic(http.ErrAbortHandler)
		})
		r := open(t, s.URL, access.Options{})
		at.Check(t, get(r))
		if err := push(r); !Temporary(err) || NotSent(err) {
			t.Errorf("%v: temporary %v, not sent %v", err, Temporary(err), NotSent(err))
		}
		s.want(t, "GET /info/refs :", "POST /git-receive-pack : pack")
	}
}

func TestRefusedConnectionIsTemporaryOnceTheHostHasAnswered(t *testing.T) {
	gittest.Home(t)
	s := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Connection", "close") })
	r := open(t, s.URL, access.Options{})
	at.Check(t, get(r))
	s.Close()
	if err := push(r); !Temporary(err) || !NotSent(err) {
		t.Errorf("%v: temporary %v, not sent %v", err, Temporary(err), NotSent(err))
	}
	wantPermanent(t, get(open(t, s.URL, access.Options{})), "cannot connect")
}

func redirectTo(base string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if rest, ok := strings.CutPrefix(r.URL.RequestURI(), "/old"); ok {
			http.Redirect(w, r, base+rest, http.StatusMovedPermanently)
			return
		}
		next(w, r)
	}
}

func TestRedirectOnOneHostIsRemembered(t *testing.T) {
	gittest.Home(t)
	s := serve(t, redirectTo("/new", private))
	r := open(t, s.URL+"/old", access.Options{Token: token, Username: "me"})
	at.Check(t, errors.Join(push(r), get(r)))
	s.want(t, "POST /old/git-receive-pack me:"+token+" pack", "POST /new/git-receive-pack me:"+token+" pack", "GET /new/info/refs me:"+token)
}

func TestCredentialsDoNotFollowToAnotherHost(t *testing.T) {
	gittest.Home(t)
	at.Write(t, ".gitconfig", "[http]\nextraHeader = X-Key: "+token)
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if key := r.Header.Get("X-Key"); key != "" {
			t.Errorf("the header followed: %s", key)
		}
		if r.Method == http.MethodPost {
			private(w, r)
		}
	})
	r := open(t, serve(t, redirectTo(other.URL, private)).URL+"/old", access.Options{Token: token})
	at.Check(t, get(r))
	wantPermanent(t, push(r), "credentials do not follow")
	other.want(t, "GET /info/refs :", "POST /git-receive-pack : pack")
}

func TestBadRedirects(t *testing.T) {
	gittest.Home(t)
	wantPermanent(t, get(open(t, serve(t, redirectTo("/old", public)).URL+"/old", access.Options{})), "loop")
	wantPermanent(t, get(open(t, serve(t, redirectTo("/login?key="+token+"&next=", public)).URL+"/old", access.Options{})), "/login, which is not a git repository")
	plain := serve(t, public)
	s, ca := serveTLS(t, redirectTo(plain.URL, public))
	wantPermanent(t, get(open(t, s.URL+"/old", access.Options{CAFile: at.Write(t, "ca", ca)})), "not encrypted")
	plain.want(t)
}

func TestPlainHTTPBeyondLoopbackNeedsTheFlag(t *testing.T) {
	gittest.Home(t)
	proxy := serve(t, private) // answers for git.test
	t.Setenv("http_proxy", proxy.URL)
	err := get(open(t, "http://git.test/a", access.Options{Token: token}))
	wantPermanent(t, err, "plain http", "--allow-http")
	if fault.From(err).Kind != fault.Usage {
		t.Errorf("kind %v", fault.From(err).Kind)
	}
	proxy.want(t)
	at.Write(t, ".netrc", "machine git.test login me password "+token)
	wantPermanent(t, get(open(t, "http://git.test/a", access.Options{})), "--allow-http")
	proxy.want(t, "GET /a/info/refs :")
	at.Check(t, get(open(t, "http://git.test/a", access.Options{Token: token, AllowHTTP: true})))
	_, err = open(t, "https://git.test/a", access.Options{}).APIClient("http://git.test/api/v1")
	wantPermanent(t, err, "--allow-http")
}

func TestAPIClientStaysOnItsHost(t *testing.T) {
	gittest.Home(t)
	other, ca := serveTLS(t, public)
	for _, c := range []struct {
		to, method string
		want       int
	}{{other.URL, http.MethodGet, 301}, {"/new", http.MethodGet, 200}, {"/new", http.MethodPost, 301}} {
		s, _ := serveTLS(t, redirectTo(c.to, public))
		client, err := open(t, "git@example.com:a/b", access.Options{CAFile: at.Write(t, "ca", ca)}).APIClient(s.URL)
		at.Check(t, err)
		req, _ := http.NewRequest(c.method, s.URL+"/old/x", nil)
		resp, err := client.Do(req)
		at.Check(t, err)
		if resp.Body.Close(); resp.StatusCode != c.want {
			t.Errorf("%s to %s: got %d, want %d", c.method, c.to, resp.StatusCode, c.want)
		}
	}
	other.want(t)
}
