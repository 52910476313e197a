package proposal

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/store/gitremote"
)

// Command is what makes two runs the same proposal.
type Command struct {
	// Words say what is asked, and Scope by whom and where. New parts of the scope go to its end.
	Words, Scope []string
}

// name's hash keeps apart commands whose words look alike, and one command on two ingresses.
func (c Command) name() string {
	slug := strings.Join(strings.FieldsFunc(strings.ToLower(strings.Join(c.Words, " ")), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	}), "-")
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", c.Words, c.Scope))
	return fmt.Sprintf("%s%s-%x", BranchPrefix, strings.TrimRight(slug[:min(len(slug), 60)], "-"), sum[:4])
}

// branchAmong returns the branch that the command has already, or else a name for a new one. Empty parts at
// the end of the scope say nothing, so a branch that was named without them is the command's too.
func (c Command) branchAmong(tips []gitremote.Tip) string {
	for short := c; len(short.Scope) > 0; short.Scope = short.Scope[:len(short.Scope)-1] {
		name := short.name()
		if slices.ContainsFunc(tips, func(t gitremote.Tip) bool { return t.Branch == name }) {
			return name
		}
		if short.Scope[len(short.Scope)-1] != "" {
			break
		}
	}
	return c.name()
}

// ownBranch returns where a write is proposed, or "". It stays the same once the branches have been listed.
func (r *Repo) ownBranch() string {
	if r.config.PushBranch == "" && r.config.PullRequest {
		r.config.PushBranch = r.config.Command.branchAmong(r.Remote.Git.Watched().Tips)
	}
	return r.config.PushBranch
}
