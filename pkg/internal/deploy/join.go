package deploy

import (
	"path"
	"slices"

	"portctl/pkg/internal/deploy/manifest"
)

// joinParts makes one of the roots that do not say which cluster they are for, unless they hold appliers of the
// same name, which one cluster could not. Each joins the nearest earlier one that may have it.
func joinParts(all []*installation, mayJoin func(s, other *installation) bool) []*installation {
	var joined []*installation
	for _, s := range all {
		var nearest *installation
		for _, other := range joined {
			fits := s.isPart() && other.isPart() && s.Tool == other.Tool && s.Cluster == other.Cluster && mayJoin(s, other) &&
				s.deploysHome == other.deploysHome && ClusterFolder(s.File) == ClusterFolder(other.File) && !s.clashesWith(other)
			if fits && (nearest == nil || len(commonFolder(other.Dir, s.Dir)) > len(commonFolder(nearest.Dir, s.Dir))) {
				nearest = other
			}
		}
		if nearest == nil {
			joined = append(joined, s)
		} else {
			nearest.join(s)
		}
	}
	return joined
}

// joinAwaited gives each cluster the roots that it waits for. Those are then no clusters of their own.
func joinAwaited(all []*installation) []*installation {
	return slices.DeleteFunc(slices.Clone(all), func(s *installation) (awaited bool) {
		for _, other := range all {
			if other != s && !s.isMain() && ClusterFolder(s.File) == "" && s.Completes != nil && s.Completes(other.home) && !s.clashesWith(other) {
				other.home.join(s.home)
				awaited = true
			}
		}
		return awaited
	})
}

// clashesWith reports whether the other has an applier of the same name. One with no namespace gets some namespace.
func (s *installation) clashesWith(other *installation) bool {
	for id := range s.followed {
		isNamesake := func(o *manifest.Object) bool {
			return o.Namespace == id.Namespace || o.Namespace == "" || id.Namespace == ""
		}
		if id.in == s.home && slices.ContainsFunc(other.home.named(id.Kind, id.Name), isNamesake) {
			return true
		}
	}
	return false
}

func (s *installation) join(other *installation) {
	s.home.join(other.home)
	for _, c := range other.clusters()[1:] {
		if same := s.remote[c.Name]; same != nil {
			same.join(c)
		} else {
			s.remote[c.Name] = c
		}
	}
	for id := range other.followed {
		if id.in == other.home {
			s.followed[applierID{id.ID, s.home}] = true
		}
	}
	s.nested = s.nested || other.nested
	s.Dir = commonFolder(s.Dir, other.Dir)
}

func commonFolder(a, b string) string {
	for {
		if _, within := manifest.Within(a, b); within {
			return a
		}
		a = path.Dir(a)
	}
}

// addClusters fills in the clusters, and returns the root of each that has one. Destinations of one name are one cluster.
func (d *Deployment) addClusters(all []*installation) map[*Cluster]*Root {
	origins, remote := map[*Cluster]*Root{}, map[string]*Cluster{}
	for _, s := range all {
		for _, c := range s.clusters()[1:] {
			if same := remote[c.Name]; same != nil {
				same.join(c)
			} else {
				remote[c.Name] = c
				d.Clusters = append(d.Clusters, c)
			}
		}
		if s.Cluster != "" && !s.deploysHome {
			d.unread = append(d.unread, s.home.Unread()...)
			continue
		}
		s.home.Name, s.home.Root = s.Cluster, s.Dir
		if s.Cluster != "" {
			s.home.Root = ""
		}
		origins[s.home] = s.Root
		d.Clusters = append(d.Clusters, s.home)
	}
	return origins
}
