package workspace

import (
	"slices"

	"portctl/pkg/internal/ingress"
)

// Gets reports whether a cluster takes objects or values from a file. The cluster of files that nothing deploys has no name.
func (r *Repo) Gets(cluster, file string) bool {
	return slices.ContainsFunc(r.sites, func(s *ingress.Site) bool { return s.Cluster.Name == cluster && s.Cluster.Reads(file) }) ||
		slices.ContainsFunc(r.byFile[file], func(c *ingress.Candidate) bool { return c.Cluster.Name == cluster })
}

// HasCluster reports whether the repo shows a cluster of that name.
func (r *Repo) HasCluster(name string) bool { return slices.Contains(r.clusters(), name) }

// InFile returns the choice of an ingress's layer in a file. It reports false where it has none there that can be edited.
func (r *Repo) InFile(c *ingress.Candidate, file string) (Choice, bool) {
	layers := slices.DeleteFunc(slices.Clone(c.Layers), func(l ingress.Layer) bool { return l.File != file })
	if len(layers) == 0 {
		return Choice{}, false
	}
	l, writable := r.bestLayer(layers)
	return r.choiceOf(l, r.where), writable
}

// Narrowed returns the repo for other flags.
func (r *Repo) Narrowed(where Where) (*Repo, error) { return OpenRepo(r.Files, where, r.Env) }
