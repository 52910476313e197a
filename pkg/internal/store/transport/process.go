package transport

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"portctl/pkg/internal/store/access/program"
	"portctl/pkg/internal/store/access/userfile"
)

// exitGrace is how long a program may run on after its stream was closed.
const exitGrace = 2 * time.Second

// startLocal runs real git, which alone takes the repo's locks and runs its hooks.
func (r *Remote) startLocal(ctx context.Context, service, protocol string) (Stream, error) {
	path, err := filepath.Abs(userfile.Expand(r.at.path))
	if err != nil {
		return nil, r.missingRepo()
	}
	argv := []string{"git"}
	if service == "git-upload-pack" {
		argv = append(argv, "-c", "uploadpack.allowFilter=true", "-c", "uploadpack.allowAnySHA1InWant=true")
	}
	s, err := r.startProcess(ctx, append(argv, strings.TrimPrefix(service, "git-"), path), protocol, false)
	if err != nil {
		return nil, r.refuse("cannot run git, which a repo on this machine needs: %v", err).
			WithHint("install git, or reach the repo over ssh or https")
	}
	return s, nil
}

// startProcess runs a service where a terminal's Ctrl-C does not reach it, so that portctl can
// still learn what became of a push.
func (r *Remote) startProcess(ctx context.Context, argv []string, protocol string, needsTerminal bool) (*stream, error) {
	cmd := uninterruptible(argv, needsTerminal)
	s := &stream{remote: r, ctx: ctx, done: make(chan struct{})}
	cmd.Env, cmd.Stderr, cmd.WaitDelay = serviceEnv(protocol), &s.stderr, program.PipeGrace
	// Not StdoutPipe: Wait would close that before the last words have been read.
	out, childOut, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childOut.Close()
	s.out, cmd.Stdout = out, childOut
	if s.in, err = cmd.StdinPipe(); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, out.Close())
	}
	go func() {
		defer close(s.done)
		_ = cmd.Wait()
		if s.status = cmd.ProcessState.ExitCode(); s.status < 0 {
			s.status = noStatus
		}
	}()
	abort := func() {
		select {
		case <-s.done:
		default:
			terminate(cmd)
		}
	}
	s.watch(abort, func() {
		select {
		case <-s.done:
		case <-time.After(exitGrace):
			abort()
		}
	})
	return s, nil
}

// serviceEnv drops the variables that tie git to the repo around portctl, which may run in a hook.
func serviceEnv(protocol string) []string {
	env := slices.DeleteFunc(os.Environ(), func(pair string) bool {
		switch name, _, _ := strings.Cut(pair, "="); name {
		case "GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX",
			"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE",
			"GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_NO_REPLACE_OBJECTS", "GIT_REPLACE_REF_BASE",
			"GIT_CONFIG", "GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT", "GIT_PROTOCOL", "GIT_PUSH_OPTION_COUNT":
			return true
		}
		return false
	})
	if protocol != "" {
		env = append(env, "GIT_PROTOCOL="+protocol)
	}
	return env
}
