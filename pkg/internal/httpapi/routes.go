package httpapi

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
)

//go:embed openapi.json
var openAPI string

// route is one path of the API. openapi.json describes the same ones.
type route struct {
	method, path string
	// probe marks a route that anybody may call.
	probe bool
	// handle writes a success, or returns a failure without writing.
	handle func(*exchange) *failure
}

// exchange is one request and its reply.
type exchange struct {
	w http.ResponseWriter
	r *http.Request
	// facts go to the log. They never hold text that the client chose freely.
	facts []any
}

func (s *server) routes() []route {
	return []route{
		{http.MethodPost, "/api/reserve", false, s.writing(parseReserve)},
		{http.MethodPost, "/api/allocate", false, s.writing(parseAllocate)},
		{http.MethodPost, "/api/remove", false, s.writing(parseRemove)},
		{http.MethodGet, "/api/ports", false, s.listPorts},
		{http.MethodGet, "/healthz", true, alive},
		{http.MethodGet, "/readyz", true, s.readiness},
		{http.MethodGet, "/metrics", false, s.showMetrics},
		{http.MethodGet, "/openapi.json", false, describe},
	}
}

func (s *server) handler() http.Handler {
	routes := s.routes()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, x := time.Now(), &exchange{w: w, r: r}
		// Any other path gets one name, so that clients choose no label and no log text.
		found := route{method: r.Method, path: "other", handle: noSuchRoute}
		if i := slices.IndexFunc(routes, func(candidate route) bool { return candidate.path == r.URL.Path }); i >= 0 {
			found = routes[i]
		}
		w.Header().Set("Cache-Control", "no-store")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		status := http.StatusOK
		if f := s.dispatch(found, x); f != nil {
			f.send(w)
			status, x.facts = f.status, append(x.facts, "reason", f.reason)
		}
		s.metrics.answered(found.path, status, start)
		s.Log.Log(r.Context(), logLevel(found, status), "request",
			append([]any{"route", found.path, "status", status, "ms", time.Since(start).Milliseconds(), "client", r.RemoteAddr}, x.facts...)...)
	})
}

func (s *server) dispatch(to route, x *exchange) *failure {
	if !to.probe {
		if f := s.Access.admit(x.r); f != nil {
			return f
		}
	}
	if x.r.Method != to.method && (x.r.Method != http.MethodHead || to.method != http.MethodGet) {
		x.w.Header().Set("Allow", to.method)
		return &failure{http.StatusMethodNotAllowed, to.path + " does not take that method", "use " + to.method}
	}
	return to.handle(x)
}

// logLevel keeps probes and scrapes out of the log.
func logLevel(to route, status int) slog.Level {
	switch {
	case to.probe, status == http.StatusOK && !strings.HasPrefix(to.path, "/api/"):
		return slog.LevelDebug
	case status >= http.StatusInternalServerError:
		return slog.LevelWarn
	}
	return slog.LevelInfo
}

// reservation is the reply to reserve.
type reservation struct {
	Port   ports.Port `json:"port"`
	Secret string     `json:"secret"`
}

// writing handles a route whose body parse turns into a verb.
func (s *server) writing(parse func(body []byte) (operation.Verb, error)) func(*exchange) *failure {
	return func(x *exchange) *failure {
		body, f := readBody(x.w, x.r)
		if f != nil {
			return f
		}
		verb, err := parse(body)
		if err == nil {
			err = operation.Request{Verb: verb, Guards: s.Guards}.Validate()
		}
		if err != nil {
			return &failure{http.StatusBadRequest, err.Error(), bodyHint}
		}
		a := s.submit(verb, x.r.Context().Done())
		if a.err != nil {
			return a.err
		}
		p := a.ports[0]
		x.facts = append(x.facts, "port", int(p.Port), "commit", a.commit)
		if p.Status == inventory.Reserved {
			return x.sendJSON(reservation{p.Port, p.Secret})
		}
		x.facts = append(x.facts, "protocol", p.Protocol, "target", p.Target)
		return nil
	}
}

// listing is the reply to GET /api/ports.
type listing struct {
	Ports []inventory.Port `json:"ports"`
}

func (s *server) listPorts(x *exchange) *failure {
	a := s.submit(nil, x.r.Context().Done())
	if a.err != nil {
		return a.err
	}
	return x.sendJSON(listing{a.ports})
}

// submit queues a verb and waits. It gives up only on a job that no batch has taken.
func (s *server) submit(verb operation.Verb, gone <-chan struct{}) answer {
	j := newJob(verb, gone)
	wait, why := s.Timeout, waitedTooLong()
	if s.health.failure() != nil {
		wait = min(wait, s.outage)
	}
	if f := s.queue.add(j); f != nil {
		return answer{err: f}
	}
	select {
	case a := <-j.done:
		return a
	case <-gone:
		why = hungUp()
	case <-time.After(wait):
	}
	if s.queue.withdraw(j) {
		return answer{err: why}
	}
	return <-j.done
}

func alive(x *exchange) *failure { return x.send("text/plain; charset=utf-8", "ok\n") }

// readiness needs no token, so it names neither the repo nor the cause.
func (s *server) readiness(x *exchange) *failure {
	reason := "the server is starting"
	switch err := s.health.failure(); {
	case s.health.ready():
		return alive(x)
	case err != nil && passing(err):
		reason = "git is down or refuses this server"
	case err != nil:
		reason = "the files in the repo cannot be edited"
	}
	return &failure{http.StatusServiceUnavailable, reason, "see the server's log"}
}

func (s *server) showMetrics(x *exchange) *failure {
	var text bytes.Buffer
	s.metrics.write(&text)
	return x.send("text/plain; version=0.0.4; charset=utf-8", text.String())
}

func describe(x *exchange) *failure { return x.send("application/json", openAPI) }

func noSuchRoute(*exchange) *failure {
	return &failure{http.StatusNotFound, "there is no such route", "see /openapi.json"}
}

// send and sendJSON ignore a client that has gone, as nobody is left to tell.
func (x *exchange) send(contentType, text string) *failure {
	x.w.Header().Set("Content-Type", contentType)
	_, _ = io.WriteString(x.w, text)
	return nil
}

func (x *exchange) sendJSON(v any) *failure {
	x.w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(x.w).Encode(v)
	return nil
}
