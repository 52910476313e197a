package history

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/report"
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
func relocate(todo []operation.Difference, now *report.Inventory) ([]operation.Difference, error) {
	todo = slices.Clone(todo)
	for i, d := range todo {
		if isGoneService(now.Repo, d.Port()) {
			continue
		}
		c := candidateFor(now.Repo, d.Port())
		if c == nil || !now.Loads(c.Cluster.Name, c.FullName()) {
			return nil, fault.New(fault.Refused, "cannot undo the change to %s: that ingress is gone, or cannot be read", operation.Describe(d.Port())).
				WithHint("bring it back with `git revert`, or undo only the rest with --cluster NAME or --name NAME")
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
		return nil, fault.New(fault.Refused, "cannot tell which ingress %s is on", operation.Describe(p)).WithHint("name it with --file")
	}
	return r.Load(all[i])
}

// layerFor loads the layer in which the first difference is undone: the one that has its entry, else
// the one that had it, else the ingress's usual one. A layer that would give a port back to a cluster
// that did not have it is passed over for the cluster's own.
func (v Revert) layerFor(r *workspace.Repo, todo []operation.Difference) (*workspace.Workspace, error) {
	first := todo[0].Port()
	if isGoneService(r, first) {
		return r.OpenService(v.services[serviceName{first.Cluster, first.Ingress}])
	}
	w, err := usualLayer(r, first)
	if err != nil {
		return nil, err
	}
	usual := w.AsRead.Sides[0]
	entry := w.AsRead.In().Mappings[first.MappingKey()].At.File
	holder := w.AsRead.Sides[w.AsRead.Home].In.File
	for _, file := range []string{entry, first.File, holder, usual.Layer.File} {
		choice, ok := r.InFile(usual.Reach[0], file)
		if ok && (!operation.Routed(todo[0].Before) || file == first.File && entry == "" || wantedByAll(choice, todo)) {
			return r.Load(choice)
		}
	}
	if r, err = r.Narrowed(workspace.Where{Cluster: first.Cluster, Name: first.Ingress}); err != nil {
		return nil, err
	}
	return r.Open(true)
}

// wantedByAll reports whether every cluster that gets a layer had the first difference's port alike.
func wantedByAll(choice workspace.Choice, todo []operation.Difference) bool {
	return !slices.ContainsFunc(choice.Reach, func(c *ingress.Candidate) bool {
		return !slices.ContainsFunc(todo, func(d operation.Difference) bool { return isOf(d, c) && sameUndo(d, todo[0]) })
	})
}

func isOf(d operation.Difference, c *ingress.Candidate) bool {
	return d.Port().Cluster == c.Cluster.Name && d.Port().Ingress == c.FullName()
}

func sameUndo(d operation.Difference, o operation.Difference) bool {
	return d.Port().Status == o.Port().Status && d.Port().MappingKey() == o.Port().MappingKey() && sameTargetAndOwner(d.Before, o.Before)
}

// within splits off the first difference, and the others that belong in the same write, once for all clusters.
func within(w *workspace.Workspace, todo []operation.Difference) (mine, rest []operation.Difference) {
	s, first := w.AsRead.Sides[0], todo[0].Port()
	entryOf := func(p inventory.Port) string { return s.In.Mappings[p.MappingKey()].At.File }
	// A route's file says nothing about the layer.
	layerOf := func(p inventory.Port) string {
		if _, isLayer := w.InFile(s.Reach[0], p.File); isLayer {
			return p.File
		}
		return ""
	}
	byKey := map[ports.Key][]operation.Difference{}
	for _, d := range todo {
		byKey[d.Port().MappingKey()] = append(byKey[d.Port().MappingKey()], d)
	}
	taken := map[ports.Key]operation.Difference{}
	for i, d := range todo {
		p := d.Port()
		k := p.MappingKey()
		reached := slices.ContainsFunc(s.Reach, func(c *ingress.Candidate) bool { return isOf(d, c) })
		if other, ok := taken[k]; ok {
			if !reached || !sameUndo(d, other) {
				rest = append(rest, d)
			}
			continue
		}
		here := cmp.Or(entryOf(p), layerOf(p), s.In.File) == s.In.File || p.Port == first.Port && entryOf(p) == entryOf(first)
		if i == 0 || reached && here && (!operation.Routed(d.Before) || wantedByAll(s.Choice, append([]operation.Difference{d}, byKey[k]...))) {
			mine, taken[k] = append(mine, d), d
		} else {
			rest = append(rest, d)
		}
	}
	return mine, rest
}

// isGoneService reports whether a row is of a Service of portctl's own that has gone with its last port.
func isGoneService(r *workspace.Repo, p inventory.Port) bool {
	return p.Via == inventory.ViaService && p.Status == inventory.Mapped && candidateFor(r, p) == nil
}

type serviceName struct{ cluster, name string }

func servicesOf(r *workspace.Repo) map[serviceName]workspace.ServiceQuery {
	all := map[serviceName]workspace.ServiceQuery{}
	for _, s := range r.OwnServices() {
		if s.In.Can.Request == nil {
			continue
		}
		q := workspace.ServiceQuery{ServiceRequest: *s.In.Can.Request}
		for _, c := range s.Reach {
			q.Clusters = append(q.Clusters, c.Cluster.Name)
		}
		for _, c := range s.Reach {
			all[serviceName{c.Cluster.Name, c.FullName()}] = q
		}
	}
	return all
}
