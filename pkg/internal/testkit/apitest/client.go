// Package apitest gives tests a client of `portctl serve`, and runs the binary as a server.
package apitest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Client calls one server as pcloud's installer does. It may be used from many goroutines.
type Client struct {
	URL string
	// Header goes with every request, Host included.
	Header map[string]string

	ctx  context.Context
	http *http.Client
}

// NewClient returns a client that lasts until the test ends.
func NewClient(t testing.TB, address string) Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 128}
	t.Cleanup(transport.CloseIdleConnections)
	return Client{URL: "http://" + address, ctx: t.Context(), http: &http.Client{Transport: transport}}
}

// Until returns a client that hangs up when ctx ends.
func (c Client) Until(ctx context.Context) Client {
	c.ctx = ctx
	return c
}

// Reply is an answer. Without one, Status is 0 and Body says why.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// OK reports a success.
func (r Reply) OK() bool { return r.Status == http.StatusOK }

// Want marks the test as failed unless the reply has this status and holds these texts.
func (r Reply) Want(t testing.TB, status int, texts ...string) {
	t.Helper()
	if r.Status != status {
		t.Errorf("got %d %q, want %d", r.Status, r.Body, status)
	}
	for _, text := range texts {
		if !strings.Contains(r.Body, text) {
			t.Errorf("the reply %q lacks %q", r.Body, text)
		}
	}
}

// Do sends one request.
func (c Client) Do(method, path, body string) Reply {
	req, err := http.NewRequestWithContext(c.ctx, method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return Reply{Body: err.Error()}
	}
	req.Header.Set("Content-Type", "application/json")
	for name, value := range c.Header {
		req.Header.Set(name, value)
	}
	req.Host = c.Header["Host"]
	resp, err := c.http.Do(req)
	if err != nil {
		return Reply{Body: err.Error()}
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err != nil {
		return Reply{Body: err.Error()}
	}
	return Reply{resp.StatusCode, resp.Header, string(data)}
}

// Get sends a GET.
func (c Client) Get(path string) Reply { return c.Do(http.MethodGet, path, "") }

// Reservation is the answer to reserve.
type Reservation struct {
	Reply  `json:"-"`
	Port   int    `json:"port"`
	Secret string `json:"secret"`
}

// Reserve asks for a port.
func (c Client) Reserve() Reservation {
	r := Reservation{Reply: c.Do(http.MethodPost, "/api/reserve", "")}
	if r.OK() && json.Unmarshal([]byte(r.Body), &r) != nil {
		r.Status = 0
	}
	return r
}

const mapping = `{"protocol":"TCP","sourcePort":%d,"targetService":%q,"targetPort":80`

// Allocate maps a TCP port to port 80 of namespace/service.
func (c Client) Allocate(port int, service, secret string) Reply {
	return c.Do(http.MethodPost, "/api/allocate", fmt.Sprintf(mapping+`,"secret":%q}`+"\n", port, service, secret))
}

// Remove undoes Allocate.
func (c Client) Remove(port int, service string) Reply {
	return c.Do(http.MethodPost, "/api/remove", fmt.Sprintf(mapping+"}\n", port, service))
}

// Metric returns the value of one series, or NaN.
func (c Client) Metric(series string) float64 {
	for line := range strings.Lines(c.Get("/metrics").Body) {
		if text, ok := strings.CutPrefix(strings.TrimSpace(line), series+" "); ok {
			if value, err := strconv.ParseFloat(text, 64); err == nil {
				return value
			}
		}
	}
	return math.NaN()
}

// AwaitMetric waits until a series has a value.
func (c Client) AwaitMetric(t testing.TB, series string, value float64) {
	t.Helper()
	Eventually(t, fmt.Sprint(series, " is ", value), func() bool { return c.Metric(series) == value })
}

// AwaitReady waits until the server is ready.
func (c Client) AwaitReady(t testing.TB) {
	t.Helper()
	Eventually(t, "the server is ready", func() bool { return c.Get("/readyz").OK() })
}

// Eventually waits for a condition, and ends the test if that takes minutes.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
