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
	// dir is its folder, and file is one that whatever else applies it would read.
	dir, file string
	// start gives the installation its first objects.
	start func(*installation)
}

// evidence is why a place is taken for a root. The best comes first.
type evidence int

const (
	// bootstrapped is the path of Flux's own first Kustomization, or of a FluxInstance.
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

func (f *rootFinder) syncRoots() []*root {
	var roots []*root
	for _, sync := range f.fluxSyncs {
		source := manifest.ID{
			Kind: cmp.Or(sync.Get("kind").Text(), "GitRepository"), Namespace: flux.BootstrapName, Name: cmp.Or(sync.Get("name").Text(), flux.BootstrapName),
		}
		locate := func(in *flux.Flux) (string, bool) {
			return in.Locate(source, sync.Get("path").Text(), sync.Position().File)
		}
		if dir, own := locate(newCluster(f.reader, "", Flux).flux); own {
			r := f.fluxFolder(dir, "", bootstrapped)
			start := r.start
			r.start = func(s *installation) {
				locate(s.home.flux)
				if source.Kind == "GitRepository" {
					s.home.flux.SetURL(sync.Get("url").Text())
				}
				start(s)
			}
			roots = append(roots, r)
		}
	}
	return roots
}

func (f *rootFinder) fluxRoots() []*root {
	var roots []*root
	for _, ks := range f.fluxKustomizations {
		file := ks.File()
		dir, own := f.probe.PathOf(ks)
		_, appliesItself := manifest.Within(dir, file)
		_, liesWithApp := manifest.Within(path.Dir(file), dir)
		tops, named := f.graph.TopsOf(file), clusterFolder(file)
		// A kustomization that does not lead to the file keeps Flux from applying it.
		passedOver := len(tops) == 0 && kustomize.FileIn(f.reader, path.Dir(file)) != ""
		switch {
		case own && ks.Name == flux.BootstrapName && appliesItself:
			roots = append(roots, f.fluxFolder(dir, file, bootstrapped))
		case own && ks.Name == flux.BootstrapName && len(tops) == 0:
			roots = append(roots, f.fluxFile(dir, file, bootstrapped))
		case own && appliesItself && !passedOver:
			roots = append(roots, f.fluxFolder(dir, file, selfApplied))
		case len(tops) > 0:
			for _, top := range tops {
				strength := unapplied
				if liesWithApp && named == "" {
					strength = single
				}
				roots = append(roots, f.fluxFolder(top, kustomize.FileIn(f.reader, top), strength))
			}
		case !own:
		case named != "" && !passedOver && kustomize.FileIn(f.reader, named) == "":
			roots = append(roots, f.fluxFolder(named, file, unapplied))
		case liesWithApp || passedOver:
			roots = append(roots, f.fluxFile(path.Dir(file), file, single))
		default:
			roots = append(roots, f.fluxFolder(path.Dir(file), file, unapplied))
		}
	}
	return roots
}

// clusterFolder returns the clusters/NAME that a file is in, or "".
func clusterFolder(file string) string {
	folders := strings.Split(path.Dir(file), "/")
	if i := slices.Index(folders, "clusters"); i >= 0 && i+1 < len(folders) {
		return path.Join(folders[:i+2]...)
	}
	return ""
}

func (f *rootFinder) fluxFile(dir, file string, strength evidence) *root {
	return &root{Flux, strength, dir, file, func(s *installation) { s.add(s.home, f.read(file)) }}
}

func (f *rootFinder) fluxFolder(dir, file string, strength evidence) *root {
	return &root{Flux, strength, dir, file, func(s *installation) {
		out := s.home.flux.BuildRoot(dir)
		s.home.expect(out.Objects)
		kustomizations := slices.DeleteFunc(slices.Clone(out.Objects), func(o *manifest.Object) bool { return !flux.IsKustomization(o) })
		// The bootstrap source is the best evidence of which repo this is, so it is looked at first.
		if i := slices.IndexFunc(kustomizations, func(o *manifest.Object) bool { return o.Name == flux.BootstrapName }); i > 0 {
			kustomizations[0], kustomizations[i] = kustomizations[i], kustomizations[0]
		}
		for _, ks := range kustomizations {
			s.home.flux.PathOf(ks)
		}
		elsewhere := map[string]bool{}
		for _, ks := range kustomizations {
			applied, own := s.home.flux.PathOf(ks)
			if own && applied == dir {
				s.queue(s.home, ks) // It applies the folder again, with its own patches and variables.
				return
			}
			if _, below := manifest.Within(dir, applied); own && below && strength >= unapplied {
				for _, file := range f.reader.Files.Below(applied) {
					elsewhere[file] = true
				}
			}
		}
		// Flux is only assumed to read the whole folder, and would not apply a part of it twice.
		out.Objects = slices.DeleteFunc(out.Objects, func(o *manifest.Object) bool { return elsewhere[o.File()] })
		s.add(s.home, out)
	}}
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
