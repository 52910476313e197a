package store

import (
	"context"
	"time"
)

// Revert is a commit that somebody made to undo another.
type Revert struct {
	Time time.Time
	// Before is the files of its first parent.
	Before Snapshot
}

// RevertFinder is a Snapshot that knows the last few commits before it.
type RevertFinder interface {
	// Reverts returns those that changed a file since anything else did, newest first.
	// It costs no round trip unless the message of one of those commits speaks of a revert.
	Reverts(ctx context.Context, path string) ([]Revert, error)
}

// RevertsOf returns the Reverts of a snapshot, or of the one that it wraps. A checkout has none.
func RevertsOf(ctx context.Context, snap Snapshot, path string) ([]Revert, error) {
	switch snap := snap.(type) {
	case RevertFinder:
		return snap.Reverts(ctx, path)
	case interface{ Unwrap() Snapshot }:
		return RevertsOf(ctx, snap.Unwrap(), path)
	}
	return nil, nil
}
