package transport

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/access/sshconfig"
	"portctl/pkg/internal/store/sshkeys"
)

const (
	sessionTries = 3
	// retireAfter is how long the sessions of a connection that takes no new ones may go on.
	retireAfter = 10 * time.Minute
)

// sshRemote runs every service as a session of one connection.
type sshRemote struct {
	*Remote
	host    sshconfig.Host
	keys    *sshkeys.Keyring
	program atomic.Pointer[sshProgram]
	// terminal is held by the program that is logging in.
	terminal chan struct{}

	mu     sync.Mutex
	latest *dialing
}

// dialing is one attempt to connect, shared by all who need the connection.
type dialing struct {
	done   chan struct{}
	client *sshClient
	err    error
}

func newSSHRemote(r *Remote) *sshRemote {
	s := &sshRemote{Remote: r, host: sshconfig.Resolve(sshconfig.Files(), r.at.host, cmp.Or(r.at.user, r.options.Username), r.at.port)}
	s.keys, s.terminal = sshkeys.NewKeyring(r.options, s.host), make(chan struct{}, 1)
	program := s.usersProgram()
	if setting := cmp.Or(s.host.Route, s.host.Extra); program == nil && setting != "" {
		if program = s.systemProgram(); program != nil {
			r.logf("ssh_config uses %s: connecting through the ssh program", setting)
		}
	}
	s.program.Store(program)
	return s
}

func (s *sshRemote) start(ctx context.Context, service, protocol string) (Stream, error) {
	// Always single quotes: git-shell and the forges parse nothing else.
	command := service + " '" + strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(s.at.path) + "'"
	if program := s.program.Load(); program != nil {
		return s.startProgram(ctx, program, command, protocol)
	}
	if s.host.Route != "" {
		return nil, s.refuse("ssh_config has %s for %s, which needs the ssh program", s.host.Route, s.at.host).
			WithHint("install OpenSSH's client, or reach the repo over https")
	}
	stream, err := s.startBuiltIn(ctx, command, protocol)
	if errors.Is(err, sshkeys.ErrNeedsOpenSSH) {
		if program := s.systemProgram(); program != nil {
			s.logf("%v: connecting through the ssh program", err)
			s.program.Store(program)
			return s.startProgram(ctx, program, command, protocol)
		}
	}
	return stream, err
}

func (s *sshRemote) startBuiltIn(ctx context.Context, command, protocol string) (Stream, error) {
	for try := 1; ; try++ {
		d, isNew := s.connection(ctx)
		select {
		case <-d.done:
		case <-ctx.Done():
			return nil, s.unreachable(ctx.Err())
		}
		if d.err != nil {
			if othersGaveUp := !isNew && errors.Is(d.err, context.Canceled); othersGaveUp {
				continue
			}
			return nil, d.err
		}
		stream, err := s.openSession(ctx, d.client, command, protocol)
		if err == nil {
			return stream, nil
		}
		if ctx.Err() == nil {
			// The connection has broken, or the host allows it no further session.
			s.forget(d)
			time.AfterFunc(retireAfter, func() { _ = d.client.Close() })
		}
		if ctx.Err() != nil || try >= sessionTries {
			return nil, s.unreachable(err)
		}
	}
}

// connection returns the current attempt, or starts one that lasts only as long as ctx wants it.
func (s *sshRemote) connection(ctx context.Context) (d *dialing, isNew bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest != nil {
		return s.latest, false
	}
	d = &dialing{done: make(chan struct{})}
	s.latest = d
	go func() {
		if d.client, d.err = s.dial(ctx); d.err != nil {
			s.forget(d)
			close(d.done)
			return
		}
		close(d.done)
		defer context.AfterFunc(s.lifetime, func() { _ = d.client.Close() })()
		_ = d.client.Wait()
		s.forget(d)
	}()
	return d, true
}

// forget makes the next service dial anew. Sessions that still run on d go on.
func (s *sshRemote) forget(d *dialing) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest == d {
		s.latest = nil
	}
}

func (s *sshRemote) dial(ctx context.Context) (*sshClient, error) {
	known, err := s.loadKnownHosts()
	if err != nil {
		return nil, err
	}
	address := net.JoinHostPort(s.host.Name, s.host.Port)
	s.logf("connecting to %s as %s", address, s.host.User)
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, s.unreachable(err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	// The deadline ends with the key exchange, since the user may take long over a passphrase.
	_ = conn.SetDeadline(time.Now().Add(dialTimeout))
	auth := s.keys.NewAuth(func() { _ = conn.SetDeadline(time.Time{}) })
	wire := &countingConn{Conn: quickAcks(conn)}
	c, channels, requests, err := ssh.NewClientConn(wire, address, &ssh.ClientConfig{
		User: s.host.User, AuthCallback: auth.Next,
		HostKeyCallback: known.verify, HostKeyAlgorithms: known.algorithms(),
	})
	if !stop() {
		return nil, s.unreachable(ctx.Err())
	}
	if err != nil {
		return nil, s.handshakeFailed(err, auth)
	}
	s.answered.Store(true)
	return &sshClient{ssh.NewClient(c, channels, requests), wire}, nil
}

func (s *sshRemote) handshakeFailed(err error, auth *sshkeys.Auth) error {
	explained, isExplained := errors.AsType[*fault.Error](err)
	if isExplained && !auth.Started {
		return explained
	}
	if _, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return s.fail(failure{cause: sshkeys.ErrNeedsOpenSSH, notSent: true}, "cannot agree on algorithms with %s: %v", s.at.host, err).
			WithHint("install OpenSSH's client, which portctl then uses")
	}
	if !auth.Started || !isExplained && Temporary(err) {
		return s.unreachable(err)
	}
	if problem, ok := errors.AsType[*fault.Error](auth.Problem); ok {
		explained = s.fail(failure{cause: problem, notSent: true}, "%v", problem).WithHint("%s", problem.Hint)
		explained.Kind = problem.Kind
		return explained
	}
	if len(auth.Offered) == 0 {
		return s.keysRejected("there is no key in an agent or in ~/.ssh")
	}
	return s.keysRejected("user " + s.host.User + " was not accepted with " + strings.Join(auth.Offered, ", "))
}

func (r *Remote) keysRejected(detail string) *fault.Error {
	return r.refuse("authentication failed for %s: %s", r, detail).
		WithHint("name a key that the git host knows with --ssh-key or add it to the agent, and check the user in --repo (often git@)")
}
