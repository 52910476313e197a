package workspace

import (
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/repofiles"
)

// Repo is the ingresses and state files of one commit. It lives for one decision.
type Repo struct {
	Files *repofiles.Files
	Env   Env

	states map[string]*ledger.State
	// stateFiles maps a file to the state files that are named after it.
	stateFiles map[string][]string
	// stored is the files without those that this decision adds, and created are those as they start out.
	stored  *repofiles.Files
	created []repofiles.Edit
	// around are the files in which to look for other ingresses.
	around []string
	others map[string][]other
}

// NewRepo reads nothing yet.
func NewRepo(files *repofiles.Files, env Env) *Repo {
	return &Repo{Files: files, stored: files, Env: env, states: map[string]*ledger.State{}, others: map[string][]other{}}
}

// read returns the bytes of a path that may come from a state file, which anybody may have edited.
func (r *Repo) read(name string) ([]byte, error) {
	if clean, err := repofiles.CleanPath(name); err != nil || clean != name {
		return nil, fault.New(fault.BadFile, "a state file names %q, which is no path within the repo", name).
			WithHint("correct it in the state file")
	}
	return r.Files.Read(name)
}

// text is read for callers that pass over what cannot be read.
func (r *Repo) text(name string) []byte {
	data, _ := r.read(name)
	return data
}

// Create adds a file that does not exist yet.
func (r *Repo) Create(name string, data []byte) {
	e := r.Files.Replace(name, data)
	r.created, r.Files = append(r.created, e), r.Files.With(e)
}

// Creates reports whether the decision adds a file.
func (r *Repo) Creates() bool { return len(r.created) > 0 }
