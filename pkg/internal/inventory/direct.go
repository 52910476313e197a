package inventory

import (
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/ingress"
)

// deployedSites returns the clusters that keep accepts, without the files that a repo with a deployer leaves out.
func (r *Inventory) deployedSites(keep func(*deploy.Cluster) bool) []*ingress.Site {
	return slices.DeleteFunc(slices.Clone(r.sites), func(site *ingress.Site) bool {
		undeployed := site.Cluster.Deployer == deploy.None && r.Deployment.HasDeployer()
		return undeployed || !keep(site.Cluster)
	})
}

// DirectPorts returns the ports that portctl does not map, in the clusters that keep accepts.
func (r *Inventory) DirectPorts(keep func(*deploy.Cluster) bool) []Port {
	var all []Port
	for _, site := range r.deployedSites(keep) {
		rows := r.withMeshRoutes(site.Cluster, r.servicePorts(site.Cluster))
		rows = append(rows, r.hostPorts(site.Cluster)...)
		for _, p := range r.withProxyRoutes(site.Cluster, rows) {
			p.Status, p.Cluster = Direct, site.Cluster.Name
			all = append(all, p)
		}
	}
	Sort(all)
	return all
}
