package deploy

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
)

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
		if s.Cluster != "" && len(s.home.Apps) == 0 {
			d.unread = append(d.unread, s.home.Unread()...)
			continue
		}
		if s.isPart() {
			if i := slices.IndexFunc(open, s.fitsWith); i >= 0 {
				same := open[i].home
				same.join(s.home)
				homes[same] = commonFolder(homes[same], s.Dir)
				continue
			}
			open = append(open, s)
		}
		s.home.Name = s.Cluster
		homes[s.home] = s.Dir
		d.Clusters = append(d.Clusters, s.home)
	}
	for c, dir := range homes {
		c.Root = ""
		if c.Name == "" {
			c.Root = dir
		}
	}
	return homes
}

func (s *installation) fitsWith(other *installation) bool {
	if s.Tool != other.Tool || ClusterFolder(s.File) != ClusterFolder(other.File) {
		return false
	}
	for id := range s.followed {
		if id.in == s.home && other.home.Find(id.Kind, id.Namespace, id.Name) != nil {
			return false
		}
	}
	return true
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
		if taken[c.Name] && c.Deployer == ArgoCD && homes[c] == "" {
			c.Name += "-argocd"
		}
		for name, n := c.Name, 2; taken[c.Name]; n++ {
			c.Name = fmt.Sprint(name, "-", n)
		}
		taken[c.Name] = true
	}
}
