//go:build e2e && unix

// Package kube gives what portctl writes to a real kube-apiserver on loopback, through kustomize and helm.
// For Traefik they also send packets. No other controller runs, so for the rest they see objects only.
package kube

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/cluster"
	"portctl/pkg/internal/testkit/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// server is a cluster, with the tests that take turns on it.
type server struct{ *cluster.Cluster }

func startServer(t *testing.T, nodePorts string) server { return server{cluster.Start(t, nodePorts)} }

// checkout is a GitOps repo that portctl edits with --local.
type checkout struct {
	t   *testing.T
	dir string
	// file is the ingress.
	file string
}

func newCheckout(t *testing.T, file string, files gittest.Files) checkout {
	c := checkout{t, t.TempDir(), file}
	gittest.Run(t, c.dir, "", "git", "init", "--quiet", "--template=")
	for path, content := range files {
		c.write(path, content)
	}
	return c
}

func (c checkout) write(path, content string) { at.Write(c.t, filepath.Join(c.dir, path), content) }

func (c checkout) read(path string) string { return at.Read(c.t, filepath.Join(c.dir, path)) }

// output is the JSON of any command.
type output struct {
	Changed            bool
	Ports              []row
	Findings, Warnings []finding
	exit               int
	stderr             string
}

type row struct {
	Port, NodePort                   int
	Protocol, Status, Target, Secret string
}

type finding struct{ Rule, Severity string }

// try runs a command, whose words are split at spaces, and requires one of the exit codes.
func (c checkout) try(command string, exits ...int) output {
	c.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(gittest.Binary(c.t), append(strings.Fields(command), "--local", "--file", c.file, "-o", "json")...)
	cmd.Dir, cmd.Stderr = c.dir, &stderr
	stdout, err := cmd.Output()
	out := output{exit: cmd.ProcessState.ExitCode(), stderr: stderr.String()}
	if !slices.Contains(exits, out.exit) {
		c.t.Fatalf("portctl %s: %v, want an exit code in %v\n%s%s", command, err, exits, stdout, out.stderr)
	}
	if len(stdout) > 0 {
		at.Check(c.t, json.Unmarshal(stdout, &out))
	}
	return out
}

func (c checkout) run(command string) output {
	c.t.Helper()
	return c.try(command, 0)
}

// listed returns the rows of `list` with a status.
func (c checkout) listed(status string) []row {
	c.t.Helper()
	return slices.DeleteFunc(c.run("list").Ports, func(r row) bool { return r.Status != status })
}

// build returns what `kustomize build` makes of some files, as Flux does before it applies them.
func (c checkout) build(files ...string) (string, error) {
	c.write("kustomization.yaml", "resources: ["+strings.Join(files, ", ")+"]\n")
	return cluster.Run(c.t, "", "kustomize", "build", c.dir)
}

// wantSame compares two lists in any order.
func wantSame(t *testing.T, what string, got, want []string) {
	t.Helper()
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Fatalf("%s:\n got %q\nwant %q", what, got, want)
	}
}

// wantRejected requires an error with a phrase.
func wantRejected(t *testing.T, err error, phrase string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), phrase) {
		t.Fatalf("got %v, want an error with %q", err, phrase)
	}
}
