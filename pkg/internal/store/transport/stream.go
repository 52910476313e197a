package transport

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"portctl/pkg/internal/fault"
)

const (
	maxStderr = 16 << 10
	// stderrWait is how long Explain waits for a service that has hung up, and stderrWaitRunning for one that has not.
	stderrWait        = 5 * time.Second
	stderrWaitRunning = 200 * time.Millisecond
	// noStatus is what ssh exits with when the connection failed, and stands for any end without a status.
	noStatus = 255
)

// stream is a service's pipes, over an SSH session or to a process.
type stream struct {
	remote *Remote
	ctx    context.Context
	in     io.WriteCloser
	out    io.ReadCloser
	stderr stderrBuffer

	// done is closed when stderr is complete and status is set.
	done   chan struct{}
	status int

	received atomic.Int64
	hungUp   atomic.Bool
	// onData, if set, hears that the service has sent something.
	onData func()
	closed func()
}

// watch calls abort if the context ends first, and release if the stream is closed first.
func (s *stream) watch(abort, release func()) {
	closePipes := func() {
		_ = s.in.Close()
		_ = s.out.Close()
	}
	stop := context.AfterFunc(s.ctx, func() {
		abort()
		closePipes()
	})
	s.closed = sync.OnceFunc(func() {
		if stop() {
			closePipes()
			release()
		}
	})
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.out.Read(p)
	if n > 0 {
		s.received.Add(int64(n))
		s.remote.answered.Store(true)
		if s.onData != nil {
			s.onData()
		}
	}
	return n, s.note(err)
}

func (s *stream) Write(p []byte) (int, error) {
	n, err := s.in.Write(p)
	return n, s.note(err)
}

func (s *stream) note(err error) error {
	if err == nil {
		return nil
	}
	s.hungUp.Store(true)
	if s.ctx.Err() != nil {
		return s.ctx.Err()
	}
	return err
}

func (s *stream) CloseWrite() error { return s.in.Close() }

func (s *stream) Close() error {
	s.closed()
	return nil
}

func (s *stream) Explain(err error) error {
	if _, explained := errors.AsType[*fault.Error](err); err == nil || explained {
		return err
	}
	wait := stderrWaitRunning
	if s.hungUp.Load() {
		wait = stderrWait
	}
	ended := false
	select {
	case <-s.done:
		ended = s.ctx.Err() == nil
	case <-s.ctx.Done():
	case <-time.After(wait):
	}
	said := s.stderr.String()
	return s.diagnose(err, ended, strings.ToLower(said)).WithDetails(s.remote.Quote(said)...)
}

// diagnose reads the reason from stderr, which is the only place where hosts give it.
func (s *stream) diagnose(err error, ended bool, said string) *fault.Error {
	r := s.remote
	has := func(phrases ...string) bool {
		return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(said, phrase) })
	}
	// A service that has started sends a packet's length at least. Gitea sends a bare newline when it refuses.
	if started := s.received.Load() >= 4; started || !ended {
		if !s.hungUp.Load() && !Temporary(err) {
			return r.fail(failure{cause: err}, "unexpected answer from %s: %v", r, err).
				WithHint("check that `git ls-remote` works on this URL, and that the account's shell prints nothing when it starts")
		}
		return r.interrupted(err)
	}
	switch {
	case has("host identification has changed"):
		return r.changedHostKey(r.at.host, "known_hosts")
	case has("host key verification failed"):
		return r.unknownHostKey(r.at.host, r.at.port, "")
	case has("could not resolve hostname") && !r.answered.Load():
		return r.unknownHost(r.at.host)
	case has("permission denied (", "too many authentication failures"):
		return r.keysRejected("ssh was not accepted")
	case has("connection refused", "no route to host", "network is unreachable"):
		return r.unreachable(&net.OpError{Op: "dial", Err: errors.New("ssh found no server")})
	case s.status == 127 || has("command not found"):
		return r.refuse("a program that is needed to reach %s is missing", r).WithHint("check that git is installed on the host, and any GIT_SSH_COMMAND")
	case has("does not appear to be a git repo", "not a git repo", "not found", "not be found", "cannot find", "does not exist"):
		return r.missingRepo()
	case has("denied", "not authorized", "unauthorized", "permission", "not allowed", "read only", "read-only"):
		return r.denied()
	case has("internal server", "try again", "temporar", "connection reset", "connection closed", "timed out", "broken pipe"),
		s.status == noStatus && (said == "" || r.answered.Load()):
		return r.interrupted(err)
	}
	return r.refuse("git did not start for %s (exit status %d)", r, s.status).WithHint("check that `git ls-remote` works on this URL")
}

// stderrBuffer keeps the start of what a service says.
type stderrBuffer struct {
	mu   sync.Mutex
	text []byte
}

func (b *stderrBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text = append(b.text, p[:min(len(p), maxStderr-len(b.text))]...)
	return len(p), nil
}

func (b *stderrBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.text)
}
