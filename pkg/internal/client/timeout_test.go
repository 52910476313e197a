package client

import (
	"context"
	"strings"
	"testing"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/testkit/gittest"
	"portctl/pkg/internal/transaction"
)

func TestMain(m *testing.M) { gittest.Main(m) }

// deadline is a context whose time runs out when a test says so.
type deadline struct {
	context.Context
	passed chan struct{}
}

func (d deadline) Done() <-chan struct{} { return d.passed }

func (d deadline) Err() error {
	select {
	case <-d.passed:
		return context.DeadlineExceeded
	default:
		return nil
	}
}

func TestTimeoutEndsADecisionThatGoesOn(t *testing.T) {
	repo := gittest.NewRepo(t, gittest.Files{"a.txt": "a"})
	before := repo.Tip("main")
	c, err := Open(Config{Repo: transaction.Config{Repo: repo.Dir}, Timeout: time.Hour, OneShot: true})
	if err != nil {
		t.Fatal(err)
	}
	ctx, resume := deadline{context.Background(), make(chan struct{})}, make(chan struct{})
	_, err = c.Write(ctx, Options{}, func(context.Context, store.Snapshot) (operation.Decision, error) {
		c.steps.reset() // so that the fetch counts for nothing, however slow the machine
		close(ctx.passed)
		<-resume
		return operation.Decision{Subject: "late", Edits: []repofiles.Edit{{Path: "a.txt", New: []byte("b")}}}, nil
	})
	if err == nil || !strings.Contains(err.Error(), "timed out") || !strings.Contains(err.Error(), stepDecide) ||
		strings.Contains(fault.From(err).Hint, "server") {
		t.Errorf("got %v", err)
	}
	close(resume)
	<-c.abandoned
	if repo.Tip("main") != before {
		t.Error("the decision was pushed after the timeout")
	}
	_ = c.repo.Close()
}

func TestSlowestStepLeavesOutThoseWithinIt(t *testing.T) {
	var s stopwatch
	s.reset()
	defer s.begin(stepDecide)()
	end := s.begin("reading files")
	s.since = s.since.Add(-time.Hour)
	if s.computing() {
		t.Error("a fetch counts as computing")
	}
	end()
	if step, _ := s.slowest(); step != "reading files" || !s.computing() {
		t.Errorf("the slowest is %q", step)
	}
}
