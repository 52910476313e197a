//go:build bench && unix

package bench

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/bigrepo"
	"portctl/pkg/internal/testkit/gittest"
)

const ingressFile = bigrepo.IngressFile

// repoSize is the size of a generated repo.
type repoSize struct {
	name                      string
	files, commits, binaryMiB int
}

func small() repoSize  { return repoSize{"small", 50, 50, 0} }
func medium() repoSize { return repoSize{"medium", 2000, 2000, 0} }
func large() repoSize  { return repoSize{"large", 20000, 5000, 50} }

// serve returns a fresh copy of the repo, which portctl has already written to.
func (s repoSize) serve(t *testing.T) servedRepo { return s.serveFor(t, gittest.Binary(t)) }

// serveFor is serve for any build of portctl.
func (s repoSize) serveFor(t *testing.T, binary string) servedRepo {
	t.Helper()
	files := bigrepo.Files(s.files - s.binaryMiB)
	// The name changes with the generator, so that no run measures an outdated repo.
	sum := sha256.Sum256(fmt.Append(nil, s, files))
	cache, err := filepath.Abs(fmt.Sprintf("../../../../.build/bench/%s-%x.git", s.name, sum[:6]))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(cache); err != nil {
		s.generate(t, cache, files)
	}
	repo := gittest.Open(t, filepath.Join(t.TempDir(), "repo.git"))
	gittest.Run(t, "", "", "cp", "-R", cache, repo.Dir)
	gittest.Run(t, "", "", binary, "open", "--repo", repo.Dir, "--file", ingressFile)
	served := serve(t, repo)
	served.binary = binary
	return served
}

func (s repoSize) generate(t *testing.T, dir string, files gittest.Files) {
	t.Helper()
	repo := gittest.Open(t, dir+".new")
	_ = os.RemoveAll(repo.Dir)
	gittest.Run(t, "", "", "git", "init", "--quiet", "--bare", "--initial-branch=main", repo.Dir)
	repo.Import(s.history(files))
	prepareToServe(repo)
	if t.Failed() {
		t.FailNow()
	}
	if err := os.Rename(repo.Dir, dir); err != nil {
		t.Fatal(err)
	}
}

// history is a stream for fast-import: one commit with everything, then commits that each rewrite two files.
func (s repoSize) history(files gittest.Files) string {
	var stream strings.Builder
	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)

	stream.WriteString(commitHeader)
	var changing []string
	for _, path := range slices.Sorted(maps.Keys(files)) {
		putFile(&stream, path, files[path])
		if bigrepo.Revise(files[path], random) != files[path] {
			changing = append(changing, path)
		}
	}
	for i := range s.binaryMiB {
		data := make([]byte, 1<<20)
		_, _ = source.Read(data)
		putFile(&stream, fmt.Sprintf("assets/%d.bin", i), string(data))
	}
	for range s.commits - 1 {
		stream.WriteString(commitHeader)
		for range 2 {
			path := changing[random.IntN(len(changing))]
			putFile(&stream, path, bigrepo.Revise(files[path], random))
		}
	}
	return stream.String()
}

const commitHeader = "commit refs/heads/main\ncommitter Test <test@example.com> now\ndata 7\nUpdate\n"

func putFile(stream *strings.Builder, path, content string) {
	fmt.Fprintf(stream, "M 100644 inline %s\ndata %d\n%s\n", path, len(content), content)
}

// prepareToServe sets a repo up as a git host keeps it.
func prepareToServe(repo *gittest.Repo) {
	for _, setting := range []string{"uploadpack.allowFilter", "uploadpack.allowAnySHA1InWant", "http.receivepack"} {
		repo.Git("config", setting, "true")
	}
	repo.Git("repack", "-adq", "--write-bitmap-index")
	repo.Git("commit-graph", "write", "--reachable")
}
