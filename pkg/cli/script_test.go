package cli_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"portctl/pkg/internal/testkit/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// TestScripts runs testdata/*.txtar against the built binary. Each script's remote is
// $WORK/remote.git, and $WORK/repo is a checkout of it.
func TestScripts(t *testing.T) {
	bin := filepath.Dir(gittest.Binary(t))
	testscript.Run(t, testscript.Params{
		Dir: "../../testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("BINARY", gittest.Binary(t))
			env.Setenv("HOME", os.Getenv("HOME"))
			env.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"portctl": func(ts *testscript.TestScript, neg bool, args []string) {
				exits(ts, neg, append([]string{"0", "portctl"}, args...))
			},
			"exits": exits, "helmrelease": helmRelease, "publish": publish, "pull": pull,
			"commits": commits, "changed": changed, "capture": capture, "replace": replace,
			"fluxcluster": fluxCluster, "restored": restored, "repeat": repeat,
		},
	})
}

// exits CODE PROGRAM ARGS... requires that exact code. A failure must explain itself and write nothing.
func exits(ts *testscript.TestScript, neg bool, args []string) {
	if neg {
		ts.Fatalf("name the exact code: exits CODE portctl ...")
	}
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	var before string
	if want >= 2 && want <= 5 {
		before = fingerprint(ts)
	}
	got := 0
	err = ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if got != want {
		ts.Fatalf("exit code %d, want %d", got, want)
	}
	if want >= 2 && !regexp.MustCompile(`(?m)^error: .+\n(  .*\n)*hint: .+\n\z`).MatchString(ts.ReadFile("stderr")) {
		ts.Fatalf("stderr does not end with an error and a hint")
	}
	if want == 2 || want == 3 {
		tryHint(ts, args[2:])
	}
	if before != "" && fingerprint(ts) != before {
		ts.Fatalf("the failed command wrote something")
	}
}

// fingerprint sums up the remote's refs and the checkout's files.
func fingerprint(ts *testscript.TestScript) string {
	var b strings.Builder
	for _, dir := range []string{"remote.git/refs", "repo"} {
		_ = filepath.WalkDir(filepath.Join(ts.Getenv("WORK"), dir), func(name string, entry os.DirEntry, err error) error {
			if err == nil && entry.Name() == ".git" {
				return filepath.SkipDir
			}
			data, _ := os.ReadFile(name) // folders count by their names
			fmt.Fprintf(&b, "%s %q\n", name, data)
			return nil
		})
	}
	return b.String()
}

func git(ts *testscript.TestScript, dir string, args ...string) string {
	cmd := exec.Command("git", args...)
	cmd.Dir = filepath.Join(ts.Getenv("WORK"), dir)
	out, err := cmd.CombinedOutput()
	if err != nil {
		ts.Fatalf("git %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out)
}

// helmrelease PATH VALUES [SPEC] writes a HelmRelease. Its values start on line 12, unless SPEC adds lines.
func helmRelease(ts *testscript.TestScript, _ bool, args []string) {
	name := strings.TrimSuffix(filepath.Base(args[0]), ".yaml")
	text := "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata:\n  name: " + name +
		"\n  namespace: edge\nspec:\n  interval: 10m\n  chart:\n    spec:\n      chart: ingress-nginx\n"
	indent := func(file, by string) {
		for line := range strings.Lines(ts.ReadFile(file)) {
			text += by + line
		}
	}
	if len(args) > 2 {
		indent(args[2], "  ")
	}
	text += "  values:\n"
	indent(args[1], "    ")
	writeFile(ts, args[0], text)
}

// publish commits the checkout as a person would, pushes it, and points PORTCTL_REPO at the remote.
func publish(ts *testscript.TestScript, _ bool, _ []string) {
	remote := filepath.Join(ts.Getenv("WORK"), "remote.git")
	if _, err := os.Stat(remote); err != nil {
		git(ts, ".", "init", "-q", "--bare", "remote.git")
		git(ts, "repo", "init", "-q")
	}
	git(ts, "repo", "add", "-A")
	git(ts, "repo", "commit", "-qm", "Edit by hand")
	git(ts, "repo", "push", "-q", remote, "main")
	ts.Setenv("PORTCTL_REPO", remote)
}

// pull brings the checkout up to date.
func pull(ts *testscript.TestScript, _ bool, _ []string) {
	git(ts, "repo", "pull", "-q", "--ff-only", "../remote.git", "main")
}

// commits N requires that many commits on the remote's main.
func commits(ts *testscript.TestScript, _ bool, args []string) {
	if got := strings.TrimSpace(git(ts, "remote.git", "rev-list", "--count", "main")); got != args[0] {
		ts.Fatalf("%s commits, want %s", got, args[0])
	}
}

// changed PATH prints the lines that the remote's last commit added to and removed from a file.
func changed(ts *testscript.TestScript, _ bool, args []string) {
	out := ts.Stdout()
	for line := range strings.Lines(git(ts, "remote.git", "show", "-U0", "--format=", "main", "--", args[0])) {
		if regexp.MustCompile(`^[+-]`).MatchString(line) && !regexp.MustCompile(`^(---|\+\+\+) `).MatchString(line) {
			fmt.Fprint(out, line)
		}
	}
}

// capture NAME PATTERN sets a variable to the pattern's group in the last stdout.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s", args[1])
	}
	ts.Setenv(args[0], match[1])
}

// replace FILE PATTERN TEXT edits a file. TEXT may hold \n and \r.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	pattern, old := regexp.MustCompile(args[1]), ts.ReadFile(args[0])
	if !pattern.MatchString(old) {
		ts.Fatalf("no match for %s", args[1])
	}
	text := strings.NewReplacer(`\n`, "\n", `\r`, "\r").Replace(args[2])
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(pattern.ReplaceAllLiteralString(old, text)), 0o644))
}
