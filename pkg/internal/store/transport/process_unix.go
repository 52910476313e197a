//go:build unix

package transport

import (
	"os/exec"
	"syscall"

	"portctl/pkg/internal/store/access/program"
)

// uninterruptible returns a command that Ctrl-C does not end. Only the foreground process group may read
// the terminal, so a program that may ask a question stays in it and ignores the signal.
func uninterruptible(argv []string, needsTerminal bool) *exec.Cmd {
	if needsTerminal {
		argv = program.Shell(`trap '' INT; exec`, argv...)
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: !needsTerminal}
	return cmd
}

// terminate ends a command and its hooks with a signal on which git removes its lock files.
func terminate(cmd *exec.Cmd) {
	pid := cmd.Process.Pid
	if cmd.SysProcAttr.Setsid {
		pid = -pid
	}
	_ = syscall.Kill(pid, syscall.SIGTERM)
}
