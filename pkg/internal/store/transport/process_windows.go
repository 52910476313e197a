package transport

import (
	"os/exec"
	"syscall"
)

// uninterruptible returns a command that Ctrl-C does not end.
func uninterruptible(argv []string, _ bool) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return cmd
}

func terminate(cmd *exec.Cmd) { _ = cmd.Process.Kill() }
