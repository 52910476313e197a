package transport

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"portctl/pkg/internal/store/access"
	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

// sshServer lets user git in with one key, or its certificate. A session prints its protocol
// and command, then echoes its input. The e2e tests use OpenSSH's server.
type sshServer struct {
	address, url  string
	hostKey, user at.Key
	config        *ssh.ServerConfig
	// oneSession limits each connection, and firstIsSilent has the first answer nothing after the login.
	oneSession, firstIsSilent bool
	connections               atomic.Int32
	latest                    atomic.Pointer[ssh.ServerConn]
}

// newSSHServer also gives the test a home whose known_hosts lists the server.
func newSSHServer(t *testing.T, adjust ...func(*sshServer)) *sshServer {
	gittest.Home(t)
	t.Setenv("PATH", "") // neither git nor ssh is needed
	s := &sshServer{hostKey: at.NewKey(t), user: at.NewKey(t)}
	s.config = &ssh.ServerConfig{PublicKeyCallback: func(c ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if c.User() != "git" || !bytes.Equal(key.Marshal(), s.user.PublicKey().Marshal()) {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}}
	s.config.AddHostKey(s.hostKey)
	for _, f := range adjust {
		f(s)
	}
	s.address = at.Serve(t, "tcp", "127.0.0.1:0", s.serve)
	s.url = "ssh://git@" + s.address + "/repo"
	at.Write(t, ".ssh/known_hosts", s.listed(s.hostKey))
	return s
}

func (s *sshServer) listed(key at.Key) string {
	return knownhosts.Normalize(s.address) + " " + key.Line()
}

// withDefaultKey puts the user's key where ssh looks for it.
func (s *sshServer) withDefaultKey(t *testing.T) *sshServer {
	at.Write(t, ".ssh/id_ed25519", s.user.PEM(t, ""))
	return s
}

func (s *sshServer) serve(conn net.Conn) {
	isFirst := s.connections.Add(1) == 1
	server, channels, requests, err := ssh.NewServerConn(conn, s.config)
	if err != nil {
		return
	}
	s.latest.Store(server)
	if isFirst && s.firstIsSilent {
		_ = server.Wait()
		return
	}
	go ssh.DiscardRequests(requests)
	sessions := 0
	for request := range channels {
		if sessions++; sessions > 1 && s.oneSession {
			_ = request.Reject(ssh.Prohibited, "no more sessions")
		} else if channel, requests, err := request.Accept(); err == nil {
			go session(channel, requests)
		}
	}
}

func session(channel ssh.Channel, requests <-chan *ssh.Request) {
	defer channel.Close()
	var env struct{ Name, Value string }
	var exec struct{ Command string }
	for request := range requests {
		if request.Type == "exec" {
			_ = ssh.Unmarshal(request.Payload, &exec)
			break
		}
		_ = ssh.Unmarshal(request.Payload, &env)
	}
	var exit struct{ Status uint32 }
	if strings.Contains(exec.Command, "missing") {
		_, _ = io.WriteString(channel.Stderr(), "ERROR: Repository not found.\n")
		exit.Status = 1
	} else {
		_, _ = io.WriteString(channel, env.Value+" "+exec.Command+"\n")
		_, _ = io.Copy(channel, channel)
	}
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(exit))
}

// talk sends input to git-upload-pack and returns its whole answer. No answer is an error.
func talk(ctx context.Context, r *Remote, input string) (string, error) {
	s, err := r.Start(ctx, "git-upload-pack", "version=2")
	if err != nil {
		return "", err
	}
	defer s.Close()
	_, _ = io.WriteString(s, input)
	_ = s.CloseWrite()
	answer, err := io.ReadAll(s)
	if len(answer) == 0 {
		err = io.ErrUnexpectedEOF
	}
	return string(answer), s.Explain(err)
}

func connect(t *testing.T, url string, o access.Options) error {
	_, err := talk(t.Context(), open(t, url, o), "")
	return err
}
