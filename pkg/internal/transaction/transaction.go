// Package transaction runs read, decide and write as one step: against a remote as a commit that is
// pushed only if the tip is still the one that was read, and against a checkout under a lock.
package transaction

import (
	"context"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/access"
)

// Config says where a Repo is and how its commits are made.
type Config struct {
	// Repo is a URL or path. With "" the checkout around Dir is edited, and nothing is committed.
	Repo string
	// Branch defaults to the remote's HEAD.
	Branch string
	Dir    string
	Access access.Options

	// AuthorName and AuthorEmail default to git's configured user, else to portctl.
	AuthorName, AuthorEmail string
	// Appendix is added to each commit message.
	Appendix string
	Signoff  bool
	// Without SSHSigningKey and GPGSigningKey, git's configuration says whether and how to sign.
	SSHSigningKey, GPGSigningKey string

	// PushBranch gets the commit in place of Branch.
	PushBranch string
	// PullRequest asks for PushBranch to be merged. Forge and APIURL may follow from Repo.
	PullRequest   bool
	Forge, APIURL string
	// AutoMerge asks the forge to merge the request once its checks pass.
	AutoMerge bool

	// AllowEmpty lets a repo with no branch read as no files, and get its first commit.
	AllowEmpty bool
	// ReuseTip lets a write decide on the last known tip and push at once. A result that
	// pushes nothing is returned only once that tip is confirmed.
	ReuseTip bool

	// Progress is told what is being waited for. Like the next two, it may be nil.
	Progress func(text string)
	Verbose  func(format string, args ...any)
	// OnPush is told how the push of each commit ended: landed, lost, refused, failed or unknown.
	OnPush func(result string)
}

// Outcome is what a call did. Branch and Commit are filled in as far as known, also beside an error.
type Outcome struct {
	Branch string
	// Commit is the new commit, else the tip that was read. It is "" for a checkout.
	Commit   string
	Changed  bool
	Attempts int
	// PushedBranch is set where the change is provisional, as it waits on that branch.
	PushedBranch   string
	PullRequestURL string
	// PullRequestState is opened, updated, unchanged or closed.
	PullRequestState string
	// Withdrawn are the branches of the proposals that were taken back.
	Withdrawn []string
	// Warnings say that a commit went unsigned, or what became of a stale PushBranch. Users should see them.
	Warnings []string
}

// Decide works out a change from the files. It may run many times.
type Decide = func(context.Context, store.Snapshot) (store.Change, error)

// Inspect looks at the files.
type Inspect = func(context.Context, store.Snapshot) error

// Repo is a remote or a checkout. Its calls must not overlap.
type Repo struct {
	place place
}

type place interface {
	source() string
	read(context.Context, Inspect) (Outcome, error)
	write(context.Context, Decide) (Outcome, error)
	close() error
}

// Open checks c and returns its Repo. It makes no connection yet.
func Open(c Config) (*Repo, error) {
	return openWith(c, timing{stallTimeout: 10 * time.Second, grace: 10 * time.Second, lockWait: time.Second})
}

func openWith(c Config, t timing) (r *Repo, err error) {
	if c.Progress == nil {
		c.Progress = func(string) {}
	}
	if c.Verbose == nil {
		c.Verbose = func(string, ...any) {}
	}
	if c.OnPush == nil {
		c.OnPush = func(string) {}
	}
	r = &Repo{}
	if c.Repo == "" {
		r.place, err = openCheckout(c)
	} else {
		r.place, err = openRemote(c, t)
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Source names the repo for users: a redacted URL, or the checkout's root.
func (r *Repo) Source() string { return r.place.source() }

// Read hands inspect the current files. It needs no right to push.
func (r *Repo) Read(ctx context.Context, inspect Inspect) (Outcome, error) {
	return r.place.read(ctx, func(ctx context.Context, files store.Snapshot) error {
		return inspect(ctx, pathChecked{files})
	})
}

// Write applies the change that decide works out from the current files, and asks again after a lost
// race. On success the last call's change is the one that landed. Learning the outcome of a push
// that was sent may take a few seconds beyond ctx.
//
// An error is decide's own, or fault.Unknown where a commit may have landed or may yet.
// After any other, nothing has landed on the branch or can still land.
func (r *Repo) Write(ctx context.Context, decide Decide) (Outcome, error) {
	return r.place.write(ctx, func(ctx context.Context, files store.Snapshot) (store.Change, error) {
		change, err := decide(ctx, pathChecked{files})
		for i := 0; i < len(change.Files) && err == nil; i++ {
			err = checkFile(change.Files[i])
		}
		return change, err
	})
}

// Close releases connections and memory.
func (r *Repo) Close() error { return r.place.close() }

func usage(format string, args ...any) *fault.Error {
	return fault.New(fault.Usage, format, args...)
}
