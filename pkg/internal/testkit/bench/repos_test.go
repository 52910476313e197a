//go:build bench && unix

package bench

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/gittest"
)

const ingressFile = "clusters/prod/ingress/release.yaml"

// shape is the size of a generated repo. It has five files to a folder, and twenty such folders to a team.
type shape struct {
	name                      string
	files, commits, binaryMiB int
}

func small() shape  { return shape{"small", 50, 50, 0} }
func medium() shape { return shape{"medium", 2000, 2000, 0} }
func large() shape  { return shape{"large", 20000, 5000, 50} }

// serve returns a fresh copy of the repo, which portctl has already written to.
func (s shape) serve(t *testing.T) site {
	t.Helper()
	cache, err := filepath.Abs(fmt.Sprintf("../../../../.build/bench/%s-%d-%d-%d.git", s.name, s.files, s.commits, s.binaryMiB))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(cache); err != nil {
		s.generate(t, cache)
	}
	repo := gittest.Open(t, filepath.Join(t.TempDir(), "repo.git"))
	gittest.Run(t, "", "", "cp", "-R", cache, repo.Dir)
	gittest.Run(t, "", "", gittest.Binary(t), "open", "--repo", repo.Dir, "--file", ingressFile)
	return serve(t, repo)
}

func (s shape) generate(t *testing.T, dir string) {
	t.Helper()
	repo := gittest.Open(t, dir+".new")
	_ = os.RemoveAll(repo.Dir)
	gittest.Run(t, "", "", "git", "init", "--quiet", "--bare", "--initial-branch=main", repo.Dir)
	for _, setting := range []string{"uploadpack.allowFilter", "uploadpack.allowAnySHA1InWant", "http.receivepack"} {
		repo.Git("config", setting, "true")
	}
	repo.Import(s.history())
	repo.Git("repack", "-adfq", "--write-bitmap-index")
	repo.Git("commit-graph", "write", "--reachable")
	if t.Failed() {
		t.FailNow()
	}
	if err := os.Rename(repo.Dir, dir); err != nil {
		t.Fatal(err)
	}
}

// history is a stream for fast-import: one commit with everything, then commits that each rewrite two files.
func (s shape) history() string {
	var stream strings.Builder
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	put := func(path, content string) {
		fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", path, len(content), content)
	}
	const commit = "commit refs/heads/main\ncommitter Test <test@example.com> now\ndata 7\nUpdate\n"

	stream.WriteString(commit)
	put(ingressFile, gittest.Ingress(10))
	for i := range s.files - 1 - s.binaryMiB {
		put(manifest(i, random))
	}
	for i := range s.binaryMiB {
		data := make([]byte, 1<<20)
		_, _ = source.Read(data)
		put(fmt.Sprintf("assets/%d.bin", i), string(data))
	}
	for range s.commits - 1 {
		stream.WriteString(commit)
		for range 2 {
			put(manifest(random.IntN(s.files-1-s.binaryMiB), random))
		}
	}
	return stream.String()
}

// manifest returns the i-th file, with values that keep it from being a small delta of another.
func manifest(i int, random *rand.Rand) (path, content string) {
	file := [][2]string{
		{"release", "HelmRelease"}, {"deployment", "Deployment"}, {"service", "Service"}, {"ingress", "Ingress"}, {"config", "ConfigMap"},
	}[i%5]
	app := fmt.Sprint("app-", i/5)
	content = fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata:\n  name: %s\nspec:\n", file[1], app)
	if file[1] == "HelmRelease" {
		content = strings.Replace(content, "v1", "helm.toolkit.fluxcd.io/v2", 1) + "  chart:\n    spec:\n      chart: " + app + "\n"
	}
	content += "  values:\n"
	for setting := range 30 {
		content += fmt.Sprintf("    setting%d: x%016x%016x\n", setting, random.Uint64(), random.Uint64())
	}
	return fmt.Sprintf("apps/team-%d/%s/%s.yaml", i/100, app, file[0]), content
}
