// Package kinds is the one list of the kinds of ingress. Each kind is a folder here, and imports no other.
// What several have in common is in chart, gatewayapi, nginxconf, patches and routes.
package kinds

import (
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/kinds/configmap"
	"portctl/pkg/internal/kinds/gateway"
	"portctl/pkg/internal/kinds/nginx"
	"portctl/pkg/internal/kinds/service"
	"portctl/pkg/internal/kinds/traefik"
	"portctl/pkg/internal/yamledit"
)

// All returns every kind.
func All() []ingress.Kind {
	return []ingress.Kind{
		nginx.Kind(),
		configmap.Kind(nginx.Releases, nginx.Kind().Rules),
		gateway.Kind(traefik.Proxies()),
		traefik.Kind(),
		service.Kind(),
	}
}

// Rules returns the names of the kinds' own rules.
func Rules() []string {
	var names []string
	for _, kind := range All() {
		names = append(names, kind.Rules...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Creator returns the kind that `init --create` writes.
func Creator() ingress.Kind { return nginx.Kind() }

// Named returns the kind of that name.
func Named(name string) ingress.Kind {
	all := All()
	return all[slices.IndexFunc(all, func(kind ingress.Kind) bool { return kind.Name == name })]
}

// Objects returns the kinds of Kubernetes object that bear on ports.
func Objects() []string {
	names := []string{"Service", "HelmRelease", "HelmChart", "HelmChartConfig"}
	for _, kind := range All() {
		names = append(names, kind.Objects...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Charts returns the names of the charts that are ingresses.
func Charts() []string {
	var names []string
	for _, kind := range All() {
		if kind.Chart != "" {
			names = append(names, kind.Chart)
		}
	}
	return names
}

// Settings returns the kinds' own settings, once each.
func Settings() []ingress.Setting {
	var all []ingress.Setting
	for _, kind := range All() {
		for _, s := range kind.Settings {
			if !slices.ContainsFunc(all, func(o ingress.Setting) bool { return o.Key == s.Key }) {
				all = append(all, s)
			}
		}
	}
	return all
}

// Listens returns the ports on which a proxy in the pod is set to listen.
func Listens(cluster *deploy.Cluster, namespace string, pod *yamledit.Node) []ingress.Listener {
	var all []ingress.Listener
	for _, kind := range All() {
		if kind.Listens != nil {
			all = append(all, kind.Listens(cluster, namespace, pod)...)
		}
	}
	return all
}

// Proxies returns the words of which a pod has one wherever Listens finds something.
func Proxies() []string {
	var words []string
	for _, kind := range All() {
		if kind.Listens != nil {
			words = append(words, kind.Chart)
		}
	}
	return words
}

// Find returns every kind's candidates. What one kind takes is not rejected in the name of another.
func Find(site *ingress.Site) []*ingress.Candidate {
	type place struct {
		fault.Position
		valuesPath string
	}
	var all []*ingress.Candidate
	taken := map[place]bool{}
	for _, kind := range All() {
		for _, c := range kind.Find(site) {
			all = append(all, c)
			at := place{c.Home().Position, c.ValuesPath}
			taken[at] = taken[at] || c.Rejected == nil
		}
	}
	return slices.DeleteFunc(all, func(c *ingress.Candidate) bool {
		return c.Rejected != nil && taken[place{c.Home().Position, c.ValuesPath}]
	})
}

// IsK3s reports whether the repo shows that a cluster runs k3s.
func IsK3s(site *ingress.Site) bool { return chart.DistributionOf(site) == chart.K3s }

// ServiceCluster is one that is to get a Service of portctl's own.
type ServiceCluster = service.Cluster

// NewService returns a Service that is not written yet, as each of the clusters will get it.
func NewService(
	clusters []ServiceCluster, readers func(file string) []*deploy.Cluster, request ingress.ServiceRequest,
) ([]*ingress.Candidate, error) {
	return service.New(clusters, readers, request)
}

// NewAddress returns an address that has no reservations yet.
func NewAddress(site *ingress.Site, name string) *ingress.Candidate {
	return service.Address(site, name)
}
