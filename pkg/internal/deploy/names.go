package deploy

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

// nameClusters names each cluster after its last folder or its destination. Those that would share a name are named
// after the folders in which their paths differ, then with their last folder too, and then after their files.
func nameClusters(clusters []*Cluster, origins map[*Cluster]*Root) {
	origin := func(c *Cluster) *Root { return cmp.Or(origins[c], &Root{}) }
	for _, c := range clusters {
		c.Name = cmp.Or(c.Name, path.Base(c.Root))
		if c.Name == "." {
			c.Name = "root"
		}
	}
	folders := func(c *Cluster) []string {
		return slices.DeleteFunc(strings.Split(origin(c).Dir, "/"), func(folder string) bool { return folder == "." || folder == "" })
	}
	fileWords := func(c *Cluster) []string {
		name, _, _ := strings.Cut(path.Base(origin(c).shownIn()), ".y")
		if origins[c] == nil || name == "kustomization" {
			return nil
		}
		return strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune("-_.", r) })
	}
	tellApart(clusters, folders, false)
	tellApart(clusters, folders, true)
	tellApart(clusters, fileWords, false)
	taken := map[string]bool{}
	byTool := func(a, b *Cluster) int { return cmp.Compare(a.Deployer, b.Deployer) }
	for _, c := range slices.SortedStableFunc(slices.Values(clusters), byTool) {
		if taken[c.Name] && c.Deployer == ArgoCD && origins[c] == nil {
			c.Name += "-argocd"
		}
		for name, n := c.Name, 2; taken[c.Name]; n++ {
			c.Name = fmt.Sprint(name, "-", n)
		}
		taken[c.Name] = true
	}
}

// tellApart names the clusters that share a name after the words that not all of them have.
func tellApart(clusters []*Cluster, words func(*Cluster) []string, keepName bool) {
	namesakes := map[string][]*Cluster{}
	for _, c := range clusters {
		namesakes[c.Name] = append(namesakes[c.Name], c)
	}
	for _, group := range namesakes {
		uses := map[string]int{}
		for _, c := range group {
			for _, word := range slices.Compact(slices.Sorted(slices.Values(words(c)))) {
				uses[word]++
			}
		}
		for _, c := range group {
			own := slices.DeleteFunc(words(c), func(word string) bool { return uses[word] == len(group) })
			if keepName && !slices.Contains(own, c.Name) {
				own = slices.Insert(own, 0, c.Name)
			}
			c.Name = cmp.Or(strings.Join(own, "-"), c.Name)
		}
	}
}
