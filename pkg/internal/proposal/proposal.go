// Package proposal keeps changes that wait on branches of their own: it proposes them, reads what they
// hold, rebuilds them on a newer tip and withdraws them.
package proposal

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/forge"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/transaction"
)

// Config says where a write is proposed. Without a branch or a pull request, it goes to the branch that is read.
type Config struct {
	// PushBranch gets the commit. Without it, a pull request's branch is named after the Command.
	PushBranch string
	Command    Command
	// PullRequest asks for the branch to be merged. Forge and APIURL may follow from the repo's URL.
	PullRequest   bool
	Forge, APIURL string
	// AutoMerge asks the forge to merge the request once its checks pass.
	AutoMerge bool
}

// Proposes reports whether writes wait on a branch.
func (c Config) Proposes() bool { return c.PushBranch != "" || c.PullRequest }

// Outcome is what a write did.
type Outcome struct {
	transaction.Outcome
	// PushedBranch is set where the change is provisional, as it waits on that branch.
	PushedBranch   string
	PullRequestURL string
	// PullRequestState is opened, updated, unchanged, closed or merged.
	PullRequestState string
	// Withdrawn are the branches of the proposals that were taken back.
	Withdrawn []string
}

// Repo is a repo with its proposals. A checkout has none.
type Repo struct {
	*transaction.Repo
	config Config
	// forge is opened by a write that asks for a pull request.
	forge *forge.Forge
	found found
}

// OpenRepo checks both configurations. It makes no connection yet.
func OpenRepo(t transaction.Config, c Config) (*Repo, error) {
	c.PushBranch = strings.TrimPrefix(c.PushBranch, "refs/heads/")
	switch {
	case c.AutoMerge && !c.PullRequest:
		return nil, fault.New(fault.Usage, "--auto-merge needs --pr").WithHint("add --pr, or leave the flag out")
	case c.Proposes() && t.Repo == "":
		return nil, fault.New(fault.Usage, "--push-branch and --pr need --repo").WithHint("--local makes no commit; leave it out")
	}
	base := strings.TrimPrefix(t.Branch, "refs/heads/")
	if err := cmp.Or(transaction.CheckBranch(c.PushBranch), c.checkBase(base)); err != nil {
		return nil, err
	}
	t.Watch = []string{BranchPrefix}
	if c.PushBranch != "" {
		t.Watch = append(t.Watch, c.PushBranch)
	}
	t.AllowEmpty = t.AllowEmpty && !c.Proposes()
	repo, err := transaction.Open(t)
	if err != nil {
		return nil, err
	}
	return &Repo{Repo: repo, config: c}, nil
}

func (c Config) checkBase(base string) error {
	if c.PushBranch != "" && c.PushBranch == base {
		return fault.New(fault.Usage, "--push-branch names %s, the branch that the change is for", base).
			WithHint("name another branch, or leave the flag out to push there directly")
	}
	return nil
}

// Decide works out a change from the files. It may run many times.
type Decide = func(context.Context, store.Snapshot) (Change, error)

// writer is one attempt at a write.
type writer struct {
	*transaction.Writer
	repo *Repo
	out  *Outcome
}

// Write is that of a transaction, but proposes the change where the configuration says so, and
// withdraws the proposals that the change takes back.
func (r *Repo) Write(ctx context.Context, decide Decide) (out Outcome, err error) {
	if r.Remote == nil {
		out.Outcome, err = r.Repo.Write(ctx, func(ctx context.Context, files store.Snapshot) (store.Change, error) {
			change, err := decide(ctx, files)
			return change.Change, err
		})
		return out, err
	}
	if r.config.PullRequest {
		if r.forge, err = r.openForge(ctx); err != nil {
			return out, err
		}
	}
	out.Outcome, err = r.Remote.Attempt(ctx, func(ctx context.Context, t *transaction.Writer, files store.Snapshot) error {
		out = Outcome{Withdrawn: out.Withdrawn}
		w := writer{t, r, &out}
		if !r.config.Proposes() {
			change, err := w.decide(ctx, files, decide)
			return w.Land(ctx, change.Change, err)
		}
		if err := r.config.checkBase(w.Tip.Branch); err != nil {
			return err
		}
		for {
			if err := w.propose(ctx, files, decide); !errors.Is(err, errCollided) {
				return err
			}
		}
	})
	return out, err
}

func (w writer) decide(ctx context.Context, files store.Snapshot, decide Decide) (Change, error) {
	change, err := decide(ctx, files)
	if err == nil && change.WithdrawsAny() {
		err = w.withdrawOwned(ctx, change)
	}
	return change, err
}

func (r *Repo) openForge(ctx context.Context) (*forge.Forge, error) {
	link := r.Remote.Link
	token, err := link.APIToken(ctx)
	if err != nil {
		return nil, err
	}
	c := forge.Config{Kind: r.config.Forge, APIURL: r.config.APIURL, Token: token, Client: link.APIClient, Progress: r.Progress}
	c.Scheme, c.Host, c.Path = link.Location()
	return forge.New(c)
}
