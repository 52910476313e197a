package routes

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
)

// isTarget is the likeness of the target's own Service.
const isTarget = 1000

// How well a place delivers. The best comes first.
const (
	applied = iota
	appliedLater
	obstructed
	unranked
)

// neighbour is an object or a release beside which a new object might go.
type neighbour struct {
	object  *manifest.Object
	release *helm.Release
	file    string
	// likeness says how likely it is to be the target's app. Above zero, it is taken for that.
	likeness int
}

// best returns the first spot from which the object would be applied at once, or failing that, the least bad.
func (p Placer) best(o Object) (spot, error) {
	var best spot
	var ruledOut ingress.Spot
	bestRank := unranked
	for _, s := range p.spots(o) {
		if s.ruledOut.What != "" {
			// What rules out the ingress's own folder or the target's app says more than what rules out another's.
			if s.telling && ruledOut.What == "" {
				ruledOut = s.ruledOut
			}
			continue
		}
		if rank := p.rank(s, o); rank < bestRank {
			best, bestRank = s, rank
		}
		if bestRank == applied {
			break
		}
	}
	if bestRank == unranked {
		unknown := ingress.Spot{What: "portctl cannot tell how a new file would be deployed", At: p.Target.Layer.Position}
		return spot{}, p.nowhere(o, cmp.Or(ruledOut, unknown))
	}
	return best, nil
}

// rank is the one test of a place: will the cluster get the object from there?
func (p Placer) rank(s spot, o Object) int {
	d := s.folder.Delivery()
	var installers []*manifest.Object
	if r := p.Home.Release; r != nil && r.Object != nil {
		installers = append(installers, r.Object)
	}
	if !p.Site.Cluster.Obstacle(d, o.ID(), installers...).IsZero() {
		return obstructed
	}
	var home deploy.Delivery
	if p.Home.Object != nil {
		home = p.Home.Object.Delivery()
	}
	otherBranch := d.Revision.Name != "" && home.Revision.Name != "" && d.Revision.Name != home.Revision.Name
	// A folder that is synced by hand is no worse than the target's own, unless the ingress offers its own file.
	if !d.Delayed.IsZero() || d.Revision.Fixed || otherBranch || d.ByHand && p.Home.SharesFile && !home.ByHand {
		return appliedLater
	}
	return applied
}

// spots returns the places to try, in order: the target's app, the rest of its namespace, and the ingress's own.
func (p Placer) spots(o Object) []spot {
	var own, others []spot
	type place struct {
		dir, listedBy string
		folder        *manifest.Folder
	}
	seen := map[place]bool{}
	for _, n := range p.neighbours(o) {
		if n.object != nil {
			at := place{path.Dir(n.file), n.object.ListedBy, n.object.Folder}
			if seen[at] {
				continue
			}
			seen[at] = true
		}
		if n.likeness > 0 {
			own = append(own, telling(p.spotsBeside(n, o))...)
		} else {
			others = append(others, p.spotsBeside(n, o)...)
		}
	}
	home := telling(p.homeSpots(o))
	// A cluster that lacks the namespace falls back on the ingress's folder. The others must then not get a second copy.
	lacks := func(c *ingress.Candidate) bool { return !c.Cluster.HasNamespace(o.Target.Namespace) }
	anyLacks := func() bool { return slices.ContainsFunc(p.Target.Reach, lacks) }
	switch {
	case len(p.Target.Reach) > 1 && p.onceForAll("namespace "+o.Target.Namespace, anyLacks):
		return slices.Concat(home, own, others)
	case p.Home.SharesFile && p.Target.Settings[PlacementSetting] == "":
		return slices.Concat(own, home, others)
	}
	return slices.Concat(own, others, home)
}

func telling(spots []spot) []spot {
	for i := range spots {
		spots[i].telling = true
	}
	return spots
}

// neighbours returns what the cluster has in the target's namespace, with the likeliest first.
func (p Placer) neighbours(o Object) []neighbour {
	cluster, target := p.Site.Cluster, o.Target
	if cluster.Deployer == deploy.None {
		return nil
	}
	var all []neighbour
	for _, object := range cluster.In(target.Namespace) {
		if !object.Templated && !ingress.IsClosed(object) {
			all = append(all, neighbour{object: object, file: object.File(), likeness: objectLikeness(object, target.Service)})
		}
	}
	service := ingress.TargetService(cluster, target)
	for i := range p.Site.Releases {
		switch r := &p.Site.Releases[i]; {
		case r.Keys != nil:
		case service != nil && makes(r, service):
			all = append(all, neighbour{release: r, file: r.Home().At.File, likeness: isTarget - 1})
		case r.Namespace == target.Namespace:
			all = append(all, neighbour{release: r, file: r.Home().At.File, likeness: releaseLikeness(r, target.Service)})
		}
	}
	if namespace := cluster.Find("Namespace", "", target.Namespace); namespace != nil && !namespace.Templated {
		all = append(all, neighbour{object: namespace, file: namespace.File(), likeness: -1})
	}
	slices.SortStableFunc(all, func(a, b neighbour) int {
		return cmp.Or(b.likeness-a.likeness, strings.Count(a.file, "/")-strings.Count(b.file, "/"), cmp.Compare(a.file, b.file))
	})
	return all
}

// makes reports whether an object comes from a release's chart.
func makes(r *helm.Release, o *manifest.Object) bool {
	if o.Chart == "" || o.Folder == nil {
		return false
	}
	// The apps of an ApplicationSet are all written in one place.
	return o.Folder == r.Folder || o.Folder.At == r.Home().At && o.Folder.AppliedBy == r.Object
}

// nameLikeness is the length of a name that the Service's starts with. Charts name theirs so, as in forgejo-ssh.
func nameLikeness(name, service string) int {
	if service == name || strings.HasPrefix(service, name+"-") {
		return len(name)
	}
	return 0
}

func objectLikeness(o *manifest.Object, service string) int {
	switch {
	case o.Kind == "Service" && o.Name == service:
		return isTarget
	// These lie among others of their sort, one folder above the app.
	case slices.Contains([]string{"Kustomization", "Application", "ApplicationSet"}, o.Kind):
		return -2
	}
	score := 2 * nameLikeness(o.Name, service)
	for folder := range strings.SplitSeq(path.Dir(o.File()), "/") {
		if folder != o.Namespace {
			score = max(score, nameLikeness(folder, service))
		}
	}
	return score
}

func releaseLikeness(r *helm.Release, service string) int {
	names := []string{r.Name, r.ID.Name, r.Values.Get("fullnameOverride").Text(), path.Base(r.Chart.Dir)}
	for _, dependency := range r.Chart.Dependencies {
		names = append(names, r.Values.Get(dependency.Key, "fullnameOverride").Text(), dependency.Key)
	}
	score := 0
	for _, name := range names {
		score = max(score, 2*nameLikeness(name, service))
	}
	if score > 0 {
		score++ // A release makes Services, unlike most objects of its name.
	}
	return score
}
