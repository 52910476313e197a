package transaction

import (
	"context"
	"strings"
	"testing"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/testkit/gittest"
)

func writeFiles(files ...store.File) Decide {
	return func(context.Context, store.Snapshot) (store.Change, error) {
		return store.Change{Files: files, Subject: "change files"}, nil
	}
}

func deletion(path string) store.File { return store.File{Path: path, Deleted: true} }

// wantTree compares the files and folders of a branch.
func wantTree(t *testing.T, repo *gittest.Repo, branch, want string) {
	t.Helper()
	if got := strings.Join(strings.Fields(repo.Git("ls-tree", "-rt", "--name-only", branch)), " "); got != want {
		t.Errorf("%s holds %q, want %q", branch, got, want)
	}
}

func TestDeleteFiles(t *testing.T) {
	repo := newRepo(t)
	url := gittest.Serve(t, repo, gittest.ServerOptions{}).URL
	r := open(t, Config{Repo: url})
	mustWrite(t, r, writeFiles(store.File{Path: "dir/new/deep/x"}, deletion("other.txt")))
	wantTree(t, repo, "main", "dir dir/log.txt dir/new dir/new/deep dir/new/deep/x")
	mustWrite(t, r, writeFiles(deletion("dir/new/deep/x")))
	wantTree(t, repo, "main", "dir dir/log.txt")

	if out := mustWrite(t, r, writeFiles(deletion("dir/new/deep/x"))); out.Changed {
		t.Error("deleting a missing file made a commit")
	}
	for path, want := range map[string]string{"dir": "dir is a folder", "../x": "cannot be the path"} {
		_, err := r.Write(t.Context(), writeFiles(deletion(path)))
		wantFault(t, err, fault.BadFile, want)
	}

	mustWrite(t, r, writeFiles(deletion(logFile)))
	wantTree(t, repo, "main", "")
	mustWrite(t, open(t, Config{Repo: url}), appendLine("again"))
	wantLog(t, repo, "main", "again\n")
	if stray := repo.Git("fsck", "--dangling"); stray != "" {
		t.Errorf("a pack held more than its commit needs: %s", stray)
	}
}
