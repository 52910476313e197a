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
	// extension is that of a new file, where the deployer has a say in it.
	extension string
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
		s.ruledOut = cmp.Or(s.ruledOut, p.elsewhere(s.file), p.builtTwice(home, home.ListedBy, true))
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
		spots := p.folderSpots(beside.Folder, dir, o, follows && !p.hasTwin(beside))
		for i := range spots {
			spots[i].ruledOut = cmp.Or(moves, spots[i].ruledOut)
		}
		return spots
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
		s.ruledOut = cmp.Or(moves, p.elsewhere(listing), p.builtTwice(beside, listing, follows))
		spots = append(spots, s)
		if listing == moves.At.File && !p.isComponent(listing) {
			moves = ingress.Spot{}
		}
	}
	return spots
}

// folderSpots returns a folder in which a deployer takes files without a list.
func (p Placer) folderSpots(from *manifest.Folder, dir string, o Object, follows bool) []spot {
	for _, extension := range []string{".yaml", ".yml"} {
		file := path.Join(dir, o.Name+extension)
		takes := func(f *manifest.Folder) bool {
			if _, within := manifest.Within(f.Path, file); f.Takes != nil {
				return within && f.Takes(file)
			}
			return f.Path == from.Path
		}
		if !takes(from) {
			continue
		}
		s := spot{dir: dir, extension: extension, folder: from, ruledOut: p.folderElsewhere(dir, takes)}
		if count(p.Site.Cluster.Folders(), takes) > 1 && !follows {
			s.ruledOut = cmp.Or(s.ruledOut, appliedTwice(dir))
		}
		return []spot{s}
	}
	return nil
}

// chartSpots returns the folders that are applied with a release: its chart's templates and its other sources,
// or the kustomization that names it.
func (p Placer) chartSpots(r *helm.Release, o Object) []spot {
	var spots []spot
	cluster := p.Site.Cluster
	for _, folder := range cluster.Folders() {
		if r.Object != nil && folder.AppliedBy == r.Object && folder.Takes != nil {
			spots = append(spots, p.folderSpots(folder, folder.Path, o, false)...)
		}
	}
	for _, top := range p.Site.Releases {
		if top.Keys == nil && top.Chart.Dir != "" && top.Object == r.Object && top.Name == r.Name && top.Namespace == r.Namespace {
			spots = append(spots, p.templateSpot(top))
		}
	}
	for _, chart := range cluster.Charts {
		if r.Object != nil || !slices.ContainsFunc(r.Layers, func(l helm.ValuesLayer) bool { return l.Base == chart.Entry }) {
			continue
		}
		listing := chart.Entry.Position().File
		s := spot{dir: path.Dir(listing), listIn: listing, folder: chart.Folder, ruledOut: p.elsewhere(listing)}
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

// templateSpot returns the templates of a chart in the repo, which can take a plain object.
func (p Placer) templateSpot(r helm.Release) spot {
	dir, chart := r.Chart.Dir, path.Join(r.Chart.Dir, chartFile)
	s := spot{dir: path.Join(dir, "templates"), folder: cmp.Or(r.Folder, &manifest.Folder{Path: dir, Deliver: r.Deliver})}
	installs := func(other helm.Release) bool { return other.Chart.Dir == dir && other.Keys == nil }
	lacks := func(c *deploy.Cluster) bool {
		return c == p.Site.Cluster || !slices.ContainsFunc(c.Releases(), installs)
	}
	staysWithin := func() bool {
		return p.mayReach(append(slices.DeleteFunc(slices.Clone(p.Site.Deployment.Clusters), lacks), p.Site.Cluster))
	}
	switch {
	case r.ChartFiles != nil && !r.ChartFiles.Frozen.IsZero():
		s.ruledOut = ingress.Spot{What: r.ChartFiles.Frozen.Why, At: r.ChartFiles.Frozen.At}
	case len(slices.DeleteFunc(slices.Clone(p.Site.Releases), func(other helm.Release) bool { return !installs(other) })) > 1:
		s.ruledOut = appliedTwice(chart)
	case !p.onceForAll("chart "+dir, staysWithin):
		s.ruledOut = sharedWithOthers(chart)
	}
	return s
}

// moved returns the setting that would take a new object beside another out of its namespace.
func moved(beside *manifest.Object, o Object) ingress.Spot {
	if beside.NamespaceSet.IsZero() || beside.Namespace == o.Target.Namespace {
		return ingress.Spot{}
	}
	return ingress.Spot{What: "this setting would move it to " + beside.Namespace, At: beside.NamespaceSet}
}

// elsewhere rules out a file that goes to clusters which the write is not for.
func (p Placer) elsewhere(file string) ingress.Spot {
	if p.MayEdit(file) {
		return ingress.Spot{}
	}
	return sharedWithOthers(file)
}

// folderElsewhere is that for a new file in a folder, which the folders that pass the test would take.
func (p Placer) folderElsewhere(dir string, takes func(*manifest.Folder) bool) ingress.Spot {
	lacks := func(c *deploy.Cluster) bool { return !slices.ContainsFunc(c.Folders(), takes) }
	staysWithin := func() bool { return p.mayReach(slices.DeleteFunc(slices.Clone(p.Site.Deployment.Clusters), lacks)) }
	if p.onceForAll("in "+dir, staysWithin) {
		return ingress.Spot{}
	}
	return sharedWithOthers(dir)
}

func sharedWithOthers(file string) ingress.Spot {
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

func count(folders []*manifest.Folder, test func(*manifest.Folder) bool) int {
	return len(slices.DeleteFunc(slices.Clone(folders), func(f *manifest.Folder) bool { return !test(f) }))
}
