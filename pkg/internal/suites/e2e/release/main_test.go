//go:build e2e && unix

// Package release builds portctl in the ways that it is shipped, from a fresh clone with no remote, and uses the results.
package release

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
	"portctl/pkg/internal/testkit/project"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// folder runs programs in one place, with additions to the environment.
type folder struct {
	t   *testing.T
	dir string
	env []string
}

func (f folder) with(env ...string) folder {
	f.env = append(f.env[:len(f.env):len(f.env)], env...)
	return f
}

func (f folder) path(parts ...string) string { return filepath.Join(f.dir, filepath.Join(parts...)) }

// try returns all that a program prints.
func (f folder) try(name string, args ...string) (string, error) {
	f.t.Helper()
	cmd := exec.Command(name, args...)
	if cmd.Err != nil {
		f.t.Fatalf("the e2e tests need %s on PATH", name)
	}
	cmd.Dir, cmd.Env = f.dir, append(os.Environ(), f.env...)
	out, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(out)), err
}

// run ends the test unless the program works.
func (f folder) run(name string, args ...string) string {
	f.t.Helper()
	out, err := f.try(name, args...)
	if err != nil {
		f.t.Fatalf("%s %s: %v\n%s", name, strings.Join(args, " "), err, out)
	}
	return out
}

// freshClone commits the checkout's files, as they are now, to a repo with no remote and no tag.
func freshClone(t *testing.T) folder {
	// No token, so nothing can be published. One set of Go flags lets all builds share their cache.
	clone := folder{t, t.TempDir(), []string{"GITHUB_TOKEN=", "GITLAB_TOKEN=", "GITEA_TOKEN=", "RELEASE_IMAGE=", "GOFLAGS=-trimpath", "CGO_ENABLED=0"}}
	clone.run("git", "init", "--quiet", "--template=")
	clone.run("git", "--work-tree", project.Root(t), "add", "--all")
	clone.run("git", "commit", "--quiet", "--message", "Import")
	clone.run("git", "checkout", "--quiet", "--", ".")
	return clone
}

type build struct{ Version, Commit, Platform string }

func (f folder) version(binary string) (b build) {
	at.Check(f.t, json.Unmarshal([]byte(f.run(binary, "version", "-o", "json")), &b))
	return b
}

// goInstall returns what the result of `go install` says of itself.
func (f folder) goInstall() build {
	bin := f.t.TempDir()
	f.with("GOBIN="+bin).run("go", "install", "./cmd/portctl")
	return f.version(filepath.Join(bin, "portctl"))
}

func wantPhrases(t *testing.T, what, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("want %q in %s:\n%.2000s", phrase, what, text)
		}
	}
}
