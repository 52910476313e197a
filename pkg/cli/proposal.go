package cli

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"portctl/pkg/internal/fault"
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

// branchName is the same for the same command. Its hash keeps apart commands whose words look
// alike, and one command on two ingresses. Changing it would orphan open pull requests.
func branchName(words []string, scope ...string) string {
	slug := strings.Join(strings.FieldsFunc(strings.ToLower(strings.Join(words, " ")), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	}), "-")
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", words, scope))
	return fmt.Sprintf("%s%s-%x", transaction.BranchPrefix, strings.TrimRight(slug[:min(len(slug), 60)], "-"), sum[:4])
}
