// Package program runs the programs and scripts that a user's git and ssh settings name.
package program

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"time"

	"github.com/kballard/go-shellquote"

	"portctl/pkg/internal/store/access/userfile"
)

// PipeGrace is how long to wait for the pipes of a program that has exited: a daemon that it
// started may hold them for good.
const PipeGrace = time.Second

// Ask runs an askpass program, and returns its answer.
func Ask(ctx context.Context, program, question string) (string, error) {
	cmd := exec.CommandContext(ctx, program, question)
	cmd.WaitDelay = PipeGrace
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	return userfile.FirstLine(out), err
}

// Shell returns the command line that runs a user's script with args, which stay plain text.
func Shell(script string, args ...string) []string {
	shell := "/bin/sh"
	if _, err := os.Stat(shell); err != nil {
		shell, _ = exec.LookPath("sh")
	}
	if words, _ := shellquote.Split(script); shell == "" && len(words) > 0 {
		return append(words, args...)
	}
	return append([]string{shell, "-c", script + ` "$@"`, "sh"}, args...)
}
