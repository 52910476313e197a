package bigrepo

import (
	"errors"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/gittest"
)

func TestFilesHaveTheSizeAskedFor(t *testing.T) {
	for _, count := range []int{MinFiles, 50, 202, 203, 2000, 20000} {
		if got := len(Files(count)); got != count {
			t.Errorf("got %d files, want %d", got, count)
		}
	}
	if !maps.Equal(Files(50), Files(50)) {
		t.Error("two calls gave different repos")
	}
}

func TestReviseKeepsAFilesShape(t *testing.T) {
	before := Files(MinFiles)["apps/base/team-0/app-0/deployment.yaml"]
	after := Revise(before, rand.New(rand.NewPCG(1, 1)))
	if after == before || hashPattern.ReplaceAllString(after, "") != hashPattern.ReplaceAllString(before, "") {
		t.Errorf("got:\n%s", after)
	}
}

func TestKustomizeBuildsTheOverlays(t *testing.T) {
	if _, err := exec.LookPath("kustomize"); err != nil {
		t.Skip("kustomize is not on PATH")
	}
	dir := t.TempDir()
	for path, content := range Files(55) {
		path = filepath.Join(dir, path)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for folder, want := range map[string]string{
		"clusters/dev/flux-system": "path: ./clusters/dev\n",
		"infrastructure/prod":      "replicaCount: 3\n",
		"apps/prod/team-0":         "replicaCount: 3\n",
		"apps/staging/team-0":      "replicas: 1\n",
	} {
		if built := gittest.Run(t, dir, "", "kustomize", "build", folder); !strings.Contains(built, want) {
			t.Errorf("%s does not build to anything with %q", folder, want)
		}
	}
}
