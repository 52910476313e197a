package transaction

import (
	"context"
	"strings"

	"portctl/pkg/internal/store"
	"portctl/pkg/internal/store/gitremote"
)

// isRevert knows the messages of `git revert`, and of the hosts' merges of one.
func isRevert(message string) bool {
	return strings.Contains(strings.ToLower(message), "revert") && !strings.Contains(message, "\n"+idKey)
}

// Reverts implements store.RevertFinder.
func (p retryingSnapshot) Reverts(ctx context.Context, path string) (reverts []store.Revert, err error) {
	var found []gitremote.Earlier
	err = p.remote.retry(ctx, "reading "+p.remote.source(), func() (err error) {
		found, err = p.LastChanges(ctx, path, isRevert)
		return err
	})
	for _, e := range found {
		reverts = append(reverts, store.Revert{Time: e.Time, Before: pathChecked{retryingSnapshot{Snapshot: e.Before, remote: p.remote}}})
	}
	return reverts, err
}
