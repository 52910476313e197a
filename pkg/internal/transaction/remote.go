package transaction

import (
	"cmp"
	"context"
	"strings"
	"time"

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

// Remote is a repo that is written by pushing. Those who need more of it than its files use Git, through Retry.
type Remote struct {
	Config
	timing
	Link *transport.Remote
	Git  *gitremote.Remote
	// author and key are loaded by the first write.
	author gitremote.Author
	key    signingKey
	// known is the tip after the last call, under ReuseTip.
	known gitremote.Tip
	pacer pushPacer
	// outpaced is why time ran out, if it does, once the write under way has lost a race.
	outpaced error
	listing  listing
}

func openRemote(c Config, t timing) (*Remote, error) {
	c.Branch = strings.TrimPrefix(c.Branch, "refs/heads/")
	if err := cmp.Or(CheckBranch(c.Branch), checkAuthor(c), CheckAppendix(c.Appendix)); err != nil {
		return nil, err
	}
	link, err := transport.Open(c.Repo, c.Access)
	if err != nil {
		return nil, err
	}
	options := gitremote.Options{StallTimeout: t.stallTimeout, Verbose: c.Verbose, Watch: c.Watch, WillRead: c.WillRead}
	if c.Access.Prompt != nil {
		options.StallTimeout *= 12 // The silence may be somebody typing a password.
	}
	return &Remote{Config: c, timing: t, Link: link, Git: gitremote.New(link, options)}, nil
}

// CheckBranch admits the name of a branch, or none.
func CheckBranch(name string) error {
	if name != "" && !gitremote.ValidBranch(name) {
		return usage("%q cannot be the name of a branch", name).WithHint("see `git help check-ref-format`")
	}
	return nil
}

// Source is the URL without its credentials.
func (r *Remote) Source() string { return r.Link.String() }

func (r *Remote) close() error {
	r.Git.Close()
	return r.Link.Close()
}

func (r *Remote) read(ctx context.Context, inspect Inspect) (Outcome, error) {
	defer r.Git.Idle()
	r.known = gitremote.Tip{}
	tip, files, err := r.current(ctx, gitremote.Tip{Branch: r.Branch}, func() {})
	out := outcomeAt(tip)
	out.Attempts = 1
	if err != nil {
		return out, err
	}
	r.known = tip
	return out, inspect(ctx, r.Files(files))
}

// Fetch finds the tip of the branch, and fetches its trees.
func (r *Remote) Fetch(ctx context.Context) (gitremote.Tip, error) {
	tip, _, err := r.current(ctx, gitremote.Tip{Branch: r.Branch}, func() {})
	return tip, err
}

// current finds where the branch of last is now, calls found, and fetches its trees.
// A branch that was there is never taken for one that is still to be made.
func (r *Remote) current(ctx context.Context, last gitremote.Tip, found func()) (
	tip gitremote.Tip, files *gitremote.Snapshot, err error,
) {
	err = r.Retry(ctx, "reading "+r.Source(), func() (err error) {
		if tip, err = r.Git.Tip(ctx, last.Branch, r.AllowEmpty && last.ID.IsZero()); err != nil {
			return err
		}
		found()
		if last.ID.IsZero() {
			files, err = r.Git.Snapshot(ctx, tip.ID)
		} else {
			files, err = r.Git.NextSnapshot(ctx, tip.ID)
		}
		return err
	})
	r.listing.tip, r.listing.reused = tip, false
	return tip, files, err
}

// Files returns a commit's files as a decision reads them.
func (r *Remote) Files(files *gitremote.Snapshot) store.Snapshot {
	return onBranch{pathChecked{retryingSnapshot{Snapshot: files, remote: r}}, r.listing.tip.Branch}
}

// onBranch is a snapshot that knows which branch is being read.
type onBranch struct {
	store.Snapshot
	branch string
}

func (s onBranch) Branch() string { return s.branch }

// retryingSnapshot is a snapshot that retries a read after a transient failure.
type retryingSnapshot struct {
	*gitremote.Snapshot
	remote *Remote
}

func outcomeAt(tip gitremote.Tip) Outcome {
	out := Outcome{Branch: tip.Branch}
	if !tip.ID.IsZero() {
		out.Commit = tip.ID.String()
	}
	return out
}

func (p retryingSnapshot) Read(ctx context.Context, paths ...string) (blobs []store.Blob, err error) {
	err = p.remote.Retry(ctx, "reading files from "+p.remote.Source(), func() (err error) {
		blobs, err = p.Snapshot.Read(ctx, paths...)
		return err
	})
	return blobs, err
}
