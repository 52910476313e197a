package cli

import (
	"context"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/proposal"
	"portctl/pkg/internal/report"
	"portctl/pkg/internal/store"
)

// proposalFlags adds those that send a write to another branch than the one that was read.
func proposalFlags(cmd *cobra.Command, c *proposal.Config) {
	f := cmd.Flags()
	f.Var(flagOf(&c.PushBranch, parsePushBranch), "push-branch", "push the commit to the branch `NAME` instead")
	f.BoolVar(&c.PullRequest, "pr", false, "push to a branch and open a pull request")
	f.BoolVar(&c.AutoMerge, "auto-merge", false, "with --pr, have the request merged once its checks pass")
	forgeFlags(cmd, c)
}

func forgeFlags(cmd *cobra.Command, c *proposal.Config) {
	f := cmd.Flags()
	f.StringVar(&c.Forge, "forge", "", "the `KIND` of host for pull requests: github, gitlab, gitea or forgejo")
	f.StringVar(&c.APIURL, "api-url", "", "the `URL` of the host's API for pull requests")
}

// parsePushBranch keeps an unset variable from sending a change straight to the main branch.
func parsePushBranch(text string) (string, error) {
	if text == "" {
		return "", fault.New(fault.Usage, "it is empty").WithHint("name the branch, or leave the flag out to push to the one that is read")
	}
	return text, nil
}

func (a *app) addProposed(ctx context.Context, snap store.Snapshot, listing *report.Listing) error {
	open, err := a.client.Proposals(ctx)
	if err != nil {
		return err
	}
	return open.AddTo(ctx, listing, snap, a.where, a.newEnv())
}
