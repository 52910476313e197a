//go:build unix

package workdir

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/testkit/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// checkout runs a shell script in a new folder, and opens the checkout around sub in it.
func checkout(t *testing.T, script, sub string) (*Dir, string) {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	gittest.Run(t, top, script, "sh", "-e")
	d, err := Open(filepath.Join(top, sub))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return d, top
}

func file(path, content string) store.File { return store.File{Path: path, Data: []byte(content)} }

func TestWriteInALinkedWorktree(t *testing.T) {
	d, top := checkout(t, `git init -q main; cd main; mkdir sub; echo old >sub/run; chmod 775 sub/run
		git add .; git commit -qm Start; git config extensions.worktreeConfig true; git worktree add -q ../linked
		chmod 775 ../linked/sub/run; echo junk >../linked/sub/.run.portctl-new`, "linked/sub")
	if d.Path() != filepath.Join(top, "linked") {
		t.Fatalf("the root is %s", d.Path())
	}
	unlock, err := d.Lock(t.Context(), true, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	files := []store.File{file("new/deep/state", "state"), file("sub/run", "new")}
	for _, want := range []bool{true, false} {
		if changed, err := d.Write(files); changed != want || err != nil {
			t.Errorf("changed %t, %v", changed, err)
		}
	}
	if got := gittest.Run(t, d.Path(), "", "git", "status", "--porcelain", "-uall", "--ignored"); got != " M sub/run\n?? new/deep/state\n" {
		t.Errorf("git status shows:\n%s", got)
	}
	if info, _ := os.Stat(filepath.Join(d.Path(), "sub/run")); info.Mode().Perm() != 0o775 {
		t.Errorf("the mode is now %s", info.Mode())
	}
}

func TestDeleteRemovesEmptiedFolders(t *testing.T) {
	d, top := checkout(t, "mkdir -p .git a/b/c moved; touch a/kept a/b/c/x moved/old; ln -s a/kept link", ".")
	gone := func(path string) store.File { return store.File{Path: path, Deleted: true} }
	if _, err := d.Write([]store.File{gone("a/kept"), gone("link")}); err == nil || !strings.Contains(err.Error(), "link is a symlink") {
		t.Errorf("got %v", err)
	}
	files := []store.File{gone("a/b/c/x"), gone("never/there"), gone("moved/old"), file("moved/new", "new")}
	for _, want := range []bool{true, false} {
		if changed, err := d.Write(files); changed != want || err != nil {
			t.Errorf("changed %t, %v", changed, err)
		}
	}
	if got := gittest.Run(t, top, "find . | sort | xargs", "sh"); got != ". ./.git ./a ./a/kept ./link ./moved ./moved/new\n" {
		t.Errorf("left %s", got)
	}
}

func TestListKeepsToTheCheckout(t *testing.T) {
	d, _ := checkout(t, `mkdir -p .git a/node_modules a/b nested/.git linked
		touch .git/config a/node_modules/x a/b/x a.yaml nested/x linked/.git linked/x
		ln -s a.yaml link; ln -s a dirlink`, "a/b")
	got, err := d.List(t.Context())
	if err != nil || !slices.Equal(got.Paths, []string{"a.yaml", "a/b/x"}) || len(got.Links) != 2 || got.Links["dirlink"] != "a" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestPathsThatAreNoFiles(t *testing.T) {
	d, top := checkout(t, `mkdir -p outside repo/.git repo/dir repo/sub/.git; echo keep >outside/x; cd repo
		echo old >plain; ln -s ../outside out; ln -s ../outside/x link; ln -s ../outside/none dangling`, "repo")
	if err := syscall.Mkfifo(filepath.Join(d.Path(), "pipe"), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"out/x": "out is a symlink", "out/new": "out is a symlink", "link": "link is a symlink", "dangling": "dangling is a symlink",
		"dir": "dir is a folder", "plain/x": "plain is not a folder", "sub/x": "sub is a submodule", "pipe": "not a regular file",
	} {
		blobs, _ := d.Read(t.Context(), path, "no/such/file", "plain")
		if !blobs[0].Exists || blobs[1].Exists || blobs[1].Err != nil || string(blobs[2].Data) != "old\n" {
			t.Errorf("%s: got %+v", path, blobs)
		}
		_, err := d.Write([]store.File{file("plain", "new"), file(path, "new")})
		for _, err := range []error{blobs[0].Err, err} {
			if err == nil || !strings.Contains(err.Error(), want) || fault.From(err).Kind != fault.BadFile {
				t.Errorf("%s: got %v, want %q", path, err, want)
			}
		}
	}
	if got := gittest.Run(t, top, "ls -A outside; cat outside/x repo/plain; ls -A repo | grep -c portctl || :", "sh"); got != "x\nkeep\nold\n0\n" {
		t.Errorf("refused writes left %q", got)
	}
}

func TestFileOverTheLimit(t *testing.T) {
	d, _ := checkout(t, "mkdir .git; touch big", ".")
	for size, refused := range map[int64]bool{store.MaxFileSize: false, store.MaxFileSize + 1: true} {
		if err := os.Truncate(filepath.Join(d.Path(), "big"), size); err != nil {
			t.Fatal(err)
		}
		if blobs, _ := d.Read(t.Context(), "big"); (blobs[0].Err != nil) != refused {
			t.Errorf("%d bytes: %v", size, blobs[0].Err)
		}
	}
}

func TestReadOnlyCheckout(t *testing.T) {
	d, top := checkout(t, "mkdir .git; echo old >x; chmod 555 .", ".")
	t.Cleanup(func() { _ = os.Chmod(top, 0o700) })
	unlock, err := d.Lock(t.Context(), false, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer unlock()
	if blobs, _ := d.Read(t.Context(), "x"); string(blobs[0].Data) != "old\n" {
		t.Errorf("got %+v", blobs)
	}
	if _, err := d.Write([]store.File{file("x", "new")}); os.Getuid() != 0 && (err == nil || !strings.Contains(err.Error(), "x: cannot write")) {
		t.Errorf("got %v", err)
	}
}

func TestLockWaits(t *testing.T) {
	d, _ := checkout(t, "mkdir .git", ".")
	unlock, err := d.Lock(t.Context(), true, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, exclusive := range []bool{true, false} {
		ctx, giveUp := context.WithCancel(t.Context())
		if _, err := d.Lock(ctx, exclusive, giveUp); err == nil {
			t.Errorf("exclusive %t: got a lock that is held", exclusive)
		}
	}
	again, err := d.Lock(t.Context(), true, unlock)
	if err != nil {
		t.Fatal(err)
	}
	again()
}
