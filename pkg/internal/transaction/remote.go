package transaction

import (
	"cmp"
	"context"
	"strings"
	"time"

	"portctl/pkg/internal/forge"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/gitremote"
	"portctl/pkg/internal/store/transport"
)

// timing is how long things may take.
type timing struct {
	// stallTimeout is how long a server may be silent before portctl tries again.
	stallTimeout time.Duration
	// grace is how long beyond a timeout or an interrupt portctl tries to learn what became of a push.
	grace time.Duration
	// lockWait is how long another writer may hold the branch's lock without moving it.
	lockWait time.Duration
}

// remote is a repo that is written by pushing.
type remote struct {
	Config
	timing
	link *transport.Remote
	git  *gitremote.Remote
	// forge is opened by a write that asks for a pull request.
	forge *forge.Forge
	// author and key are loaded by the first write.
	author gitremote.Author
	key    signingKey
	// known is the tip after the last call, under ReuseTip.
	known gitremote.Tip
	pacer pushPacer
	// outpaced is why time ran out, if it does, once the write under way has lost a race.
	outpaced error
	// proposals are those that were last found.
	proposals foundProposals
	// base is the branch that the proposal under way is for.
	base string
}

func openRemote(c Config, t timing) (place, error) {
	c.Branch, c.PushBranch = strings.TrimPrefix(c.Branch, "refs/heads/"), strings.TrimPrefix(c.PushBranch, "refs/heads/")
	if err := cmp.Or(checkBranches(c), checkAuthor(c), checkAppendix(c.Appendix)); err != nil {
		return nil, err
	}
	link, err := transport.Open(c.Repo, c.Access)
	if err != nil {
		return nil, err
	}
	options := gitremote.Options{StallTimeout: t.stallTimeout, Verbose: c.Verbose, Watch: []string{BranchPrefix}}
	if c.PushBranch != "" {
		options.Watch = append(options.Watch, c.PushBranch)
	}
	if c.Access.Prompt != nil {
		options.StallTimeout *= 12 // The silence may be somebody typing a password.
	}
	return &remote{Config: c, timing: t, link: link, git: gitremote.New(link, options)}, nil
}

func checkBranches(c Config) error {
	for _, name := range []string{c.Branch, c.PushBranch} {
		if name != "" && !gitremote.ValidBranch(name) {
			return usage("%q cannot be the name of a branch", name).WithHint("see `git help check-ref-format`")
		}
	}
	if c.PullRequest && c.PushBranch == "" {
		return usage("a pull request needs a branch of its own").WithHint("name one with --push-branch")
	}
	if c.PushBranch != "" && c.PushBranch == c.Branch {
		return usage("--push-branch names %s, the branch that the change is for", c.Branch).
			WithHint("name another branch, or leave the flag out to push there directly")
	}
	return nil
}

func (r *remote) source() string { return r.link.String() }

func (r *remote) close() error {
	r.git.Close()
	return r.link.Close()
}

func (r *remote) read(ctx context.Context, inspect Inspect) (Outcome, error) {
	defer r.git.Idle()
	r.known = gitremote.Tip{}
	tip, files, err := r.current(ctx, gitremote.Tip{Branch: r.Branch}, func() {})
	out := outcomeAt(tip)
	out.Attempts = 1
	if err != nil {
		return out, err
	}
	r.known = tip
	return out, inspect(ctx, files)
}

func outcomeAt(tip gitremote.Tip) Outcome {
	out := Outcome{Branch: tip.Branch}
	if !tip.ID.IsZero() {
		out.Commit = tip.ID.String()
	}
	return out
}

// current finds where the branch of last is now, calls found, and fetches its trees.
// A branch that was there is never taken for one that is still to be made.
func (r *remote) current(ctx context.Context, last gitremote.Tip, found func()) (tip gitremote.Tip, files retryingSnapshot, err error) {
	files.remote = r
	err = r.retry(ctx, "reading "+r.source(), func() (err error) {
		if tip, err = r.git.Tip(ctx, last.Branch, r.AllowEmpty && r.PushBranch == "" && last.ID.IsZero()); err != nil {
			return err
		}
		found()
		files.tip = tip
		if last.ID.IsZero() {
			files.Snapshot, err = r.git.Snapshot(ctx, tip.ID)
		} else {
			files.Snapshot, err = r.git.NextSnapshot(ctx, tip.ID)
		}
		return err
	})
	return tip, files, err
}

// retryingSnapshot is a snapshot that retries a read after a transient failure.
type retryingSnapshot struct {
	*gitremote.Snapshot
	remote *remote
	tip    gitremote.Tip
	// reused is set where tip is remembered, so that no branches were listed for it.
	reused bool
}

func (p retryingSnapshot) Read(ctx context.Context, paths ...string) (blobs []store.Blob, err error) {
	err = p.remote.retry(ctx, "reading files from "+p.remote.source(), func() (err error) {
		blobs, err = p.Snapshot.Read(ctx, paths...)
		return err
	})
	return blobs, err
}
