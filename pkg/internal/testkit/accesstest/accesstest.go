// Package accesstest gives tests keys, an agent and settings files of their own.
package accesstest

import (
	"crypto"
	"crypto/ed25519"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"portctl/pkg/internal/fault"
)

// Check ends the test on an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// WantError requires an error for users that holds every phrase, in its message, details or hint.
func WantError(t testing.TB, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", phrases)
	}
	e := fault.From(err)
	if e.Hint == "" || strings.Contains(e.Error(), "\n") {
		t.Errorf("want one line and a hint, got %q with the hint %q", e, e.Hint)
	}
	for _, phrase := range phrases {
		if text := Shown(err); !strings.Contains(text, phrase) {
			t.Errorf("want %q in:\n%s", phrase, text)
		}
	}
}

// Shown returns all that a user sees of an error.
func Shown(err error) string {
	e := fault.From(err)
	return e.Error() + "\n" + strings.Join(e.Details, "\n") + "\n" + e.Hint
}

// Write makes a private, executable file and its folders, and returns its absolute path.
func Write(t testing.TB, path, content string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	Check(t, err)
	Check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	// A child forked meanwhile would hold the file open, and running it would fail as busy.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	Check(t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

// Read returns a file's content.
func Read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	Check(t, err)
	return string(data)
}

// AsOnWindows returns text with a byte order mark, CRLF and no final line end.
func AsOnWindows(text string) string {
	return "\ufeff" + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\r\n")
}

// Key is an SSH key pair.
type Key struct {
	ssh.Signer
	Private crypto.PrivateKey
}

// NewKey makes an Ed25519 key.
func NewKey(t testing.TB) Key {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	Check(t, err)
	return KeyOf(t, private)
}

// KeyOf wraps a key of any type.
func KeyOf(t testing.TB, private crypto.PrivateKey) Key {
	t.Helper()
	signer, err := ssh.NewSignerFromKey(private)
	Check(t, err)
	return Key{signer, private}
}

// PEM returns the private key file's content, locked unless passphrase is "".
func (k Key) PEM(t testing.TB, passphrase string) string {
	t.Helper()
	block, err := ssh.MarshalPrivateKey(k.Private, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(k.Private, "", []byte(passphrase))
	}
	Check(t, err)
	return string(pem.EncodeToMemory(block))
}

// Line returns the public key file's content.
func (k Key) Line() string { return string(ssh.MarshalAuthorizedKey(k.PublicKey())) }

// ShortDir returns a temporary folder whose path leaves room for a socket's name.
func ShortDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "portctl")
	Check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// Agent serves keys until the test ends, and returns its socket.
func Agent(t testing.TB, keys ...Key) string {
	t.Helper()
	ring := agent.NewKeyring()
	for _, key := range keys {
		Check(t, ring.Add(agent.AddedKey{PrivateKey: key.Private}))
	}
	return Serve(t, "unix", filepath.Join(ShortDir(t), "agent"), func(conn net.Conn) { _ = agent.ServeAgent(ring, conn) })
}

// Serve hands each connection to handle until the test ends, and returns the address.
func Serve(t testing.TB, network, address string, handle func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen(network, address)
	Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return listener.Addr().String()
}
