package sign

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/access"
	"portctl/pkg/internal/store/access/userfile"
)

const exportHint = "--sign-gpg-key takes the id of a key in gpg's keyring, or a file from `gpg --armor --export-secret-keys ID`"

// GPG signs with a secret key file, armored or binary, which needs no gpg program.
// Anything that is no file is a key id for that program.
func GPG(keyFileOrID string, o access.Options) (Signer, error) {
	if strings.Contains(keyFileOrID, "-----BEGIN") {
		return nil, fault.New(fault.Usage, "--sign-gpg-key was given a key's text").WithHint(exportHint)
	}
	data, err := os.ReadFile(keyFileOrID)
	switch {
	case err == nil:
		return keyFromFile(keyFileOrID, data, o)
	case looksLikePath(keyFileOrID):
		return nil, fault.New(fault.Usage, "cannot read the gpg key: %w", err).WithHint(exportHint)
	}
	return keyInProgram(keyFileOrID, o)
}

func looksLikePath(name string) bool {
	return strings.ContainsAny(name, `/\`) || slices.Contains([]string{".asc", ".gpg", ".pgp", ".key"}, filepath.Ext(name))
}

func keyFromFile(file string, data []byte, o access.Options) (Signer, error) {
	var entities openpgp.EntityList
	var err error
	if bytes.Contains(data, []byte("-----BEGIN PGP")) {
		entities, err = openpgp.ReadArmoredKeyRing(bytes.NewReader(userfile.Clean(data)))
	} else {
		entities, err = openpgp.ReadKeyRing(bytes.NewReader(data))
	}
	if err != nil {
		return nil, fault.New(fault.Usage, "%s holds no gpg key that portctl can read: %w", file, err).WithHint(exportHint)
	}
	for _, entity := range entities {
		key, ok := entity.SigningKey(time.Now())
		if !ok || key.PrivateKey == nil || key.PrivateKey.Dummy() {
			continue
		}
		if key.PrivateKey.Encrypted {
			if err := o.Unlock(file, func(passphrase []byte) bool { return key.PrivateKey.Decrypt(passphrase) == nil }); err != nil {
				return nil, err
			}
		}
		return fileSigner{entity, key.PublicKey.KeyId}, nil
	}
	return nil, fault.New(fault.Usage, "%s holds no secret key that can sign: it is public, expired, revoked or for encryption only", file).
		WithHint(exportHint)
}

type fileSigner struct {
	entity *openpgp.Entity
	keyID  uint64
}

func (s fileSigner) Sign(payload []byte) (string, error) {
	var armored strings.Builder
	if err := openpgp.ArmoredDetachSign(&armored, s.entity, bytes.NewReader(payload), &packet.Config{SigningKeyId: s.keyID}); err != nil {
		return "", fault.New(fault.Failed, "cannot sign the commit: %w", err).WithHint("check that the key in --sign-gpg-key has not expired")
	}
	return armored.String() + "\n", nil
}
