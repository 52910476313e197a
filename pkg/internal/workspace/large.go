package workspace

import (
	"cmp"

	"portctl/pkg/internal/deploy/index"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/repofiles"
)

// Sizes are the numbers of YAML files from which a write skips folders, and records which.
type Sizes struct{ Skip, Record int }

// WithRepo runs work, which must have no effect but its result, on the repo. On a large one it passes
// over the folders that cannot bear on ports, and runs work again whenever that has asked for one of them.
// services are the names of Services that work is known to ask for.
//
// It returns the edit that records which folders those are, where that would spare later writes from fetching them.
func WithRepo(files *repofiles.Files, where Where, env Env, services []string, work func(*Repo) error) ([]repofiles.Edit, error) {
	sizes := cmp.Or(env.Sizes, Sizes{index.MinFiles, index.MinRecordedFiles})
	if !index.Pays(files, sizes.Skip) {
		r, err := OpenRepo(files, where, env)
		if err != nil {
			return nil, err
		}
		return nil, work(r)
	}
	env.Memory = env.memory()
	x, err := index.Open(files, kinds.Interest(), &env.Memory.folders, stateAndIngressFiles(files, where), services)
	if err != nil {
		return nil, err
	}
	for {
		r, err := OpenRepo(files.Filtered(x), where, env)
		if err != nil {
			return nil, err
		}
		hints := x.Asked()
		if x.Widen() {
			continue
		}
		if err = work(r); x.Widen() {
			continue
		}
		if err != nil {
			return nil, err
		}
		if record := x.Record(hints, sizes.Record); record != nil {
			return []repofiles.Edit{files.Replace(index.File, record)}, nil
		}
		return nil, nil
	}
}

// stateAndIngressFiles returns the state files, the files that they are named after, and the one that --file names.
func stateAndIngressFiles(files *repofiles.Files, where Where) []string {
	var names []string
	for _, name := range files.Considered() {
		if ledger.IsStateFile(name) {
			names = append(names, name, ledger.IngressFile(name))
		}
	}
	if where.File != "" {
		names = append(names, where.File)
	}
	return names
}
