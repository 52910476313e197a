package deploy

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/flux"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
)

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
