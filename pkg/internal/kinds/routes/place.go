// Package routes is what the kinds have in common whose mappings need an object in the target's
// namespace: it finds a file for such a route, and keeps the kustomization that lists it in step.
package routes

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
)

// The settings of kinds that write routes.
const (
	FileSetting      = "routesFile"
	PlacementSetting = "routePlacement"
)

// Settings returns them as `init` takes them.
func Settings() []ingress.Setting {
	return []ingress.Setting{{
		Key: FileSetting, Flag: "routes-file", Usage: "the `PATH` that all new routes go to", Parse: repofiles.CleanYAMLPath,
		NewFile:     "# TCPRoutes and UDPRoutes, written by portctl. Apply this file without overriding namespaces.\n",
		NewFileNote: "add it to a kustomization that sets no namespace",
	}, {
		Key: PlacementSetting, Flag: "route-placement", Usage: "`target` puts every new route in its target's folder",
		Parse: func(text string) (string, error) {
			if text != "target" {
				return "", fault.New(fault.Usage, "there is no such placement").WithHint("use target, or '' to let portctl choose")
			}
			return text, nil
		},
	}}
}

// Place is a file for a route.
type Place struct {
	File string
	// ListIn is the kustomization that has yet to list the file, or empty.
	ListIn string
}

// Placer finds files for the routes of one ingress in one cluster.
type Placer struct {
	Site   *ingress.Site
	Target ingress.Target
	// Alone says that the route differs from cluster to cluster, so its file must be this cluster's alone.
	Alone bool
}

// MayEdit reports whether a route in the file would reach the right clusters.
func (p Placer) MayEdit(file string) bool {
	return p.Target.MayEdit(file) && (!p.Alone || len(p.Target.Readers(file)) <= 1)
}

// Recorded returns the objects of the recorded routes file, where the cluster is not known to get them. It may return nil.
func (p Placer) Recorded() (*deploy.Cluster, error) {
	file, cluster := p.Target.Settings[FileSetting], p.Site.Cluster
	if file == "" {
		return nil, nil
	}
	if clean, err := repofiles.CleanPath(file); err != nil || clean != file {
		return nil, fault.New(fault.BadFile, "a state file names %q, which is no path within the repo", file).WithHint("correct it in the state file")
	}
	if _, err := p.Site.Files.YAML(file); err != nil || cluster.Reads(file) || cluster.Deployer != deploy.None && cluster.Deployer != deploy.Kustomize {
		return nil, err
	}
	return p.Site.Deployment.Loose(file), nil
}

// Named returns the file that a flag or a setting names, if any.
func (p Placer) Named(m ingress.Mapping) (Place, bool) {
	file := cmp.Or(m.Route.File, p.Target.Settings[FileSetting])
	place := Place{File: file}
	// Where the repo shows no deployer, a recorded file is deployed in some way that portctl cannot see.
	if file != "" && !p.Site.Cluster.Reads(file) && (m.Route.File != "" || p.Site.Deployment.HasDeployer()) {
		place.ListIn = p.nearestKustomization(file)
	}
	return place, file != ""
}

func (p Placer) nearestKustomization(file string) string {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		for _, name := range Kustomizations(dir) {
			if p.Site.Cluster.Reads(name) {
				return name
			}
		}
		if dir == "." {
			return ""
		}
	}
}

// Kustomizations returns the paths at which a folder's kustomization can be.
func Kustomizations(dir string) []string {
	return []string{path.Join(dir, "kustomization.yaml"), path.Join(dir, "kustomization.yml"), path.Join(dir, "Kustomization")}
}

// BesideTarget returns a new file in the folder of the target's app, or false where the repo shows no such folder.
func (p Placer) BesideTarget(t ports.Target, name string) (Place, bool) {
	if p.Site.Cluster.Deployer == deploy.None {
		return Place{}, false
	}
	var best *manifest.Object
	for _, o := range p.Site.Cluster.In(t.Namespace) {
		if (best == nil || better(o, best, t.Service)) && p.takesNeighbour(o) {
			best = o
		}
	}
	if best == nil {
		return Place{}, false
	}
	return p.Beside(best, name), true
}

// takesNeighbour reports whether a route beside the object would reach the right clusters, and only one namespace of each.
// A component or a base may be built several times, in a namespace each.
func (p Placer) takesNeighbour(o *manifest.Object) bool {
	return p.MayEdit(cmp.Or(o.ListedBy, o.File())) && repofiles.IsYAML(o.File()) &&
		!slices.ContainsFunc(p.Site.Cluster.Objects(o.Kind), func(other *manifest.Object) bool {
			return other.File() == o.File() && other.Namespace != o.Namespace && !other.NamespaceSet.IsZero()
		})
}

// Beside returns a new file that is deployed as the object is.
func (p Placer) Beside(o *manifest.Object, name string) Place {
	dir := path.Dir(o.File())
	if listing := path.Dir(o.ListedBy); o.ListedBy != "" && listing != "." && !strings.HasPrefix(dir+"/", listing+"/") {
		dir = listing
	}
	file := path.Join(dir, name+".yaml")
	if p.Site.Files.Has(file) && p.Site.Cluster.Reads(file) {
		return Place{File: file}
	}
	return Place{File: file, ListIn: o.ListedBy}
}

// BesideLayer returns a new file in the folder of the layer that a write goes to, or false where other clusters would get that.
func (p Placer) BesideLayer(name string) (Place, bool) {
	place, _ := p.Named(ingress.Mapping{Route: fault.Position{File: path.Join(path.Dir(p.Target.Layer.File), name+".yaml")}})
	return place, p.MayEdit(cmp.Or(place.ListIn, place.File))
}

// better reports whether a is more likely than b to lie in the folder of the Service's app.
func better(a, b *manifest.Object, service string) bool {
	return cmp.Or(
		cmp.Compare(likeness(a, service), likeness(b, service)),
		cmp.Compare(strings.Count(b.File(), "/"), strings.Count(a.File(), "/")),
		cmp.Compare(b.File(), a.File()),
	) > 0
}

func likeness(o *manifest.Object, service string) int {
	// Charts name their Services after the release, as in forgejo-ssh.
	prefixOf := func(name string) int {
		if service == name || strings.HasPrefix(service, name+"-") {
			return len(name)
		}
		return 0
	}
	switch {
	case o.Kind == "Service" && o.Name == service:
		return 1000
	// These lie among others of their sort, one folder above the app.
	case slices.Contains([]string{"Kustomization", "Application", "ApplicationSet"}, o.Kind):
		return -1
	}
	score := 2 * prefixOf(o.Name)
	for _, folder := range strings.Split(path.Dir(o.File()), "/") {
		if folder != o.Namespace {
			score = max(score, prefixOf(folder))
		}
	}
	return score
}

// Nowhere is the refusal of a route that has no place. why says what rules out the usual one.
func (p Placer) Nowhere(namespace string, why ingress.Spot) *fault.Error {
	folder := "no folder that is deployed to that namespace"
	if cluster := p.Site.Cluster.Name; len(p.Target.Reach) > 1 {
		folder += " in cluster " + cluster + ", one of several that share this ingress's file"
	} else if len(p.Site.Deployment.Clusters) > 1 && cluster != "" {
		folder += " in cluster " + cluster + " alone"
	}
	if len(p.Site.Deployment.Unread()) > 0 {
		folder += ", among the files that it could read (`portctl ingresses` lists the others)"
	}
	return fault.New(fault.Refused, "a route in namespace %s would not stay there: %s", namespace, why.What).In(why.At).
		WithHint("portctl finds %s; name a file that is with --route-file PATH, or record one "+
			"for all routes: `portctl init --routes-file PATH --namespace NS`, with PATH in a kustomization that sets no namespace", folder)
}
