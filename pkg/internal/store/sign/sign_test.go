package sign

import (
	"bytes"
	"crypto/rand"
	"crypto/rsa"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/hiddeco/sshsig"

	"portctl/pkg/internal/store/access"
	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

// These tests verify with the libraries. The e2e tests verify with git, ssh-keygen and gpg.
const payload = "tree 4b825dc642cb6eb9a060e54bf8d69288fbee4904\n\nsubject\n"

func signWith(t *testing.T, load func(string, access.Options) (Signer, error), key string, o access.Options) string {
	t.Helper()
	signer, err := load(key, o)
	at.Check(t, err)
	armored, err := signer.Sign([]byte(payload))
	at.Check(t, err)
	return armored
}

func TestSSH(t *testing.T) {
	private, err := rsa.GenerateKey(rand.Reader, 2048)
	at.Check(t, err)
	for _, key := range []at.Key{at.NewKey(t), at.KeyOf(t, private)} {
		gittest.Home(t)
		verify := func(file string, o access.Options) {
			t.Helper()
			signature, err := sshsig.Unarmor([]byte(signWith(t, SSH, file, o)))
			at.Check(t, err)
			at.Check(t, sshsig.Verify(strings.NewReader(payload), signature, key.PublicKey(), sshsig.HashSHA512, "git"))
		}
		locked, public := at.Write(t, "locked", key.PEM(t, "secret")), at.Write(t, "agent.pub", key.Line())
		verify(at.Write(t, "plain", at.AsOnWindows(key.PEM(t, ""))), access.Options{})
		verify(locked, access.Options{PassphraseFile: at.Write(t, "passphrase", "secret\n")})
		for file, phrase := range map[string]string{locked: "needs a passphrase", public: "is a public key", "missing": "cannot read"} {
			_, err := SSH(file, access.Options{})
			at.WantError(t, err, phrase)
		}
		t.Setenv("SSH_AUTH_SOCK", at.Agent(t, at.NewKey(t), key))
		verify(public, access.Options{})
		verify(locked, access.Options{})
	}
}

func newEntity(t *testing.T, config packet.Config) *openpgp.Entity {
	config.Algorithm = packet.PubKeyAlgoEdDSA
	entity, err := openpgp.NewEntity("Test", "", "test@example.com", &config)
	at.Check(t, err)
	return entity
}

func export(t *testing.T, entity *openpgp.Entity) (binary, armored string) {
	var raw, text bytes.Buffer
	at.Check(t, entity.SerializePrivateWithoutSigning(&raw, nil))
	w, err := armor.Encode(&text, openpgp.PrivateKeyType, nil)
	at.Check(t, err)
	_, _ = w.Write(raw.Bytes())
	at.Check(t, w.Close())
	return raw.String(), text.String()
}

func TestGPGKeyFile(t *testing.T) {
	gittest.Home(t)
	t.Setenv("PATH", "")
	entity := newEntity(t, packet.Config{})
	binary, armored := export(t, entity)
	at.Check(t, entity.EncryptPrivateKeys([]byte("secret"), nil))
	_, locked := export(t, entity)
	o := access.Options{PassphraseFile: at.Write(t, "passphrase", "secret\r\n")}
	for _, content := range []string{binary, armored, at.AsOnWindows(armored), locked} {
		signature := signWith(t, GPG, at.Write(t, "key", content), o)
		_, err := openpgp.CheckArmoredDetachedSignature(openpgp.EntityList{entity}, strings.NewReader(payload), strings.NewReader(signature), nil)
		at.Check(t, err)
	}
}

func TestGPGProblems(t *testing.T) {
	gittest.Home(t)
	t.Setenv("PATH", "")
	entity := newEntity(t, packet.Config{})
	var public strings.Builder
	at.Check(t, entity.Serialize(&public))
	at.Check(t, entity.EncryptPrivateKeys([]byte("secret"), nil))
	_, locked := export(t, entity)
	_, expired := export(t, newEntity(t, packet.Config{KeyLifetimeSecs: 60, Time: func() time.Time { return time.Now().Add(-time.Hour) }}))
	for key, phrase := range map[string]string{
		at.Write(t, "public", public.String()): "no secret key that can sign",
		at.Write(t, "expired", expired):        "no secret key that can sign",
		at.Write(t, "locked", locked):          "needs a passphrase",
		at.Write(t, "text", "hello"):           "holds no gpg key",
		"missing.asc":                          "cannot read the gpg key",
		"ABCD1234":                             "needs the gpg program",
		locked:                                 "was given a key's text",
	} {
		_, err := GPG(key, access.Options{})
		if at.WantError(t, err, phrase); strings.Contains(at.Shown(err), "BEGIN") {
			t.Errorf("the key is in: %v", err)
		}
	}
}

func TestGPGProgramThatSignsNothingIsAnError(t *testing.T) {
	gittest.Home(t)
	at.Write(t, ".gitconfig", "[gpg]\nprogram = "+at.Write(t, "gpg", "#!/bin/sh\necho 'gpg: card not present' >&2"))
	signer, err := GPG("ABCD1234", access.Options{})
	at.Check(t, err)
	_, err = signer.Sign([]byte(payload))
	at.WantError(t, err, "did not sign", "card not present")
}
