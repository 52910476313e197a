package compat

import (
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"portctl/pkg/internal/testkit/gittest"
)

var recordFrom = flag.String("record", "", "write the recordings from the binary at this absolute `path`")

func TestMain(m *testing.M) { gittest.Main(m) }

func TestBuildMatchesRelease(t *testing.T) {
	binary := *recordFrom
	if binary == "" {
		binary = gittest.Binary(t)
	}
	scripts, _ := filepath.Glob("testdata/*.txtar")
	if len(scripts) == 0 {
		t.Fatal("no scripts in testdata")
	}
	for _, script := range scripts {
		name := strings.TrimSuffix(script, ".txtar")
		t.Run(filepath.Base(name), func(t *testing.T) {
			t.Parallel()
			got := runScript(t, binary, readArchive(t, script))
			if *recordFrom != "" {
				if err := os.WriteFile(name+".recording", formatRecording(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			compareRuns(t, parseRecording(readArchive(t, name+".recording")), got)
		})
	}
}

// compareRuns stops at the first step that differs, since each later one builds on it.
func compareRuns(t *testing.T, want, got []step) {
	wantFiles, gotFiles := map[string]string{}, map[string]string{}
	for i := range max(len(want), len(got)) {
		if i >= min(len(want), len(got)) || want[i].command != got[i].command {
			t.Fatalf("step %d of the script is not that of the recording; record it again with -record", i+1)
		}
		maps.Copy(wantFiles, want[i].files)
		maps.Copy(gotFiles, got[i].files)
		if differences := append(compareStep(want[i], got[i]), compareFiles(wantFiles, gotFiles)...); len(differences) > 0 {
			t.Fatalf("step %d: %s\n%s\nits stderr:\n%s", i+1, got[i].command, strings.Join(differences, "\n"), got[i].fullStderr)
		}
	}
}

// step is what one line of a script did.
type step struct {
	command string
	// status is the exit code, or the HTTP status and content type.
	status string
	stdout string
	// stderr is reduced to its outline, and fullStderr is not recorded.
	stderr, fullStderr string
	// commits has the branch, author and message of each new commit.
	commits string
	// files has the new content of what changed, by BRANCH:PATH or checkout:PATH.
	files map[string]string
}

// deleted is the content of a file that is gone.
const deleted = "(deleted)\n"

func (s *step) parts() map[string]*string {
	return map[string]*string{"stdout": &s.stdout, "stderr": &s.stderr, "commits": &s.commits}
}

func formatRecording(steps []step) []byte {
	var archive txtar.Archive
	add := func(name, text string) {
		archive.Files = append(archive.Files, txtar.File{Name: name, Data: []byte(text)})
	}
	for _, s := range steps {
		add("$ "+s.command, s.status)
		for _, name := range []string{"stdout", "stderr", "commits"} {
			if text := *s.parts()[name]; text != "" {
				add(name, text)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(s.files)) {
			add(name, s.files[name])
		}
	}
	return txtar.Format(&archive)
}

func parseRecording(archive *txtar.Archive) []step {
	var steps []step
	for _, section := range archive.Files {
		text := string(section.Data)
		if command, ok := strings.CutPrefix(section.Name, "$ "); ok {
			steps = append(steps, step{command: command, status: text, files: map[string]string{}})
		} else if last := &steps[len(steps)-1]; last.parts()[section.Name] != nil {
			*last.parts()[section.Name] = text
		} else {
			last.files[section.Name] = text
		}
	}
	return steps
}

func readArchive(t *testing.T, path string) *txtar.Archive {
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return archive
}
