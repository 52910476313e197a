package gittest

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"
)

// ServerOptions says how a Server behaves.
type ServerOptions struct {
	// RoundTrip is added to every connection attempt and to every exchange.
	RoundTrip time.Duration
	// Token, if set, must be the password of every request.
	Token string
	// V0 turns protocol v2 off.
	V0 bool
}

// Server is git http-backend on loopback.
type Server struct {
	// URL is that of the repo.
	URL string

	requests, bytes atomic.Int64
}

// Traffic is what went to and from a Server.
type Traffic struct {
	Requests, Bytes int64
}

// Serve serves a repo until the test ends.
func Serve(t testing.TB, repo *Repo, o ServerOptions) *Server {
	t.Helper()
	git, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	backend := &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Stderr: io.Discard, Logger: log.New(io.Discard, "", 0),
		Env:        []string{"GIT_PROJECT_ROOT=" + filepath.Dir(repo.Dir), "GIT_HTTP_EXPORT_ALL=1"},
		InheritEnv: []string{"HOME", "GIT_CONFIG_NOSYSTEM", "LC_ALL"},
	}
	s := &Server{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		if _, password, _ := r.BasicAuth(); o.Token != "" && password != o.Token {
			w.Header().Set("WWW-Authenticate", `Basic realm="git"`)
			http.Error(w, "a token is needed", http.StatusUnauthorized)
			return
		}
		if o.V0 {
			r.Header.Del("Git-Protocol")
		}
		// CGI takes no chunked body. One that was cut short goes to git as far as it came.
		body, _ := io.ReadAll(r.Body)
		r.Body, r.ContentLength, r.TransferEncoding = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
		backend.ServeHTTP(flushing{w}, r)
	}))
	t.Cleanup(server.Close)
	s.URL = "http://" + relay(t, server.Listener.Addr().String(), o.RoundTrip, &s.bytes) + "/" + filepath.Base(repo.Dir)
	return s
}

// Traffic returns what has passed since the last call, HTTP headers included.
func (s *Server) Traffic() Traffic {
	return Traffic{Requests: s.requests.Swap(0), Bytes: s.bytes.Swap(0)}
}

// flushing passes git's output on as it comes.
type flushing struct {
	http.ResponseWriter
}

func (f flushing) Write(data []byte) (int, error) {
	defer f.ResponseWriter.(http.Flusher).Flush()
	return f.ResponseWriter.Write(data)
}
