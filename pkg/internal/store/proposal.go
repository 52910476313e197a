package store

import (
	"context"
	"errors"
)

// MaxRecordSize is the most that a proposal records of itself.
const MaxRecordSize = 48 << 10

// Proposal is a change that waits on a branch of its own.
type Proposal struct {
	Branch string
	// Record is Change.Record. Anybody who may push a branch may have written it.
	Record string
}

// Proposals are those that are open for the branch of a snapshot.
type Proposals struct {
	// Own is the one that the change under way replaces, or zero. The others were made Before or After it.
	Own           Proposal
	Before, After []Proposal
	// Skip is how many free numbers a draw should pass over, as others are drawing at this moment.
	Skip int
}

// ProposalFinder is a Snapshot of a repo that has branches.
type ProposalFinder interface {
	// Proposals costs no round trip in a repo without a branch of portctl's, and up to two otherwise.
	Proposals(ctx context.Context) (Proposals, error)
}

// ProposalsOf returns the open proposals for a snapshot. A checkout has none.
func ProposalsOf(ctx context.Context, snap Snapshot) (Proposals, error) {
	if finder, ok := snap.(ProposalFinder); ok {
		return finder.Proposals(ctx)
	}
	return Proposals{}, nil
}

// Stale is a proposal that was made on an earlier tip.
type Stale struct {
	Proposal
	// Before is the files of the commit Parent, on which it was made, and After are its own. They differ in Changed.
	Parent        string
	Before, After Snapshot
	Changed       []string
	// Base is the files of today's tip.
	Base Snapshot
}

// ErrNotRepeatable says that a proposal records no request that could be made again.
var ErrNotRepeatable = errors.New("it records no request that can be repeated: run its command again")
