package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/history"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/transaction"
	"portctl/pkg/internal/workspace"
)

// recheckDelay is how long a no from the git host stands, since a replica may lag.
const recheckDelay = 15 * time.Second

// Commits tells whether a commit that a cluster names has a mapping.
type Commits struct {
	Repo  *transaction.Repo
	Where workspace.Where
	// Commit is the one that the mappings were read from. It is empty for a checkout's files.
	Commit string
	// Made says that Commit brought the change, so that only it and those that contain it count.
	// Otherwise any commit counts that has the mapping alike.
	Made bool

	known map[string]commit
}

type commit struct {
	at       time.Time
	contains bool
	expected []Expected
	err      error
}

// errNotFetched marks a commit that a checkout cannot judge, and that is most likely newer than it.
var errNotFetched = errors.New("the checkout cannot read that commit; `git fetch` may help")

// unsure is the state of a deployer whose commit could not be read.
func unsure(err error) ingress.State {
	if errors.Is(err, errNotFetched) {
		return ingress.Unknown
	}
	return ingress.Waiting
}

// Has implements Question's.
func (c *Commits) Has(ctx context.Context, hash string, e Expected, k ports.Key) (bool, error) {
	if hash == c.Commit {
		return true, nil
	}
	known, seen := c.known[hash]
	if !seen || (known.err != nil || c.Made && !known.contains) && time.Since(known.at) > recheckDelay {
		if known = c.read(ctx, hash); c.known == nil {
			c.known = map[string]commit{}
		}
		c.known[hash] = known
	}
	return known.contains || slices.ContainsFunc(known.expected, func(o Expected) bool { return e.Same(o) && e.Agrees(o, k) }), known.err
}

func (c *Commits) read(ctx context.Context, hash string) (found commit) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var err error
	if c.Made {
		var later map[string]bool
		later, err = history.Descendants(ctx, c.Repo, c.Commit)
		found.contains = later[hash]
	} else {
		_, err = history.Look(ctx, c.Repo, func(ctx context.Context, past *history.Past) (err error) {
			found.expected, err = c.expectedAt(ctx, past, hash)
			return err
		})
	}
	if found.at = time.Now(); err != nil && c.Commit == "" {
		found.err = errNotFetched
	} else if err != nil {
		found.err = fmt.Errorf("that commit cannot be read: %w", err)
	}
	return found
}

func (c *Commits) expectedAt(ctx context.Context, past *history.Past, hash string) ([]Expected, error) {
	id, err := past.Resolve(ctx, hash)
	if err != nil {
		return nil, err
	}
	snap, err := past.Snapshot(id)
	if err != nil {
		return nil, err
	}
	expected, _, err := Expect(ctx, snap, c.Where, workspace.Env{Now: time.Now()})
	if err != nil && fault.From(err).Kind == fault.Failed {
		return nil, err
	}
	// A commit without the ingress has none of its mappings.
	return expected, nil
}
