// Package sshkeys finds the user's SSH keys in files and in the agent, and unlocks one when it has to sign.
// The tests of the packages transport and sign cover it, by logging in and signing.
package sshkeys

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/access"
	"portctl/pkg/internal/store/access/userfile"
)

// ErrNeedsOpenSSH marks a failure that OpenSSH's own client may not have.
var ErrNeedsOpenSSH = errors.New("the built-in ssh client cannot do this")

// sshKey is a key whose private half is fetched, or unlocked, only when it has to sign.
type sshKey struct {
	name string
	// public is nil for a locked key in the old PEM format that has no .pub file beside it.
	public ssh.PublicKey
	open   func() (ssh.AlgorithmSigner, error)
}

// Signer returns the key in a private or public key file, ready to sign. It asks for a
// passphrase only where the agent does not have the key.
func Signer(file string, o access.Options) (ssh.Signer, error) {
	key, err := loadKey(file, o)
	if err != nil {
		return nil, err
	}
	for _, held := range agentKeys("") {
		if key.sameAs(held) {
			key.open = held.open
		}
	}
	if _, err := key.open(); err != nil {
		return nil, err
	}
	return key.signer(func(error) {})
}

// AgentSigner returns the agent's key for a public key, given as in a .pub file.
func AgentSigner(line string) (ssh.Signer, error) {
	public, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line))
	if err != nil {
		return nil, fault.New(fault.Usage, "cannot read the public key: %w", err).WithHint("give the line of a .pub file")
	}
	key := &sshKey{public: public}
	for _, held := range agentKeys("") {
		if key.sameAs(held) {
			key.open = held.open
			return key.signer(func(error) {})
		}
	}
	return nil, fault.New(fault.Usage, "the ssh agent does not have the key %s", ssh.FingerprintSHA256(public)).WithHint("add it with ssh-add")
}

func loadKey(file string, o access.Options) (*sshKey, error) {
	data, err := userfile.Read(file)
	if err != nil {
		return nil, Unreadable(file, err)
	}
	if public, _, _, _, err := ssh.ParseAuthorizedKey(data); err == nil {
		return publicOnly(file, public, o), nil
	}
	data = unindent(data)
	signer, err := ssh.ParsePrivateKey(data)
	if err == nil {
		return &sshKey{name: file, public: signer.PublicKey(), open: func() (ssh.AlgorithmSigner, error) { return withAlgorithms(signer) }}, nil
	}
	key := &sshKey{name: file, public: readPublicKey(file + ".pub")}
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	if isLocked && locked.PublicKey != nil {
		key.public = locked.PublicKey
	}
	switch {
	case key.public != nil && (!isLocked || strings.HasPrefix(key.public.Type(), "sk-")):
		key.open = func() (ssh.AlgorithmSigner, error) {
			return nil, fault.New(fault.Usage, "cannot use the key %s: %w", file, ErrNeedsOpenSSH).WithHint("add the key to the agent with ssh-add")
		}
	case isLocked:
		key.open = sync.OnceValues(func() (ssh.AlgorithmSigner, error) { return unlockKey(file, data, o) })
	default:
		return nil, fault.New(fault.Usage, "%s holds no ssh key that portctl can read: %w", file, err).
			WithHint("give a key in OpenSSH's or PEM format, with its BEGIN and END lines and its line breaks")
	}
	return key, nil
}

// Unreadable explains why a key's file could not be read. It never repeats a key given in place of a path.
func Unreadable(file string, err error) error {
	if strings.Contains(file, "PRIVATE KEY") {
		return fault.New(fault.Usage, "a flag that takes a key's file was given a key's text").WithHint("write the key to a file, and give its path")
	}
	return fault.New(fault.Usage, "cannot read the ssh key %s: %w", file, cmp.Or(errors.Unwrap(err), err)).WithHint("check the key's path")
}

// publicOnly is for a public key file, which stands for a key in the agent or for the file beside it.
func publicOnly(file string, public ssh.PublicKey, o access.Options) *sshKey {
	return &sshKey{name: file, public: public, open: sync.OnceValues(func() (ssh.AlgorithmSigner, error) {
		if private := strings.TrimSuffix(strings.TrimSuffix(file, ".pub"), "-cert"); private != file {
			if key, err := loadKey(private, o); err == nil && key.sameAs(&sshKey{public: public}) {
				return key.open()
			}
		}
		return nil, fault.New(fault.Usage, "%s is a public key, and the agent does not have its private half", file).
			WithHint("name the private key's file, or add it to the agent with ssh-add")
	})}
}

func unlockKey(file string, data []byte, o access.Options) (ssh.AlgorithmSigner, error) {
	var signer ssh.Signer
	err := o.Unlock(file, func(passphrase []byte) bool {
		var err error
		signer, err = ssh.ParsePrivateKeyWithPassphrase(data, passphrase)
		return err == nil
	})
	if err != nil {
		return nil, err
	}
	return withAlgorithms(signer)
}

func withAlgorithms(signer ssh.Signer) (ssh.AlgorithmSigner, error) {
	if s, ok := signer.(ssh.AlgorithmSigner); ok {
		return s, nil
	}
	return nil, ErrNeedsOpenSSH
}

// unindent repairs a key that was pasted from a YAML block.
func unindent(data []byte) []byte {
	var out []byte
	for line := range bytes.Lines(data) {
		out = append(append(out, bytes.TrimSpace(line)...), '\n')
	}
	return out
}

func equalKeys(a, b ssh.PublicKey) bool {
	return a != nil && b != nil && bytes.Equal(a.Marshal(), b.Marshal())
}

// sameAs reports whether both have one private half, whatever their certificates.
func (k *sshKey) sameAs(other *sshKey) bool {
	return equalKeys(bareKey(k.public), bareKey(other.public))
}

func bareKey(key ssh.PublicKey) ssh.PublicKey {
	if cert, ok := key.(*ssh.Certificate); ok {
		return cert.Key
	}
	return key
}

// signer returns k for the ssh package, which hides why signing failed; onError hears it.
func (k *sshKey) signer(onError func(error)) (ssh.Signer, error) {
	if k.public == nil {
		return k.open()
	}
	return lazySigner{k, onError}, nil
}

type lazySigner struct {
	key     *sshKey
	onError func(error)
}

func (s lazySigner) PublicKey() ssh.PublicKey { return s.key.public }

func (s lazySigner) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	if bareKey(s.key.public).Type() == ssh.KeyAlgoRSA {
		return s.SignWithAlgorithm(random, data, ssh.KeyAlgoRSASHA512) // nobody accepts the default, SHA-1
	}
	return s.SignWithAlgorithm(random, data, "")
}

func (s lazySigner) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (signature *ssh.Signature, err error) {
	signer, err := s.key.open()
	if err == nil {
		signature, err = signer.SignWithAlgorithm(random, data, algorithm)
	}
	if err != nil {
		s.onError(err)
	}
	return signature, err
}
