package fleet

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/yamledit"
)

// options are a fleet.yaml, and then the customization for the cluster if there is one.
type options []*yamledit.Node

// text returns the last value that is set.
func (o options) text(keys ...string) (value string) {
	for _, layer := range o {
		value = cmp.Or(layer.Get(keys...).Text(), value)
	}
	return value
}

// bundle returns what Fleet makes of a folder for a target. repo is the GitRepo's spec, or nil.
func (d *Deployer) bundle(dir string, to target, repo *yamledit.Node) *manifest.Output {
	out := &manifest.Output{}
	folder := &manifest.Folder{Path: dir, What: "the Fleet bundle " + dir, At: fault.Position{File: dir}}
	settings := d.options(dir, to, out)
	if len(settings) > 0 {
		folder.At = settings[0].Position()
	}
	forced := cmp.Or(repo.Get("targetNamespace").Text(), settings.text("namespace"))
	namespace := cmp.Or(forced, settings.text("defaultNamespace"), "default")
	folder.Namespace = namespace
	isChart := settings.text("helm", "chart")+settings.text("helm", "repo") != "" || d.reader.Files.Has(path.Join(dir, "Chart.yaml"))
	built := d.reader.Files.Resolve(path.Join(dir, settings.text("kustomize", "dir")))
	switch {
	case kustomize.FileIn(d.reader, built) != "":
		out.Append(kustomize.Build(d.reader, built, kustomize.Options{}))
	case !isChart:
		folder.Takes = func(file string) bool { return d.takes(dir, file) }
		d.readFiles(dir, settings, out)
	}
	for _, o := range out.Objects {
		if o.Namespace == "" && !kustomize.IsClusterScoped(o) {
			o.Rename(namespace, o.Name)
		}
	}
	folder.Deliver = deliver(folder)
	if isChart {
		release := d.release(dir, namespace, settings)
		release.Folder, release.Deliver = folder, folder.Deliver
		d.FolderReleases[folder] = release
	}
	out.SetFolder(folder)
	return out
}

// options returns a folder's settings with the first customization that is for the target.
func (d *Deployer) options(dir string, to target, out *manifest.Output) options {
	file := path.Join(dir, "fleet.yaml")
	if !d.reader.Files.Has(file) {
		file = path.Join(dir, "fleet.yml")
	}
	if !d.reader.Files.Has(file) {
		return nil
	}
	out.Files = append(out.Files, file)
	settings, err := d.reader.Files.Values(file)
	if err != nil {
		out.Unread = append(out.Unread, manifest.UnreadFor(file, err))
		return nil
	}
	for _, customization := range settings.Get("targetCustomizations").Items() {
		matches, known := to.matches(customization)
		if matches {
			return options{settings, customization}
		}
		if !known && d.speaksOfExposure(dir) {
			u := manifest.UnreadAt(customization.Position(), "the repo does not show which clusters get its targetCustomizations, so those were left out")
			u.Doubt = true
			out.Unread = append(out.Unread, u)
		}
	}
	return options{settings}
}

func (d *Deployer) speaksOfExposure(dir string) bool {
	type speaksOf string
	return fromFiles(d, speaksOf(dir), func(d *Deployer) bool { return d.reader.SpeaksOfExposure(d.reader.Files.Below(dir)) })
}

// takes reports whether a file is among the plain manifests of the bundle in dir, before its overlays.
func (d *Deployer) takes(dir, file string) bool {
	name, _ := manifest.Within(dir, file)
	for inner := path.Dir(file); inner != dir && inner != "."; inner = path.Dir(inner) {
		if d.reader.Files.Has(path.Join(inner, "fleet.yaml")) {
			return false
		}
	}
	return isManifest(name) && !strings.HasPrefix(name, "overlays/")
}

func isManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name)) && !isSettings(name) && !strings.Contains("/"+name, "/.")
}

// readFiles adds a bundle's plain manifests.
func (d *Deployer) readFiles(dir string, settings options, out *manifest.Output) {
	var overlays []string
	for _, layer := range settings {
		for _, overlay := range layer.Get("yaml", "overlays").Items() {
			overlays = append(overlays, overlay.Text())
		}
	}
	type manifestsOf struct{ dir, overlays string }
	key := manifestsOf{dir, strings.Join(overlays, "\x00")}
	for _, m := range fromFiles(d, key, func(d *Deployer) []namedFile { return d.manifests(dir, overlays) }) {
		if strings.Contains(path.Base(m.name), "_patch.") {
			out.Skip(fault.Position{File: m.file}, "it is a patch of a Fleet overlay, which portctl does not apply")
		} else if d.reader.Files.Has(m.file) {
			d.reader.Read(m.file, out)
		}
	}
}

// namedFile is a file of the repo, with its name in a bundle.
type namedFile struct{ name, file string }

// manifests returns those of a bundle, in order. A file of an overlay replaces the one of its name.
func (d *Deployer) manifests(dir string, overlays []string) (all []namedFile) {
	files := map[string]string{}
	add := func(top string, takes func(file, name string) bool) {
		for _, file := range d.reader.Files.WithLinks(top) {
			if name, _ := manifest.Within(top, file); takes(file, name) {
				files[name] = d.reader.Files.Resolve(file)
			}
		}
	}
	add(dir, func(file, _ string) bool { return d.takes(dir, file) })
	for _, overlay := range overlays {
		add(d.reader.Files.Resolve(path.Join(dir, "overlays", overlay)), func(_, name string) bool { return isManifest(name) })
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		all = append(all, namedFile{name, files[name]})
	}
	return all
}

// release returns that of a bundle's chart. In each layer of options, the values files beat the values.
func (d *Deployer) release(dir, namespace string, settings options) helm.Release {
	files, chart, repo := d.reader.Files, settings.text("helm", "chart"), settings.text("helm", "repo")
	r := helm.Release{Name: cmp.Or(settings.text("helm", "releaseName"), path.Base(dir)), Namespace: namespace}
	r.ID = manifest.ID{Kind: "Bundle", Namespace: namespace, Name: r.Name}
	r.Chart = helm.Chart{Name: cmp.Or(chart, repo), Repository: repo, Version: settings.text("helm", "version")}
	if strings.HasPrefix(chart, "oci://") {
		r.Chart.Repository = chart
	}
	if r.Chart.Repository == "" {
		r.UseFolder(files, files.Resolve(path.Join(dir, chart)))
	}
	for i, layer := range settings {
		inline := helm.ValuesLayer{At: layer.Position(), Base: layer, Path: []string{"helm", "values"}, Defines: i == 0}
		inline.ID = manifest.ID{Kind: r.ID.Kind, Name: strings.TrimSuffix(r.Name+"-"+layer.Get("name").Text(), "-")}
		r.Add(inline, inline.Written())
		for _, item := range layer.Get("helm", "valuesFiles").Items() {
			r.AddFile(files, path.Join(dir, item.Text()), "the values file "+item.Text(), item.Position())
		}
		if from := layer.Get("helm", "valuesFrom"); len(from.Items()) > 0 {
			r.CannotSee("helm.valuesFrom", from.Position())
		}
	}
	if len(r.Layers) == 0 {
		r.Layers = []helm.ValuesLayer{{At: fault.Position{File: path.Join(dir, "Chart.yaml")}}}
	}
	return r
}

// deliver says what Fleet does with a bundle, which it installs as a Helm release.
func deliver(folder *manifest.Folder) manifest.Deliver {
	return func(*manifest.Object) manifest.Delivery {
		return manifest.Delivery{What: folder.What, At: folder.At, Prune: manifest.Prunes}
	}
}
