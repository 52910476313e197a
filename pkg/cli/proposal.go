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
	forge, apiURL string
}

func (p *proposalFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.Var(flagOf(&p.pushBranch, parsePushBranch), "push-branch", "push the commit to the branch `NAME` instead")
	f.BoolVar(&p.pullRequest, "pr", false, "push to a branch and open a pull request")
	f.StringVar(&p.forge, "forge", "", "the `KIND` of host for --pr: github, gitlab, gitea or forgejo")
	f.StringVar(&p.apiURL, "api-url", "", "the `URL` of the host's API for --pr")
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
	if !w.proposing() {
		return nil
	}
	if w.repo == "" {
		return fault.New(fault.Usage, "--push-branch and --pr need --repo").WithHint("--local makes no commit; leave it out")
	}
	config.PushBranch, config.PullRequest, config.Forge, config.APIURL = w.pushBranch, w.pullRequest, w.forge, w.apiURL
	if config.PushBranch == "" {
		config.PushBranch = branchName(words, w.guards.Owner, w.where.File, w.where.Name, w.branch)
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
	return fmt.Sprintf("portctl/%s-%x", strings.TrimRight(slug[:min(len(slug), 60)], "-"), sum[:4])
}
