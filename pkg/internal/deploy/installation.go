package deploy

import (
	"cmp"
	"maps"
	"slices"

	"portctl/pkg/internal/deploy/argocd"
	"portctl/pkg/internal/deploy/flux"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
)

// MaxRounds is how deep Flux Kustomizations and Argo CD Applications may apply each other.
const MaxRounds = 50

// installation is all that one root leads to: its own cluster, and the others that it deploys to.
type installation struct {
	*root
	argo *argocd.ArgoCD
	home *Cluster
	// remote are the other clusters, by name.
	remote map[string]*Cluster
	// pending are the Kustomizations, Applications and ApplicationSets that have not been followed yet.
	pending  []deployer
	followed map[deployerID]bool
	// nested says that an Application deploys further ones.
	nested bool
}

// deployer is an object that deploys others, in the cluster where it runs.
type deployer struct {
	*manifest.Object
	in *Cluster
}

type deployerID struct {
	manifest.ID
	in *Cluster
}

// add gives a cluster an output, and queues the deployers in it.
func (s *installation) add(c *Cluster, out *manifest.Output) {
	for _, o := range c.add(out) {
		s.queue(c, o)
	}
}

func (s *installation) queue(c *Cluster, o *manifest.Object) {
	isArgo := argocd.IsApplication(o) || argocd.IsApplicationSet(o)
	if id := (deployerID{o.ID, c}); (isArgo || flux.IsKustomization(o)) && !s.followed[id] {
		s.followed[id], s.pending = true, append(s.pending, deployer{o, c})
		s.nested = s.nested || isArgo && o.AppliedBy != nil
	}
}

// follow applies the pending deployers, and those that they bring, round by round. One that refers
// to something that is not there yet waits for as long as another can go first.
func (s *installation) follow() {
	for round := 0; len(s.pending) > 0; round++ {
		if round == MaxRounds {
			for _, d := range s.pending {
				d.in.unread = append(d.in.unread, manifest.UnreadAt(d.Doc().Position(), "the %s is more than %d steps from the cluster's root", d.ID, MaxRounds))
			}
			return
		}
		var ready, waiting []deployer
		for _, d := range s.pending {
			switch {
			case d.Doc() == nil:
			case flux.IsKustomization(d.Object) && !d.in.flux.Ready(d.Object), argocd.IsApplicationSet(d.Object) && d.Mentions("clusters"):
				waiting = append(waiting, d)
			default:
				ready = append(ready, d)
			}
		}
		if len(ready) == 0 {
			ready, waiting = waiting, nil
		}
		s.pending = waiting
		s.apply(ready)
	}
}

func (s *installation) apply(deployers []deployer) {
	// All are built before any variable is looked up, since one may bring the variables of another.
	built := make([]*manifest.Output, len(deployers))
	for i, d := range deployers {
		if flux.IsKustomization(d.Object) {
			built[i] = d.in.flux.Build(d.Object)
			d.in.expect(built[i].Objects)
		}
	}
	for i, d := range deployers {
		secrets := d.in.Objects("Secret")
		switch {
		case built[i] != nil:
			d.in.flux.Substitute(d.Object, built[i].Objects)
			kubeConfig := d.Doc().Get("spec", "kubeConfig")
			name := cmp.Or(kubeConfig.Get("secretRef", "name").Text(), kubeConfig.Get("configMapRef", "name").Text())
			s.add(s.destination(d.in, name, Flux), built[i])
		case argocd.IsApplicationSet(d.Object):
			out := s.argo.Generate(d.Object, secrets)
			for _, o := range d.in.add(out) {
				s.applyApplication(deployer{o, d.in}, secrets)
			}
		default:
			s.applyApplication(d, secrets)
		}
	}
}

func (s *installation) applyApplication(d deployer, secrets []*manifest.Object) {
	app, out := s.argo.Build(d.Object)
	c := s.destination(d.in, argocd.Destination(d.Object, secrets), ArgoCD)
	c.Apps = append(c.Apps, app)
	s.add(c, out)
}

// destination returns the cluster that a deployer in from knows by the name.
func (s *installation) destination(from *Cluster, name string, by Deployer) *Cluster {
	if name == "" || name == argocd.InCluster {
		return from
	}
	if s.remote[name] == nil {
		s.remote[name] = newCluster(from.reader, "", by)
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
func (s *installation) reads(r *root) bool {
	return (r.evidence != bootstrapped || s.evidence <= selfApplied) &&
		slices.ContainsFunc(s.clusters(), func(c *Cluster) bool { return c.files[r.file] })
}

// passesOver reports whether the installation was pointed at a folder that holds the other's root,
// as with an app that is commented out.
func (s *installation) passesOver(other *installation) bool {
	holds := func(dir string) bool {
		_, within := manifest.Within(dir, other.file)
		return within && dir != "."
	}
	switch {
	case other.evidence == bootstrapped || other.nested && !s.nested && s.deployer == ArgoCD:
		return false
	case s.deployer == ArgoCD && other.deployer == ArgoCD && kustomize.IsFile(s.file) && !kustomize.IsFile(other.file) && !other.nested && holds(s.dir):
		return true
	}
	return slices.ContainsFunc(s.clusters(), func(c *Cluster) bool {
		return slices.ContainsFunc(c.folders, func(folder manifest.Folder) bool { return holds(folder.Path) })
	})
}
