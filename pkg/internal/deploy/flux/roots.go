package flux

import (
	"cmp"
	"path"
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// Notices reports whether a file may hold a Kustomization, or the settings that Flux is installed with.
func (d *Deployer) Notices(file deploy.File) bool {
	if file.Chart != "" {
		return false
	}
	holdsAppliers := holdsAppliers(file)
	if holdsAppliers || file.Has("HelmRelease") {
		d.reader.ParseIfHolds(file.Path, "Kustomization", "HelmRelease")
	}
	return holdsAppliers || holdsSync(file)
}

func holdsAppliers(file deploy.File) bool {
	return (file.Has("kustomize.toolkit.fluxcd.io/v") || file.Has("kind: ArtifactGenerator") || file.Has("kind: ResourceSet")) &&
		!kustomize.IsOwn(file)
}

func holdsSync(file deploy.File) bool {
	return file.Has("FluxInstance") || file.Has("instance:") && file.Has("  sync:")
}

// Roots returns the folders that Flux is installed with, and those that its Kustomizations suggest.
func (d *Deployer) Roots(files []deploy.File) ([]*deploy.Root, []manifest.Unread) {
	var roots []*deploy.Root
	var written manifest.Output
	for _, file := range files {
		if holdsSync(file) {
			for _, doc := range d.reader.Settings(file.Path, "FluxInstance", "HelmRelease") {
				roots = append(roots, d.syncRoots(Sync(doc))...)
			}
		}
		if holdsAppliers(file) {
			d.reader.Read(file.Path, &written)
		}
	}
	// The probe knows only which paths exist.
	probe := newView(d.reader, &deploy.Cluster{})
	var kustomizations []*manifest.Object
	for _, o := range written.Objects {
		switch {
		case o.Kind == "ArtifactGenerator":
			probe.expect([]*manifest.Object{o})
		case isResourceSet(o):
			roots = append(roots, d.resourceSetRoot(o.File()))
		case !IsKustomization(o):
		case o.Doc() == nil:
			written.Unread = append(written.Unread, manifest.UnreadFor(o.File(), o.Err()))
		case o.Doc().Get("spec", "sourceRef") != nil:
			kustomizations = append(kustomizations, o)
		}
	}
	for _, ks := range kustomizations {
		probe.PathOf(ks)
	}
	for _, ks := range kustomizations {
		roots = append(roots, d.rootsOf(ks, probe.Flux)...)
	}
	return roots, written.Unread
}

// syncRoots returns the root that the sync settings of a FluxInstance name, if it is in this repo.
func (d *Deployer) syncRoots(sync *yamledit.Node) []*deploy.Root {
	if sync.Get("path") == nil {
		return nil
	}
	source := manifest.ID{
		Kind:      cmp.Or(sync.Get("kind").Text(), "GitRepository"),
		Namespace: BootstrapName,
		Name:      cmp.Or(sync.Get("name").Text(), BootstrapName),
	}
	locate := func(in *view) (string, bool) { return in.Locate(source, sync.Get("path").Text(), sync.Position().File) }
	dir, own := locate(newView(d.reader, &deploy.Cluster{}))
	if !own {
		return nil
	}
	r := d.folderRoot(dir, "", deploy.Bootstrapped)
	r.Settings = sync.Position().File
	start := r.Start
	r.Start = func(home *deploy.Cluster) (*manifest.Output, *manifest.Object) {
		locate(d.in(home))
		if source.Kind == "GitRepository" {
			d.in(home).SetURL(sync.Get("url").Text())
		}
		return start(home)
	}
	return []*deploy.Root{r}
}

// rootsOf returns the places from which a Kustomization may be applied.
func (d *Deployer) rootsOf(ks *manifest.Object, probe *Flux) (roots []*deploy.Root) {
	file := ks.File()
	dir, own := probe.PathOf(ks)
	_, appliesItself := manifest.Within(dir, file)
	_, liesWithApp := manifest.Within(path.Dir(file), dir)
	tops, named := d.graph.TopsOf(file), deploy.ClusterFolder(file)
	// A kustomization that does not lead to the file keeps Flux from applying it.
	passedOver := len(tops) == 0 && kustomize.FileIn(d.reader, path.Dir(file)) != ""
	switch {
	case own && ks.Name == BootstrapName && appliesItself:
		roots = append(roots, d.folderRoot(dir, file, deploy.Bootstrapped))
	case own && ks.Name == BootstrapName && len(tops) == 0:
		roots = append(roots, d.fileRoot(dir, file, deploy.Bootstrapped))
	case own && appliesItself && !passedOver:
		roots = append(roots, d.folderRoot(dir, file, deploy.SelfApplied))
	case len(tops) > 0:
		evidence := deploy.Unapplied
		if liesWithApp && named == "" {
			evidence = deploy.Single
		}
		for _, top := range tops {
			roots = append(roots, d.folderRoot(top, kustomize.FileIn(d.reader, top), evidence))
		}
	case !own:
	case named != "" && !passedOver && kustomize.FileIn(d.reader, named) == "":
		roots = append(roots, d.folderRoot(named, file, deploy.Unapplied))
	case liesWithApp || passedOver:
		roots = append(roots, d.fileRoot(path.Dir(file), file, deploy.Single))
	default:
		roots = append(roots, d.folderRoot(path.Dir(file), file, deploy.Unapplied))
	}
	for _, r := range roots {
		r.Completes = func(c *deploy.Cluster) bool { return dependsOn(c, ks.Name) }
	}
	return roots
}

// dependsOn reports whether a Kustomization of the cluster depends on one of that name.
func dependsOn(c *deploy.Cluster, name string) bool {
	return slices.ContainsFunc(c.Objects("Kustomization"), func(ks *manifest.Object) bool {
		return slices.ContainsFunc(ks.Doc().Get("spec", "dependsOn").Items(), func(ref *yamledit.Node) bool {
			return ref.Get("name").Text() == name
		})
	})
}

// resourceSetRoot returns the root for a ResourceSet that may be applied by hand.
func (d *Deployer) resourceSetRoot(file string) *deploy.Root {
	r := d.fileRoot(path.Dir(file), file, deploy.Single)
	if tops := d.graph.TopsOf(file); len(tops) > 0 {
		r = d.folderRoot(tops[0], kustomize.FileIn(d.reader, tops[0]), deploy.Single)
	}
	r.Unproven = false
	return r
}

func newRoot(dir, file string, evidence deploy.Evidence) *deploy.Root {
	// A folder whose Kustomizations all read other repos shows nothing about this one.
	return &deploy.Root{Tool: deploy.Flux, Evidence: evidence, Dir: dir, File: file, Unproven: evidence != deploy.Bootstrapped}
}

func (d *Deployer) fileRoot(dir, file string, evidence deploy.Evidence) *deploy.Root {
	r := newRoot(dir, file, evidence)
	r.Start = func(*deploy.Cluster) (*manifest.Output, *manifest.Object) { return d.reader.ReadFile(file), nil }
	return r
}

func (d *Deployer) folderRoot(dir, file string, evidence deploy.Evidence) *deploy.Root {
	r := newRoot(dir, file, evidence)
	r.Start = func(home *deploy.Cluster) (*manifest.Output, *manifest.Object) { return d.in(home).start(r) }
	return r
}

// start returns what Flux applies from a root's folder, or else the Kustomization in it that applies it.
func (v *view) start(r *deploy.Root) (*manifest.Output, *manifest.Object) {
	out := v.deliver(nil, v.BuildRoot(r.Dir))
	v.expect(out.Objects)
	kustomizations := slices.DeleteFunc(slices.Clone(out.Objects), func(o *manifest.Object) bool { return !IsKustomization(o) })
	// The bootstrap source is the best evidence of which repo this is, so it is looked at first.
	if i := slices.IndexFunc(kustomizations, func(o *manifest.Object) bool { return o.Name == BootstrapName }); i > 0 {
		kustomizations[0], kustomizations[i] = kustomizations[i], kustomizations[0]
	}
	for _, ks := range kustomizations {
		v.PathOf(ks)
	}
	elsewhere := map[string]bool{}
	for _, ks := range kustomizations {
		applied, own := v.PathOf(ks)
		if own && applied == r.Dir {
			return nil, ks // It applies the folder again, with its own patches and variables.
		}
		if _, below := manifest.Within(r.Dir, applied); own && below && r.Evidence >= deploy.Unapplied {
			for _, file := range v.reader.Files.Below(applied) {
				elsewhere[file] = true
			}
		}
	}
	// Flux is only assumed to read the whole folder, and would not apply a part of it twice.
	out.Objects = slices.DeleteFunc(out.Objects, func(o *manifest.Object) bool { return elsewhere[o.File()] })
	return out, nil
}
