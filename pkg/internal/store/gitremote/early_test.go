package gitremote

import (
	"bytes"
	"sync/atomic"
	"testing"

	"portctl/pkg/internal/testkit/gittest"
)

func TestTheEarlyFileComesWithTheTip(t *testing.T) {
	t.Parallel()
	files := gittest.Files{".tool/index": "early\n", "a/b.yaml": "later\n"}
	repo := gittest.NewRepo(t, files)
	blob := []byte(repo.Git("rev-parse", "main:.tool/index")[:40])
	for _, fault := range []gittest.Fault{gittest.None, gittest.CutBefore, gittest.CutDuring, gittest.EmptyBefore, gittest.BadGateway} {
		var asked atomic.Int64
		proxy := gittest.NewProxy(t, gittest.Serve(t, repo, gittest.ServerOptions{}), func(r gittest.Request) gittest.Fault {
			if bytes.Contains(r.Body, blob) && asked.Add(1) == 1 {
				return fault
			}
			return gittest.None
		})
		r := connect(t, proxy.URL)
		r.opts.Early = ".tool/index"
		s := latest(t, r)
		wantFiles(t, s, gittest.Files{".tool/index": "early\n"})
		// After a fault the read asks for the file itself.
		if again := fault != gittest.None; s.Fetched() != again || asked.Load() > 1 != again {
			t.Errorf("%q: the file was asked for %d times, and the read made a request: %t", fault, asked.Load(), s.Fetched())
		}
		wantFiles(t, s, files)
	}
}

func TestAnEarlyPathThatIsNoFileCostsNoRequest(t *testing.T) {
	t.Parallel()
	server := gittest.Serve(t, gittest.NewRepo(t, gittest.Files{"a/b/c.yaml": "c\n"}), gittest.ServerOptions{})
	for _, path := range []string{"missing", "a/b", "a/missing/c.yaml", "a/b/c.yaml/d"} {
		r := connect(t, server.URL)
		r.opts.Early = path
		latest(t, r)
		if r.early.request != nil {
			t.Errorf("%s was asked for", path)
		}
	}
}
