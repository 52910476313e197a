// Package clitest runs the portctl binary from Go tests, and reads its JSON as a script would.
package clitest

import (
	"bytes"
	"encoding/json"
	"errors"
	"os/exec"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/gittest"
)

// CLI runs portctl in Dir, with Flags after each command's own arguments.
type CLI struct {
	T     *testing.T
	Dir   string
	Flags []string
}

// Outcome is how a command ended.
type Outcome struct {
	Code           int
	Stdout, Stderr string
}

// Port is a row of a list or of a write's result.
type Port struct {
	Port, NodePort                   int
	Protocol, Status, Target, Secret string
	Cluster, Ingress, File           string
}

// Ingress is a row of `ingresses`.
type Ingress struct {
	Cluster, Namespace, Name, Kind, File, Flags string
	Layers                                      []string
}

// Output has the fields of any command's JSON.
type Output struct {
	Ports     []Port
	Ingresses []Ingress
	Unread    []struct{ File, Reason string }
}

// Try runs a command that may fail.
func (c CLI) Try(args ...string) Outcome {
	c.T.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(c.T.Context(), gittest.Binary(c.T), args...)
	cmd.Args = append(cmd.Args, c.Flags...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.Dir, &stdout, &stderr
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited {
		c.T.Fatal(err)
	}
	return Outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// Run runs a command that must succeed, with -o json.
func (c CLI) Run(args ...string) (out Output) {
	c.T.Helper()
	o := c.Try(append([]string{"-o", "json"}, args...)...)
	if o.Code != 0 {
		c.T.Fatalf("portctl %s %s: exit %d\n%s", strings.Join(args, " "), strings.Join(c.Flags, " "), o.Code, o.Stderr)
	}
	if err := json.Unmarshal([]byte(o.Stdout), &out); err != nil {
		c.T.Fatal(err)
	}
	return out
}

// With returns a CLI with further flags.
func (c CLI) With(flags ...string) CLI {
	c.Flags = append(flags[:len(flags):len(flags)], c.Flags...)
	return c
}
