package gittest

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// Files maps paths to their content.
type Files map[string]string

// Repo is a bare repo whose HEAD names main.
type Repo struct {
	// Dir is its path.
	Dir string
	t   testing.TB
}

// NewRepo returns a repo with one commit of files, or an empty one for nil. It offers filters, as the
// large hosts do, and checks what is pushed. It goes through `git fsck --strict` when the test ends.
func NewRepo(t testing.TB, files Files) *Repo {
	t.Helper()
	r := Open(t, filepath.Join(t.TempDir(), "repo.git"))
	Run(t, "", "", "git", "init", "--quiet", "--bare", "--template=", "--initial-branch=main", r.Dir)
	config, err := os.OpenFile(filepath.Join(r.Dir, "config"), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer config.Close()
	fmt.Fprint(config, "[uploadpack]\nallowFilter\nallowAnySHA1InWant\n[http]\nreceivepack\n",
		"[receive]\nfsckObjects\nautogc = false\n[core]\nfsync = none\n")
	t.Cleanup(func() { r.Git("fsck", "--strict", "--no-dangling") })
	if files != nil {
		r.Commit("main", files)
	}
	return r
}

// Open returns the bare repo at dir.
func Open(t testing.TB, dir string) *Repo { return &Repo{Dir: dir, t: t} }

// Run runs a program in dir with the given input, and returns its output. It marks the test as
// failed if the program fails, and may be called from any goroutine.
func Run(t testing.TB, dir, input string, argv ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(input), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Errorf("%s: %v\n%s", strings.Join(argv, " "), err, &stderr)
	}
	return string(out)
}

// Git runs git in the repo, and returns its output without the space around it.
func (r *Repo) Git(args ...string) string {
	r.t.Helper()
	return strings.TrimSpace(Run(r.t, r.Dir, "", append([]string{"git"}, args...)...))
}

// Import runs `git fast-import` on a stream.
func (r *Repo) Import(stream string) {
	r.t.Helper()
	Run(r.t, r.Dir, stream, "git", "fast-import", "--quiet", "--date-format=now")
}

// Commit puts files on top of a branch, which it makes if need be, and returns the commit. It runs no hook.
func (r *Repo) Commit(branch string, files Files) string {
	r.t.Helper()
	var stream strings.Builder
	fmt.Fprintf(&stream, "commit refs/heads/%s\ncommitter Test <test@example.com> now\ndata 5\nEdit\n", branch)
	if tip := r.Tip(branch); tip != "" {
		fmt.Fprintf(&stream, "from %s\n", tip)
	}
	for path, content := range files {
		fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", path, len(content), content)
	}
	r.Import(stream.String())
	return r.Tip(branch)
}

// Tip returns the commit of a branch, or "" if there is no such branch.
func (r *Repo) Tip(branch string) string {
	r.t.Helper()
	return r.Git("for-each-ref", "--format=%(objectname)", "refs/heads/"+branch)
}

// File returns the content of path at a branch or commit.
func (r *Repo) File(revision, path string) string {
	r.t.Helper()
	return Run(r.t, r.Dir, "", "git", "cat-file", "blob", revision+":"+path)
}

// Commits returns the commits of a range such as "a..main", oldest first.
func (r *Repo) Commits(revisions string) []string {
	r.t.Helper()
	return strings.Fields(r.Git("rev-list", "--reverse", revisions))
}

// Hook installs a shell script as a hook. It runs in Dir.
func (r *Repo) Hook(name, script string) {
	r.t.Helper()
	// A child writes it: a file that this process held open while it forked could not be run yet.
	Run(r.t, r.Dir, "#!/bin/sh\n"+script+"\n", "sh", "-c", `mkdir -p hooks && cat >"hooks/$0" && chmod +x "hooks/$0"`, name)
}

// HoldFirstPush makes the next push wait inside a hook. Entered is closed once it is there, and it
// goes on when release is called or the test ends. Later pushes pass.
func (r *Repo) HoldFirstPush() (entered <-chan struct{}, release func()) {
	r.t.Helper()
	held, released := filepath.Join(r.Dir, "held"), filepath.Join(r.Dir, "released")
	r.Hook("pre-receive", `mkdir held 2>/dev/null || exit 0
while [ -d held ] && [ ! -d released ]; do sleep 0.02; done`)
	release = func() { _ = os.Mkdir(released, 0o700) }
	r.t.Cleanup(release)
	return whenExists(r.t.Context(), held), release
}

func whenExists(ctx context.Context, path string) <-chan struct{} {
	exists := make(chan struct{})
	go func() {
		for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
			if _, err := os.Stat(path); err == nil {
				close(exists)
				return
			}
		}
	}()
	return exists
}
