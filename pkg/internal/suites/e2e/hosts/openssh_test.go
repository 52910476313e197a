//go:build e2e && unix

package hosts

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	account "os/user"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"portctl/pkg/internal/store/access/sshconfig"
	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

// sshd is OpenSSH's server, started for each connection as inetd would. It lets the account that
// runs the tests in with the keys in dir, or with a certificate from dir/authority.
type sshd struct {
	dir, login, port string
	connections      atomic.Int32
}

func keygen(t *testing.T, args ...string) {
	gittest.Run(t, "", "", append([]string{tool(t, "ssh-keygen"), "-q"}, args...)...)
}

func startSSHD(t *testing.T) *sshd {
	me, err := account.Current()
	at.Check(t, err)
	if os.Geteuid() == 0 {
		at.Check(t, os.MkdirAll("/run/sshd", 0o755)) // as the service's start-up does
	}
	s := &sshd{dir: t.TempDir(), login: me.Username}
	authorized := ""
	for name, options := range map[string][]string{
		"host_ed25519": {"-t", "ed25519"}, "host_ecdsa": {"-t", "ecdsa"}, "host_rsa": {"-t", "rsa", "-b", "2048"},
		"authority": {"-t", "ed25519"}, "certified": {"-t", "ed25519"}, "id_ed25519": {"-t", "ed25519"}, "id_ecdsa": {"-t", "ecdsa"},
		"id_locked": {"-t", "ed25519", "-N", "pass word"}, "id_rsa": {"-t", "rsa", "-b", "2048", "-m", "PEM", "-N", "pass word"},
	} {
		keygen(t, append([]string{"-f", s.file(name), "-N", ""}, options...)...)
		if strings.HasPrefix(name, "id_") {
			authorized += at.Read(t, s.file(name+".pub"))
		}
	}
	keygen(t, "-s", s.file("authority"), "-I", "user", "-n", s.login, s.file("certified.pub"))
	keygen(t, "-s", s.file("authority"), "-I", "host", "-h", "-n", "127.0.0.1", s.file("host_ecdsa.pub"))
	at.Write(t, s.file("authorized_keys"), authorized)
	config := at.Write(t, s.file("sshd_config"), strings.NewReplacer("$DIR", s.dir, "$GIT", filepath.Dir(tool(t, "git"))).Replace(`
HostKey $DIR/host_ed25519
HostKey $DIR/host_ecdsa
HostKey $DIR/host_rsa
HostCertificate $DIR/host_ecdsa-cert.pub
AuthorizedKeysFile $DIR/authorized_keys
TrustedUserCAKeys $DIR/authority.pub
AuthenticationMethods publickey
PermitOpen 127.0.0.1:*
PermitUserRC no
StrictModes no
AcceptEnv GIT_PROTOCOL
SetEnv HOME=$DIR PATH=$GIT:/usr/bin:/bin
`))
	program := tool(t, "sshd")
	gittest.Run(t, "", "", program, "-t", "-f", config)
	_, s.port, _ = net.SplitHostPort(at.Serve(t, "tcp", "127.0.0.1:0", func(conn net.Conn) {
		s.connections.Add(1)
		_ = conn.(*net.TCPConn).SetNoDelay(false) // as on a socket that sshd accepts itself
		if socket, err := conn.(*net.TCPConn).File(); err == nil {
			defer socket.Close()
			cmd := exec.Command(program, "-i", "-f", config, "-E", os.DevNull)
			cmd.Stdin, cmd.Stdout = socket, socket
			_ = cmd.Run()
		}
	}))
	return s
}

func (s *sshd) file(name string) string { return filepath.Join(s.dir, name) }

func (s *sshd) url(path string) string { return "ssh://" + s.login + "@127.0.0.1:" + s.port + path }

func (s *sshd) listed(t *testing.T, key string) string {
	return "[127.0.0.1]:" + s.port + " " + at.Read(t, s.file(key+".pub"))
}

// user knows the host, and has a default key.
func (s *sshd) user(t *testing.T, url string) user {
	u := newUser(t, url)
	u.write(".ssh/known_hosts", s.listed(t, "host_ed25519"))
	u.write(".ssh/id_ed25519", at.Read(t, s.file("id_ed25519")))
	return u
}

func TestOpenSSHMainJob(t *testing.T) {
	t.Parallel()
	s, repo := startSSHD(t), newRepo(t)
	u, fetched := s.user(t, s.url(repo.Dir)), func() *gittest.Repo { return repo }
	u.mainJob(fetched)
	u.race(6, fetched)
	if n := s.connections.Load(); n != 3+6 {
		t.Errorf("%d connections for 9 commands", n)
	}
	repo.Hook("pre-receive", "echo 'main takes only reviewed changes' >&2; exit 1")
	u.exit(5, "reserve", "main takes only reviewed changes")
}

func TestOpenSSHAccess(t *testing.T) {
	t.Parallel()
	s := startSSHD(t)
	alias := func(u user, more string) user {
		u.write(".ssh/known_hosts", s.listed(u.t, "host_ecdsa")) // ssh itself prefers the key that has a certificate
		u.write(".ssh/conf.d/work", fmt.Sprintf("Host work gate\nHostName 127.0.0.1\nPort %s\nUser %s\n", s.port, s.login))
		u.write(".ssh/config", "Include "+u.home+"/.ssh/conf.d/*\nHost *\nIdentityAgent none\nIdentitiesOnly yes\nIdentityFile "+s.file("id_ecdsa")+
			"\nUserKnownHostsFile "+u.home+"/.ssh/known_hosts\n"+more)
		u.write(".gitconfig", "[url \"work:\"]\ninsteadOf = "+s.url(""))
		return u
	}
	viaProgram := func(u user) string { return tool(u.t, "ssh") + " -F " + alias(u, "").home + "/.ssh/config" }
	for name, setUp := range map[string]func(user) user{
		"key flag":    func(u user) user { return u.withFlags("--ssh-key", s.file("id_ecdsa")) },
		"certificate": func(u user) user { return u.withFlags("--ssh-key", s.file("certified")) },
		"old RSA key with a passphrase": func(u user) user {
			return u.withFlags("--ssh-key", u.write("key", at.Read(u.t, s.file("id_rsa"))), "--passphrase-file", u.write("passphrase", "pass word\r\n"))
		},
		"askpass": func(u user) user {
			return u.withFlags("--ssh-key", s.file("id_locked")).withEnv("SSH_ASKPASS=" + u.write("ask", "#!/bin/sh\necho pass word"))
		},
		"agent": func(u user) user {
			return u.withFlags("--ssh-key", s.file("id_rsa")).withEnv(startAgent(u, s.file("id_rsa")))
		},
		"only the RSA host key, hashed": func(u user) user {
			keygen(u.t, "-H", "-f", u.write(".ssh/known_hosts", s.listed(u.t, "host_rsa")))
			return u
		},
		"host certificate": func(u user) user {
			return u.withFlags("--known-hosts", u.write("hosts", "@cert-authority "+s.listed(u.t, "authority")))
		},
		"ssh_config and insteadOf": func(u user) user { return alias(u, "Match host other\nPort 1") },
		"ProxyJump": func(u user) user {
			u.install("ssh")
			return alias(u, "Host work\nProxyJump gate")
		},
		"GIT_SSH_COMMAND": func(u user) user { return u.withEnv("GIT_SSH_COMMAND=" + viaProgram(u)) },
	} {
		t.Run(name, func(t *testing.T) {
			repo := newRepo(t)
			if r := setUp(s.user(t, s.url(repo.Dir))).run("map tcp 53 dns/coredns:53"); r.Commit != repo.Tip("main") || !r.Changed {
				t.Errorf("reported %+v, but main is at %s", r, repo.Tip("main"))
			}
		})
	}
	for name, prepare := range map[string]func(user) user{
		"built in":    func(u user) user { return u },
		"through ssh": func(u user) user { return u.withEnv("GIT_SSH_COMMAND=" + viaProgram(u)) },
	} {
		t.Run("failures "+name, func(t *testing.T) {
			prepare(s.user(t, s.url("/missing.git"))).exit(5, "list", "repository not found")
			u := prepare(s.user(t, s.url(newRepo(t).Dir)))
			u.withFlags("--known-hosts", u.write("empty", "")).exit(5, "reserve", "is not known", "ssh-keyscan")
			u.withFlags("--known-hosts", u.write("other", s.listed(t, "authority"))).exit(5, "reserve", "has changed")
			u.withFlags("--ssh-key", "missing").exit(2, "reserve", "cannot read the ssh key")
		})
	}
	u := s.user(t, s.url(newRepo(t).Dir))
	u.withFlags("--ssh-key", s.file("authority")).exit(5, "reserve", "authentication failed")
	u.withFlags("--ssh-key", s.file("id_locked")).exit(2, "reserve", "needs a passphrase", "--passphrase-file")
}

// startAgent runs OpenSSH's agent with a key whose passphrase is "pass word", and returns its variable.
func startAgent(u user, key string) string {
	socket := filepath.Join(at.ShortDir(u.t), "agent")
	start(u.t, exec.Command(tool(u.t, "ssh-agent"), "-D", "-a", socket))
	eventually(u.t, "the agent listens", func() bool {
		conn, err := net.Dial("unix", socket)
		return err == nil && conn.Close() == nil
	})
	variable := "SSH_AUTH_SOCK=" + socket
	gittest.Run(u.t, "", "", "env", variable, "SSH_ASKPASS_REQUIRE=force", "SSH_ASKPASS="+u.write("once", "#!/bin/sh\necho pass word"), "ssh-add", key)
	return variable
}

func TestSSHConfigResolvesAsOpenSSHDoes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	at.Write(t, dir+"/more", "Host b*\n  Port=2201\n  IdentityFile \"/keys/with space\"\n")
	config := at.Write(t, dir+"/config", "Include "+dir+`/mo*
Host a b? !b2
	HostName %h.Example.com # comment
Match host *.example.com !originalhost a
	User "matched"
	IdentityFile /keys/matched
Match user matched,other
	Port 2202
Match final host a.example.com
	Port 2203
Host *
	User fallback
	IdentityFile /keys/any
`)
	for _, alias := range []string{"a", "b1", "b2", "c.example.com", "d"} {
		h := sshconfig.Resolve([]string{config}, alias, "", "")
		got := []string{"user " + h.User, "hostname " + h.Name, "port " + h.Port}
		for _, file := range h.Identities {
			got = append(got, "identityfile "+file)
		}
		want := slices.DeleteFunc(strings.Split(gittest.Run(t, "", "", tool(t, "ssh"), "-G", "-F", config, alias), "\n"), func(line string) bool {
			keyword, _, _ := strings.Cut(line, " ")
			return !slices.Contains([]string{"user", "hostname", "port", "identityfile"}, keyword)
		})
		if !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", alias, got, want)
		}
	}
}
