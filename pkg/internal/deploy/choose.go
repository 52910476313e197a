package deploy

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/argocd"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
)

func (d *Deployment) findClusters() {
	probe := newCluster(d.reader, "", Flux)
	finder := &rootFinder{survey: newSurvey(d.reader), reader: d.reader, probe: probe.flux}
	probe.expect(finder.artifactGenerators)
	finder.graph = kustomize.NewGraph(d.reader, finder.kustomizationFiles)
	for _, ks := range finder.fluxKustomizations {
		finder.probe.PathOf(ks)
	}
	installations := d.followRoots(finder.roots(), argocd.New(d.reader, slices.Concat(finder.applications, finder.declared)))
	homes := d.joinClusters(withoutStrays(installations))
	if !slices.ContainsFunc(d.Clusters, func(c *Cluster) bool { return c.Deployer == Flux || c.Deployer == ArgoCD }) {
		d.unread = append(d.unread, finder.broken...)
		for _, dir := range finder.kustomizeRoots() {
			c := newCluster(d.reader, dir, Kustomize)
			c.add(kustomize.Build(d.reader, dir, kustomize.Options{}))
			d.Clusters, homes[c] = append(d.Clusters, c), dir
		}
	}
	nameClusters(d.Clusters, homes)
	slices.SortFunc(d.Clusters, func(a, b *Cluster) int { return cmp.Compare(a.Name, b.Name) })
}

// followRoots works out what each root leads to, and keeps those that no other leads to.
func (d *Deployment) followRoots(roots []*root, argo *argocd.ArgoCD) []*installation {
	var all []*installation
	for _, r := range roots {
		if slices.ContainsFunc(all, func(s *installation) bool { return s.reads(r) || s.rulesOut(r) }) {
			continue
		}
		s := &installation{root: r, argo: argo, home: newCluster(d.reader, r.dir, r.deployer), remote: map[string]*Cluster{}, followed: map[deployerID]bool{}}
		r.start(s)
		s.follow()
		// A folder whose Kustomizations all read other repos shows nothing about this one.
		applies := func(c *Cluster) bool {
			return slices.ContainsFunc(c.objects, func(o *manifest.Object) bool { return o.AppliedBy != nil })
		}
		if r.deployer != Flux || r.evidence == bootstrapped || slices.ContainsFunc(s.clusters(), applies) {
			all = append(all, s)
		}
	}
	all = dropWhere(all, func(s, other *installation) bool { return s.reads(other.root) })
	return dropWhere(all, (*installation).passesOver)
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

// rulesOut reports whether a Flux root is this one again, or has too little evidence beside it.
func (s *installation) rulesOut(r *root) bool {
	return s.deployer == Flux && r.deployer == Flux && s.evidence != single && (s.dir == r.dir || r.evidence == single)
}

// withoutStrays drops the deployers that merely lie around beside a better root of their kind.
func withoutStrays(all []*installation) []*installation {
	isMain := func(s *installation) bool {
		return s.deployer == Flux && s.evidence <= selfApplied || s.deployer == ArgoCD && s.nested
	}
	mains := slices.DeleteFunc(slices.Clone(all), func(s *installation) bool { return !isMain(s) })
	return slices.DeleteFunc(all, func(s *installation) bool {
		rivals := slices.DeleteFunc(slices.Clone(mains), func(main *installation) bool { return main.deployer != s.deployer })
		if len(rivals) == 0 || isMain(s) || s.evidence == bootstrapped || clusterFolder(s.file) != "" || len(s.home.Objects("ApplicationSet")) > 0 {
			return false
		}
		return !slices.ContainsFunc(rivals, func(main *installation) bool {
			return main.dir == s.dir || s.deployer == Flux && areSiblings(main.dir, s.dir)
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
