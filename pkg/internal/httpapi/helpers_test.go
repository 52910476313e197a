package httpapi

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/testkit/apitest"
	"portctl/pkg/internal/testkit/gittest"
	"portctl/pkg/internal/transaction"
	"portctl/pkg/internal/workspace"
)

func TestMain(m *testing.M) { gittest.Main(m) }

const (
	ingressFile = "infra/ingress.yaml"
	stateFile   = ingressFile + "-state.json"
	// firstPort is the lowest of the default pool.
	firstPort = 49152
)

// rig is a server, a proxy that the test controls, and git behind it.
// Its waits are long, so that only those that a test shortens can run out.
type rig struct {
	apitest.Client
	t      *testing.T
	repo   *gittest.Repo
	config Config
	pace   pace
	log    apitest.Log
	plan   atomic.Pointer[gittest.Plan]
	// ahead is added to the server's clock.
	ahead  atomic.Int64
	memory inventory.Cache

	address string
	stop    func()
	result  func() error
}

func newRig(t *testing.T) *rig { return rigWith(t, gittest.Files{ingressFile: gittest.Ingress(1)}) }

func rigWith(t *testing.T, files gittest.Files) *rig {
	t.Parallel()
	r := &rig{t: t, repo: gittest.NewRepo(t, files), pace: pace{read: time.Hour, refresh: time.Hour, retry: 50 * time.Millisecond, outage: time.Hour}}
	r.failAll(gittest.None)
	proxy := gittest.NewProxy(t, gittest.Serve(t, r.repo, gittest.ServerOptions{}), func(req gittest.Request) gittest.Fault {
		return (*r.plan.Load())(req)
	})
	r.config = Config{
		Repo: transaction.Config{Repo: proxy.URL}, Env: r.env, Timeout: time.Minute,
		Log: slog.New(slog.NewJSONHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
	}
	return r
}

func (r *rig) env() workspace.Env {
	return workspace.Env{Now: time.Now().Add(time.Duration(r.ahead.Load())), Random: rand.Reader, Cache: &r.memory}
}

// launch starts the server without waiting for it.
func (r *rig) launch() {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		r.t.Fatal(err)
	}
	ctx, stop := context.WithCancel(r.t.Context())
	ended := make(chan error, 1)
	go func() { ended <- serve(ctx, listener, r.config, r.pace) }()
	result := sync.OnceValue(func() error { return <-ended })
	r.t.Cleanup(func() {
		if _ = result(); r.t.Failed() {
			r.t.Log(r.log.String())
		}
	})
	r.address, r.stop, r.result = listener.Addr().String(), stop, result
	r.Client = apitest.NewClient(r.t, r.address)
}

func (r *rig) start() *rig {
	r.launch()
	r.AwaitReady(r.t)
	return r
}

func (r *rig) follow(plan gittest.Plan) { r.plan.Store(&plan) }

func (r *rig) failAll(f gittest.Fault) { r.follow(func(gittest.Request) gittest.Fault { return f }) }

// occupy keeps the worker busy with the push of one reservation, until finish is called.
func (r *rig) occupy() (finish func()) {
	entered, released := make(chan struct{}), make(chan struct{})
	enter := sync.OnceFunc(func() { close(entered) })
	r.follow(func(req gittest.Request) gittest.Fault {
		if req.Push {
			enter()
			select {
			case <-released:
			case <-r.t.Context().Done():
			}
		}
		return gittest.None
	})
	reserved := async(r.Reserve)
	<-entered
	return func() {
		r.t.Helper()
		close(released)
		reserved().Want(r.t, 200)
	}
}

// queued sends a request to an occupied server, and returns once it waits there.
func queued[T any](r *rig, send func() T) (reply func() T) {
	r.t.Helper()
	before := r.Metric("portctl_queue_length")
	reply = async(send)
	r.AwaitMetric(r.t, "portctl_queue_length", before+1)
	return reply
}

func async[T any](call func() T) (result func() T) {
	done := make(chan T, 1)
	go func() { done <- call() }()
	return sync.OnceValue(func() T { return <-done })
}

// rival writes as another user of the repo.
func (r *rig) rival(verb operation.Verb, owner string) operation.Result {
	r.t.Helper()
	repo, err := transaction.Open(transaction.Config{Repo: r.repo.Dir})
	if err != nil {
		r.t.Fatal(err)
	}
	defer repo.Close()
	var d operation.Decision
	_, err = repo.Write(r.t.Context(), func(ctx context.Context, snap store.Snapshot) (_ store.Change, err error) {
		d, err = operation.Decide(ctx, snap, workspace.Where{File: ingressFile}, r.env(), operation.Request{Verb: verb, Guards: operation.Guards{Owner: owner}})
		return d.Change(), err
	})
	if err != nil || d.Results[0].Err != nil {
		r.t.Fatal(err, d.Results)
	}
	return d.Results[0]
}

func (r *rig) ingress() string { return r.repo.File("main", ingressFile) }

func (r *rig) commits() int { return len(r.repo.Commits("main")) }

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func span(port int) ports.Range { return ports.Span(ports.Port(port), 1) }
