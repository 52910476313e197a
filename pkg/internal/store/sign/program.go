package sign

import (
	"bytes"
	"cmp"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/access"
	"portctl/pkg/internal/store/access/gitconfig"
	"portctl/pkg/internal/store/access/userfile"
)

// programSigner leaves the key with gpg, and so with its agent or a smart card.
type programSigner struct {
	program, id string
	args        []string
	// preamble goes before the payload on stdin, which keeps a passphrase off the command line.
	preamble []byte
}

func keyInProgram(id string, o access.Options) (Signer, error) {
	config, err := gitconfig.Load()
	if err != nil {
		return nil, err
	}
	s := programSigner{id: id, args: []string{"--status-fd=2", "--detach-sign", "--armor", "--local-user=" + id}}
	if s.program, err = exec.LookPath(userfile.Expand(cmp.Or(config.Get("gpg", "program"), "gpg"))); err != nil {
		return nil, fault.New(fault.Usage, "%q is not a file, and a key id needs the gpg program: %w", id, err).WithHint(exportHint)
	}
	if o.Prompt == nil || o.PassphraseFile != "" {
		s.args = append(s.args, "--batch")
	}
	if o.PassphraseFile != "" {
		passphrase, err := o.ReadPassphrase()
		if err != nil {
			return nil, err
		}
		s.args, s.preamble = append(s.args, "--pinentry-mode=loopback", "--passphrase-fd=0"), append(passphrase, '\n')
	}
	return s, nil
}

func (s programSigner) Sign(payload []byte) (string, error) {
	var armored, status strings.Builder
	cmd := exec.Command(s.program, s.args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(slices.Concat(s.preamble, payload)), &armored, &status
	cmd.WaitDelay = time.Second // an agent that gpg starts may keep the pipes
	err := cmd.Run()
	if (err == nil || errors.Is(err, exec.ErrWaitDelay)) && strings.Contains(status.String(), "[GNUPG:] SIG_CREATED ") {
		return string(userfile.Clean([]byte(armored.String()))), nil
	}
	failure := fault.New(fault.Failed, "gpg did not sign the commit with the key %q", s.id).
		WithHint("check that `gpg --list-secret-keys` shows it; without a terminal, give its passphrase with --passphrase-file")
	if strings.Contains(status.String(), "[GNUPG:] INV_SGNR ") {
		failure.Kind = fault.Usage
	}
	for line := range strings.Lines(status.String()) {
		if !strings.HasPrefix(line, "[GNUPG:]") {
			failure.Details = append(failure.Details, strings.TrimSpace(line))
		}
	}
	return "", failure
}
