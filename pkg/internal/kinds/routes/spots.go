package routes

import (
	"bytes"
	"cmp"
	"encoding/json"
	"path"
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/repofiles"
)

const chartFile = "Chart.yaml"

// spot is a folder in which a new file might go, or a file that might take a new object.
type spot struct {
	dir, listIn, file string
	// folder is the one from which its deployer starts. It is nil where the repo shows none.
	folder *manifest.Folder
	// ruledOut says why the object would end up in the wrong place, or in several.
	ruledOut ingress.Spot
	// telling marks a spot at which the user would expect the object.
	telling bool
}

func (p Placer) spotsBeside(n neighbour, o Object) []spot {
	if n.release == nil {
		return p.objectSpots(n.object, o, n.likeness == isTarget)
	}
	spots := p.chartSpots(n.release, o)
	// An object that deploys folders lies among others of its sort, and not with its app.
	if installer := n.release.Object; installer != nil && n.release.Delivery().Limits == nil {
		spots = append(p.objectSpots(installer, o, false), spots...)
	}
	return spots
}

// homeSpots returns the ingress's own file, its chart's folder, its object's, and that of the layer that takes the port.
func (p Placer) homeSpots(o Object) []spot {
	var spots []spot
	home, unknown := p.Home.Object, p.Site.Cluster.Deployer == deploy.None
	if home != nil && !home.Templated && (p.Home.SharesFile || unknown) && p.takesDocuments(home.File()) {
		s := spot{file: home.File(), folder: home.Folder, ruledOut: cmp.Or(p.Home.moves(o), moved(home, o))}
		s.ruledOut = cmp.Or(s.ruledOut, p.elsewhere(p.Target.Readers(s.file), s.file), p.builtTwice(home, home.ListedBy, true))
		spots = append(spots, s)
	}
	if p.Home.Release != nil {
		spots = append(spots, p.chartSpots(p.Home.Release, o)...)
	}
	if home == nil || unknown {
		return spots
	}
	for _, s := range p.objectSpots(home, o, true) {
		if home.NamespaceSet.IsZero() {
			s.ruledOut = cmp.Or(p.Home.moves(o), s.ruledOut)
		}
		spots = append(spots, s)
	}
	if by := home.AppliedBy; by != nil && by.File() == p.Target.Layer.File {
		spots = append(spots, p.objectSpots(by, o, true)...)
	}
	return spots
}

func (p Placer) takesDocuments(file string) bool {
	data, _ := p.Site.Files.Read(file) // the object was read from it
	return repofiles.IsYAML(file) && !json.Valid(bytes.TrimPrefix(data, []byte("\ufeff")))
}

// objectSpots returns the folder of an object, and then that of each kustomization that it passes through.
// follows says that the new object may be applied as often as this one is.
func (p Placer) objectSpots(beside *manifest.Object, o Object, follows bool) []spot {
	cluster := p.Site.Cluster
	if beside.Templated || beside.Folder == nil || !slices.Contains(cluster.Folders(), beside.Folder) {
		return nil
	}
	dir, moves := path.Dir(beside.File()), moved(beside, o)
	if len(beside.Via) == 0 || beside.ListedBy == "" {
		return p.folderSpots(beside, dir, o, follows)
	}
	var spots []spot
	for _, listing := range beside.Via {
		// A component changes the objects of the kustomization that includes it, which then pass through it.
		if listing != beside.ListedBy && p.isComponent(listing) {
			continue
		}
		s := spot{dir: path.Dir(listing), listIn: listing, folder: beside.Folder}
		if _, within := manifest.Within(s.dir, dir); within && listing == beside.ListedBy {
			s.dir = dir
		}
		s.ruledOut = cmp.Or(moves, p.elsewhere(p.Target.Readers(listing), listing), p.builtTwice(beside, listing, follows))
		spots = append(spots, s)
		if listing == moves.At.File && !p.isComponent(listing) {
			moves = ingress.Spot{}
		}
	}
	return spots
}

// folderSpots returns the folder of an object whose deployer takes all files there.
func (p Placer) folderSpots(beside *manifest.Object, dir string, o Object, follows bool) []spot {
	file := path.Join(dir, o.Name+".yaml")
	takes := func(f *manifest.Folder) bool {
		if _, within := manifest.Within(f.Path, file); f.Takes != nil {
			return within && f.Takes(file)
		}
		return f.Path == beside.Folder.Path
	}
	if !takes(beside.Folder) {
		return nil
	}
	s := spot{dir: dir, folder: beside.Folder, ruledOut: cmp.Or(moved(beside, o), p.elsewhere(p.clustersWith(takes), beside.File()))}
	if count(p.Site.Cluster.Folders(), takes) > 1 && (!follows || p.hasTwin(beside)) {
		s.ruledOut = cmp.Or(s.ruledOut, appliedTwice(beside.File()))
	}
	return []spot{s}
}

// chartSpots returns the templates of a chart that a deployer is pointed at, or the kustomization that names a chart.
func (p Placer) chartSpots(r *helm.Release, o Object) []spot {
	var spots []spot
	cluster := p.Site.Cluster
	for _, folder := range cluster.Folders() {
		chart := path.Join(folder.Path, chartFile)
		if r.Object == nil || folder.AppliedBy != r.Object || folder.Takes != nil || !p.Site.Files.Has(chart) || r.ChartFiles == nil {
			continue
		}
		same := func(f *manifest.Folder) bool { return f.Path == folder.Path }
		s := spot{dir: path.Join(folder.Path, "templates"), folder: folder, ruledOut: p.elsewhere(p.clustersWith(same), chart)}
		if count(cluster.Folders(), same) > 1 {
			s.ruledOut = cmp.Or(s.ruledOut, appliedTwice(chart))
		}
		if r.ChartFiles.Frozen.IsZero() {
			spots = append(spots, s)
		}
	}
	for _, chart := range cluster.Charts {
		if r.Object != nil || !slices.ContainsFunc(r.Layers, func(l helm.ValuesLayer) bool { return l.Base == chart.Entry }) {
			continue
		}
		listing := chart.Entry.Position().File
		s := spot{dir: path.Dir(listing), listIn: listing, folder: chart.Folder, ruledOut: p.elsewhere(p.Target.Readers(listing), listing)}
		doc, _ := p.Site.Files.Values(listing) // the release was read from it
		if set := doc.Get("namespace"); set.Text() != "" && chart.Namespace != o.Target.Namespace {
			s.ruledOut = ingress.Spot{What: "this setting would move it to " + chart.Namespace, At: set.Position()}
		} else if cluster.Builds(listing) > 1 {
			s.ruledOut = cmp.Or(s.ruledOut, appliedTwice(listing))
		}
		spots = append(spots, s)
	}
	return spots
}

// moved returns the setting that would take a new object beside another out of its namespace.
func moved(beside *manifest.Object, o Object) ingress.Spot {
	if beside.NamespaceSet.IsZero() || beside.Namespace == o.Target.Namespace {
		return ingress.Spot{}
	}
	return ingress.Spot{What: "this setting would move it to " + beside.Namespace, At: beside.NamespaceSet}
}

// elsewhere rules out a file that goes to clusters which the write is not for.
func (p Placer) elsewhere(readers []*deploy.Cluster, file string) ingress.Spot {
	if p.mayReach(readers) {
		return ingress.Spot{}
	}
	return ingress.Spot{What: "this goes to other clusters too, or gives each another name", At: fault.Position{File: file}}
}

// builtTwice rules out a component or a base that several apps of the cluster include.
func (p Placer) builtTwice(beside *manifest.Object, listing string, follows bool) ingress.Spot {
	if p.Site.Cluster.Builds(listing) <= 1 || follows && !p.hasTwin(beside) {
		return ingress.Spot{}
	}
	return appliedTwice(listing)
}

func appliedTwice(file string) ingress.Spot {
	return ingress.Spot{What: "the cluster applies this more than once", At: fault.Position{File: file}}
}

// hasTwin reports whether the cluster gets the object's document again, under another name or namespace.
func (p Placer) hasTwin(o *manifest.Object) bool {
	return slices.ContainsFunc(p.Site.Cluster.Objects(o.Kind), func(other *manifest.Object) bool {
		return other != o && other.File() == o.File() && Written(other) == Written(o)
	})
}

func (p Placer) isComponent(listing string) bool {
	doc, _ := p.Site.Files.Values(listing) // the cluster was built from it
	return doc.Get("kind").Text() == "Component"
}

func (p Placer) clustersWith(test func(*manifest.Folder) bool) []*deploy.Cluster {
	return slices.DeleteFunc(slices.Clone(p.Site.Deployment.Clusters), func(c *deploy.Cluster) bool {
		return !slices.ContainsFunc(c.Folders(), test)
	})
}

func count(folders []*manifest.Folder, test func(*manifest.Folder) bool) int {
	return len(slices.DeleteFunc(slices.Clone(folders), func(f *manifest.Folder) bool { return !test(f) }))
}
