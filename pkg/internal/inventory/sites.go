package inventory

import (
	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/ingress"
)

// SiteOf returns a cluster with its releases, or nil.
func (r *Inventory) SiteOf(cluster *deploy.Cluster) *ingress.Site {
	if r.answers.sites == nil {
		r.answers.sites = map[*deploy.Cluster]*ingress.Site{}
		for _, site := range r.sites {
			r.answers.sites[site.Cluster] = site
		}
	}
	return r.answers.sites[cluster]
}

// CandidatesOf returns those of Candidates that a cluster gets. Callers must not change the slice.
func (r *Inventory) CandidatesOf(cluster *deploy.Cluster) []*ingress.Candidate {
	if r.answers.found == nil {
		r.answers.found = map[*deploy.Cluster][]*ingress.Candidate{}
		for _, c := range r.found {
			r.answers.found[c.Cluster] = append(r.answers.found[c.Cluster], c)
		}
	}
	return r.answers.found[cluster]
}
