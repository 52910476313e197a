package transaction

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/testkit/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m) }

const logFile = "dir/log.txt"

// longTimeouts never runs out on a loaded machine. Tests of a limit shorten that limit alone.
func longTimeouts() timing {
	return timing{stallTimeout: time.Minute, grace: time.Minute, lockWait: 40 * time.Millisecond}
}

func newRepo(t *testing.T) *gittest.Repo {
	t.Helper()
	t.Parallel()
	return gittest.NewRepo(t, gittest.Files{logFile: "", "other.txt": "other\n"})
}

func proxied(t *testing.T, repo *gittest.Repo, plan gittest.Plan) string {
	t.Helper()
	return gittest.NewProxy(t, gittest.Serve(t, repo, gittest.ServerOptions{}), plan).URL
}

func open(t *testing.T, c Config) *Repo { return openTimed(t, c, longTimeouts()) }

func openTimed(t *testing.T, c Config, times timing) *Repo {
	t.Helper()
	r, err := openWith(c, times)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	return r
}

// appendLine is a change that shows in the file each time it is applied.
func appendLine(line string) Decide {
	return func(ctx context.Context, files store.Snapshot) (store.Change, error) {
		blobs, err := files.Read(ctx, logFile)
		if err != nil {
			return store.Change{}, err
		}
		data := fmt.Appendf(nil, "%s%s\n", blobs[0].Data, line)
		return store.Change{Files: []store.File{{Path: logFile, Data: data}}, Subject: "log: add " + line}, blobs[0].Err
	}
}

func nothing(context.Context, store.Snapshot) (store.Change, error) { return store.Change{}, nil }

// beforePush runs something once, between the first read and its push.
func beforePush(do func(), decide Decide) Decide {
	return func(ctx context.Context, files store.Snapshot) (store.Change, error) {
		change, err := decide(ctx, files)
		if do != nil {
			do()
			do = nil
		}
		return change, err
	}
}

func mustWrite(t *testing.T, r *Repo, decide Decide) Outcome {
	t.Helper()
	out, err := r.Write(t.Context(), decide)
	if err != nil {
		t.Fatalf("%v %q", err, fault.From(err).Details)
	}
	return out
}

func wantLog(t *testing.T, repo *gittest.Repo, branch, want string) {
	t.Helper()
	if got := repo.File(branch, logFile); got != want {
		t.Errorf("%s holds %q, want %q", branch, got, want)
	}
}

// wantFault checks the kind of an error, that it has a hint, and that users get to see each text.
func wantFault(t *testing.T, err error, kind fault.Kind, texts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", texts)
	}
	f := fault.From(err)
	shown := strings.Join(append([]string{f.Error(), f.Hint}, f.Details...), "\n")
	if f.Kind != kind || f.Hint == "" || strings.Contains(f.Error(), "\n") {
		t.Errorf("got kind %d, want %d, on one line and with a hint:\n%s", f.Kind, kind, shown)
	}
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			t.Errorf("no %q in:\n%s", text, shown)
		}
	}
}
