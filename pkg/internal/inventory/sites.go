package inventory

import (
	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/ingress"
)

// SiteOf returns a cluster with its releases, or nil.
func (r *Inventory) SiteOf(cluster *deploy.Cluster) *ingress.Site {
	for _, site := range r.sites {
		if site.Cluster == cluster {
			return site
		}
	}
	return nil
}
