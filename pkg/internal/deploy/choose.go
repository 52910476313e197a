package deploy

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
)

func (d *Deployment) findClusters() {
	roots, broken := d.findRoots()
	first := slices.IndexFunc(roots, func(r *Root) bool { return r.Evidence == Fallback })
	if first < 0 {
		first = len(roots)
	}
	homes := d.joinClusters(withoutStrays(d.followRoots(roots[:first])))
	if !slices.ContainsFunc(d.Clusters, func(c *Cluster) bool { return c.Deployer == Flux || c.Deployer == ArgoCD }) {
		d.unread = append(d.unread, broken...)
		for _, r := range roots[first:] {
			c := d.newCluster(r.Dir, r.Tool)
			out, _ := r.Start(c)
			c.add(out)
			d.Clusters = append(d.Clusters, c)
			homes[c] = r.Dir
		}
	}
	nameClusters(d.Clusters, homes)
	slices.SortFunc(d.Clusters, func(a, b *Cluster) int { return cmp.Compare(a.Name, b.Name) })
}

// followRoots works out what each root leads to, and keeps those that no other leads to.
func (d *Deployment) followRoots(roots []*Root) []*installation {
	var all []*installation
	for _, r := range roots {
		if slices.ContainsFunc(all, func(s *installation) bool { return s.reads(r) || s.rulesOut(r) }) {
			continue
		}
		if s := d.install(r); !r.Unproven || slices.ContainsFunc(s.clusters(), hasAppliedObjects) {
			all = append(all, s)
		}
	}
	all = dropWhere(all, func(s, other *installation) bool { return s.reads(other.Root) })
	return dropWhere(all, (*installation).passesOver)
}

func hasAppliedObjects(c *Cluster) bool {
	return slices.ContainsFunc(c.objects, func(o *manifest.Object) bool { return o.AppliedBy != nil })
}

// dropWhere drops each installation that another drops. Of two that drop each other, the first stays.
func dropWhere(all []*installation, drops func(s, other *installation) bool) []*installation {
	for i := len(all) - 1; i >= 0; i-- {
		if slices.ContainsFunc(all, func(s *installation) bool { return s != all[i] && drops(s, all[i]) }) {
			all = slices.Delete(all, i, i+1)
		}
	}
	return all
}

// isPart reports whether other roots may lead to the same cluster.
func (r *Root) isPart() bool { return r.Cluster != "" || r.Evidence == Single }

// rulesOut reports whether a root is this one again, or has too little evidence beside it.
func (s *installation) rulesOut(r *Root) bool {
	return s.Tool == r.Tool && !s.isPart() && (s.Dir == r.Dir || r.Evidence == Single)
}

// isMain reports whether the installation shows that it is meant as a cluster's start.
func (s *installation) isMain() bool {
	if s.Cluster != "" {
		return s.nested
	}
	return s.Evidence <= SelfApplied
}

// withoutStrays drops the deployers that merely lie around beside a better root of their kind.
func withoutStrays(all []*installation) []*installation {
	mains := slices.DeleteFunc(slices.Clone(all), func(s *installation) bool { return !s.isMain() })
	return slices.DeleteFunc(all, func(s *installation) bool {
		rivals := slices.DeleteFunc(slices.Clone(mains), func(main *installation) bool { return main.Tool != s.Tool })
		generates := len(s.home.Objects("ApplicationSet")) > 0
		if len(rivals) == 0 || s.isMain() || s.Evidence == Bootstrapped || ClusterFolder(s.File) != "" || generates {
			return false
		}
		return !slices.ContainsFunc(rivals, func(main *installation) bool {
			return main.Dir == s.Dir || s.Cluster == "" && areSiblings(main.Dir, s.Dir)
		})
	})
}

// areSiblings reports whether two paths differ in just one folder, which is not the first.
func areSiblings(a, b string) bool {
	as, bs := strings.Split(a, "/"), strings.Split(b, "/")
	if len(as) != len(bs) || len(as) > 1 && as[0] != bs[0] {
		return false
	}
	differences := 0
	for i := range as {
		if as[i] != bs[i] {
			differences++
		}
	}
	return differences == 1
}
