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
func CheckNamespaces(site *ingress.Site, after *ingress.Ingress, d ingress.Delta, r *ingress.Report) {
	if site.Cluster.Deployer == deploy.None || !site.Deployment.HasDeployer() {
		return
	}
	seen := map[string]bool{}
	for _, k := range d.Written() {
		if namespace := after.Mappings[k].Namespace(); !seen[namespace] && !site.Cluster.HasNamespace(namespace) {
			seen[namespace] = true
			r.Add(MissingNamespace, ingress.Warning, r.At, namespace, "nothing else in cluster %s is in the namespace %s; if it does not exist, its route fails the whole apply",
				site.Cluster.Name, namespace).WithHint("check the spelling, or create the namespace first")
		}
	}
}
