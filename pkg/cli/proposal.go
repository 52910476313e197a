package cli

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/store"
	"portctl/pkg/internal/transaction"
)

// proposalFlags send a write to another branch than the one that was read.
type proposalFlags struct {
	pushBranch    string
	pullRequest   bool
	autoMerge     bool
	forge, apiURL string
}

func (p *proposalFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.Var(flagOf(&p.pushBranch, parsePushBranch), "push-branch", "push the commit to the branch `NAME` instead")
	f.BoolVar(&p.pullRequest, "pr", false, "push to a branch and open a pull request")
	f.BoolVar(&p.autoMerge, "auto-merge", false, "with --pr, have the request merged once its checks pass")
	p.registerForge(cmd)
}

func (p *proposalFlags) registerForge(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringVar(&p.forge, "forge", "", "the `KIND` of host for pull requests: github, gitlab, gitea or forgejo")
	f.StringVar(&p.apiURL, "api-url", "", "the `URL` of the host's API for pull requests")
}

// parsePushBranch keeps an unset variable from sending a change straight to the main branch.
func parsePushBranch(text string) (string, error) {
	if text == "" {
		return "", fault.New(fault.Usage, "it is empty").WithHint("name the branch, or leave the flag out to push to the one that is read")
	}
	return text, nil
}

func (p *proposalFlags) proposing() bool { return p.pushBranch != "" || p.pullRequest }

func (w *writer) propose(config *transaction.Config, words []string) error {
	if w.autoMerge && !w.pullRequest {
		return fault.New(fault.Usage, "--auto-merge needs --pr").WithHint("add --pr, or leave the flag out")
	}
	if !w.proposing() {
		return nil
	}
	if w.repo == "" {
		return fault.New(fault.Usage, "--push-branch and --pr need --repo").WithHint("--local makes no commit; leave it out")
	}
	config.PushBranch, config.PullRequest, config.Forge, config.APIURL = w.pushBranch, w.pullRequest, w.forge, w.apiURL
	if config.AutoMerge = w.autoMerge; config.PushBranch == "" {
		scope := []string{w.guards.Owner, w.where.File, w.where.Name, w.branch}
		if w.where.Cluster != "" || w.where.ValuesPath != "" {
			scope = append(scope, w.where.Cluster, w.where.ValuesPath)
		}
		config.PushBranch = branchName(words, scope...)
	}
	return nil
}

// sayWithdrawals names the open proposals that a dry run leaves, and the write would take back.
func (w *writer) sayWithdrawals(ctx context.Context, snap store.Snapshot, d operation.Decision) error {
	picks := d.Change().Withdraws
	if picks == nil {
		return nil
	}
	open, err := store.ProposalsOf(ctx, snap)
	for _, p := range slices.Concat(open.Before, open.After) {
		if picks(p) {
			w.say(plain, "", "dry run: would withdraw the proposal on "+p.Branch)
		}
	}
	return err
}

// awaitMerge waits for the pull request, and then makes out and d those of the change as it was merged.
// watched is decide, extended to note the ports that the wait is for.
func (w *writer) awaitMerge(ctx context.Context, repo *transaction.Repo, out *transaction.Outcome, d *operation.Decision, decide, watched decideFunc) error {
	w.say(plain, "", "waiting for the merge of "+out.PullRequestURL)
	commit, err := repo.AwaitMerge(ctx, out.PullRequestURL)
	if err != nil {
		return err
	}
	out.Commit, out.PushedBranch, out.PullRequestState = commit, "", "merged"
	if !d.Drew() {
		return nil
	}
	// A refresh may have had to give it another port.
	_, err = repo.Read(ctx, func(ctx context.Context, snap store.Snapshot) error {
		now, err := decide(ctx, snap)
		if err != nil || len(now.Edits) > 0 || !slices.ContainsFunc(now.Results[0].Ports, func(p inventory.Port) bool { return !slices.Contains(d.Results[0].Ports, p) }) {
			return err
		}
		d.Results[0].Ports, d.Summary = now.Results[0].Ports, "it has another port than was proposed"
		_, err = watched(ctx, snap)
		return err
	})
	if err != nil {
		return fault.New(fault.NotLive, "it is merged, and its ports cannot be read back: %v", err).WithHint("see `portctl status --wait`")
	}
	return nil
}

// branchName is the same for the same command. Its hash keeps apart commands whose words look
// alike, and one command on two ingresses. Changing it would orphan open pull requests.
func branchName(words []string, scope ...string) string {
	slug := strings.Join(strings.FieldsFunc(strings.ToLower(strings.Join(words, " ")), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	}), "-")
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", words, scope))
	return fmt.Sprintf("%s%s-%x", transaction.BranchPrefix, strings.TrimRight(slug[:min(len(slug), 60)], "-"), sum[:4])
}
