package transport

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"portctl/pkg/internal/store/access"
	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

func TestSessionsShareOneConnectionUntilItBreaks(t *testing.T) {
	s := newSSHServer(t).withDefaultKey(t)
	r := open(t, s.url, access.Options{})
	var sessions sync.WaitGroup
	for range 5 {
		sessions.Go(func() {
			if got, err := talk(t.Context(), r, "hello"); got != "version=2 git-upload-pack '/repo'\nhello" || err != nil {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
	sessions.Wait()
	if n := s.connections.Load(); n != 1 {
		t.Fatalf("%d connections", n)
	}
	cut, err := r.Start(t.Context(), "git-receive-pack", "")
	at.Check(t, err)
	defer cut.Close()
	at.Check(t, s.latest.Load().Close())
	_, _ = io.ReadAll(cut)
	if err := cut.Explain(io.ErrUnexpectedEOF); !Temporary(err) || NotSent(err) {
		t.Errorf("%v: temporary %v, not sent %v", err, Temporary(err), NotSent(err))
	}
	_, err = talk(t.Context(), r, "")
	if at.Check(t, err); s.connections.Load() != 2 {
		t.Errorf("%d connections", s.connections.Load())
	}
}

func TestHostThatAllowsOneSessionForEachConnection(t *testing.T) {
	s := newSSHServer(t, func(s *sshServer) { s.oneSession = true }).withDefaultKey(t)
	r := open(t, s.url, access.Options{})
	first, err := r.Start(t.Context(), "git-receive-pack", "")
	at.Check(t, err)
	defer first.Close()
	_, err = talk(t.Context(), r, "")
	at.Check(t, err)
	_, _ = io.WriteString(first, "still there")
	at.Check(t, first.CloseWrite())
	if got, err := io.ReadAll(first); !strings.HasSuffix(string(got), "still there") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestConnectionThatFallsSilentIsReplaced(t *testing.T) {
	s := newSSHServer(t, func(s *sshServer) { s.firstIsSilent = true }).withDefaultKey(t)
	_, err := talk(t.Context(), open(t, s.url, access.Options{}), "")
	if at.Check(t, err); s.connections.Load() != 2 {
		t.Errorf("%d connections", s.connections.Load())
	}
}

func TestCancellingOneSessionLeavesTheOthers(t *testing.T) {
	s := newSSHServer(t).withDefaultKey(t)
	r := open(t, s.url, access.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	first, err := r.Start(ctx, "git-upload-pack", "")
	at.Check(t, err)
	cancel()
	if _, err := io.ReadAll(first); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	_, err = talk(t.Context(), r, "")
	if at.Check(t, err); s.connections.Load() != 1 {
		t.Errorf("%d connections", s.connections.Load())
	}
}

func TestStalledHandshakeEndsWithTheContext(t *testing.T) {
	gittest.Home(t)
	ctx, cancel := context.WithCancel(t.Context())
	hungUp := make(chan struct{})
	address := at.Serve(t, "tcp", "127.0.0.1:0", func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 1))
		cancel()
		_, _ = io.Copy(io.Discard, conn)
		close(hungUp)
	})
	if _, err := talk(ctx, open(t, "ssh://"+address+"/a", access.Options{}), ""); !errors.Is(err, context.Canceled) || !NotSent(err) {
		t.Errorf("got %v", err)
	}
	<-hungUp
}

func TestBusyServerIsWorthAnotherTry(t *testing.T) {
	gittest.Home(t)
	err := connect(t, "ssh://"+at.Serve(t, "tcp", "127.0.0.1:0", func(net.Conn) {})+"/a", access.Options{})
	if !Temporary(err) || !NotSent(err) {
		t.Errorf("%v: temporary %v, not sent %v", err, Temporary(err), NotSent(err))
	}
}

func TestMissingRepoOverSSH(t *testing.T) {
	s := newSSHServer(t).withDefaultKey(t)
	wantPermanent(t, connect(t, s.url+"-missing", access.Options{}), "repository not found", "remote: ERROR")
}

func certify(t *testing.T, key, authority at.Key, kind uint32, principal string) *ssh.Certificate {
	cert := &ssh.Certificate{Key: key.PublicKey(), CertType: kind, ValidPrincipals: []string{principal}, ValidBefore: ssh.CertTimeInfinity}
	at.Check(t, cert.SignCert(rand.Reader, authority))
	return cert
}

func TestKnownHosts(t *testing.T) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	at.Check(t, err)
	second, authority, stranger := at.KeyOf(t, private), at.NewKey(t), at.NewKey(t)
	s := newSSHServer(t, func(s *sshServer) {
		certified, err := ssh.NewCertSigner(certify(t, second, authority, ssh.HostCert, "127.0.0.1"), second)
		at.Check(t, err)
		s.config.AddHostKey(second)
		s.config.AddHostKey(certified)
	}).withDefaultKey(t)
	for _, c := range []struct{ name, content, refusal string }{
		{"only ed25519", s.listed(s.hostKey), ""},
		{"only ecdsa", s.listed(second), ""},
		{"hashed", knownhosts.HashHostname(knownhosts.Normalize(s.address)) + " " + s.hostKey.Line(), ""},
		{"without the port", "127.0.0.1 " + s.hostKey.Line(), ""},
		{"saved on Windows", at.AsOnWindows(s.listed(s.hostKey) + "# end\n"), ""},
		{"old key and a broken line", s.listed(stranger) + "nonsense\n" + s.listed(s.hostKey), ""},
		{"authority", "@cert-authority " + s.listed(authority), ""},
		{"key beside another authority", "@cert-authority " + s.listed(stranger) + s.listed(second), ""},
		{"empty", "", "is not known"},
		{"another server on port 22", "127.0.0.1 " + stranger.Line(), "ssh-keyscan -p"},
		{"changed", at.AsOnWindows("# first\n" + s.listed(stranger)), "has changed: it differs from the one in hosts:2"},
		{"revoked", "@revoked " + s.listed(s.hostKey) + s.listed(s.hostKey), "revoked"},
		{"another authority", "@cert-authority " + s.listed(stranger), "cannot accept the host key"},
		{"no entries", "nonsense", "cannot read the known hosts"},
	} {
		t.Run(c.name, func(t *testing.T) {
			at.Write(t, "hosts", c.content)
			if err := connect(t, s.url, access.Options{KnownHosts: "hosts"}); c.refusal == "" {
				at.Check(t, err)
			} else {
				wantPermanent(t, err, c.refusal)
			}
		})
	}
	at.Write(t, ".ssh/config", "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null")
	wantPermanent(t, connect(t, s.url, access.Options{}), "is not known")
}

func TestSSHConfig(t *testing.T) {
	s := newSSHServer(t)
	_, port, _ := net.SplitHostPort(s.address)
	at.Write(t, "keys/work", s.user.PEM(t, ""))
	at.Write(t, "hosts", "forge "+s.hostKey.Line())
	at.Write(t, ".ssh/work.conf", strings.Join([]string{"Host work", "HostName 127.0.0.1", "Port " + port, "User git",
		"IdentityFile ~/keys/%n", "IdentitiesOnly yes", "UserKnownHostsFile ~/hosts", "HostKeyAlias forge"}, "\n"))
	at.Write(t, ".ssh/config", "Include *.conf\nMatch exec false\nPort 1")
	// Without IdentitiesOnly these would use up the six tries that the server allows.
	t.Setenv("SSH_AUTH_SOCK", at.Agent(t, at.NewKey(t), at.NewKey(t), at.NewKey(t), at.NewKey(t), at.NewKey(t), at.NewKey(t)))
	at.Check(t, connect(t, "work:repo", access.Options{}))
	wantPermanent(t, connect(t, s.url, access.Options{}), "authentication failed", "the agent's SHA256:")
}
