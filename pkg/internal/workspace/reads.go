package workspace

import (
	"context"
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/store"
)

// InFile returns the choice of an ingress's layer in a file. It reports false where it has none there that can be edited.
func (r *Repo) InFile(c *ingress.Candidate, file string) (Choice, bool) {
	layers := slices.DeleteFunc(slices.Clone(c.Layers), func(l ingress.Layer) bool { return l.File != file })
	if len(layers) == 0 {
		return Choice{}, false
	}
	l, writable := r.UsualLayer(layers)
	return r.choiceOf(l, r.Where), writable
}

// Narrowed returns the repo for other flags.
func (r *Repo) Narrowed(where Where) (*Repo, error) {
	if r.Where.File+r.Where.ValuesPath+where.File+where.ValuesPath == "" {
		return r.At(where), nil
	}
	return OpenRepo(r.Files, where, r.Env)
}

// ForEachFile returns the flags with each of the names in the place of File, or as they are without any.
func (where Where) ForEachFile(names []string) []Where {
	if len(names) == 0 {
		return []Where{where}
	}
	var all []Where
	for _, where.File = range names {
		all = append(all, where)
	}
	return all
}

// Read takes the inventory of a snapshot.
func Read(ctx context.Context, snap store.Snapshot, where Where, env Env) (*Repo, error) {
	files, err := env.Open(ctx, snap)
	if err != nil {
		return nil, err
	}
	return OpenRepo(files, where, env)
}
