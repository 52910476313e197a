package proposal

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

const signWithSSH = "[commit]\ngpgSign\n[gpg]\nformat = ssh\n[user]\nsigningKey = "

func configuredRepo(t *testing.T, config string) *gittest.Repo {
	t.Helper()
	gittest.Home(t)
	at.Write(t, ".gitconfig", config)
	return gittest.NewRepo(t, gittest.Files{logFile: ""})
}

func isSigned(repo *gittest.Repo, branch string) bool {
	return strings.Contains(repo.Git("cat-file", "commit", branch), "\ngpgsig ")
}

func verified(decide Decide) Decide {
	return func(ctx context.Context, files store.Snapshot) (Change, error) {
		change, err := decide(ctx, files)
		change.Verifiers = []store.Verifier{{Branch: "another"}, {At: fault.Position{File: "sync.yaml", Line: 9}, Branch: "main"}}
		return change, err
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
	c := setup{Repo: repo.Dir, SSHSigningKey: keyFile, PushBranch: "ports"}
	for _, line := range []string{"a", "b"} { // The second run has to know the signed commit for its own.
		out := mustWrite(t, open(t, c), appendLine(line))
		repo.Git("-c", "gpg.ssh.allowedSignersFile="+signers, "verify-commit", out.Commit)
	}

	c.GPGSigningKey = keyFile
	_, err := open(t, c).Write(t.Context(), appendLine("c"))
	wantFault(t, err, fault.Usage, "not both")
}

func TestUnsignedProposalWarnsAndIsSignedOnceTheKeyWorks(t *testing.T) {
	repo := configuredRepo(t, signWithSSH+"~/key")
	r := open(t, setup{Repo: repo.Dir, PushBranch: "ports"})
	first, again := mustWrite(t, r, verified(appendLine("a"))), mustWrite(t, r, verified(appendLine("a")))
	if again.Commit != first.Commit || len(again.Warnings) != 2 || !strings.HasPrefix(again.Warnings[1], "sync.yaml:9: ") {
		t.Errorf("first %+v, then %+v", first, again)
	}
	at.Write(t, "key", at.NewKey(t).PEM(t, ""))
	if out := mustWrite(t, r, verified(appendLine("a"))); !isSigned(repo, "ports") || len(out.Warnings) > 0 {
		t.Errorf("signed %v, warnings %q", isSigned(repo, "ports"), out.Warnings)
	}
}
