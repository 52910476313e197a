package inventory

import (
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/ingress"
)

// answers are those that each of many clusters asks for, and that depend on all of them.
type answers struct {
	reach   map[ingress.Layer][]*ingress.Candidate
	layers  map[string][]ingress.Layer
	readers map[string][]*deploy.Cluster
	names   map[ingress.Layer][]string
	sites   map[*deploy.Cluster]*ingress.Site
	found   map[*deploy.Cluster][]*ingress.Candidate
}

// remember returns what is known for the key, and works it out the first time. Callers must not change it.
func remember[K comparable, V any](known *map[K]V, key K, work func(K) V) V {
	value, found := (*known)[key]
	if !found {
		value = work(key)
		if *known == nil {
			*known = map[K]V{}
		}
		(*known)[key] = value
	}
	return value
}

// Reach returns the ingresses that have the layer.
func (r *Inventory) Reach(l ingress.Layer) []*ingress.Candidate {
	return slices.Clip(remember(&r.answers.reach, l, r.findReach))
}

func (r *Inventory) findReach(l ingress.Layer) []*ingress.Candidate {
	return slices.DeleteFunc(slices.Clone(r.byFile[l.File]), func(c *ingress.Candidate) bool {
		return c.Rejected != nil || !slices.ContainsFunc(c.Layers, l.Is)
	})
}

// UsualLayer returns the one among the layers that writes go to. It reports false where none can be edited.
func (r *Inventory) UsualLayer(layers []ingress.Layer) (ingress.Layer, bool) {
	score := func(l ingress.Layer) int {
		switch hasState := r.HasState(l); {
		case l.ReadOnly != "":
			return -1
		case l.Frozen:
			return 0
		case l.Defines && (hasState || l.HasPorts):
			return 5
		case hasState:
			return 4
		case l.HasPorts:
			return 3
		case l.Defines:
			return 2
		}
		return 1
	}
	best := layers[0]
	for _, l := range layers[1:] {
		// A layer with a state file stays the choice when one above it gets one too.
		if a, b := score(l), score(best); a > b || a == b && a != 4 && (a > 0 || l.Defines) {
			best = l
		}
	}
	return best, best.ReadOnly == ""
}

// LayersIn returns the layers of ingresses that are in a file, once each.
func (r *Inventory) LayersIn(file string) []ingress.Layer {
	return slices.Clone(remember(&r.answers.layers, file, r.findLayersIn))
}

func (r *Inventory) findLayersIn(file string) []ingress.Layer {
	var layers []ingress.Layer
	for _, c := range r.byFile[file] {
		for _, l := range c.Layers {
			if c.Rejected == nil && l.File == file && !slices.ContainsFunc(layers, l.Is) {
				layers = append(layers, l)
			}
		}
	}
	return layers
}

// Gets reports whether a cluster takes objects or values from a file. The cluster of files that nothing deploys has no name.
func (r *Inventory) Gets(cluster, file string) bool {
	return slices.ContainsFunc(r.sites, func(s *ingress.Site) bool { return s.Cluster.Name == cluster && s.Cluster.Reads(file) }) ||
		slices.ContainsFunc(r.byFile[file], func(c *ingress.Candidate) bool { return c.Cluster.Name == cluster })
}

// HasCluster reports whether the repo shows a cluster of that name.
func (r *Inventory) HasCluster(name string) bool { return slices.Contains(r.ClusterNames(), name) }

// ClusterNames returns those of the clusters that the repo shows.
func (r *Inventory) ClusterNames() []string {
	var names []string
	for _, cluster := range r.Deployment.Clusters {
		names = append(names, cluster.Name)
	}
	return names
}

// Readers returns the clusters that get a file.
func (r *Inventory) Readers(file string) []*deploy.Cluster {
	return slices.Clip(remember(&r.answers.readers, file, r.findReaders))
}

func (r *Inventory) findReaders(file string) []*deploy.Cluster {
	var clusters []*deploy.Cluster
	seen := map[*deploy.Cluster]bool{}
	for _, c := range r.byFile[file] {
		// Files that stand in for a cluster have no name.
		if !seen[c.Cluster] && c.Cluster.Name != "" {
			clusters = append(clusters, c.Cluster)
		}
		seen[c.Cluster] = true
	}
	heldBy := r.Files.HeldBy(file)
	for _, cluster := range r.Deployment.Clusters {
		// A hub reads the file of another cluster's ingress only to install that.
		passesOn := func(c *ingress.Candidate) bool { return cluster.Installs(c.Cluster) }
		if heldBy(cluster.Files()) && !seen[cluster] && !slices.ContainsFunc(r.byFile[file], passesOn) {
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}

// reads reports whether the objects of any cluster come from a file.
func (r *Inventory) reads(file string) bool { return r.deployed.Has(file) }

// InCluster accepts the cluster of that name, or any where the name is empty.
func InCluster(name string) func(*deploy.Cluster) bool {
	return func(c *deploy.Cluster) bool { return name == "" || c.Name == name }
}
