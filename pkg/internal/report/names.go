package report

import (
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/workspace"
)

// IngressNames returns what --name may be in the cluster that the flags leave. Like the other lists
// for a shell's completion, it may have a name twice, and passes over what cannot be read.
func IngressNames(r *workspace.Repo) []string {
	var names []string
	for _, c := range r.Candidates() {
		if r.Deployed(c) && inventory.InCluster(r.Where.Cluster)(c.Cluster) {
			names = append(names, c.FullName())
		}
	}
	return names
}

// Targets returns the Services' ports on any of the protocols, in the cluster that the flags leave.
func Targets(r *workspace.Repo, protocols []ports.Protocol) []string {
	var targets []string
	for _, cluster := range r.Deployment.Clusters {
		if !inventory.InCluster(r.Where.Cluster)(cluster) {
			continue
		}
		for _, service := range cluster.Objects("Service") {
			for _, p := range ingress.ServicePorts(service) {
				if service.Namespace != "" && p.Port != 0 && slices.Contains(protocols, p.Protocol) {
					targets = append(targets, service.FullName()+":"+p.Port.String())
				}
			}
		}
	}
	return targets
}

// MappedNumbers returns the numbers that the ingresses which the flags leave map on any of the protocols.
func MappedNumbers(r *workspace.Repo, protocols []ports.Protocol) []string {
	var numbers []string
	choices, _ := r.Ingresses()
	for _, choice := range choices {
		if in, err := r.Ingress(choice.Reach[0]); err == nil {
			for k := range in.Mappings {
				if slices.Contains(protocols, k.Protocol) {
					numbers = append(numbers, k.Port.String())
				}
			}
		}
	}
	return numbers
}
