package history

import (
	"context"

	"github.com/go-git/go-git/v5/plumbing"

	"portctl/pkg/internal/store/gitremote"
	"portctl/pkg/internal/transaction"
)

// Descendants returns a commit, and those of the branch that contain it. A checkout has none.
func Descendants(ctx context.Context, repo *transaction.Repo, commit string) (map[string]bool, error) {
	found := map[string]bool{commit: true}
	remote := repo.Remote
	if remote == nil {
		return found, nil
	}
	defer remote.Git.Idle()
	var history map[gitremote.ID]gitremote.Commit
	err := remote.Retry(ctx, "reading the history of "+remote.Source(), func() error {
		tip, err := remote.Git.Tip(ctx, remote.Branch, false)
		if err == nil {
			history, err = remote.Git.History(ctx, tip.ID, plumbing.NewHash(commit))
		}
		return err
	})
	// The history also has the commits of merged branches that began before the commit.
	children := map[string][]string{}
	for id, c := range history {
		for _, parent := range c.Parents {
			children[parent.String()] = append(children[parent.String()], id.String())
		}
	}
	for queue := children[commit]; len(queue) > 0; queue = queue[1:] {
		if !found[queue[0]] {
			found[queue[0]], queue = true, append(queue, children[queue[0]]...)
		}
	}
	return found, err
}
