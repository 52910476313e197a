//go:build e2e && unix

// Package hosts runs the portctl binary against OpenSSH's sshd, Gitea and gpg, all on loopback.
package hosts

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

const (
	ingressFile = "ingress/release.yaml"
	stateFile   = ingressFile + "-state.json"
	release     = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: ingress-nginx
  namespace: ingress
spec:
  chart:
    spec:
      chart: ingress-nginx
  values:
    tcp:
      "2222": git/ssh:22 # by hand
    udp:
      "123": time/ntp:123
`
)

func TestMain(m *testing.M) { gittest.Main(m) }

func newRepo(t *testing.T) *gittest.Repo {
	return gittest.NewRepo(t, gittest.Files{ingressFile: release})
}

// tool finds a program that these tests cannot do without.
func tool(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		path, err = exec.LookPath("/usr/sbin/" + name)
	}
	if err != nil {
		t.Fatalf("the e2e tests need %s on PATH", name)
	}
	return path
}

// user runs portctl from an empty home, with no program on PATH.
type user struct {
	t          *testing.T
	home       string
	env, flags []string
}

func newUser(t *testing.T, repo string) user {
	home := t.TempDir()
	return user{t, home, []string{"HOME=" + home, "PATH=" + home + "/bin", "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(home)},
		[]string{"--repo", repo, "--file", ingressFile, "--timeout", "90s", "-o", "json"}}
}

func (u user) withFlags(flags ...string) user {
	u.flags = slices.Concat(u.flags, flags)
	return u
}

func (u user) withEnv(env ...string) user {
	u.env = slices.Concat(u.env, env)
	return u
}

func (u user) write(path, content string) string {
	return at.Write(u.t, filepath.Join(u.home, path), content)
}

// install puts programs on the user's PATH.
func (u user) install(names ...string) {
	for _, name := range names {
		u.write("bin/"+name, "#!/bin/sh\nexec '"+tool(u.t, name)+"' \"$@\"\n")
	}
}

type result struct {
	Changed, Provisional        bool
	Commit, Branch, PullRequest string
	Ports                       []struct {
		Port   int
		Secret string
	}
	Unread []struct{ Reason string }
	stderr string
}

// exit runs a command, whose words are split at spaces, and requires an exit code and phrases on stderr.
func (u user) exit(code int, command string, phrases ...string) result {
	u.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(gittest.Binary(u.t), slices.Concat(strings.Fields(command), u.flags)...)
	cmd.Dir, cmd.Env, cmd.Stderr = u.home, u.env, &stderr
	stdout, err := cmd.Output()
	r := result{stderr: stderr.String()}
	if cmd.ProcessState.ExitCode() != code {
		u.t.Errorf("portctl %s: %v, want exit %d\n%s", command, err, code, r.stderr)
	} else if code != 0 {
		phrases = append(phrases, "hint:")
	} else if err := json.Unmarshal(stdout, &r); err != nil {
		u.t.Errorf("portctl %s: %v\n%s", command, err, stdout)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.stderr, phrase) {
			u.t.Errorf("portctl %s: want %q in:\n%s", command, phrase, r.stderr)
		}
	}
	return r
}

// run ends the test unless the command works.
func (u user) run(command string) result {
	u.t.Helper()
	r := u.exit(0, command)
	if u.t.Failed() {
		u.t.FailNow()
	}
	return r
}

// mainJob reserves, maps and unmaps a port, and checks each commit in what fetched returns.
func (u user) mainJob(fetched func() *gittest.Repo) {
	u.t.Helper()
	before := fetched().File("main", ingressFile)
	reserved := u.run("reserve")
	port := strconv.Itoa(reserved.Ports[0].Port)
	mapped := u.run("map tcp " + port + " dns/coredns:53 --secret " + reserved.Ports[0].Secret)
	unmapped := u.run("unmap tcp " + port)
	repo := fetched()
	if got, want := repo.Commits("main~3..main"), []string{reserved.Commit, mapped.Commit, unmapped.Commit}; !slices.Equal(got, want) {
		u.t.Fatalf("the history is %v, but portctl reported %v", got, want)
	}
	if text := repo.File(mapped.Commit, ingressFile); !strings.Contains(text, `"`+port+`": dns/coredns:53`) {
		u.t.Errorf("port %s is not mapped in:\n%s", port, text)
	}
	if after := repo.File("main", ingressFile); after != before {
		u.t.Errorf("the file was not restored:\n%s", after)
	}
}

// race lets writers reserve at once, and requires a port and a commit of its own for each.
func (u user) race(writers int, fetched func() *gittest.Repo) {
	u.t.Helper()
	start := fetched().Tip("main")
	results := make([]result, writers)
	var all sync.WaitGroup
	for i := range results {
		all.Go(func() { results[i] = u.exit(0, "reserve") })
	}
	if all.Wait(); u.t.Failed() {
		return
	}
	repo := fetched()
	commits, state, seen := repo.Commits(start+"..main"), repo.File("main", stateFile), map[int]bool{}
	for _, r := range results {
		port := r.Ports[0].Port
		if seen[port] || !slices.Contains(commits, r.Commit) || !strings.Contains(state, fmt.Sprintf("%x", sha256.Sum256([]byte(r.Ports[0].Secret)))) {
			u.t.Errorf("port %d in commit %s was given out twice, or is not recorded in:\n%s", port, r.Commit, state)
		}
		seen[port] = true
	}
	if len(commits) != writers {
		u.t.Errorf("%d commits for %d writers", len(commits), writers)
	}
}
