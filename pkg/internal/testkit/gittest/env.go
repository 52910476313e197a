// Package gittest gives tests real git to work against: bare repos, git http-backend on loopback,
// a proxy that breaks requests, and the portctl binary.
package gittest

import (
	"encoding/json"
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
		err = isolate(home)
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

func isolate(home string) error {
	// Go finds these through the home folder, and Binary needs them.
	out, err := exec.Command("go", "env", "-json", "GOCACHE", "GOMODCACHE", "GOPATH", "GOENV").Output()
	if err != nil {
		return fmt.Errorf("go env: %w", err)
	}
	keep := map[string]string{
		homeVariable: home, "HOME": home, "USERPROFILE": home, "XDG_CONFIG_HOME": filepath.Join(home, ".config"),
		"GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C",
	}
	if err := json.Unmarshal(out, &keep); err != nil {
		return err
	}
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		hasPrefix := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
		if slices.ContainsFunc([]string{"GIT_", "SSH_", "PORTCTL_", "GNUPGHOME", "EMAIL"}, hasPrefix) ||
			strings.HasSuffix(strings.ToUpper(name), "_PROXY") {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range keep {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	const config = "[user]\n\tname = Test\n\temail = test@example.com\n[init]\n\tdefaultBranch = main\n"
	return os.WriteFile(filepath.Join(home, ".gitconfig"), []byte(config), 0o600)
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
