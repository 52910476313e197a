// Package transaction runs read, decide and write as one step: against a remote as a commit that is
// pushed only if the tip is still the one that was read, and against a checkout under a lock.
package transaction

import (
	"cmp"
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

	// Watch has the starts of the names of other branches, which are listed along with the tip.
	Watch []string
	// WillRead reports the files that every call reads, which may then come with an earlier request. It may be nil.
	WillRead func(path string) bool
	// StallTimeout is how long a server may be silent before portctl tries again. Zero stands for ten seconds.
	StallTimeout time.Duration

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
	// OnStep is told of each step that waits for the server, and returns what to call at its end. It may be nil.
	OnStep func(what string) (end func())
}

// Outcome is what a call did. Branch and Commit are filled in as far as known, also beside an error.
type Outcome struct {
	Branch string
	// Commit is the new commit, else the tip that was read. It is "" for a checkout.
	Commit   string
	Changed  bool
	Attempts int
	// Warnings are for users to see, such as that a commit went unsigned.
	Warnings []string
}

// Decide works out a change from the files. It may run many times.
type Decide = func(context.Context, store.Snapshot) (store.Change, error)

// Inspect looks at the files.
type Inspect = func(context.Context, store.Snapshot) error

// Repo is a remote or a checkout. Its calls must not overlap.
type Repo struct {
	place place
	// Remote is nil for a checkout.
	Remote *Remote
	// Progress is that of Config, and never nil.
	Progress func(text string)
}

type place interface {
	Source() string
	read(context.Context, Inspect) (Outcome, error)
	write(context.Context, Decide) (Outcome, error)
	close() error
}

// Open checks c and returns its Repo. It makes no connection yet.
func Open(c Config) (*Repo, error) {
	stall := cmp.Or(c.StallTimeout, 10*time.Second)
	return openWith(c, timing{stallTimeout: stall, grace: 10 * time.Second, lockWait: time.Second})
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
	if c.OnStep == nil {
		c.OnStep = func(string) func() { return func() {} }
	}
	r = &Repo{Progress: c.Progress}
	if c.Repo == "" {
		r.place, err = openCheckout(c)
	} else {
		r.Remote, err = openRemote(c, t)
		r.place = r.Remote
	}
	if err != nil {
		return nil, err
	}
	return r, nil
}

// Source names the repo for users: a redacted URL, or the checkout's root.
func (r *Repo) Source() string { return r.place.Source() }

// Read hands inspect the current files. It needs no right to push.
func (r *Repo) Read(ctx context.Context, inspect Inspect) (Outcome, error) {
	return r.place.read(ctx, inspect)
}

// Write applies the change that decide works out from the current files, and asks again after a lost
// race. On success the last call's change is the one that landed. Learning the outcome of a push
// that was sent may take a few seconds beyond ctx.
//
// An error is decide's own, or fault.Unknown where a commit may have landed or may yet.
// After any other, nothing has landed on the branch or can still land.
func (r *Repo) Write(ctx context.Context, decide Decide) (Outcome, error) {
	return r.place.write(ctx, decide)
}

// Close releases connections and memory.
func (r *Repo) Close() error { return r.place.close() }

func usage(format string, args ...any) *fault.Error {
	return fault.New(fault.Usage, format, args...)
}
