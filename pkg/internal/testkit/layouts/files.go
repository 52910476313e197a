// Package layouts makes GitOps repos for tests, and builds them with the real kustomize and flux.
package layouts

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/store"
)

// Files is a repo in memory: the content of each path.
type Files map[string]string

// Parse reads files that each start with a line "-- path --".
func Parse(archive string) Files {
	files, name := Files{}, ""
	for line := range strings.Lines(archive) {
		if text := strings.TrimSpace(line); len(text) > 6 && strings.HasPrefix(line, "-- ") && strings.HasSuffix(text, " --") {
			name = text[3 : len(text)-3]
			files[name] = ""
		} else if name != "" {
			files[name] += line
		}
	}
	return files
}

// String returns the files in the form that Parse reads.
func (f Files) String() string {
	var archive strings.Builder
	for _, name := range slices.Sorted(maps.Keys(f)) {
		archive.WriteString("-- " + name + " --\n" + f[name])
	}
	return archive.String()
}

// List implements store.Snapshot.
func (f Files) List(context.Context) (store.Listing, error) {
	return store.Listing{Paths: slices.Sorted(maps.Keys(f))}, nil
}

// Read implements store.Snapshot.
func (f Files) Read(_ context.Context, paths ...string) ([]store.Blob, error) {
	blobs := make([]store.Blob, len(paths))
	for i, name := range paths {
		if text, exists := f[name]; exists {
			blobs[i] = store.Blob{Data: []byte(text), Exists: true}
		}
	}
	return blobs, nil
}

// Open returns the files as portctl reads them, with all of them fetched.
func (f Files) Open(t testing.TB) *repofiles.Files {
	t.Helper()
	files, err := repofiles.Open(t.Context(), f)
	if err == nil {
		err = files.Fetch(files.Paths()...)
	}
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// Write puts the files below a folder.
func (f Files) Write(t testing.TB, dir string) {
	t.Helper()
	for name, text := range f {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// Reverts implements store.Snapshot. Plain files have no history.
func (Files) Reverts(context.Context, string) ([]store.Revert, error) { return nil, nil }
