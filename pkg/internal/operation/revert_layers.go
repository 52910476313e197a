package operation

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/workspace"
)

// candidateFor returns the ingress of a row. Namesakes are told apart by the row's file.
func candidateFor(r *workspace.Repo, p inventory.Port) *ingress.Candidate {
	all, _ := r.Ingresses() // flags that leave none leave none to find
	var named, inFile []*ingress.Candidate
	for _, choice := range all {
		c := choice.Reach[0]
		// A cluster that is gone may have been renamed.
		if c.FullName() != p.Ingress || c.Cluster.Name != p.Cluster && r.HasCluster(p.Cluster) {
			continue
		}
		if c.Cluster.Name == p.Cluster {
			named = append(named, c)
		}
		if _, ok := r.InFile(c, p.File); ok {
			inFile = append(inFile, c)
		}
	}
	switch {
	case len(named) == 1:
		return named[0]
	case len(inFile) > 0:
		return inFile[0] // All of them share that layer.
	}
	return nil
}

// relocate returns the differences under the names that their clusters have today.
func relocate(todo []Difference, now *Inventory) ([]Difference, error) {
	todo = slices.Clone(todo)
	for i, d := range todo {
		c := candidateFor(now.Repo, d.port())
		if c == nil || !now.Loads(c.Cluster.Name, c.FullName()) {
			return nil, fault.New(fault.Refused, "cannot undo the change to %s: that ingress is gone, or cannot be read", describeRow(d.port())).
				WithHint("see `portctl ingresses`; --cluster NAME or --name NAME undoes only the rest, and `git revert` brings back a removed ingress")
		}
		for _, side := range []**inventory.Port{&todo[i].Before, &todo[i].After} {
			if *side != nil {
				*side = new(**side)
				(*side).Cluster = c.Cluster.Name
			}
		}
	}
	return todo, nil
}

// usualLayer loads the ingress of a row, as its cluster alone gets it.
func usualLayer(r *workspace.Repo, p inventory.Port) (*workspace.Workspace, error) {
	c := candidateFor(r, p)
	all, err := r.Ingresses()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(all, func(o workspace.Choice) bool { return o.Reach[0] == c })
	if i < 0 {
		return nil, fault.New(fault.Refused, "cannot tell which ingress %s is on", describeRow(p)).WithHint("name it with --file")
	}
	return r.Load(all[i])
}

// layerFor loads the layer in which the first difference is undone: the one that has its entry, else
// the one that had it, else the ingress's usual one. A layer that would give a port back to a cluster
// that did not have it is passed over for the cluster's own.
func layerFor(r *workspace.Repo, todo []Difference) (*workspace.Workspace, error) {
	first := todo[0].port()
	w, err := usualLayer(r, first)
	if err != nil {
		return nil, err
	}
	usual := w.AsRead.Sides[0]
	entry := w.AsRead.In().Mappings[first.MappingKey()].At.File
	holder := w.AsRead.Sides[w.AsRead.Home].In.File
	for _, file := range []string{entry, first.File, holder, usual.Layer.File} {
		choice, ok := r.InFile(usual.Reach[0], file)
		if ok && (!routed(todo[0].Before) || file == first.File && entry == "" || wantedByAll(choice, todo)) {
			return r.Load(choice)
		}
	}
	if r, err = r.Narrowed(workspace.Where{Cluster: first.Cluster, Name: first.Ingress}); err != nil {
		return nil, err
	}
	return r.Open(true)
}

// wantedByAll reports whether every cluster that gets a layer had the first difference's port alike.
func wantedByAll(choice workspace.Choice, todo []Difference) bool {
	return !slices.ContainsFunc(choice.Reach, func(c *ingress.Candidate) bool {
		return !slices.ContainsFunc(todo, func(d Difference) bool { return d.isOf(c) && d.sameUndo(todo[0]) })
	})
}

func (d Difference) isOf(c *ingress.Candidate) bool {
	return d.port().Cluster == c.Cluster.Name && d.port().Ingress == c.FullName()
}

func (d Difference) sameUndo(o Difference) bool {
	return d.port().Status == o.port().Status && d.port().MappingKey() == o.port().MappingKey() && sameHands(d.Before, o.Before)
}

// within splits off the first difference, and the others that belong in the same write, once for all clusters.
func within(w *workspace.Workspace, todo []Difference) (mine, rest []Difference) {
	s, first := w.AsRead.Sides[0], todo[0].port()
	entryOf := func(p inventory.Port) string { return s.In.Mappings[p.MappingKey()].At.File }
	// A route's file says nothing about the layer.
	layerOf := func(p inventory.Port) string {
		if _, isLayer := w.InFile(s.Reach[0], p.File); isLayer {
			return p.File
		}
		return ""
	}
	byKey := map[ports.Key][]Difference{}
	for _, d := range todo {
		byKey[d.port().MappingKey()] = append(byKey[d.port().MappingKey()], d)
	}
	taken := map[ports.Key]Difference{}
	for i, d := range todo {
		p := d.port()
		k := p.MappingKey()
		reached := slices.ContainsFunc(s.Reach, d.isOf)
		if other, ok := taken[k]; ok {
			if !reached || !d.sameUndo(other) {
				rest = append(rest, d)
			}
			continue
		}
		here := cmp.Or(entryOf(p), layerOf(p), s.In.File) == s.In.File || p.Port == first.Port && entryOf(p) == entryOf(first)
		if i == 0 || reached && here && (!routed(d.Before) || wantedByAll(s.Choice, append([]Difference{d}, byKey[k]...))) {
			mine, taken[k] = append(mine, d), d
		} else {
			rest = append(rest, d)
		}
	}
	return mine, rest
}
