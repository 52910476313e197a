package sign

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"portctl/pkg/internal/store/access"
	"portctl/pkg/internal/store/access/gitconfig"
	"portctl/pkg/internal/store/access/userfile"
	"portctl/pkg/internal/store/sshkeys"
)

// Configured returns the signer that `git commit` would use, or nil where commit.gpgSign is off.
// It loads the key only to sign, so a command that changes nothing asks for no passphrase.
// committer is "Name <email>", by which gpg finds a key where user.signingKey names none.
func Configured(committer string, o access.Options) (Signer, error) {
	config, err := gitconfig.Load()
	if err != nil || !gitconfig.IsTrue(config.Get("commit", "gpgsign")) {
		return nil, err
	}
	return &configuredSigner{
		format: cmp.Or(config.Get("gpg", "format"), "openpgp"), key: config.Get("user", "signingkey"),
		committer: committer, options: o,
	}, nil
}

type configuredSigner struct {
	format, key, committer string
	options                access.Options
	loaded                 Signer
}

func (s *configuredSigner) Sign(payload []byte) (string, error) {
	if s.loaded == nil {
		signer, err := s.load()
		if err != nil {
			return "", err
		}
		s.loaded = signer
	}
	return s.loaded.Sign(payload)
}

func (s *configuredSigner) load() (Signer, error) {
	public, literal := strings.CutPrefix(s.key, "key::")
	switch {
	case strings.Contains(s.key, "-----BEGIN"):
		return nil, errors.New("user.signingKey holds a private key's text")
	case s.format == "openpgp":
		return keyInProgram(cmp.Or(s.key, s.committer), s.options)
	case s.format != "ssh":
		return nil, fmt.Errorf("gpg.format is %q, and portctl signs with openpgp and ssh", s.format)
	case s.key == "":
		return nil, errors.New("user.signingKey is not set")
	case literal || strings.HasPrefix(s.key, "ssh-"): // Git takes the second form too.
		key, err := sshkeys.AgentSigner(public)
		return sshSigner{key}, err
	}
	return SSH(userfile.Expand(s.key), s.options)
}
