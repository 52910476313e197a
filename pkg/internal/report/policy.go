package report

import (
	"portctl/pkg/internal/policy"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/workspace"
)

// policyFindings holds all that `list --all` shows against the given policy, or without one against the repo's own.
func policyFindings(r *workspace.Repo, given *policy.Policy) (found []rules.Finding, err error) {
	if given == nil {
		if given, err = policy.Load(r.Files); given == nil {
			return nil, err
		}
	}
	listing, err := ListEach(r, r.Where.File == "" && r.Where.Name == "")
	if err != nil {
		return nil, err
	}
	found, err = given.Judge(listing.Ports, r.Env.Now)
	return append(found, given.Unjudged(listing.Unread)...), err
}
