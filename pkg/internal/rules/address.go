package rules

import (
	"slices"

	"portctl/pkg/internal/address"
	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/workspace"
)

// Taken returns the ports that others have on the subject's addresses.
// The ingresses that share its state count as they are in the draft.
func (s Subject) Taken() []ingress.Taken {
	return slices.DeleteFunc(s.In.Taken(), func(t ingress.Taken) bool {
		return slices.ContainsFunc(s.Sharing, func(in *ingress.Ingress) bool {
			web := slices.ContainsFunc(in.Service.Web, func(w ingress.WebPort) bool { return w.Port == t.Port.Port })
			return in.Service.ID == t.By.ID && !web && !in.Serves(t.Key)
		})
	})
}

// takenNumbers refuses a change that maps, opens or reserves a number which another Service has on the address.
func (c *checker) takenNumbers(before Subject) {
	for _, t := range c.Taken() {
		mapped := c.In.Serves(t.Key) && !before.In.Serves(t.Key)
		pooled := c.pooled(t.Port.Port) && !before.pooled(t.Port.Port)
		verb := "has"
		switch {
		case t.Open, !mapped && !pooled:
			continue
		case t.Reserved:
			verb = "has reserved"
		}
		c.Add(AddressClash, Error, t.At, t.Key, "%s %s %s on %s", t.By.What, verb, t.Key, t.By.On).
			WithHint("choose another port, or write auto in its place to draw one")
	}
}

// Addresses reports the Services that cannot have their ports on their address, whoever wrote them.
// Where ids is not nil, one of each two must be among them.
func Addresses(r *workspace.Repo, ids []string) []Finding {
	var report ingress.Report
	for _, cluster := range r.DeployedClusters(inventory.InCluster(r.Where.Cluster)) {
		addresses := r.Addresses(cluster)
		for _, s := range addresses.Services() {
			for _, other := range addresses.Neighbours(s) {
				if other.ID < s.ID && (ids == nil || slices.Contains(ids, s.ID) || slices.Contains(ids, other.ID)) {
					checkPair(&report, addresses, cluster, s, other)
				}
			}
		}
	}
	return report.Sorted()
}

func checkPair(r *ingress.Report, addresses *address.Cluster, cluster *deploy.Cluster, s address.Service, other address.Neighbour) {
	severity := Error
	if cluster.Deployer == deploy.None && s.At.File != other.At.File {
		severity = Warning // nothing shows that the two files go to one cluster
	}
	theirs := map[ports.Key]address.Port{}
	for _, p := range other.Ports {
		if !p.Open && !p.Reserved {
			theirs[p.Key] = p
		}
	}
	for _, p := range s.Ports {
		if their, clashes := theirs[p.Key]; clashes && !p.Open && !p.Reserved {
			r.Add(AddressClash, severity, p.At, p.Key, "%s and %s (%s) both have %s on %s", s.What, other.What, their.At, p.Key, other.On).
				WithHint("give one of them another port, or an address of its own")
		}
	}
	if why, hint := addresses.WhyNotShared(s, other.Service); why != "" && severity == Error {
		r.Add(AddressSharing, Warning, other.At, other.ID, "%s cannot share %s with %s: %s", s.What, other.On, other.What, why).
			WithHint("%s, or give one of them another address", hint)
	}
}
