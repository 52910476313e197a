package transport

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/kballard/go-shellquote"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store/access/program"
	"portctl/pkg/internal/store/access/sshconfig"
	"portctl/pkg/internal/store/access/userfile"
	"portctl/pkg/internal/store/sshkeys"
)

// sshProgram is a program that connects in place of the built-in client.
type sshProgram struct {
	argv []string
	// variant is its dialect of options, named as in git's ssh.variant.
	variant string
}

// usersProgram returns the program that the user has told git to use, or nil.
func (s *sshRemote) usersProgram() *sshProgram {
	name := os.Getenv("GIT_SSH")
	p := &sshProgram{argv: []string{name}}
	if script := cmp.Or(os.Getenv("GIT_SSH_COMMAND"), s.config.Get("core", "sshcommand")); script != "" {
		words, _ := shellquote.Split(script)
		name, p.argv = cmp.Or(append(words, script)...), program.Shell(script)
	}
	if name == "" {
		return nil
	}
	p.variant = cmp.Or(os.Getenv("GIT_SSH_VARIANT"), s.config.Get("ssh", "variant"), "auto")
	if p.variant == "auto" {
		p.variant = strings.TrimSuffix(strings.ToLower(filepath.Base(name)), ".exe")
	}
	return p
}

// systemProgram returns OpenSSH's client, or nil where it is not installed.
func (s *sshRemote) systemProgram() *sshProgram {
	path, err := exec.LookPath("ssh")
	if err != nil {
		return nil
	}
	p := &sshProgram{argv: []string{path}, variant: "ssh"}
	if userfile.Home() == userfile.AccountHome() {
		return p
	}
	// ssh ignores $HOME, so it has to be told where the files are.
	if config := sshconfig.Files()[0]; exists(config) {
		p.argv = append(p.argv, "-F", config)
	}
	if s.options.KnownHosts == "" && len(s.host.KnownHosts) > 0 {
		p.argv = append(p.argv, knownHostsOption(s.host.KnownHosts...)...)
	}
	for _, file := range s.host.Identities {
		if s.options.SSHKey == "" && exists(file) {
			p.argv = append(p.argv, "-i", file)
		}
	}
	return p
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func knownHostsOption(files ...string) []string {
	return []string{"-o", `UserKnownHostsFile="` + strings.Join(files, `" "`) + `"`}
}

func (s *sshRemote) startProgram(ctx context.Context, p *sshProgram, command, protocol string) (Stream, error) {
	argv, err := s.commandLine(p, command)
	if err != nil {
		return nil, err
	}
	mayAsk := s.options.Prompt != nil
	passTurn := func() {}
	if mayAsk {
		// Two programs that ask for a passphrase at once would garble the terminal.
		select {
		case s.terminal <- struct{}{}:
			passTurn = sync.OnceFunc(func() { <-s.terminal })
		case <-ctx.Done():
			return nil, s.unreachable(ctx.Err())
		}
	}
	stream, err := s.startProcess(ctx, argv, protocol, mayAsk)
	if err != nil {
		passTurn()
		return nil, s.refuse("cannot run the ssh program: %v", err).WithHint("check GIT_SSH, GIT_SSH_COMMAND and git's core.sshCommand")
	}
	stream.onData = passTurn
	go func() {
		<-stream.done
		passTurn()
	}()
	return stream, nil
}

func (s *sshRemote) commandLine(p *sshProgram, command string) ([]string, error) {
	destination := s.at.host
	if login := cmp.Or(s.at.user, s.options.Username); login != "" {
		destination = login + "@" + destination
	}
	if problem := (endpoint{scheme: "ssh", user: s.options.Username, host: s.at.host, path: s.at.path}).problem(); problem != "" {
		return nil, fault.New(fault.Usage, "cannot connect as %q: %s", destination, problem).WithHint("check --username")
	}
	if key := s.options.SSHKey; key != "" && !exists(key) {
		return nil, sshkeys.Unreadable(key, fs.ErrNotExist) // ssh would only warn, and go on with other keys
	}
	return slices.Concat(p.argv, s.programOptions(p.variant), []string{destination, command}), nil
}

func (s *sshRemote) programOptions(variant string) []string {
	var options []string
	portFlag := "-p"
	switch variant {
	case "ssh":
		options = []string{"-o", "SendEnv=GIT_PROTOCOL", "-o", "StrictHostKeyChecking=yes"}
	case "tortoiseplink":
		options, portFlag = []string{"-batch"}, "-P"
	case "plink", "putty":
		portFlag = "-P"
	}
	if s.at.port != "" {
		options = append(options, portFlag, s.at.port)
	}
	if s.options.SSHKey != "" {
		options = append(options, "-i", s.options.SSHKey)
		if portFlag == "-p" {
			options = append(options, "-o", "IdentitiesOnly=yes")
		}
	}
	if s.options.KnownHosts != "" {
		options = append(options, knownHostsOption(s.options.KnownHosts)...)
		options = append(options, "-o", "GlobalKnownHostsFile=none")
	}
	return options
}
