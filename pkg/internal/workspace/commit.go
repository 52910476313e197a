package workspace

import (
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/store"
)

// SubjectPrefix returns the one that `init` recorded in the state, or else for any ingress of the repo.
// A rule for commit subjects holds for a whole repo.
func (r *Repo) SubjectPrefix(own *ledger.State) string {
	if own != nil && own.Settings.SubjectPrefix != "" {
		return own.Settings.SubjectPrefix
	}
	if name := r.FindState(`"subjectPrefix"`, func(string, *ledger.State) bool { return true }); name != "" {
		state, _ := r.State(name) // FindState has read it
		return state.Settings.SubjectPrefix
	}
	return ""
}

// Verifiers returns the Flux sources of this repo that stop at a commit without a signature.
func (r *Repo) Verifiers() []store.Verifier {
	var all []store.Verifier
	for _, cluster := range r.Deployment.Clusters {
		for _, source := range cluster.ObjectsWith("GitRepository", "verify") {
			if !source.Mentions("verify") {
				continue
			}
			verify, ref := source.Doc().Get("spec", "verify"), source.Doc().Get("spec", "ref")
			followsBranch := !slices.ContainsFunc([]string{"tag", "semver", "commit", "name"}, func(key string) bool { return ref.Get(key) != nil })
			local := slices.ContainsFunc(cluster.Folders(), func(folder *manifest.Folder) bool {
				return folder.AppliedBy != nil && folder.AppliedBy.Doc().Get("spec", "sourceRef", "name").Text() == source.Name
			})
			if verify != nil && !strings.EqualFold(verify.Get("mode").Text(), "Tag") && followsBranch && local {
				all = append(all, store.Verifier{At: verify.Key().Position(), Branch: ref.Get("branch").Text()})
			}
		}
	}
	return all
}
