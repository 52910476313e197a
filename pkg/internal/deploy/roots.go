package deploy

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/argocd"
	"portctl/pkg/internal/deploy/flux"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
)

// root is a place from which deployment may start.
type root struct {
	deployer Deployer
	evidence evidence
	// dir is its folder, and file is one that whatever else applies it would read, or "".
	dir, file string
	// start gives the installation its first objects.
	start func(*installation)
}

// evidence is why a place is taken for a root. The best comes first.
type evidence int

const (
	// bootstrapped is the path of Flux's own first Kustomization or of a FluxInstance, or an
	// Application in the values with which Argo CD is installed.
	bootstrapped evidence = iota
	// selfApplied is a folder that a Flux Kustomization in it applies.
	selfApplied
	// unapplied is a folder or file of deployers that nothing else applies.
	unapplied
	// single is a Flux Kustomization that lies with the app that it applies.
	single
)

// rootFinder lists the places from which deployment may start.
type rootFinder struct {
	*survey
	reader *manifest.Reader
	graph  *kustomize.Graph
	// probe knows only which paths exist.
	probe *flux.Flux
}

func (f *rootFinder) roots() []*root {
	roots := slices.Concat(f.syncRoots(), f.fluxRoots(), f.argoRoots(), f.k3sRoots())
	slices.SortStableFunc(roots, func(a, b *root) int {
		return cmp.Or(cmp.Compare(a.evidence, b.evidence), strings.Count(a.file, "/")-strings.Count(b.file, "/"), cmp.Compare(a.file, b.file))
	})
	return roots
}

func (f *rootFinder) read(file string) *manifest.Output {
	out := &manifest.Output{}
	f.reader.Read(file, out)
	return out
}

func (f *rootFinder) argoRoots() []*root {
	var roots []*root
	add := func(dir, file string, build func(*argocd.ArgoCD) *manifest.Output) {
		roots = append(roots, &root{ArgoCD, unapplied, dir, file, func(s *installation) { s.add(s.home, build(s.argo)) }})
	}
	for _, app := range f.applications {
		tops := f.graph.TopsOf(app.File())
		for _, top := range tops {
			add(top, kustomize.FileIn(f.reader, top), func(*argocd.ArgoCD) *manifest.Output {
				return kustomize.Build(f.reader, top, kustomize.Options{})
			})
		}
		if len(tops) == 0 {
			add(path.Dir(app.File()), app.File(), func(*argocd.ArgoCD) *manifest.Output { return f.read(app.File()) })
		}
	}
	for _, app := range f.declared {
		roots = append(roots, &root{ArgoCD, bootstrapped, path.Dir(app.File()), "", func(s *installation) {
			s.add(s.home, &manifest.Output{Objects: []*manifest.Object{app}, Files: []string{app.File()}})
		}})
	}
	for _, dir := range slices.Sorted(maps.Keys(f.applicationCharts)) {
		add(dir, f.applicationCharts[dir], func(argo *argocd.ArgoCD) *manifest.Output { return argo.BuildRootChart(dir) })
	}
	return roots
}

func (f *rootFinder) k3sRoots() []*root {
	var roots []*root
	for _, dir := range slices.Sorted(maps.Keys(f.manifestFolders)) {
		if len(f.graph.TopsOf(f.manifestFolders[dir])) > 0 {
			continue
		}
		takes := func(file string) bool {
			return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(file)) && path.Base(file)[0] != '.' && !f.reader.Files.Has(file+".skip")
		}
		roots = append(roots, &root{K3s, unapplied, dir, f.manifestFolders[dir], func(s *installation) {
			out := &manifest.Output{Folders: []manifest.Folder{{Path: dir, What: "the k3s or RKE2 manifests folder " + dir, At: fault.Position{File: dir}, Takes: takes}}}
			for _, file := range f.reader.Files.Below(dir) {
				if takes(file) {
					f.reader.Read(file, out)
				}
			}
			s.add(s.home, out)
		}})
	}
	return roots
}

// kustomizeRoots returns the kustomizations that nothing includes, but for an app that the
// kustomization above it leaves out, and a base that no overlay uses.
func (f *rootFinder) kustomizeRoots() []string {
	tops := slices.DeleteFunc(f.graph.Tops(), func(dir string) bool {
		return isSetAside(kustomize.FileIn(f.reader, dir)) || dir != "." && kustomize.FileIn(f.reader, path.Dir(dir)) != ""
	})
	overlays := slices.DeleteFunc(slices.Clone(tops), func(dir string) bool {
		return strings.Contains("/"+dir+"/", "/base/") || strings.Contains("/"+dir+"/", "/bases/")
	})
	if len(overlays) == 0 {
		return tops
	}
	return overlays
}
