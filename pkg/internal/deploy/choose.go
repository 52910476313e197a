package deploy

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/argocd"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
)

func (d *Deployment) findClusters() {
	finder := &rootFinder{survey: newSurvey(d.reader), reader: d.reader, probe: newCluster(d.reader, "", Flux).flux}
	finder.graph = kustomize.NewGraph(d.reader, finder.kustomizationFiles)
	for _, ks := range finder.fluxKustomizations {
		finder.probe.PathOf(ks)
	}
	installations := d.followRoots(finder.roots(), argocd.New(d.reader, finder.applications))
	homes := d.joinClusters(withoutStrays(installations))
	if !slices.ContainsFunc(d.Clusters, func(c *Cluster) bool { return c.Deployer == Flux || c.Deployer == ArgoCD }) {
		d.unread = append(d.unread, finder.broken...)
		for _, dir := range finder.graph.Tops() {
			if !isSetAside(kustomize.FileIn(d.reader, dir)) {
				c := newCluster(d.reader, dir, Kustomize)
				c.add(kustomize.Build(d.reader, dir, kustomize.Options{}))
				d.Clusters, homes[c] = append(d.Clusters, c), dir
			}
		}
	}
	nameClusters(d.Clusters, homes)
	slices.SortFunc(d.Clusters, func(a, b *Cluster) int { return cmp.Compare(a.Name, b.Name) })
}

// followRoots works out what each root leads to, and keeps those that no other leads to.
func (d *Deployment) followRoots(roots []*root, argo *argocd.ArgoCD) []*installation {
	var all []*installation
	for _, r := range roots {
		if slices.ContainsFunc(all, func(s *installation) bool { return s.covers(r) || s.rulesOut(r) }) {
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
	for i := len(all) - 1; i >= 0; i-- {
		if slices.ContainsFunc(all, func(s *installation) bool { return s != all[i] && s.covers(all[i].root) }) {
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
		if len(rivals) == 0 || isMain(s) || clusterFolder(s.file) != "" || len(s.home.Objects("ApplicationSet")) > 0 {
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

// joinClusters fills in the clusters, and returns the folder of each that is named after one.
// Destinations of one name are one cluster. So are roots that do not say which cluster they are
// for, unless they hold deployers of the same name, which one cluster could not.
func (d *Deployment) joinClusters(all []*installation) map[*Cluster]string {
	homes, remote := map[*Cluster]string{}, map[string]*Cluster{}
	var open []*installation
	for _, s := range all {
		for _, c := range s.clusters()[1:] {
			if same := remote[c.Name]; same != nil {
				same.join(c)
			} else {
				remote[c.Name], d.Clusters = c, append(d.Clusters, c)
			}
		}
		if s.deployer == ArgoCD && len(s.home.Apps) == 0 {
			d.unread = append(d.unread, s.home.Unread()...)
			continue
		}
		if s.deployer == ArgoCD || s.evidence == single {
			if i := slices.IndexFunc(open, s.fitsWith); i >= 0 {
				same := open[i].home
				same.join(s.home)
				homes[same] = commonFolder(homes[same], s.dir)
				continue
			}
			open = append(open, s)
		}
		homes[s.home], d.Clusters = s.dir, append(d.Clusters, s.home)
	}
	for c, dir := range homes {
		if c.Root = dir; c.Deployer == ArgoCD {
			c.Root, c.Name = "", argocd.InCluster
		}
	}
	return homes
}

func (s *installation) fitsWith(other *installation) bool {
	if s.deployer != other.deployer || clusterFolder(s.file) != clusterFolder(other.file) {
		return false
	}
	return !slices.ContainsFunc(slices.Concat(s.home.Objects("Application"), s.home.Objects("ApplicationSet"), s.home.Objects("Kustomization")),
		func(o *manifest.Object) bool { return other.home.Find(o.Kind, o.Namespace, o.Name) != nil })
}

func commonFolder(a, b string) string {
	for {
		if _, within := manifest.Within(a, b); within {
			return a
		}
		a = path.Dir(a)
	}
}

// nameClusters names each cluster after its last folder or its destination. Those that would share
// a name are named after the folders in which their paths differ.
func nameClusters(clusters []*Cluster, homes map[*Cluster]string) {
	namesakes := map[string][]*Cluster{}
	for _, c := range clusters {
		if c.Name == "" {
			c.Name = path.Base(c.Root)
		}
		if c.Name == "." {
			c.Name = "root"
		}
		namesakes[c.Name] = append(namesakes[c.Name], c)
	}
	for _, group := range namesakes {
		uses := map[string]int{}
		for _, c := range group {
			for _, folder := range slices.Compact(slices.Sorted(strings.SplitSeq(homes[c], "/"))) {
				uses[folder]++
			}
		}
		for _, c := range group {
			own := slices.DeleteFunc(strings.Split(homes[c], "/"), func(folder string) bool { return uses[folder] == len(group) || folder == "." })
			c.Name = cmp.Or(strings.Join(own, "-"), c.Name)
		}
	}
	taken := map[string]bool{}
	for _, c := range slices.SortedStableFunc(slices.Values(clusters), func(a, b *Cluster) int { return cmp.Compare(a.Deployer, b.Deployer) }) {
		if taken[c.Name] && c.Deployer == ArgoCD && c.Name != argocd.InCluster {
			c.Name += "-argocd"
		}
		for name, n := c.Name, 2; taken[c.Name]; n++ {
			c.Name = fmt.Sprint(name, "-", n)
		}
		taken[c.Name] = true
	}
}
