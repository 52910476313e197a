// Package httpapi serves the verbs over HTTP, in the protocol of the pcloud port allocator.
// Handlers queue their requests, and one worker turns whatever is waiting into one commit.
package httpapi

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/transaction"
	"portctl/pkg/internal/workspace"
)

// The defaults of Config.
const (
	DefaultTimeout  = 15 * time.Second
	DefaultMaxQueue = 1024
	DefaultMaxBatch = 256
)

const (
	maxBody   = 16 << 10
	maxHeader = 16 << 10
	// spareConnections are accepted beyond those that the queue and a batch can hold.
	spareConnections = 2048
)

// Config says what to serve, and to whom.
type Config struct {
	Repo  transaction.Config
	Where workspace.Where
	// Guards apply to every request.
	Guards operation.Guards
	// Settings, if not nil, are recorded at start.
	Settings *ledger.PoolSettings
	Env      func() workspace.Env
	Access   Access
	Log      *slog.Logger

	// Timeout bounds a request's wait in the queue, and then its batch.
	Timeout            time.Duration
	MaxQueue, MaxBatch int
}

// pace is the waits that users do not set.
type pace struct {
	// read is how long a client may take to send its request.
	read time.Duration
	// refresh is the time between two looks at an idle repo, and retry at one that has failed.
	refresh, retry time.Duration
	// outage is how long a request waits for git that is known to be down.
	// It exceeds the longest pause between two tries, so git that is back is found in time.
	outage time.Duration
}

// server is what the handlers and the worker share.
type server struct {
	Config
	pace
	queue   *queue
	health  health
	metrics *meters
}

// Serve answers on listener until ctx ends, and then finishes the requests that it has taken.
// It rides out git's failures, and returns an error only where it can never start.
func Serve(ctx context.Context, listener net.Listener, c Config) error {
	return serve(ctx, listener, c, pace{read: 10 * time.Second, refresh: 15 * time.Second, retry: 2 * time.Second, outage: 5 * time.Second})
}

func serve(ctx context.Context, listener net.Listener, c Config, p pace) error {
	defer listener.Close()
	c.Timeout = cmp.Or(c.Timeout, DefaultTimeout)
	c.MaxQueue, c.MaxBatch = cmp.Or(c.MaxQueue, DefaultMaxQueue), cmp.Or(c.MaxBatch, DefaultMaxBatch)
	s := &server{Config: c, pace: p, queue: newQueue(c.MaxQueue)}
	s.metrics = newMeters(s.queue, &s.health)
	w, err := newWorker(s)
	if err != nil {
		return err
	}
	defer w.client.Close()
	s.Log.Info("listening", "address", listener.Addr().String(), "repo", w.client.Source(), "auth", c.Access.Token != "")

	// The worker outlives ctx, to finish what is queued.
	working, stopWork := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWork()
	ctx, fail := context.WithCancel(ctx)
	defer fail()
	web := s.httpServer()
	worked, served := make(chan error, 1), make(chan error, 1)
	go func() {
		defer fail()
		worked <- w.run(working)
	}()
	go func() { served <- web.Serve(listener) }()
	select {
	case <-ctx.Done():
	case cause := <-served:
		err = fault.New(fault.Failed, "cannot accept connections: %w", cause).WithHint("start the server again")
	}

	s.Log.Info("stopping", "queued", s.queue.length())
	_ = web.Shutdown(working) // It needs no deadline: every step of a request has one.
	stopWork()
	return cmp.Or(<-worked, err)
}

func (s *server) httpServer() *http.Server {
	return &http.Server{
		Handler:        s.handler(),
		ConnState:      limitConnections(s.MaxQueue + s.MaxBatch + spareConnections),
		MaxHeaderBytes: maxHeader,
		ReadTimeout:    s.read,
		IdleTimeout:    2 * time.Minute, // longer than Go's clients keep a connection, so they close it first
		// The queue, the batch, and time to learn how a push ended and to send the answer.
		WriteTimeout: s.read + 2*s.Timeout + 30*time.Second,
		ErrorLog:     slog.NewLogLogger(s.Log.Handler(), slog.LevelWarn),
	}
}

// limitConnections closes those beyond limit. A listener that wraps its connections would hide
// their half-close, and clients would see a reset in place of a 413 or 431.
func limitConnections(limit int) func(net.Conn, http.ConnState) {
	var open atomic.Int64
	return func(conn net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			open.Add(-1)
		} else if state == http.StateNew && open.Add(1) > int64(limit) {
			_ = conn.Close()
		}
	}
}
