package proposal

import (
	"context"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/forge"
)

// AwaitMerge waits for the pull request that Write has opened, and returns the commit that it became.
func (r *Repo) AwaitMerge(ctx context.Context, url string) (commit string, err error) {
	r.Progress("waiting for the merge")
	state, commit, err := r.forge.AwaitEnd(ctx, url)
	switch {
	case ctx.Err() != nil:
		return "", fault.New(fault.NotLive, "%s is not merged yet", url).WithHint("run this again to go on waiting, with a longer --timeout")
	case err != nil:
		return "", fault.New(fault.NotLive, "%s is open, and portctl cannot wait for it: %v", url, err).WithHint("%s", fault.From(err).Hint)
	case state == forge.Closed:
		return "", fault.New(fault.NotLive, "%s was closed without a merge", url).WithHint("see the request for why; running this again opens a new one")
	}
	return commit, nil
}
