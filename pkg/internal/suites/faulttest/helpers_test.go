//go:build e2e

package faulttest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"testing"

	_ "portctl/pkg/cli" // Makes Go's test cache notice a change to the binary.
	"portctl/pkg/internal/testkit/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m) }

const (
	ingressFile = "clusters/prod/ingress.yaml"
	stateFile   = ingressFile + "-state.json"
)

type port struct {
	Port                                    int
	Protocol, Status, Target, Owner, Secret string
}

// result is how a run of portctl ended.
type result struct {
	code   int
	stderr string

	Changed bool
	Commit  string
	Ports   []port
}

// command is a portctl command line and its input.
type command struct {
	line, input string
}

// process is a running portctl.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
	t              *testing.T
}

func start(t *testing.T, url string, c command) *process {
	t.Helper()
	args := append(strings.Fields(c.line), "--repo", url, "--file", ingressFile, "-o", "json", "--verbose")
	p := &process{Cmd: exec.CommandContext(t.Context(), gittest.Binary(t), args...), t: t}
	p.Stdin, p.Stdout, p.Stderr = strings.NewReader(c.input), &p.stdout, &p.stderr
	if err := p.Start(); err != nil {
		t.Fatal(err)
	}
	return p
}

func (p *process) wait() result {
	p.t.Helper()
	_ = p.Wait()
	r := result{code: p.ProcessState.ExitCode(), stderr: p.stderr.String()}
	if err := json.Unmarshal(p.stdout.Bytes(), &r); r.code == 0 && err != nil {
		p.t.Errorf("%s printed %q: %v", p, &p.stdout, err)
	}
	return r
}

func succeed(t *testing.T, url, format string, args ...any) result {
	t.Helper()
	r := start(t, url, command{line: fmt.Sprintf(format, args...)}).wait()
	r.want(t, 0)
	return r
}

func (r result) want(t *testing.T, code int, texts ...string) {
	t.Helper()
	if r.code != code {
		t.Fatalf("exit %d, want %d:\n%s", r.code, code, r.stderr)
	}
	for _, text := range texts {
		if !strings.Contains(r.stderr, text) {
			t.Errorf("no %q in:\n%s", text, r.stderr)
		}
	}
}

func proxied(t *testing.T, repo *gittest.Repo, plan gittest.Plan) string {
	t.Helper()
	return gittest.NewProxy(t, gittest.Serve(t, repo, gittest.ServerOptions{}), plan).URL
}

// subtests run side by side, beyond the number of cores, since they mostly wait.
type subtests struct {
	t *testing.T
	sync.WaitGroup
}

func (s *subtests) run(name string, test func(*testing.T)) {
	s.Go(func() { s.t.Run(name, test) })
}
