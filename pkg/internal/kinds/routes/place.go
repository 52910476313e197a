// Package routes is what the kinds have in common whose mappings need an object in the target's namespace.
// It finds a file from which such an object will be applied, and removes it so that nothing is left to take traffic.
package routes

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
)

// Object is one that is yet to be written, in its target's namespace.
type Object struct {
	// Name is also that of its file.
	Group, Kind, Name string
	Target            ports.Target
	// Key is set for a route. Those of a range share a file.
	Key ports.Key
	// File is the one that the user asked for, or "".
	File string
}

// ID names it.
func (o Object) ID() manifest.ID {
	return manifest.ID{Group: o.Group, Kind: o.Kind, Namespace: o.Target.Namespace, Name: o.Name}
}

// Place is a file for an object.
type Place struct {
	File string
	// ListIn is the kustomization that has to list the file, or empty.
	ListIn string

	object Object
	// values is set where the object goes into a list of a release's values, whose key is list.
	values *helm.ValuesLayer
	list   string
	// ownFile says that the file is named after the object.
	ownFile bool
}

// InValues returns a place in a list of a release's values, for a chart that makes an object of each item.
func InValues(o Object, layer helm.ValuesLayer, list string) Place {
	return Place{File: layer.At.File, object: o, values: &layer, list: list}
}

// Namespace returns the one that the object is to have.
func (p Place) Namespace() string { return p.object.Target.Namespace }

// For returns the same file for another object that goes with this one, such as a route's policy.
func (p Place) For(o Object) Place {
	o.Key = p.object.Key
	p.object = o
	return p
}

// Placer finds files for the new objects of one ingress in one cluster.
type Placer struct {
	Site   *ingress.Site
	Target ingress.Target
	// Alone says that the object differs from cluster to cluster, so its file must be this cluster's alone.
	Alone bool
	// Home is where it may go if its target's app cannot take it. It may be zero.
	Home Home
}

// Home is an ingress's own object, or its release.
type Home struct {
	Object  *manifest.Object
	Release *helm.Release
	// SharesFile says that routes go into the object's own file, and not beside it.
	SharesFile bool
	// Moves says why a route there could only be in Namespace, where the object does not show that.
	Moves     ingress.Spot
	Namespace string
}

// Place returns the file that was named, or else the best of those from which the cluster would get the object.
// Where each has something in its way, it returns the first, and the rules refuse the write.
func (p Placer) Place(o Object) (Place, error) {
	if place, ok := p.named(o); ok {
		return place, nil
	}
	type answer struct {
		best spot
		err  error
	}
	question := fmt.Sprint("place ", p.Target.Layer, p.Target.Layer.Position, len(p.Target.Reach), p.Target.Settings, p.Alone, p.Home.SharesFile,
		p.Home.Namespace, o.Kind, " ", o.Target.Namespace, "/", o.Target.Service)
	found := ingress.Remember(p.Site, question, func() answer {
		best, err := p.best(o)
		return answer{best, err}
	})
	if found.best.file != "" || found.err != nil {
		return Place{File: found.best.file, object: o}, found.err
	}
	file := path.Join(found.best.dir, o.Name+cmp.Or(found.best.extension, ".yaml"))
	return Place{File: file, ListIn: found.best.listIn, object: o, ownFile: true}, nil
}

// MayEdit reports whether a route in the file would reach the right clusters.
func (p Placer) MayEdit(file string) bool {
	return p.onceForAll("file "+file, func() bool { return p.mayReach(p.Target.Readers(file)) })
}

// MayChange reports whether a route that is in the file may be changed or removed.
func (p Placer) MayChange(file string) bool {
	return p.Target.MayEdit(file) || file == p.Target.Settings[FileSetting] && p.appliedApart(file)
}

func (p Placer) mayReach(clusters []*deploy.Cluster) bool {
	isOutside := func(c *deploy.Cluster) bool { return c != p.Site.Cluster && !p.Target.Reaches(c) }
	return (!p.Alone || len(clusters) <= 1) && !slices.ContainsFunc(clusters, isOutside)
}

// onceForAll works out an answer about all clusters of a write once, as each of those asks the same.
func (p Placer) onceForAll(question string, work func() bool) bool {
	return ingress.Once(p.Target, fmt.Sprint(question, p.Alone), work)
}

// Recorded returns the objects of the recorded routes file, where it is applied in a way that portctl cannot follow.
// It may return nil.
func (p Placer) Recorded() (*deploy.Cluster, error) {
	file := p.Target.Settings[FileSetting]
	if file == "" {
		return nil, nil
	}
	if clean, err := repofiles.CleanPath(file); err != nil || clean != file {
		return nil, fault.New(fault.BadFile, "a state file names %q, which is no path within the repo", file).
			WithHint("correct it in the state file")
	}
	if _, err := p.Site.Files.YAML(file); err != nil || !p.appliedApart(file) {
		return nil, err
	}
	return p.Site.Deployment.Loose(file), nil
}

// appliedApart reports whether a file may reach the cluster although it is not among the cluster's own:
// where nothing shows how that gets its objects, or where it is one of several builds that are applied by hand.
func (p Placer) appliedApart(file string) bool {
	cluster := p.Site.Cluster
	if cluster.Reads(file) {
		return false
	}
	return cluster.Deployer == deploy.None || !p.Site.Deployment.HasDeployer() && len(p.Target.Readers(file)) > 0
}

// named returns the file that a flag or a setting names, if any.
func (p Placer) named(o Object) (Place, bool) {
	file := cmp.Or(o.File, p.Target.Settings[FileSetting])
	if file == "" || p.Home.SharesFile && file == p.Home.Object.File() && p.Home.moves(o).What != "" {
		return Place{}, false
	}
	place := Place{File: file, object: o}
	if o.File != "" || !p.appliedApart(file) {
		place.ListIn = p.nearestKustomization(file)
	}
	return place, true
}

func (h Home) moves(o Object) ingress.Spot {
	if o.Target.Namespace == h.Namespace {
		return ingress.Spot{}
	}
	return h.Moves
}

func (p Placer) nearestKustomization(file string) string {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		for _, name := range Kustomizations(dir) {
			if p.Site.Cluster.Reads(name) {
				return name
			}
		}
		if dir == "." || p.Site.Files.Has(path.Join(dir, chartFile)) {
			return ""
		}
	}
}

// Kustomizations returns the paths at which a folder's kustomization can be.
func Kustomizations(dir string) []string {
	return []string{path.Join(dir, "kustomization.yaml"), path.Join(dir, "kustomization.yml"), path.Join(dir, "Kustomization")}
}

// nowhere is the refusal of an object that has no place. why says what rules out the likeliest one.
func (p Placer) nowhere(o Object, why ingress.Spot) *fault.Error {
	folder := "no folder that is deployed to that namespace"
	if cluster := p.Site.Cluster.Name; len(p.Target.Reach) > 1 {
		folder += " in cluster " + cluster + ", one of several that share this ingress's file"
	} else if len(p.Site.Deployment.Clusters) > 1 && cluster != "" {
		folder += " in cluster " + cluster + " alone"
	}
	if len(p.Site.Deployment.Unread()) > 0 {
		folder += ", among the files that it could read (`portctl ingresses` lists the others)"
	}
	what, orForAll := "route", "; or for all routes with `portctl init --routes-file PATH --namespace NS`"
	if o.Key.Port == 0 {
		what, orForAll = o.Kind, ""
	}
	return fault.New(fault.Refused, "a %s in namespace %s has no place: %s", what, o.Target.Namespace, why.What).In(why.At).
		WithDetails("portctl finds "+folder).
		WithHint("name a file that is deployed there with `portctl map --route-file PATH`%s", orForAll)
}
