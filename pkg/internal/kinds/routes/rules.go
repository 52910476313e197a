package routes

import (
	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/ingress"
)

// The rules that hold for every kind with routes.
const (
	Detached         = "detached-route"
	MissingNamespace = "missing-namespace"
)

// Rules returns their names.
func Rules() []string { return []string{Detached, MissingNamespace} }

// CheckNamespaces warns of a new route in a namespace that the cluster is not known to have.
// Where another cluster of the same write has it, the repo does show its namespaces, and that is an error.
func CheckNamespaces(site *ingress.Site, after *ingress.Ingress, d ingress.Delta, r *ingress.Report) {
	if site.Cluster.Deployer == deploy.None || !site.Deployment.HasDeployer() {
		return
	}
	seen := map[string]bool{}
	for _, k := range d.Written() {
		namespace := after.Mappings[k].Namespace()
		if seen[namespace] {
			continue
		}
		seen[namespace] = true
		if site.Cluster.HasNamespace(namespace) {
			continue
		}
		const text = "nothing else in cluster %s is in the namespace %s; if it does not exist, its route fails the whole apply"
		finding := r.Add(MissingNamespace, ingress.Warning, r.At, namespace, text, site.Cluster.Name, namespace).
			WithHint("check the spelling, or create the namespace first")
		for _, other := range site.Deployment.Clusters {
			if other.Reads(after.File) && other.HasNamespace(namespace) {
				finding.Severity = ingress.Error
				finding.WithHint("map it only where the namespace is, as with --cluster %s, or create the namespace first", other.Name)
				break
			}
		}
	}
}
