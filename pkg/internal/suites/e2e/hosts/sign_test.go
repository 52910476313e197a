//go:build e2e && unix

package hosts

import (
	"strings"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

// signer returns a user with a repo of their own, served over HTTP.
func signer(t *testing.T) (user, *gittest.Repo) {
	repo := newRepo(t)
	u := newUser(t, gittest.Serve(t, repo, gittest.ServerOptions{}).URL)
	return u.withFlags("--author-name", "Test", "--author-email", "test@example.com", "--passphrase-file", u.write("passphrase", "pass word\n")), repo
}

func TestSSHSignatures(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"ed25519", "ecdsa", "rsa"} {
		t.Run(kind, func(t *testing.T) {
			u, repo := signer(t)
			key := u.home + "/key"
			keygen(t, "-f", key, "-t", kind, "-N", "pass word", "-a", "2")
			public := at.Read(t, key+".pub")
			repo.Git("config", "gpg.ssh.allowedSignersFile", u.write("allowed", "test@example.com "+public))
			for _, u := range []user{
				u.withFlags("--sign-ssh-key", key),
				u.withFlags("--sign-ssh-key", u.write("held.pub", public)).withEnv(startAgent(u, key)),
			} {
				repo.Git("verify-commit", u.run("reserve --signoff").Commit)
			}
			if got := repo.Git("log", "-1", "--format=%G? %(trailers:key=Signed-off-by)"); got != "G Signed-off-by: Test <test@example.com>" {
				t.Errorf("got %q", got)
			}
		})
	}
}

func TestGPGSignatures(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"ed25519", "rsa2048"} {
		t.Run(kind, func(t *testing.T) {
			u, repo := signer(t)
			dir := at.ShortDir(t)
			at.Write(t, dir+"/gpg-agent.conf", "s2k-count 65536\ndisable-scdaemon\n")
			at.Write(t, dir+"/gpg.conf", "disable-dirmngr\n")
			home := "GNUPGHOME=" + dir
			t.Cleanup(func() { gittest.Run(t, "", "", "env", home, "gpgconf", "--kill", "gpg-agent") })
			gpg := func(args ...string) string {
				return gittest.Run(t, "", "", append([]string{"env", home, tool(t, "gpg"), "--batch", "--pinentry-mode=loopback", "--passphrase=pass word"}, args...)...)
			}
			verify := func(u user, key string) {
				t.Helper()
				gittest.Run(t, repo.Dir, "", "env", home, "git", "verify-commit", u.withFlags("--sign-gpg-key", key).run("reserve").Commit)
			}
			gpg("--quick-generate-key", "Test <test@example.com>", kind, "sign")
			verify(u, u.write("key.asc", gpg("--armor", "--export-secret-keys")))
			verify(u, u.write("key.gpg", gpg("--export-secret-keys")))

			_, fingerprint, _ := strings.Cut(gpg("--list-keys", "--with-colons"), "fpr:::::::::")
			gpg("--quick-add-key", fingerprint[:40], kind, "sign")
			verify(u, u.write("subkey.asc", gpg("--armor", "--export-secret-subkeys")))

			gittest.Run(t, "", "", "env", home, "gpgconf", "--reload", "gpg-agent") // forgets the passphrase
			u.install("gpg")
			verify(u.withEnv(home), "test@example.com")
			u.withEnv(home).exit(2, "reserve --sign-gpg-key nobody@example.com", "gpg did not sign")
		})
	}
}
