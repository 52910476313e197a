package workspace

import (
	"slices"

	"portctl/pkg/internal/ingress"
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
func (r *Repo) Narrowed(where Where) (*Repo, error) { return OpenRepo(r.Files, where, r.Env) }
