package inventory

import (
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
)

// deployedSites returns the clusters that keep accepts, without the files that a repo with a deployer leaves out.
func (r *Inventory) deployedSites(keep func(*deploy.Cluster) bool) []*ingress.Site {
	return slices.DeleteFunc(slices.Clone(r.sites), func(site *ingress.Site) bool {
		undeployed := site.Cluster.Deployer == deploy.None && r.Deployment.HasDeployer()
		return undeployed || !keep(site.Cluster)
	})
}

// DirectPorts returns the ports that go through no ingress, in the clusters that keep accepts.
func (r *Inventory) DirectPorts(keep func(*deploy.Cluster) bool) []Port {
	var all []Port
	for _, site := range r.deployedSites(keep) {
		for _, service := range r.directServices(site.Cluster, ingress.TypeLoadBalancer, ingress.TypeNodePort) {
			for _, p := range ingress.ServicePorts(service) {
				if p.Port != 0 {
					all = append(all, Port{
						Port: p.Port, Protocol: p.Protocol, Status: Direct, NodePort: p.NodePort,
						Target:  service.FullName() + ":" + p.Port.String(),
						Cluster: site.Cluster.Name, File: p.At.File, Line: p.At.Line,
					})
				}
			}
		}
	}
	Sort(all)
	return all
}

// directServices returns a cluster's direct Services. It parses only those that mention one of the words.
func (r *Inventory) directServices(cluster *deploy.Cluster, words ...string) []*manifest.Object {
	return slices.DeleteFunc(slices.Clone(cluster.Objects("Service")), func(o *manifest.Object) bool {
		if o.Group != "" || !slices.ContainsFunc(words, o.Mentions) && !o.Mentions("${") {
			return true
		}
		kind := o.Doc().Get("spec", "type").Text()
		return kind != ingress.TypeLoadBalancer && kind != ingress.TypeNodePort ||
			slices.ContainsFunc(r.found, func(c *ingress.Candidate) bool { return slices.Contains(c.Services, o) })
	})
}
