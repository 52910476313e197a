package deploy

import (
	"maps"
	"slices"

	"portctl/pkg/internal/deploy/manifest"
)

// MaxRounds is how deep Flux Kustomizations and Argo CD Applications may apply each other.
const MaxRounds = 50

// installation is all that one root leads to: its own cluster, and the others that it deploys to.
type installation struct {
	*Root
	home *Cluster
	// remote are the other clusters, by name.
	remote map[string]*Cluster
	// pending have not been followed yet.
	pending  []applier
	followed map[applierID]bool
	// nested says that an object that deploys others is itself deployed by one.
	nested bool
	// deploysHome says that something is deployed to its own cluster, and not only to others.
	deploysHome bool
}

// applier is an object that deploys others, in the cluster where it runs.
type applier struct {
	*manifest.Object
	in *Cluster
	by Deployer
}

type applierID struct {
	manifest.ID
	in *Cluster
}

// install works out all that a root leads to.
func (d *Deployment) install(r *Root) *installation {
	s := &installation{Root: r, home: d.newCluster(r.Dir, r.Tool), remote: map[string]*Cluster{}, followed: map[applierID]bool{}}
	if out, first := r.Start(s.home); first != nil {
		s.queue(s.home, first)
	} else {
		s.add(s.home, out)
	}
	s.deploysHome = len(s.pending) == 0
	s.follow()
	return s
}

// add gives a cluster an output, and queues the appliers in it.
func (s *installation) add(c *Cluster, out *manifest.Output) {
	for _, o := range c.add(out) {
		s.queue(c, o)
	}
}

func (s *installation) queue(c *Cluster, o *manifest.Object) {
	for _, by := range c.deployment.deployers {
		if id := (applierID{o.ID, c}); by.Follows(o) && !s.followed[id] {
			s.followed[id] = true
			s.pending = append(s.pending, applier{o, c, by})
			s.nested = s.nested || o.AppliedBy != nil
		}
	}
}

// follow applies the pending appliers, and those that they bring, round by round. One that refers
// to something that is not there yet waits for as long as another can go first.
func (s *installation) follow() {
	for round := 0; len(s.pending) > 0 || s.readCharts(); round++ {
		if round == MaxRounds {
			for _, a := range s.pending {
				const reason = "the %s is more than %d steps from the cluster's root"
				a.in.unread = append(a.in.unread, manifest.UnreadAt(a.Doc().Position(), reason, a.ID, MaxRounds))
			}
			return
		}
		var ready, waiting []applier
		for _, a := range s.pending {
			switch {
			case a.Doc() == nil:
			case a.by.Waits(a.in, a.Object):
				waiting = append(waiting, a)
			default:
				ready = append(ready, a)
			}
		}
		s.pending = waiting
		if len(ready) == 0 && !s.readCharts() {
			ready, s.pending = waiting, nil
		}
		s.apply(ready)
	}
}

// readCharts gives the clusters what their charts shape them with, and reports whether that brought appliers.
// It comes last, when the values of the releases are complete.
func (s *installation) readCharts() bool {
	before := len(s.pending)
	for _, c := range s.clusters() {
		s.add(c, c.readCharts())
	}
	return len(s.pending) > before
}

// apply gives each deployer all its objects of one cluster at once.
func (s *installation) apply(ready []applier) {
	for len(ready) > 0 {
		first := ready[0]
		var objects []*manifest.Object
		var rest []applier
		for _, a := range ready {
			if a.in == first.in && a.by == first.by {
				objects = append(objects, a.Object)
			} else {
				rest = append(rest, a)
			}
		}
		for _, applied := range first.by.Apply(first.in, objects) {
			c := s.destination(first.in, applied)
			if applied.App != nil {
				c.Apps, c.releases = append(c.Apps, *applied.App), nil
			}
			if applied.Installs != nil {
				c.Installers = append(c.Installers, applied.Installs)
			}
			s.deploysHome = s.deploysHome || c == s.home && applied.Tool != None
			s.add(c, applied.Output)
		}
		ready = rest
	}
}

// destination returns the cluster that gets what an applier in from deploys.
func (s *installation) destination(from *Cluster, applied Applied) *Cluster {
	name := applied.Cluster
	if name == "" {
		return from
	}
	if s.remote[name] == nil {
		s.remote[name] = from.deployment.newCluster("", applied.Tool)
		s.remote[name].Name = name
	}
	return s.remote[name]
}

func (s *installation) clusters() []*Cluster {
	clusters := []*Cluster{s.home}
	if len(s.remote) == 0 {
		return clusters
	}
	for _, name := range slices.Sorted(maps.Keys(s.remote)) {
		clusters = append(clusters, s.remote[name])
	}
	return clusters
}

// reads reports whether the installation applies what a root starts from.
func (s *installation) reads(r *Root) bool {
	return !s.isVariantOf(r) && (r.Evidence != Bootstrapped || s.Evidence <= SelfApplied) &&
		slices.ContainsFunc(s.clusters(), func(c *Cluster) bool { return c.Reads(r.File) })
}

// passesOver reports whether the installation was pointed at a folder that holds the other's root,
// as with an app that is commented out.
func (s *installation) passesOver(other *installation) bool {
	holds := func(dir string) bool {
		_, within := manifest.Within(dir, other.File)
		return within && dir != "."
	}
	switch {
	case s.isVariantOf(other.Root), other.Evidence == Bootstrapped, other.Cluster != "" && other.nested && !s.nested && s.Cluster != "":
		return false
	case s.Tool == other.Tool && s.Lists && !other.Lists && !other.nested && holds(s.Dir):
		return true
	}
	return slices.ContainsFunc(s.clusters(), func(c *Cluster) bool {
		return slices.ContainsFunc(c.folders, func(folder *manifest.Folder) bool { return holds(folder.Path) })
	})
}
