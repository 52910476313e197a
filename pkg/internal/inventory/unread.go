package inventory

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
)

// Unread returns what might expose a port and could not be worked out, in one cluster or, without a name, in the whole repo.
func (r *Inventory) Unread(cluster string) []manifest.Unread {
	keep := InCluster(cluster)
	// Objects are parsed on demand, and only then show their faults.
	r.Ports(keep)
	all := []manifest.Unread{}
	// loose is about the files that nothing deploys.
	var loose []manifest.Unread
	if cluster == "" {
		all, loose = append(all, r.Deployment.Unread()...), r.unreadValuesFiles()
	}
	for _, site := range r.deployedSites(keep) {
		c := site.Cluster
		found := slices.Concat(r.unreadReleases(site), r.unreadServices(c), unreadPods(c), r.unreadOperators(c), c.Unread())
		if c.Deployer == deploy.None {
			found, loose = nil, append(loose, found...)
		}
		all = slices.Concat(all, found, c.UnreadCharts())
	}
	for _, err := range slices.Concat(r.broken, r.templates) {
		file := fault.From(err).File
		isOfFile := func(u manifest.Unread) bool { return u.File == file }
		if !slices.ContainsFunc(all, isOfFile) && !slices.ContainsFunc(loose, isOfFile) {
			all = append(all, manifest.UnreadFor(file, err))
		}
	}
	all = append(all, r.Deployment.ByChart(loose)...)
	for _, c := range r.found {
		if keep(c.Cluster) {
			all = append(all, r.unreadOf(c)...)
		}
	}
	compare := func(a, b manifest.Unread) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Reason, b.Reason))
	}
	slices.SortStableFunc(all, compare)
	// Several clusters may get one thing, each with values of its own.
	once := all[:0]
	for _, u := range all {
		if last := len(once) - 1; last >= 0 && compare(once[last], u) == 0 {
			once[last].Digest += u.Digest
		} else {
			once = append(once, u)
		}
	}
	return once
}

// unreadOf returns what keeps an ingress's ports from being listed.
func (r *Inventory) unreadOf(c *ingress.Candidate) []manifest.Unread {
	if !r.Deployed(c) && r.Deployment.PassedOver(c.Home().File) != "" {
		return nil
	}
	if !r.Deployed(c) {
		return []manifest.Unread{manifest.UnreadAt(c.Home().Position, "it holds an ingress that no cluster is known to get")}
	}
	if _, err := r.ClaimsOf(c); err != nil {
		return []manifest.Unread{manifest.UnreadFor(cmp.Or(fault.From(err).File, c.Home().File), err)}
	}
	var all []manifest.Unread
	in, _ := r.Ingress(c) // ClaimsOf has loaded it
	for _, unseen := range in.Unseen {
		all = append(all, manifest.UnreadAt(unseen.At, "%s cannot be read, and may define ports", unseen.What))
	}
	return append(all, variableKeys(in)...)
}

// variableKeys returns the entries of an ingress whose port is a variable that the repo gives no value.
func variableKeys(in *ingress.Ingress) []manifest.Unread {
	var all []manifest.Unread
	for _, odd := range in.InvalidKeys {
		if odd.Problem == ingress.TemplateKey && !odd.OfPin {
			all = append(all, unknownValue(odd.At, "the port "+odd.Text, in))
		}
	}
	return all
}
