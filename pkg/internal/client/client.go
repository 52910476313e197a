// Package client is the course of a command: validate, read, decide, push and wait.
// The command line and the server both go through it.
package client

import (
	"context"
	"errors"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/history"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/proposal"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/transaction"
	"portctl/pkg/internal/workspace"
)

// Config says which repo and ingress are meant, and how changes get there.
type Config struct {
	Repo     transaction.Config
	Proposal proposal.Config
	Where    workspace.Where
	// Env gives the clock and the randomness of each decision.
	Env func() workspace.Env
	// Timeout bounds each call, retries included.
	Timeout time.Duration
	// OneShot says that the process ends after a call that ran out of time, which then need not wait for its work to stop.
	OneShot bool
}

// Outcome is what a call learned about the repo, and did to it. It is filled in as far as known, also beside an error.
type Outcome struct {
	proposal.Outcome
	// Repo names it for users.
	Repo string
}

// Client is an open repo. Its calls must not overlap.
type Client struct {
	Config
	repo  *proposal.Repo
	steps stopwatch
	// abandoned is set by a call that left its work running, and closed once that ends.
	abandoned <-chan struct{}
}

// Open checks the configuration. It makes no connection yet.
func Open(config Config) (_ *Client, err error) {
	c := &Client{Config: config}
	config.Repo.OnStep = c.steps.begin
	config.Repo.WillRead = inventory.AlwaysReads
	if c.repo, err = proposal.OpenRepo(config.Repo, config.Proposal); err != nil {
		return nil, err
	}
	return c, nil
}

// Source names the repo for users: a redacted URL, or the checkout's root.
func (c *Client) Source() string { return c.repo.Source() }

// Close releases connections and memory, unless abandoned work still uses them.
func (c *Client) Close() error {
	if c.abandoned != nil {
		return nil
	}
	return c.repo.Close()
}

// within makes one call under the timeout.
func (c *Client) within(ctx context.Context, call func(context.Context, *proposal.Outcome) error) (Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	c.steps.reset()
	var out proposal.Outcome
	var err error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		err = call(ctx, &out)
	}()
	if !c.await(ctx, ended) {
		c.abandoned = ended
		return Outcome{Repo: c.Source()}, c.nameSlowest(ctx, transaction.ContextError(ctx, nil))
	}
	return Outcome{out, c.Source()}, c.nameSlowest(ctx, err)
}

// await reports false where it gives up on a call that is computing beyond ctx. Such a call can write nothing any more.
func (c *Client) await(ctx context.Context, ended <-chan struct{}) bool {
	select {
	case <-ended:
		return true
	case <-ctx.Done():
	}
	for {
		select {
		case <-ended:
			return true
		case <-time.After(50 * time.Millisecond):
			if c.OneShot && c.steps.computing() {
				return false
			}
		}
	}
}

// nameSlowest words a timeout that has no other cause by the step that used up the time.
func (c *Client) nameSlowest(ctx context.Context, err error) error {
	step, took := c.steps.slowest()
	if !errors.Is(err, transaction.ErrSlow) || step == "" {
		return err
	}
	return transaction.ContextError(ctx, fault.New(fault.Failed, "%s took %s", step, took.Round(time.Millisecond)).
		WithHint("run this again with a longer --timeout"))
}

// Read hands inspect the current files. It needs no right to push.
func (c *Client) Read(ctx context.Context, inspect transaction.Inspect) (Outcome, error) {
	return c.within(ctx, func(ctx context.Context, out *proposal.Outcome) (err error) {
		out.Outcome, err = c.repo.Read(ctx, func(ctx context.Context, snap store.Snapshot) error {
			defer c.steps.begin(stepRead)()
			return inspect(ctx, snap)
		})
		return err
	})
}

// Proposals returns those that are open for the files of the Read under way.
func (c *Client) Proposals(ctx context.Context) (proposal.Open, error) { return c.repo.Proposals(ctx) }

// Look hands look a reader of the repo's commits.
func (c *Client) Look(ctx context.Context, look func(context.Context, history.Reader) error) (Outcome, error) {
	return c.within(ctx, func(ctx context.Context, out *proposal.Outcome) (err error) {
		out.Outcome, err = history.Look(ctx, c.repo.Repo, func(ctx context.Context, past *history.Past) error {
			defer c.steps.begin(stepLook)()
			return look(ctx, history.Reader{Past: past, Where: c.Where, Env: c.Env()})
		})
		return err
	})
}

// Refresh rebuilds the open proposals, or only those that are named.
func (c *Client) Refresh(ctx context.Context, only []string, dryRun bool) (all []proposal.Refreshed, _ Outcome, _ error) {
	out, err := c.within(ctx, func(ctx context.Context, out *proposal.Outcome) (err error) {
		all, *out, err = c.repo.Refresh(ctx, c.Env(), only, dryRun)
		return err
	})
	return all, out, err
}
