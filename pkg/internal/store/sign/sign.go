// Package sign makes the signatures that git keeps in a commit's gpgsig header.
package sign

import (
	"bytes"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/access"
	"portctl/pkg/internal/store/sshkeys"
)

// Signer signs commits.
type Signer interface {
	// Sign returns the armored, detached signature of a commit's bytes.
	Sign(payload []byte) (armored string, err error)
}

// SSH signs with a private key file, or with the agent's key for a public key file.
// It asks for any passphrase now, and only once.
func SSH(keyFile string, o access.Options) (Signer, error) {
	key, err := sshkeys.Signer(keyFile, o)
	if err != nil {
		return nil, err
	}
	return sshSigner{key}, nil
}

type sshSigner struct{ key ssh.Signer }

func (s sshSigner) Sign(payload []byte) (string, error) {
	signature, err := sshsig.Sign(bytes.NewReader(payload), s.key, sshsig.HashSHA512, "git")
	if err != nil {
		return "", fault.New(fault.Failed, "cannot sign the commit: %w", err).WithHint("check the key in --sign-ssh-key, and the agent if it holds that key")
	}
	return string(sshsig.Armor(signature)), nil
}
