// Package client is the course of a command: validate, read, decide, push and wait.
// The command line and the server both go through it.
package client

import (
	"context"
	"time"

	"portctl/pkg/internal/history"
	"portctl/pkg/internal/proposal"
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
	repo *proposal.Repo
}

// Open checks c. It makes no connection yet.
func Open(c Config) (*Client, error) {
	repo, err := proposal.OpenRepo(c.Repo, c.Proposal)
	if err != nil {
		return nil, err
	}
	return &Client{Config: c, repo: repo}, nil
}

// Source names the repo for users: a redacted URL, or the checkout's root.
func (c *Client) Source() string { return c.repo.Source() }

// Close releases connections and memory.
func (c *Client) Close() error { return c.repo.Close() }

// within makes one call under the timeout.
func (c *Client) within(ctx context.Context, call func(context.Context, *proposal.Outcome) error) (Outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	out := Outcome{Repo: c.Source()}
	err := call(ctx, &out.Outcome)
	return out, err
}

// Read hands inspect the current files. It needs no right to push.
func (c *Client) Read(ctx context.Context, inspect transaction.Inspect) (Outcome, error) {
	return c.within(ctx, func(ctx context.Context, out *proposal.Outcome) (err error) {
		out.Outcome, err = c.repo.Read(ctx, inspect)
		return err
	})
}

// Proposals returns those that are open for the files of the Read under way.
func (c *Client) Proposals(ctx context.Context) (proposal.Open, error) { return c.repo.Proposals(ctx) }

// Look hands look a reader of the repo's commits.
func (c *Client) Look(ctx context.Context, look func(context.Context, history.Reader) error) (Outcome, error) {
	return c.within(ctx, func(ctx context.Context, out *proposal.Outcome) (err error) {
		out.Outcome, err = history.Look(ctx, c.repo.Repo, func(ctx context.Context, past *history.Past) error {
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
