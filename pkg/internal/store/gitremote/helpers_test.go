package gitremote

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/access"
	"portctl/pkg/internal/store/transport"
	"portctl/pkg/internal/testkit/gittest"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// noise is text that does not compress.
func noise(seed byte, size int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return string(data)
}

func connect(t *testing.T, url string) *Remote {
	t.Helper()
	link, err := transport.Open(url, access.Options{})
	if err != nil {
		t.Fatal(err)
	}
	r := New(link, Options{StallTimeout: time.Minute, Verbose: t.Logf})
	t.Cleanup(func() {
		r.Close()
		_ = link.Close()
	})
	return r
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatalf("%v %q", err, fault.From(err).Details)
		}
		return value
	}
}

func latest(t *testing.T, r *Remote) *Snapshot {
	t.Helper()
	return must(r.Snapshot(t.Context(), must(r.Tip(t.Context(), "", false))(t).ID))(t)
}

func wantFiles(t *testing.T, s *Snapshot, want gittest.Files) {
	t.Helper()
	var paths []string
	for path := range want {
		paths = append(paths, path)
	}
	for i, blob := range must(s.Read(t.Context(), paths...))(t) {
		if data, err := blob.Bytes(); !blob.Exists || err != nil || string(data) != want[paths[i]] {
			t.Errorf("%s: exists %t, %d bytes, %v", paths[i], blob.Exists, len(data), err)
		}
	}
}

// push commits files on top of s and sends them to main.
func push(t *testing.T, s *Snapshot, files gittest.Files) (Update, Answer) {
	t.Helper()
	var list []store.File
	for path, content := range files {
		list = append(list, store.File{Path: path, Data: []byte(content)})
	}
	draft := must(s.Draft(list))(t)
	draft.Message = "Edit\n"
	author := Author{Name: "Test", Email: "test@example.com", When: time.Now()}
	update := must(draft.Finish(Tip{Branch: "main", ID: s.commit}, author, nil))(t)
	p := s.remote.Connect(t.Context())
	if err := p.Ready(t.Context()); err != nil {
		t.Fatal(err)
	}
	return update, p.Send(update)
}

func land(t *testing.T, s *Snapshot, files gittest.Files) ID {
	t.Helper()
	update, answer := push(t, s, files)
	if answer.Verdict != Accepted {
		t.Fatalf("got %+v", answer)
	}
	return update.New
}

// wantFinal checks that err is not worth another try, and that users get to see each text.
func wantFinal(t *testing.T, err error, texts ...string) {
	t.Helper()
	if _, transient := errors.AsType[*Transient](err); err == nil || transient {
		t.Fatalf("got %v, want a final error with %q", err, texts)
	}
	shown := err.Error() + "\nhint: " + fault.From(err).Hint
	for _, text := range texts {
		if !strings.Contains(shown, text) {
			t.Errorf("no %q in:\n%s", text, shown)
		}
	}
}
