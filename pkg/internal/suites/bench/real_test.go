//go:build bench && unix

package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/testkit/gittest"
)

// editScript gets the URL, and then the flags of its clone. Its edit costs nothing, which flatters it.
const editScript = `git clone --quiet "$@" repo
cd repo
echo "# $$" >>bench.yaml
git add bench.yaml
git commit --quiet -m 'Map a port'
git push --quiet`

// eachClone serves a copy of each clone in the folder that BENCH_REPOS names.
func eachClone(t *testing.T, use func(name string, s servedRepo)) {
	folder := os.Getenv("BENCH_REPOS")
	if folder == "" {
		t.Skip("BENCH_REPOS names no folder of clones")
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		repo := gittest.Open(t, filepath.Join(t.TempDir(), "repo.git"))
		gittest.Run(t, "", "", "git", "clone", "--quiet", "--bare", "--single-branch", filepath.Join(folder, entry.Name()), repo.Dir)
		repo.Git("branch", "-M", "main")
		prepareToServe(repo)
		use(entry.Name(), serve(t, repo))
	}
}

// findWrite returns the arguments after the port of a map that the repo takes, or nil.
func findWrite(t *testing.T, s servedRepo) []string {
	try := func(args ...string) ([]byte, error) {
		return exec.Command(gittest.Binary(t), append(args, "--repo", s.Dir, "-o", "json")...).Output()
	}
	var found struct {
		Ports     []inventory.Port
		Ingresses []report.Ingress
	}
	for _, read := range [][]string{{"list", "--all"}, {"ingresses"}} {
		out, _ := try(read...) // a repo that cannot be read takes no write
		_ = json.Unmarshal(out, &found)
	}
	targets := slices.DeleteFunc(found.Ports, func(p inventory.Port) bool {
		return p.Protocol != "tcp" || p.Via == inventory.ViaHost || p.Target == ""
	})
	if len(targets) == 0 && len(found.Ingresses) > 0 {
		// With no port to copy, any Service will do that completion offers.
		dir := t.TempDir()
		gittest.Run(t, dir, "", "git", "clone", "--quiet", s.Dir, ".")
		for offered := range strings.FieldsSeq(gittest.Run(t, dir, "", gittest.Binary(t), "__complete", "map", "tcp", "17000", "")) {
			if strings.Contains(offered, "/") && !strings.HasSuffix(offered, "/") {
				targets = append(targets, inventory.Port{Target: offered, Cluster: found.Ingresses[0].Cluster})
			}
		}
	}
	for _, p := range targets[:min(len(targets), 5)] {
		var tries [][]string
		for _, in := range found.Ingresses {
			if flags, _ := shellquote.Split(in.Flags); in.Writable && in.Cluster == p.Cluster {
				tries = append(tries, append([]string{p.Target}, flags...))
			}
		}
		for _, args := range append(tries, []string{p.Target, "--via", "service", "--cluster", p.Cluster}) {
			if _, err := try(append([]string{"map", "tcp", "17000", "--dry-run"}, args...)...); err == nil {
				return args
			}
		}
	}
	return nil
}

func TestMapOnRealRepos(t *testing.T) {
	prepareScripts(t)
	figures, targets := newTable("repo", "files", "map", "portctl ms", "CPU ms", "MiB", "requests", "shallow script ms", "plain script ms"), newTargets(t)
	eachClone(t, func(name string, s servedRepo) {
		args := findWrite(t, s)
		if args == nil {
			targets.target(name+": takes a map", false, "none that was tried")
			return
		}
		var scripts, plain, maps []cost
		for i := range runs {
			scripts = append(scripts, s.measure(t, "", []string{"sh", "-ec", editScript, "sh", s.URL, "--depth=1"}))
			plain = append(plain, s.measure(t, "", []string{"sh", "-ec", editScript, "sh", s.URL}))
			maps = append(maps, s.measure(t, "", append(s.portctl(t, "map tcp %d", 17000+i), args...)))
		}
		script, c := median(scripts), median(maps)
		files := strings.Count(s.Git("ls-tree", "-r", "main"), "\n") + 1
		figures.row("%s | %d | %s | %d | %d | %.0f | %d | %d | %d", name, files, strings.Join(args, " "),
			c.Wall.Milliseconds(), c.CPU.Milliseconds(), c.mib(), c.Requests, script.Wall.Milliseconds(), median(plain).Wall.Milliseconds())
		ratio := float64(script.Wall) / float64(c.Wall)
		targets.target(name+": 1.3x as fast as a shallow clone and a push (goal: 2x)", ratio >= 1.3, "%.2fx", ratio)
	})
	show("One cold map on real repos", figures, targets)
}

func TestLogOnRealRepos(t *testing.T) {
	prepareScripts(t)
	figures, targets := newTable("repo", "commits", "`log -n 10` ms", "MiB", "clone and `git log -p` ms"), newTargets(t)
	eachClone(t, func(name string, s servedRepo) {
		commits, _ := strconv.Atoi(strings.TrimSpace(s.Git("rev-list", "--count", "main")))
		if commits <= 1500 {
			return
		}
		git := run(t, t.TempDir(), "", []string{"sh", "-ec", `git clone --quiet "$1" repo; git -C repo log -p`, "sh", s.URL})
		// A log that is far past the target is cut off, and counts with the time that it had.
		limit := 15 * git.Wall
		c := run(t, t.TempDir(), "", append([]string{"sh", "-c", `"$@" || test $? = 5`, "sh"}, s.portctl(t, "log -n 10 --timeout %s", limit)...))
		figures.row("%s | %d | %d | %.0f | %d", name, commits, c.Wall.Milliseconds(), c.mib(), git.Wall.Milliseconds())
		ratio := float64(c.Wall) / float64(git.Wall)
		targets.target(fmt.Sprint(name, ": at most 10x a whole `git log -p` (goal: 2x)"), ratio <= 10, "%.1fx, cut off: %t", ratio, c.Wall >= limit)
	})
	show("The last ten changes of real repos", figures, targets)
}
