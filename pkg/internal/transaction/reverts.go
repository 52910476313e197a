package transaction

import (
	"context"
	"strings"

	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/gitremote"
)

// isRevert knows the messages of `git revert`, and of the hosts' merges of one.
func isRevert(message string) bool {
	return strings.Contains(strings.ToLower(message), "revert") && !strings.Contains(message, "\n"+IDKey)
}

// Reverts implements store.Snapshot.
func (p retryingSnapshot) Reverts(ctx context.Context, path string) (reverts []store.Revert, err error) {
	var found []gitremote.Earlier
	err = p.remote.Retry(ctx, "reading "+p.remote.Source(), func() (err error) {
		found, err = p.LastChanges(ctx, path, isRevert)
		return err
	})
	for _, e := range found {
		reverts = append(reverts, store.Revert{Time: e.Time, Before: p.remote.Files(e.Before)})
	}
	return reverts, err
}
