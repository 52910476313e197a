package argocd

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

// Releases reads each source of the cluster's Applications that may be a chart.
func (d *Deployer) Releases(in *deploy.Cluster) []helm.Release {
	type folderID struct {
		app *manifest.Object
		dir string
	}
	folders := map[folderID]*manifest.Folder{}
	for _, folder := range in.Folders() {
		folders[folderID{folder.AppliedBy, folder.Path}] = folder
	}
	all := make([]helm.Release, 0, len(in.Apps))
	for _, app := range slices.Concat(in.Apps, looseApps(in)) {
		first := len(all)
		for _, source := range app.Sources {
			isBuilt := source.Local && (d.builder(source) == byKustomize || !slices.Contains(askedBuilders(source.Node), byHelm))
			plain := isBuilt && !source.IsChart
			onlyRef := source.Node.Get("ref") != nil && source.Node.Get("path") == nil && source.Node.Get("chart") == nil
			if !plain && !onlyRef {
				r := d.release(app, source)
				r.Folder = folders[folderID{app.Object, source.Dir}]
				all = append(all, r)
			}
		}
		nameTwins(all[first:])
	}
	return all
}

// nameTwins tells apart the releases of one chart in one Application, by their release names.
func nameTwins(releases []helm.Release) {
	for i, r := range releases {
		if slices.ContainsFunc(releases, func(o helm.Release) bool { return o.Chart.Name == r.Chart.Name && o.Name != r.Name }) {
			releases[i].ID.Name, r.Layers[len(r.Layers)-1].ID.Name = r.Name, r.Name
		}
	}
}

// looseApps returns the Applications, and the templates of ApplicationSets, of files that nothing is known to deploy.
func looseApps(in *deploy.Cluster) []deploy.App {
	if in.Deployer != deploy.None {
		return nil
	}
	var apps []deploy.App
	for _, o := range slices.Concat(in.Objects("Application"), in.Objects("ApplicationSet")) {
		if o.Group != "argoproj.io" {
			continue
		}
		spec := appSpec(o.Doc())
		app := deploy.App{Object: o, Namespace: spec.Get("destination", "namespace").Text()}
		for _, source := range sourcesOf(spec) {
			app.Sources = append(app.Sources, deploy.AppSource{Node: source})
		}
		apps = append(apps, app)
	}
	return apps
}

func appSpec(doc *yamledit.Node) *yamledit.Node {
	return cmp.Or(doc.Get("spec", "template", "spec"), doc.Get("spec"))
}

func (d *Deployer) release(app deploy.App, source deploy.AppSource) helm.Release {
	n, settings := source.Node, source.Node.Get("helm")
	r := helm.Release{ID: app.Object.ID, Object: app.Object, Name: cmp.Or(settings.Get("releaseName").Text(), app.Object.Name)}
	r.Namespace = cmp.Or(settings.Get("namespace").Text(), app.Namespace)
	r.ID.Namespace = cmp.Or(r.Namespace, r.ID.Namespace)
	repo := n.Get("repoURL").Text()
	r.Chart = helm.Chart{Name: n.Get("chart").Text(), Version: n.Get("targetRevision").Text(), Repository: repo}
	switch dir := n.Get("path").Text(); {
	case r.Chart.Name != "":
	case strings.HasPrefix(repo, "oci://") || dir == "":
		r.Chart.Name = repo
	default:
		r.Chart.Origin, r.Chart.Name = helm.Folder, dir
	}
	if source.Local {
		r.UseFolder(d.reader.Files, source.Dir)
	}
	r.ServerSide.Hint = "add ServerSideApply=true to syncPolicy.syncOptions"
	for _, file := range d.valueFiles(app, source) {
		if file.name == "" || d.reader.Files.Has(file.name) || !helm.IsTrue(settings.Get("ignoreMissingValueFiles")) {
			r.AddFile(d.reader.Files, file.name, "helm.valueFiles entry "+file.entry.Text(), file.entry.Position())
		} else if file.entry.Text() != file.entry.Written().Text() && !strings.ContainsAny(file.name, "*?[") {
			// A template names it for this application.
			r.OptionalFiles = append(r.OptionalFiles, file.name)
		}
	}
	addInline(&r, source)
	addPatches(&r, source)
	deliverRelease(&r, app, source)
	for _, list := range []string{"parameters", "fileParameters"} {
		for _, parameter := range settings.Get(list).Items() {
			name, value := parameter.Get("name").Text(), parameter.Get("value")
			if value != nil && !helm.IsTrue(parameter.Get("forceString")) {
				value = helm.Typed(value)
			}
			r.Set(name, value, parameter, helm.Setting{What: "helm." + list + " entry " + name, Deliberate: true})
		}
	}
	return r
}

// addInline adds the values in the source itself, and in the files over it. valuesObject replaces the values string whole.
func addInline(r *helm.Release, source deploy.AppSource) {
	object, text := source.Node.Get("helm", "valuesObject"), source.Node.Get("helm", "values")
	if object.Kind() != yamledit.Map && text != nil {
		holder := source.Node.Written()
		for _, override := range source.Overrides {
			if override.Get("helm", "values") != nil {
				holder = override
			}
		}
		l := helm.LayerIn(holder, "helm", "values").InString()
		l.Defines = true
		r.Add(l, r.Embedded(text))
		return
	}
	r.Ignored, _, _ = manifest.Embedded(text) // Argo CD does not parse it
	l := helm.LayerIn(source.Node.Written(), "helm", "valuesObject")
	l.Defines = true
	r.Add(l, object)
	for _, override := range source.Overrides {
		if override.Get("helm", "valuesObject") != nil {
			r.Layers = append(r.Layers, helm.LayerIn(override, "helm", "valuesObject"))
		}
	}
}

// addPatches adds the layers of the merge patches that give an Application's only source values.
func addPatches(r *helm.Release, source deploy.AppSource) {
	if r.Object.Doc().Get("spec", "source") != source.Node || source.Node.Get("helm", "values") != nil {
		return
	}
	r.PatchAt = []string{"spec", "source", "helm", "valuesObject"}
	for _, l := range r.Object.Layers() {
		if l.Role == manifest.MergePatch && l.Root.Get(r.PatchAt...) != nil {
			r.Layers = append(r.Layers, helm.LayerIn(l.Root, r.PatchAt...))
		}
	}
}
