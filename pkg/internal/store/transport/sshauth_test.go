package transport

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"portctl/pkg/internal/store/access"
	at "portctl/pkg/internal/testkit/accesstest"
)

// answers returns a prompt that gives these answers, and requires that all are asked for.
func answers(t *testing.T, queue ...string) func(string) (string, error) {
	t.Cleanup(func() {
		if len(queue) > 0 {
			t.Errorf("never asked for %q", queue)
		}
	})
	return func(question string) (string, error) {
		if len(queue) == 0 {
			t.Errorf("asked %q", question)
			return "", errors.New("no answer")
		}
		answer := queue[0]
		queue = queue[1:]
		return answer, nil
	}
}

func TestKeyFilesAsPeopleSaveThem(t *testing.T) {
	s := newSSHServer(t)
	key := s.user.PEM(t, "")
	for _, content := range []string{key, at.AsOnWindows(key), "\n  " + strings.ReplaceAll(key, "\n", " \n  ")} {
		at.Check(t, connect(t, s.url, access.Options{SSHKey: at.Write(t, "key", content)}))
	}
	at.Check(t, connect(t, s.url, access.Options{SSHKey: at.Write(t, "key.pub", s.user.Line())}))
}

func TestKeyProblems(t *testing.T) {
	s := newSSHServer(t)
	wantPermanent(t, connect(t, s.url, access.Options{}), "there is no key")
	s.withDefaultKey(t)
	wantPermanent(t, connect(t, "ssh://root@"+s.address+"/a", access.Options{}), "user root was not accepted", "id_ed25519")
	for file, phrase := range map[string]string{
		"missing":                                     "cannot read the ssh key",
		s.user.PEM(t, ""):                             "was given a key's text",
		at.Write(t, "text", "hello"):                  "holds no ssh key",
		at.Write(t, "p", s.user.Line()):               "is a public key",
		at.Write(t, "other", at.NewKey(t).PEM(t, "")): "authentication failed",
	} {
		wantPermanent(t, connect(t, s.url, access.Options{SSHKey: file}), phrase)
	}
}

func TestPassphrases(t *testing.T) {
	s := newSSHServer(t)
	at.Write(t, ".ssh/id_ed25519", s.user.PEM(t, " pass word"))
	at.Write(t, ".ssh/id_rsa", at.NewKey(t).PEM(t, "never asked for, since the host does not want this key"))
	wantPermanent(t, connect(t, s.url, access.Options{}), "needs a passphrase", "--passphrase-file")
	wantPermanent(t, connect(t, s.url, access.Options{PassphraseFile: at.Write(t, "wrong", token)}), "wrong passphrase")
	at.Check(t, connect(t, s.url, access.Options{PassphraseFile: at.Write(t, "right", at.AsOnWindows(" pass word\n\n")), Prompt: answers(t)}))

	r := open(t, s.url, access.Options{Prompt: answers(t, "typo", " pass word")})
	for range 2 { // dialling again asks nothing
		_, err := talk(t.Context(), r, "")
		at.Check(t, errors.Join(err, s.latest.Load().Close()))
	}
	t.Setenv("SSH_ASKPASS", at.Write(t, "ask", "#!/bin/sh\necho ' pass word'"))
	at.Check(t, connect(t, s.url, access.Options{}))
}

func TestAgentIsPreferredToAsking(t *testing.T) {
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	at.Check(t, err)
	s := newSSHServer(t, func(s *sshServer) {
		s.user = at.KeyOf(t, private)
		s.config.PublicKeyAuthAlgorithms = []string{ssh.KeyAlgoRSASHA512, ssh.KeyAlgoED25519}
	})
	socket := at.Agent(t, at.NewKey(t), s.user)
	t.Setenv("SSH_AUTH_SOCK", socket)
	for _, file := range []string{"", at.Write(t, "locked", s.user.PEM(t, "secret")), at.Write(t, "only.pub", s.user.Line())} {
		at.Check(t, connect(t, s.url, access.Options{SSHKey: file, Prompt: answers(t)}))
	}
	t.Setenv("SSH_AUTH_SOCK", socket+"-gone")
	at.Check(t, connect(t, s.url, access.Options{SSHKey: "locked", Prompt: answers(t, "secret")}))
	at.Write(t, ".ssh/config", "IdentityAgent "+socket)
	at.Check(t, connect(t, s.url, access.Options{}))
}

func TestUserCertificate(t *testing.T) {
	authority := at.NewKey(t)
	s := newSSHServer(t, func(s *sshServer) {
		checker := ssh.CertChecker{IsUserAuthority: func(key ssh.PublicKey) bool { return bytes.Equal(key.Marshal(), authority.PublicKey().Marshal()) }}
		s.config.PublicKeyCallback = checker.Authenticate
	}).withDefaultKey(t)
	wantPermanent(t, connect(t, s.url, access.Options{}), "authentication failed")
	at.Write(t, ".ssh/id_ed25519-cert.pub", string(ssh.MarshalAuthorizedKey(certify(t, s.user, authority, ssh.UserCert, "git"))))
	at.Check(t, connect(t, s.url, access.Options{}))
	at.Write(t, ".ssh/id_ed25519", s.user.PEM(t, "secret"))
	t.Setenv("SSH_AUTH_SOCK", at.Agent(t, s.user))
	at.Check(t, connect(t, s.url, access.Options{Prompt: answers(t)}))
}

func TestPasswordLogin(t *testing.T) {
	check := func(password string) error {
		if password != token {
			return errors.New("wrong password")
		}
		return nil
	}
	for _, allow := range []func(*sshServer){
		func(s *sshServer) {
			s.config.PasswordCallback = func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
				return nil, check(string(password))
			}
		},
		func(s *sshServer) {
			s.config.KeyboardInteractiveCallback = func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (*ssh.Permissions, error) {
				typed, _ := ask("", "", []string{"Password: "}, []bool{false})
				return nil, check(strings.Join(typed, ""))
			}
		},
	} {
		s := newSSHServer(t, allow)
		at.Check(t, connect(t, s.url, access.Options{Prompt: answers(t, token)}))
		wantPermanent(t, connect(t, s.url, access.Options{Prompt: answers(t, "typo")}), "was not accepted with a password")
		at.Write(t, ".ssh/config", "BatchMode yes")
		wantPermanent(t, connect(t, s.url, access.Options{Prompt: answers(t)}), "authentication failed")
	}
}
