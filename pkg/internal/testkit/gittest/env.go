// Package gittest gives tests real git to work against: bare repos, git http-backend on loopback,
// a proxy that breaks requests, and the portctl binary.
package gittest

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"
)

// homeVariable names the home folder that Main made.
const homeVariable = "GITTEST_HOME"

// Main runs a package's tests in an empty home, away from the user's git, ssh, proxy and portctl
// settings. Call it from TestMain.
func Main(m *testing.M) {
	home, err := os.MkdirTemp("", "gittest-")
	if err == nil {
		err = setUp(home)
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, "gittest:", err)
	}
	_ = os.RemoveAll(home)
	os.Exit(code)
}

func setUp(home string) error {
	// Go finds these through the home folder, and Binary needs them.
	out, err := exec.Command("go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOPATH", "GOENV").Output()
	if err != nil {
		return fmt.Errorf("go env: %w", err)
	}
	variables := map[string]string{homeVariable: home, "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C",
		"SSL_CERT_FILE": os.Getenv("SSL_CERT_FILE"), "SSL_CERT_DIR": os.Getenv("SSL_CERT_DIR")}
	if err := json.Unmarshal(out, &variables); err != nil {
		return err
	}
	setenv := func(name, value string) { err = errors.Join(err, os.Setenv(name, value)) }
	isolate(home, setenv)
	for name, value := range variables {
		setenv(name, value)
	}
	const config = "[user]\n\tname = Test\n\temail = test@example.com\n[init]\n\tdefaultBranch = main\n"
	return errors.Join(err, os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(config), 0o600))
}

// Home moves one test into an empty home of its own, which is also its working directory.
func Home(t *testing.T) string {
	t.Helper()
	home := t.TempDir()
	isolate(home, t.Setenv)
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(home))
	t.Chdir(home)
	return home
}

// isolate drops the variables that hold a user's git, ssh, proxy and portctl settings, and sets the home.
func isolate(home string, setenv func(name, value string)) {
	settings := []string{"GIT", "SSH", "SSL", "XDG", "NETRC", "EMAIL", "GNUPGHOME", "PORTCTL"}
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if prefix, _, _ := strings.Cut(name, "_"); slices.Contains(settings, prefix) || strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			setenv(name, "") // so that a test's end restores it
			_ = os.Unsetenv(name)
		}
	}
	setenv("HOME", home)
	setenv("USERPROFILE", home)
	setenv("GIT_CONFIG_NOSYSTEM", "1")
}

// Binary returns the path of portctl, which it builds once for all the tests under Main.
func Binary(t testing.TB) string {
	t.Helper()
	home := os.Getenv(homeVariable)
	if home == "" {
		t.Fatal("gittest.Binary needs gittest.Main")
	}
	path := filepath.Join(home, "portctl")
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()
	if _, err := os.Stat(path); err != nil {
		build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", path, "portctl/cmd/portctl")
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			t.Fatalf("building portctl: %v\n%s", err, out)
		}
	}
	return path
}
