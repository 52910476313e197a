package workspace

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
)

// Ingresses returns a choice for each ingress that the flags leave, as one cluster gets it. There may be none.
func (r *Repo) Ingresses() ([]Choice, error) {
	found, err := r.candidatesOrNone(r.Where)
	if err != nil {
		return nil, err
	}
	var all []Choice
	for _, c := range found {
		if one := []*ingress.Candidate{c}; r.Deployed(c) || r.Where.File != "" {
			l, _ := r.UsualLayer(c.Layers)
			all = append(all, Choice{Layer: l, Reach: one, Selected: one})
		}
	}
	slices.SortStableFunc(all, func(a, b Choice) int {
		x, y := a.Reach[0], b.Reach[0]
		return cmp.Or(cmp.Compare(x.Cluster.Name, y.Cluster.Name), cmp.Compare(x.FullName(), y.FullName()), cmp.Compare(a.Layer.File, b.Layer.File))
	})
	return all, nil
}

// Layers returns a choice for the layer that writes go to, and for every other that has a state file, of each ingress that the flags leave.
func (r *Repo) Layers() ([]Choice, error) {
	all, _, err := r.Choices()
	if r.Where.File != "" {
		return all, err
	}
	seen := map[ledger.Ref]bool{}
	for _, c := range all {
		seen[c.ref()] = true
	}
	for _, c := range all {
		for _, candidate := range c.Selected {
			for _, l := range candidate.Layers {
				if !seen[refOf(l)] && r.HasState(l) {
					seen[refOf(l)], all = true, append(all, r.choiceOf(l, r.Where))
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Choice) int { return cmp.Compare(a.Layer.File, b.Layer.File) })
	return all, err
}

// Unparsed is the inventory's, unless the flags name a file.
func (r *Repo) Unparsed() (broken, templates []error) {
	if r.Where.File != "" {
		return nil, nil
	}
	return r.Inventory.Unparsed()
}

// Unread is the inventory's, for the cluster that the flags leave.
func (r *Repo) Unread() []manifest.Unread { return r.Inventory.Unread(r.Where.Cluster) }

// HasNoIngress reports whether the flags name no ingress, and the clusters that they leave have none.
func (r *Repo) HasNoIngress() bool {
	broken, _ := r.Unparsed()
	if r.Where != (Where{Cluster: r.Where.Cluster}) || len(broken) > 0 {
		return false
	}
	return (r.Where.Cluster == "" || r.HasCluster(r.Where.Cluster)) && !slices.ContainsFunc(r.Candidates(), func(c *ingress.Candidate) bool {
		return r.Where.means(c) && !c.OnRequest
	})
}
