package inventory

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/address"
	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules/loadbalancer"
)

// Addresses returns a cluster's load balancers, with the Services that they serve.
func (r *Inventory) Addresses(cluster *deploy.Cluster) *address.Cluster {
	site := r.SiteOf(cluster)
	return ingress.Remember(site, "addresses", func() *address.Cluster {
		signs := address.Signs{Objects: cluster.ObjectsWith, K3s: kinds.IsK3s(site)}
		signs.Services = func(words ...string) []address.Service { return r.addressed(cluster, words) }
		for _, release := range site.Releases {
			signs.Charts = append(signs.Charts, release.Chart.Name)
			if release.Chart.Is("cilium") {
				signs.KeepsSource = slices.Contains([]string{"dsr", "hybrid"}, release.Values.Get("loadBalancer", "mode").Text())
			}
		}
		return address.NewCluster(signs)
	})
}

// addressesWithState returns the names of a cluster's addresses that have a state file.
func (r *Inventory) addressesWithState(cluster *deploy.Cluster) []string {
	var names []string
	for file := range r.stateFiles {
		if name, ok := ingress.AddressOf(cluster, file); ok && (cluster.Deployer != deploy.None || len(r.sites) == 0) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// DeployedClusters returns those that keep accepts, with the files that stand in for one in a repo without a deployer.
func (r *Inventory) DeployedClusters(keep func(*deploy.Cluster) bool) []*deploy.Cluster {
	var all []*deploy.Cluster
	for _, site := range r.deployedSites(keep) {
		all = append(all, site.Cluster)
	}
	return all
}

// addressed returns the Services of a cluster's ingresses, and its other outward ones.
// With words, charts that have none of them are not rendered for that.
func (r *Inventory) addressed(cluster *deploy.Cluster, words []string) []address.Service {
	var all []address.Service
	for _, c := range r.CandidatesOf(cluster) {
		if c.Home().Kind == ingress.AddressKind {
			continue
		}
		// What is wrong with an ingress is for its own commands to say.
		if in, err := r.Ingress(c); err == nil {
			all = append(all, r.frontsOf(c, in)...)
		}
	}
	for _, service := range r.servicesWith(cluster, words) {
		all = append(all, ingress.ReadAddress(service.Object))
	}
	return all
}

// frontsOf returns the Services of an ingress, one for each protocol, with its ports and the numbers that it keeps.
func (r *Inventory) frontsOf(c *ingress.Candidate, in *ingress.Ingress) []address.Service {
	var held []address.Port
	for _, web := range in.Service.Web {
		held = append(held, address.Port{Key: ports.Key{Protocol: ports.TCP, Port: web.Port}, At: cmp.Or(in.Service.At, in.Position)})
	}
	for _, k := range ingress.Sorted(in.Mappings) {
		held = append(held, address.Port{Key: ports.Key{Protocol: k.Protocol, Port: k.Port}, At: in.Mappings[k].At})
	}
	for _, l := range c.Layers {
		open, reserved := r.pooled(l)
		for i, p := range slices.Concat(open, reserved) {
			for _, k := range p.Keys() {
				held = append(held, address.Port{Key: k, At: l.Position, Open: i < len(open), Reserved: i >= len(open)})
			}
		}
	}
	var all []address.Service
	for _, protocol := range ports.Protocols() {
		for _, s := range in.Fronts(protocol) {
			s.What = ingress.Object{Kind: c.Home().Kind, Name: c.Name, Namespace: c.Namespace}.String()
			s.Ports = slices.DeleteFunc(slices.Clone(held), func(p address.Port) bool { return p.Protocol != protocol })
			all = append(all, s)
		}
	}
	return all
}

// attachAddresses tells an ingress what its address depends on beyond its own files.
func (r *Inventory) attachAddresses(c *ingress.Candidate, in *ingress.Ingress, state *ledger.State) {
	in.Addresses = func() *address.Cluster { return r.Addresses(c.Cluster) }
	in.Service.ID = cmp.Or(in.Service.ID, c.ServiceID())
	in.Service.Namespace = cmp.Or(in.Service.Namespace, c.Namespace)
	in.Service.Provider = loadbalancer.Kind(state.Settings.LoadBalancer)
}

// SetAccess fills in where the rows of an ingress are reached, and by whom.
func SetAccess(in *ingress.Ingress, rows []Port) {
	for i, p := range rows {
		if p.Protocol == "" && !in.Can.OnRequest {
			continue
		}
		a := in.Access(p.MappingKey())
		rows[i].IPs, rows[i].Scope = a.IPs, a.Scope
		if p.Status != Freed {
			rows[i].SourceRanges = a.Sources.Shown()
		}
	}
}
