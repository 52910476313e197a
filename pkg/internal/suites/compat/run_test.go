package compat

import (
	"archive/tar"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/kballard/go-shellquote"
	"github.com/rogpeppe/go-internal/txtar"

	"portctl/pkg/internal/testkit/apitest"
	"portctl/pkg/internal/testkit/gittest"
)

// runner runs one script.
type runner struct {
	t                *testing.T
	binary, checkout string
	remote           *gittest.Repo
	server           *apitest.Process
	masks            *masks
	// tips and files are as the last step left them.
	tips, files map[string]string
	// trees has the files of each commit that was read.
	trees map[string]map[string]string
}

func runScript(t *testing.T, binary string, script *txtar.Archive) []step {
	work := t.TempDir()
	if err := txtar.Write(script, work); err != nil {
		t.Fatal(err)
	}
	r := &runner{t: t, binary: binary, checkout: filepath.Join(work, "repo"), remote: gittest.NewRepo(t, nil),
		masks: newMasks(string(txtar.Format(script))), tips: map[string]string{}, trees: map[string]map[string]string{}}
	for _, args := range [][]string{{"init", "-q"}, {"add", "-A"}, {"commit", "-qm", "Start"}, {"push", "-q", r.remote.Dir, "main"}} {
		gittest.Run(t, r.checkout, "", append([]string{"git"}, args...)...)
	}
	r.newCommits()
	r.changedFiles()

	var steps []step
	for line := range strings.Lines(string(script.Comment)) {
		if line = strings.TrimSpace(line); line != "" && line[0] != '#' {
			steps = append(steps, r.step(line))
		}
	}
	return steps
}

func (r *runner) step(line string) step {
	words, err := shellquote.Split(r.masks.unmask(line))
	if err != nil {
		r.t.Fatalf("%s: %v", line, err)
	}
	var s step
	switch {
	case slices.Contains(words, "portctl"):
		s = r.command(words)
	case line == "stop":
		if err := r.server.Signal(syscall.SIGTERM); err != nil {
			r.t.Fatal(err)
		}
		s.status = fmt.Sprintln("exit", r.server.ExitCode())
	default:
		s = r.request(words[0], words[1], strings.Join(words[2:], " "))
	}
	r.masks.learnSecrets(s.stdout)
	s.command, s.commits = line, r.masks.mask(r.newCommits())
	s.stdout, s.files = stableOutput(line, r.masks.mask(s.stdout)), r.changedFiles()
	if s.stdout != "" && !strings.HasSuffix(s.stdout, "\n") {
		s.stdout += "\n" // as a recording keeps it
	}
	return s
}

func (r *runner) command(words []string) step {
	at := slices.Index(words, "portctl")
	env, args := words[:at], words[at+1:]
	var stdin []byte
	if at := slices.Index(args, "<"); at >= 0 {
		args, stdin = args[:at], r.read(args[at+1])
	}
	cmd := exec.Command(r.binary, args...)
	cmd.Dir, cmd.Env = r.checkout, slices.Concat(os.Environ(), []string{"PORTCTL_REPO=" + r.remote.Dir}, env)
	for i, arg := range cmd.Args {
		cmd.Args[i] = strings.ReplaceAll(arg, "$PORTCTL_REPO", r.remote.Dir)
	}
	if len(args) > 0 && args[0] == "serve" {
		r.server = apitest.StartCommand(r.t, cmd)
		return step{status: "ready\n"}
	}
	var stdout, stderr strings.Builder
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(string(stdin)), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		r.t.Fatal(err)
	}
	return step{status: fmt.Sprintln("exit", cmd.ProcessState.ExitCode()), stdout: stdout.String(),
		stderr: stderrOutline(stderr.String()), fullStderr: stderr.String()}
}

func (r *runner) request(method, path, body string) step {
	reply := r.server.Do(method, path, body)
	s := step{status: strings.TrimSpace(fmt.Sprint(reply.Status, " ", reply.Header.Get("Content-Type"))) + "\n"}
	if reply.OK() {
		s.stdout = reply.Body
	} else {
		s.stderr, s.fullStderr = stderrOutline("error: "+reply.Body), reply.Body
	}
	return s
}

// newCommits describes the commits that the remote has gained, and gives each its placeholder.
func (r *runner) newCommits() string {
	var text strings.Builder
	known := slices.Collect(maps.Values(r.tips))
	for line := range strings.Lines(r.remote.Git("for-each-ref", "--format=%(refname:short) %(objectname)")) {
		branch, tip, _ := strings.Cut(strings.TrimSpace(line), " ")
		if r.tips[branch] == tip {
			continue
		}
		r.tips[branch] = tip
		log := r.remote.Git(append([]string{"log", "--reverse", "--format=commit %H on " + branch + " after %P by %an <%ae>%n%B", tip, "--not"}, known...)...)
		r.masks.learnCommits(log)
		text.WriteString(log + "\n")
	}
	return text.String()
}

// changedFiles returns the files of the checkout and of each branch that are not as they were.
func (r *runner) changedFiles() map[string]string {
	now, changed := map[string]string{}, map[string]string{}
	for branch, tip := range r.tips {
		for path, content := range r.filesAt(tip) {
			now[branch+":"+path] = content
		}
	}
	err := fs.WalkDir(os.DirFS(r.checkout), ".", func(path string, entry fs.DirEntry, err error) error {
		if path == ".git" {
			return fs.SkipDir
		}
		if err == nil && !entry.IsDir() {
			now["checkout:"+path] = string(r.read(path))
		}
		return err
	})
	if err != nil {
		r.t.Fatal(err)
	}
	for name := range r.files {
		if _, ok := now[name]; !ok {
			changed[name] = deleted
		}
	}
	for name, content := range now {
		if old, ok := r.files[name]; !ok || old != content {
			changed[name] = stableFile(name, r.masks.mask(content))
		}
	}
	r.files = now
	return changed
}

func (r *runner) filesAt(commit string) map[string]string {
	if r.trees[commit] == nil {
		r.trees[commit] = map[string]string{}
		archive := tar.NewReader(strings.NewReader(gittest.Run(r.t, r.remote.Dir, "", "git", "archive", commit)))
		for header, err := archive.Next(); err == nil; header, err = archive.Next() {
			if content, _ := io.ReadAll(archive); header.Typeflag == tar.TypeReg {
				r.trees[commit][header.Name] = string(content)
			}
		}
	}
	return r.trees[commit]
}

func (r *runner) read(path string) []byte {
	data, err := os.ReadFile(filepath.Join(r.checkout, path))
	if err != nil {
		r.t.Fatal(err)
	}
	return data
}
