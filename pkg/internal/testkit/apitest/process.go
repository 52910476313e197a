package apitest

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"regexp"
	"sync"
	"testing"

	"portctl/pkg/internal/testkit/gittest"
)

// Log collects what a server writes while a test reads it.
type Log struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *Log) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(data)
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// Process is the portctl binary as a server.
type Process struct {
	Client
	*os.Process
	Log Log

	cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs `portctl serve` on a free port of loopback, and waits until it is ready.
func Start(t testing.TB, args ...string) *Process {
	t.Helper()
	return StartWith(t, nil, append([]string{"--listen=127.0.0.1:0"}, args...)...)
}

// StartWith is Start with further variables, and with the address left to args.
func StartWith(t testing.TB, env []string, args ...string) *Process {
	t.Helper()
	cmd := exec.Command(gittest.Binary(t), append([]string{"serve"}, args...)...)
	cmd.Env = append(os.Environ(), env...)
	return StartCommand(t, cmd)
}

// StartCommand runs a command that serves, and waits until it is ready.
func StartCommand(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	p.cmd.Stderr = &p.Log
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	p.Process = p.cmd.Process
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait()
	}()
	t.Cleanup(func() {
		_ = p.Kill()
		p.ExitCode()
	})
	started := regexp.MustCompile(`(?s)"address":"(.+?)".*"msg":"ready"`)
	Eventually(t, "the server has started", func() bool {
		select {
		case <-p.exited:
			t.Fatalf("the server has exited:\n%s", &p.Log)
		default:
		}
		return started.MatchString(p.Log.String())
	})
	p.Client = NewClient(t, started.FindStringSubmatch(p.Log.String())[1])
	return p
}

// ExitCode waits until the process has ended.
func (p *Process) ExitCode() int {
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// Holdings maps each port that `portctl list` shows to its target, or else to its status.
func Holdings(t testing.TB, repo *gittest.Repo) map[int]string {
	t.Helper()
	var list struct {
		Ports []struct {
			Port           int
			Status, Target string
		}
	}
	if err := json.Unmarshal([]byte(gittest.Run(t, "", "", gittest.Binary(t), "list", "-o", "json", "--repo", repo.Dir)), &list); err != nil {
		t.Fatal(err)
	}
	held := map[int]string{}
	for _, p := range list.Ports {
		if held[p.Port] = p.Target; p.Target == "" {
			held[p.Port] = p.Status
		}
	}
	return held
}
