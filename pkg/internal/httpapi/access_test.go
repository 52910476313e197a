package httpapi

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestToken(t *testing.T) {
	const token = "t0ken-of-the-api"
	r := newRig(t)
	r.config.Access.Token = token
	r.start()
	for _, header := range []string{"", "Bearer", "Bearer ", "Bearer " + token[1:], "Bearer " + token + "x", "Basic " + token, token} {
		r.Header = map[string]string{"Authorization": header}
		reply := r.Reserve()
		reply.Want(t, 401)
		equal(t, "challenge", reply.Header.Get("WWW-Authenticate"), `Bearer realm="portctl"`)
	}
	r.Header = nil
	for _, route := range new(server).routes() {
		want := 401
		if route.path == "/healthz" || route.path == "/readyz" {
			want = 200
		}
		r.Do(route.method, route.path, "").Want(t, want)
	}
	equal(t, "commits", r.commits(), 2)
	for _, scheme := range []string{"Bearer ", "bearer  "} {
		r.Header = map[string]string{"Authorization": scheme + token}
		r.Reserve().Want(t, 200)
	}
	equal(t, "token in the log", strings.Contains(r.log.String(), token[1:]), false)
}

func TestBrowsersChangeNothing(t *testing.T) {
	r := newRig(t).start()
	for _, header := range []map[string]string{
		{"Origin": "https://page.example", "Content-Type": "text/plain"},
		{"Origin": "http://page.example", "Host": "page.example"},
	} {
		r.Header = header
		r.Reserve().Want(t, 403)
		r.Get("/api/ports").Want(t, 403)
		r.Do("OPTIONS", "/api/reserve", "").Want(t, 403)
		r.Get("/healthz").Want(t, 200)
	}
	equal(t, "commits", r.commits(), 2)
}

func TestOriginsAndHosts(t *testing.T) {
	plain, open, guarded := Access{Hosts: []string{"Ports.example.com"}}, Access{NoAuth: true}, Access{Token: "t"}
	for _, c := range []struct {
		access                     Access
		method, host, origin, site string
		admitted                   bool
	}{
		{plain, "POST", "127.0.0.1:8080", "", "", true},
		{plain, "POST", "[::1]:8080", "", "", true},
		{plain, "POST", "LOCALHOST.:8080", "", "", true},
		{plain, "POST", "ports.example.com:443", "", "", true},
		{plain, "GET", "localhost:8080", "", "none", true},
		{plain, "POST", "localhost:8080", "http://localhost:8080", "same-origin", true},
		{plain, "POST", "localhost:8080", "http://localhost:3000", "", false},
		{plain, "POST", "localhost:8080", "null", "", false},
		{plain, "GET", "localhost:8080", "", "cross-site", false},
		{plain, "GET", "localhost:8080", "", "same-site", false},
		{plain, "POST", "page.example:8080", "", "", false},
		{plain, "GET", "127.0.0.1.page.example", "", "", false},
		{plain, "GET", "a.svc.page.example", "", "", false},
		{open, "GET", "port-allocator.infra.svc.cluster.local", "", "", true},
		{open, "POST", "port-allocator.infra", "", "", true},
		{open, "GET", "page.example", "", "", false},
		{open, "POST", "page.example", "http://page.example", "", false},
		{guarded, "GET", "any.example", "", "", true},
		{guarded, "POST", "any.example", "http://page.example", "", false},
	} {
		req := httptest.NewRequest(c.method, "/", nil)
		req.Host = c.host
		for name, value := range map[string]string{"Origin": c.origin, "Sec-Fetch-Site": c.site, "Authorization": "Bearer t"} {
			req.Header.Set(name, value)
		}
		equal(t, fmt.Sprintf("%+v", c), c.access.admit(req) == nil, c.admitted)
	}
}

func TestBounds(t *testing.T) {
	r := newRig(t).start()
	for _, path := range []string{"/api/reserve", "/api/allocate", "/api/remove"} {
		r.Do("POST", path, strings.Repeat(" ", maxBody+1)).Want(t, 413)
		wrong := r.Get(path)
		wrong.Want(t, 405)
		equal(t, "Allow", wrong.Header.Get("Allow"), "POST")
	}
	r.Do("HEAD", "/healthz", "").Want(t, 200)
	r.Header = map[string]string{"Cookie": strings.Repeat("x", 2*maxHeader)}
	r.Reserve().Want(t, 431)
	equal(t, "commits", r.commits(), 2)
}

func TestSlowClients(t *testing.T) {
	r := newRig(t)
	r.pace.read = 2 * time.Second
	r.start()
	send := func(text string) func() string {
		return async(func() string {
			conn, err := net.Dial("tcp", r.address)
			if err != nil {
				return err.Error()
			}
			defer conn.Close()
			_, _ = io.WriteString(conn, "POST /api/reserve HTTP/1.1\r\nHost: localhost\r\n"+text)
			reply, _ := io.ReadAll(conn)
			status, _, _ := strings.Cut(string(reply), "\r\n")
			return status
		})
	}
	// The time to send a request must not count against one that waits for its push.
	finish := r.occupy()
	patient := queued(r, r.Reserve)
	header, body := send(""), send("Content-Length: 2\r\n\r\n{")
	equal(t, "answer to a slow header", header(), "")
	equal(t, "answer to a slow body", body(), "HTTP/1.1 408 Request Timeout")
	finish()
	equal(t, "port", patient().Port, firstPort+1)
	equal(t, "commits", r.commits(), 4)
}

func TestConnectionsAreBounded(t *testing.T) {
	track := limitConnections(1)
	accepted := func() bool {
		conn, _ := net.Pipe()
		defer conn.Close()
		track(conn, http.StateNew)
		return conn.SetDeadline(time.Time{}) == nil
	}
	equal(t, "the first", accepted(), true)
	equal(t, "the second", accepted(), false)
	track(nil, http.StateClosed)
	track(nil, http.StateClosed)
	equal(t, "one after both have closed", accepted(), true)
}
