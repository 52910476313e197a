//go:build bench && unix

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"portctl/pkg/internal/testkit/gittest"
	"portctl/pkg/internal/testkit/project"
)

// releasedCommit is the release that read one file, and that this build is compared with.
const releasedCommit = "844d77c"

// released returns the path of a build of that commit, which it makes once from the project's history.
func released(t *testing.T) string {
	t.Helper()
	root := project.Root(t)
	binary := filepath.Join(root, ".build", "bench", "portctl-"+releasedCommit)
	if _, err := os.Stat(binary); err == nil {
		return binary
	}
	if exec.Command("git", "-C", root, "cat-file", "-e", releasedCommit).Run() != nil {
		t.Skipf("this clone lacks commit %s; fetch the whole history", releasedCommit)
	}
	const build = `git -C "$1" archive "$2" | tar -x && CGO_ENABLED=0 go build -buildvcs=false -ldflags='-s -w' -o "$3" ./cmd/portctl`
	if gittest.Run(t, t.TempDir(), "", "sh", "-ec", build, "sh", root, releasedCommit, binary); t.Failed() {
		t.FailNow()
	}
	return binary
}
