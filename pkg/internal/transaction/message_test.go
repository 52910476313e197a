package transaction

import (
	"crypto/ed25519"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/testkit/gittest"
)

func TestAppendixCannotForgeOrHideTrailers(t *testing.T) {
	repo := newRepo(t)
	const ours = `Signed-off-by: Bot <bot@example.com>\nPortctl-Id: \w{16}-\w{12}\n$`
	for appendix, want := range map[string]string{
		"":                      ours,
		"See the job.\r\nNow.":  ours,
		"Portctl-Id: forged":    ours,
		"portctl-proposal : x":  ours,
		"above\n---\nbelow":     ours,
		"Why.\n\nRefs: OPS-1\n": `Refs: OPS-1\n` + ours,
		"a\n# ------------------------ >8 ------------------------\nb": ours,
	} {
		c := Config{Repo: repo.Dir, Appendix: appendix, Signoff: true, AuthorName: "Bot", AuthorEmail: "bot@example.com"}
		mustWrite(t, open(t, c), appendLine("a"))
		message := repo.Git("log", "-1", "--format=%B", "main") + "\n"
		if got := gittest.Run(t, repo.Dir, message, "git", "interpret-trailers", "--parse"); !regexp.MustCompile("^" + want).MatchString(got) {
			t.Errorf("trailers %q in:\n%s", got, message)
		}
		for word := range strings.FieldsSeq(appendix) {
			if !strings.Contains(message, word) {
				t.Errorf("no %q in:\n%s", word, message)
			}
		}
		if strings.Count(message, "\nPortctl-Id") != 1 || strings.Contains(message, "\r") {
			t.Errorf("message is %q", message)
		}
	}
}

func TestSignedCommitVerifies(t *testing.T) {
	if _, err := exec.LookPath("ssh-keygen"); err != nil {
		t.Skip("git needs ssh-keygen to verify a commit")
	}
	repo := newRepo(t)
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	block, _ := ssh.MarshalPrivateKey(key, "")
	public, _ := ssh.NewPublicKey(key.Public())
	keyFile, signers := filepath.Join(t.TempDir(), "key"), filepath.Join(t.TempDir(), "signers")
	for path, data := range map[string][]byte{
		keyFile: pem.EncodeToMemory(block),
		signers: append([]byte("test@example.com "), ssh.MarshalAuthorizedKey(public)...),
	} {
		if err := os.WriteFile(path, data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c := Config{Repo: repo.Dir, SSHSigningKey: keyFile, PushBranch: "ports"}
	for _, line := range []string{"a", "b"} { // The second run has to know the signed commit for its own.
		out := mustWrite(t, open(t, c), appendLine(line))
		repo.Git("-c", "gpg.ssh.allowedSignersFile="+signers, "verify-commit", out.Commit)
	}

	c.GPGSigningKey = keyFile
	_, err := open(t, c).Write(t.Context(), appendLine("c"))
	wantFault(t, err, fault.Usage, "not both")
}
