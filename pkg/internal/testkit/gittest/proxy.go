package gittest

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Fault is what a proxy does to one request.
type Fault string

// The faults. Those that end in "after" let git finish first.
const (
	None        Fault = ""
	CutBefore   Fault = "cut before"
	CutDuring   Fault = "cut during" // halfway through a push's body, or through a read's answer
	CutAfter    Fault = "cut after"
	BadGateway  Fault = "502 after"
	EmptyBefore Fault = "empty 200"
	EmptyAfter  Fault = "empty 200 after"
	TooMany     Fault = "429" // with Retry-After: 1
	Unavailable Fault = "503" // with Retry-After: 1
	// Bare503 and Bare503After answer 503 without Retry-After.
	Bare503      Fault = "bare 503"
	Bare503After Fault = "bare 503 after"
	// Abandon answers 504 at once, and lets git go on.
	Abandon Fault = "504 while git goes on"
	// Replay sends the request twice, and passes on the second answer.
	Replay     Fault = "replay"
	Stall      Fault = "stall"
	StallAfter Fault = "stall after"
)

// Request is what a proxy knows of a request.
type Request struct {
	// Push is set for the request that carries a pack to the server.
	Push bool
	Body []byte
}

// Plan picks the fault for a request. It may block, and is called from many goroutines.
type Plan func(Request) Fault

// OnPushes is a plan that gives the first pushes these faults, in order.
func OnPushes(faults ...Fault) Plan {
	var seen atomic.Int64
	return func(r Request) Fault {
		if !r.Push {
			return None
		}
		if n := int(seen.Add(1)); n <= len(faults) {
			return faults[n-1]
		}
		return None
	}
}

// Proxy is a faulty reverse proxy in front of a Server.
type Proxy struct {
	// URL is that of the repo.
	URL string

	plan   Plan
	origin string
	ended  chan struct{}
	busy   sync.WaitGroup
}

// NewProxy starts a proxy that lasts until the test ends.
func NewProxy(t testing.TB, server *Server, plan Plan) *Proxy {
	t.Helper()
	target, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{plan: plan, origin: "http://" + target.Host, ended: make(chan struct{})}
	front := httptest.NewServer(http.HandlerFunc(p.serve))
	t.Cleanup(func() {
		close(p.ended)
		front.Close()
		p.busy.Wait()
	})
	p.URL = front.URL + target.Path
	return p
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	push := r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/git-receive-pack")
	fault := p.plan(Request{Push: push, Body: body})
	switch fault {
	case CutAfter, BadGateway, Bare503After, EmptyAfter, Replay, StallAfter:
		p.forward(httptest.NewRecorder(), r, body, unchanged)
	case Abandon:
		r := r.Clone(r.Context())
		p.busy.Go(func() { p.forward(httptest.NewRecorder(), r, body, unchanged) })
	case CutDuring:
		if push {
			p.forward(httptest.NewRecorder(), r, body[:len(body)/2], unchanged)
		} else {
			p.forward(w, r, body, func(answer []byte) []byte { return answer[:len(answer)/2] })
		}
	}
	switch fault {
	case None, Replay:
		p.forward(w, r, body, unchanged)
	case EmptyBefore, EmptyAfter:
	case BadGateway:
		w.WriteHeader(http.StatusBadGateway)
	case Bare503, Bare503After:
		w.WriteHeader(http.StatusServiceUnavailable)
	case Abandon:
		w.WriteHeader(http.StatusGatewayTimeout)
	case TooMany, Unavailable:
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(map[Fault]int{TooMany: http.StatusTooManyRequests, Unavailable: http.StatusServiceUnavailable}[fault])
	case Stall, StallAfter:
		select {
		case <-r.Context().Done():
		case <-p.ended:
		}
		fallthrough
	default:
		panic(http.ErrAbortHandler) // This is how a handler cuts its connection.
	}
}

func unchanged(answer []byte) []byte { return answer }

// forward lets git finish whether or not the client is still there, and passes on part of its answer.
func (p *Proxy) forward(w http.ResponseWriter, r *http.Request, body []byte, part func([]byte) []byte) {
	var resp *http.Response
	req, err := http.NewRequest(r.Method, p.origin+r.URL.RequestURI(), bytes.NewReader(body))
	if err == nil {
		req.Header, req.Close = r.Header, true
		resp, err = http.DefaultTransport.RoundTrip(req)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer resp.Body.Close()
	answer, _ := io.ReadAll(resp.Body)
	resp.Header.Del("Connection")
	maps.Copy(w.Header(), resp.Header)
	w.WriteHeader(resp.StatusCode)
	_, _ = flushing{w}.Write(part(answer))
}
