package transaction

import (
	"context"
	"strings"
	"testing"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

const (
	signWithSSH = "[commit]\ngpgSign\n[gpg]\nformat = ssh\n[user]\nsigningKey = "
	// fakeGPG signs for one key only.
	fakeGPG = "#!/bin/sh\ncase $* in *'--local-user=portctl <portctl@localhost>'*) ;; *) exit 2;; esac\n" +
		"echo '[GNUPG:] SIG_CREATED D' >&2; echo signature"
)

func configuredRepo(t *testing.T, config string) *gittest.Repo {
	t.Helper()
	gittest.Home(t)
	at.Write(t, ".gitconfig", config)
	return gittest.NewRepo(t, gittest.Files{logFile: ""})
}

func isSigned(repo *gittest.Repo) bool {
	return strings.Contains(repo.Git("cat-file", "commit", "main"), "\ngpgsig ")
}

func verified(decide Decide) Decide {
	return func(ctx context.Context, files store.Snapshot) (store.Change, error) {
		change, err := decide(ctx, files)
		change.Verifiers = []store.Verifier{{Branch: "another"}, {At: fault.Position{File: "sync.yaml", Line: 9}, Branch: "main"}}
		return change, err
	}
}

func TestSignsAsGitIsConfigured(t *testing.T) {
	onDisk, inAgent := at.NewKey(t), at.NewKey(t)
	for name, config := range map[string]string{
		"key file":          signWithSSH + "~/key",
		"its public half":   signWithSSH + "~/key.pub",
		"key in the agent":  signWithSSH + "key::" + inAgent.Line(),
		"the same, bare":    signWithSSH + inAgent.Line(),
		"the author's, gpg": "[commit]\ngpgsign = yes\n[gpg]\nprogram = ~/gpg",
	} {
		t.Run(name, func(t *testing.T) {
			repo := configuredRepo(t, config)
			at.Write(t, "key", onDisk.PEM(t, ""))
			at.Write(t, "key.pub", onDisk.Line())
			at.Write(t, "gpg", fakeGPG)
			t.Setenv("SSH_AUTH_SOCK", at.Agent(t, inAgent))
			out := mustWrite(t, open(t, Config{Repo: repo.Dir}), verified(appendLine("a")))
			if !isSigned(repo) || len(out.Warnings) > 0 {
				t.Errorf("signed %v, warnings %q", isSigned(repo), out.Warnings)
			}
		})
	}
}

func TestConfiguredKeyThatCannotBeUsed(t *testing.T) {
	for cause, config := range map[string]string{
		"cannot read the ssh key": signWithSSH + "~/missing",
		"is not set":              signWithSSH,
		"agent does not have":     signWithSSH + "key::" + at.NewKey(t).Line(),
		"x509":                    "[commit]\ngpgSign\n[gpg]\nformat = x509",
		"gpg did not sign":        "[commit]\ngpgSign\n[gpg]\nprogram = ~/gpg\n[user]\nsigningKey = ABCD",
	} {
		t.Run(cause, func(t *testing.T) {
			repo := configuredRepo(t, config)
			at.Write(t, "gpg", fakeGPG)
			r := open(t, Config{Repo: repo.Dir})
			_, err := r.Write(t.Context(), verified(appendLine("a")))
			wantFault(t, err, fault.Refused, "sync.yaml:9: ", cause)
			if out := mustWrite(t, r, verified(nothing)); len(out.Warnings) > 0 {
				t.Errorf("no change, yet %q", out.Warnings)
			}
			out := mustWrite(t, r, appendLine("b"))
			if isSigned(repo) || len(out.Warnings) != 1 || !strings.Contains(out.Warnings[0], cause) {
				t.Errorf("signed %v, warnings %q", isSigned(repo), out.Warnings)
			}
			wantLog(t, repo, "main", "b\n")
		})
	}
}

func TestKeyAloneSignsNothing(t *testing.T) {
	repo := configuredRepo(t, "[gpg]\nformat = ssh\n[user]\nsigningKey = ~/key")
	at.Write(t, "key", at.NewKey(t).PEM(t, ""))
	_, err := open(t, Config{Repo: repo.Dir}).Write(t.Context(), verified(appendLine("a")))
	wantFault(t, err, fault.Refused, "sync.yaml:9: ", "--sign-ssh-key")
	wantLog(t, repo, "main", "")
}
