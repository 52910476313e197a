package proposal

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/access"
	"portctl/pkg/internal/testkit/gittest"
	"portctl/pkg/internal/transaction"
)

func TestMain(m *testing.M) { gittest.Main(m) }

const logFile = "dir/log.txt"

func newRepo(t *testing.T) *gittest.Repo {
	t.Helper()
	t.Parallel()
	return gittest.NewRepo(t, gittest.Files{logFile: "", "other.txt": "other\n"})
}

func proxied(t *testing.T, repo *gittest.Repo, plan gittest.Plan) string {
	t.Helper()
	return gittest.NewProxy(t, gittest.Serve(t, repo, gittest.ServerOptions{}), plan).URL
}

// appendLine is a change that shows in the file each time it is applied.
func appendLine(line string) Decide {
	return func(ctx context.Context, files store.Snapshot) (Change, error) {
		blobs, err := files.Read(ctx, logFile)
		if err != nil {
			return Change{}, err
		}
		data := fmt.Appendf(nil, "%s%s\n", blobs[0].Data, line)
		return Change{Change: store.Change{Files: []store.File{{Path: logFile, Data: data}}, Subject: "log: add " + line}}, blobs[0].Err
	}
}

func nothing(context.Context, store.Snapshot) (Change, error) { return Change{}, nil }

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

// setup is what tests set of both configurations.
type setup struct {
	Repo, Branch, PushBranch, Forge string
	SSHSigningKey, GPGSigningKey    string
	PullRequest                     bool
	Access                          access.Options
}

func (s setup) open() (*Repo, error) {
	return OpenRepo(transaction.Config{
		Repo: s.Repo, Branch: s.Branch, Access: s.Access, StallTimeout: time.Minute,
		SSHSigningKey: s.SSHSigningKey, GPGSigningKey: s.GPGSigningKey,
	}, Config{PushBranch: s.PushBranch, PullRequest: s.PullRequest, Forge: s.Forge})
}

func open(t *testing.T, s setup) *Repo {
	t.Helper()
	r, err := s.open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func writeFile(file store.File) Decide {
	return func(context.Context, store.Snapshot) (Change, error) {
		return Change{Change: store.Change{Files: []store.File{file}, Subject: "write"}}, nil
	}
}
