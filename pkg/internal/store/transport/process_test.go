//go:build unix

package transport

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"portctl/pkg/internal/store/access"
	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

func TestLocalRepoOffersFiltersEvenInsideAHook(t *testing.T) {
	gittest.Home(t)
	at.Check(t, exec.Command("git", "init", "-q", "--bare", "my repo.git").Run())
	t.Setenv("GIT_DIR", "/nowhere")
	t.Setenv("GIT_OBJECT_DIRECTORY", "/nowhere")
	said, err := talk(t.Context(), open(t, "my repo.git", access.Options{}), "0000")
	at.Check(t, err)
	if !strings.Contains(said, "version 2") || !strings.Contains(said, "filter") {
		t.Errorf("got %q", said)
	}
}

func TestLocalFailures(t *testing.T) {
	gittest.Home(t)
	_, err := talk(t.Context(), open(t, "missing", access.Options{}), "")
	wantPermanent(t, err, "repository not found: missing")
	t.Setenv("PATH", "")
	_, err = talk(t.Context(), open(t, "missing", access.Options{}), "")
	wantPermanent(t, err, "cannot run git")
}

// fakeSSH installs a script as ~/bin/NAME.
func fakeSSH(t *testing.T, name, script string) string {
	return at.Write(t, "bin/"+name, "#!/bin/sh\n"+script)
}

func TestUsersSSHProgram(t *testing.T) {
	const command = `git@example.com|git-upload-pack '/it'\''s $HOME'|version=2`
	const openSSH = "-o|SendEnv=GIT_PROTOCOL|-o|StrictHostKeyChecking=yes|-p|23|"
	for _, c := range []struct {
		way, program, extra string
		options             access.Options
		want                string
	}{
		{"GIT_SSH_COMMAND", "ssh", " -i 'my key'", access.Options{}, "-i|my key|" + openSSH},
		{"core.sshCommand", "ssh", " -4", access.Options{}, "-4|" + openSSH},
		{"GIT_SSH", "my wrapper", "", access.Options{}, "-p|23|"},
		{"GIT_SSH", "Plink.exe", "", access.Options{}, "-P|23|"},
		{"GIT_SSH", "ssh", "", access.Options{SSHKey: "k", KnownHosts: "my hosts"},
			openSSH + `-i|k|-o|IdentitiesOnly=yes|-o|UserKnownHostsFile="my hosts"|-o|GlobalKnownHostsFile=none|`},
	} {
		t.Run(c.way, func(t *testing.T) {
			gittest.Home(t)
			at.Write(t, "k", "")
			setting := fakeSSH(t, c.program, `printf '%s|' "$@"; printf %s "$GIT_PROTOCOL"`) + c.extra
			if c.way == "core.sshCommand" {
				at.Write(t, ".gitconfig", "[core]\nsshCommand = "+setting)
			} else {
				t.Setenv(c.way, setting)
			}
			got, err := talk(t.Context(), open(t, "ssh://git@example.com:23/it's%20$HOME", c.options), "")
			if at.Check(t, err); got != c.want+command {
				t.Errorf("got  %s\nwant %s", got, c.want+command)
			}
		})
	}
}

func TestJumpHostNeedsTheSystemsSSH(t *testing.T) {
	home := gittest.Home(t)
	at.Write(t, ".ssh/config", "Host inner\nProxyJump gate")
	t.Setenv("PATH", home+"/bin")
	_, err := talk(t.Context(), open(t, "inner:a", access.Options{}), "")
	wantPermanent(t, err, "ProxyJump", "needs the ssh program")
	fakeSSH(t, "ssh", `echo "$@"`)
	got, err := talk(t.Context(), open(t, "inner:a", access.Options{}), "")
	if at.Check(t, err); !strings.HasPrefix(got, "-F "+home+"/.ssh/config ") {
		t.Errorf("ssh got %s", got)
	}
}

func TestWhatSSHSaysIsExplained(t *testing.T) {
	gittest.Home(t)
	t.Setenv("GIT_SSH", fakeSSH(t, "ssh", `echo "$SAID" >&2; exit 255`))
	for said, phrase := range map[string]string{
		"ssh: Could not resolve hostname host: Name or service not known": "unknown host",
		"Host key verification failed.":                                   "is not known",
		"REMOTE HOST IDENTIFICATION HAS CHANGED!":                         "has changed",
		"git@host: Permission denied (publickey).":                        "authentication failed",
		"ssh: connect to host host port 22: Connection refused":           "cannot connect",
		"ERROR: Repository not found.":                                    "repository not found",
		"ERROR: Permission to a/b.git denied to deploy key":               "access denied",
		"Bad configuration option":                                        "git did not start",
	} {
		t.Setenv("SAID", said)
		_, err := talk(t.Context(), open(t, "host:a", access.Options{}), "")
		wantPermanent(t, err, phrase, said)
	}
	t.Setenv("SAID", "kex_exchange_identification: Connection closed by remote host")
	if _, err := talk(t.Context(), open(t, "host:a", access.Options{}), ""); !Temporary(err) {
		t.Errorf("%v is not worth another try", err)
	}
}

func TestProgramsLogInOneAtATimeOnATerminal(t *testing.T) {
	gittest.Home(t)
	t.Setenv("GIT_SSH", fakeSSH(t, "ssh", "mkdir asking || exit; sleep 0.1; rmdir asking; echo in"))
	r := open(t, "host:a", access.Options{Prompt: answers(t)})
	failures := make(chan error)
	for range 2 {
		go func() {
			_, err := talk(t.Context(), r, "")
			failures <- err
		}()
	}
	at.Check(t, errors.Join(<-failures, <-failures))
}

func TestCtrlCDoesNotEndAServiceButCancellingDoes(t *testing.T) {
	gittest.Home(t)
	t.Setenv("GIT_SSH", fakeSSH(t, "ssh", "echo $$; exec cat"))
	for _, prompt := range []func(string) (string, error){nil, func(string) (string, error) { return "", nil }} {
		ctx, cancel := context.WithCancel(t.Context())
		s, err := open(t, "host:a", access.Options{Prompt: prompt}).Start(ctx, "git-receive-pack", "")
		at.Check(t, err)
		lines := bufio.NewReader(s)
		line, _ := lines.ReadString('\n')
		pid, err := strconv.Atoi(strings.TrimSpace(line))
		at.Check(t, err)
		if group, _ := syscall.Getpgid(pid); group == syscall.Getpgrp() {
			at.Check(t, syscall.Kill(pid, syscall.SIGINT)) // as the terminal would
		}
		_, _ = io.WriteString(s, "alive\n")
		if line, err := lines.ReadString('\n'); line != "alive\n" {
			t.Errorf("got %q, %v", line, err)
		}
		cancel()
		if _, err := lines.ReadByte(); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		<-s.(*stream).done
	}
}
