package report

import (
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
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

// maxRendered is how many releases of the repo's own charts are rendered for a list that a shell waits for.
const maxRendered = 10

// Targets returns the Services' ports on any of the protocols that may start with prefix, in the cluster that the flags
// leave. Where that takes many renders, it offers those releases' namespaces, as ns/, and renders once one is typed.
func Targets(r *workspace.Repo, protocols []ports.Protocol, prefix string) []string {
	clusters := slices.DeleteFunc(slices.Clone(r.Deployment.Clusters), func(c *deploy.Cluster) bool {
		return !inventory.InCluster(r.Where.Cluster)(c)
	})
	namespace, _, hasNamespace := strings.Cut(prefix, "/")
	namespaces, ownCharts := releaseNamespaces(clusters)
	rendersNone := !hasNamespace && ownCharts > maxRendered
	var targets []string
	if rendersNone {
		targets = namespaces
	}
	for _, cluster := range clusters {
		var services []*manifest.Object
		switch {
		case hasNamespace:
			services = cluster.OwnObjects("Service", namespace)
		case rendersNone:
			cluster.WithoutCharts(func() { services = cluster.Objects("Service") })
		default:
			services = cluster.Objects("Service")
		}
		for _, service := range services {
			if service.Namespace == "" || !strings.HasPrefix(service.Namespace, namespace) {
				continue
			}
			for _, p := range ingress.ServicePorts(service) {
				if p.Port != 0 && slices.Contains(protocols, p.Protocol) {
					targets = append(targets, service.FullName()+":"+p.Port.String())
				}
			}
		}
	}
	return targets
}

// releaseNamespaces returns that of each release, and counts those whose chart is in the repo.
func releaseNamespaces(clusters []*deploy.Cluster) (all []string, ownCharts int) {
	for _, cluster := range clusters {
		for _, release := range cluster.Releases() {
			all = append(all, release.Namespace+"/")
			if release.Chart.Dir != "" {
				ownCharts++
			}
		}
	}
	return all, ownCharts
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
