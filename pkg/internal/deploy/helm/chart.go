package helm

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"

	"portctl/pkg/internal/charts"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/repofiles"
)

// Origin says how much is known about which chart a release has.
type Origin int

const (
	// Named is a chart that is named by its repository, its address or its Chart.yaml.
	Named Origin = iota
	// Folder is a path in another git repo, or one whose Chart.yaml is missing. It may have any dependencies.
	Folder
	// Referenced is a chart whose source object is not in the repo, so only that object's name is known.
	Referenced
	// Patch is what an object has that names no chart at all.
	Patch
	// Unknown is what a lone values file has.
	Unknown
)

// Chart says which chart a release installs.
type Chart struct {
	Origin Origin
	// Name is a name, a path or a URL, as it is written.
	Name    string
	Version string
	// Repository is the URL of the source, if that is known.
	Repository string
	// Dir is the chart's folder, where it is in this repo.
	Dir          string
	Dependencies []Dependency
	// Archive is the packaged chart, where the repo holds that.
	Archive []byte
	// ValuesFiles take the place of its values.yaml.
	ValuesFiles []string

	// Digest pins an OCI artifact, whatever Version says.
	Digest string
	// InGit says that Repository is a git repo or a bucket, and PlainHTTP that it is a registry without TLS.
	InGit, PlainHTTP bool
}

// Ref says what to download for the chart. It is false where the repo names no Helm or OCI repository for it.
func (c Chart) Ref() (charts.Ref, bool) {
	ref := charts.Ref{Repository: c.Repository, Name: c.Name, Version: cmp.Or(c.Digest, c.Version), PlainHTTP: c.PlainHTTP}
	if strings.Contains(c.Name, "://") {
		ref.Repository, ref.Name = c.Name, ""
	}
	// Argo CD writes a registry without a scheme.
	if host, _, _ := strings.Cut(ref.Repository, "/"); strings.ContainsAny(strings.TrimSuffix(host, ":"), ".:") {
		ref.Repository = "oci://" + ref.Repository
	}
	scheme, _, _ := strings.Cut(ref.Repository, "://")
	if c.Origin != Named || c.InGit || c.Archive != nil || !slices.Contains([]string{"http", "https", "oci"}, scheme) {
		return charts.Ref{}, false
	}
	return ref, true
}

// Dependency is an entry of a Chart.yaml in the repo.
type Dependency struct {
	Chart
	// Key is where its values are: its alias, or else its name.
	Key string
}

// Is reports whether the chart is the one with that name. A chart that only wraps it is not.
func (c Chart) Is(name string) bool {
	base, _, _ := strings.Cut(path.Base(strings.TrimSuffix(c.Name, ".git")), ":")
	base, _ = SplitPackage(strings.TrimPrefix(base, "rke2-"))
	return sameLetters(base, name) && !slices.ContainsFunc(c.Dependencies, func(d Dependency) bool { return d.Is(name) })
}

// sameLetters overlooks what tells ingress-nginx from ingressNginx, as tools that copy charts rename their folders.
func sameLetters(a, b string) bool {
	for {
		a, b = strings.TrimLeft(a, "-_"), strings.TrimLeft(b, "-_")
		if a == "" || b == "" || !strings.EqualFold(a[:1], b[:1]) {
			return a == b
		}
		a, b = a[1:], b[1:]
	}
}

// SplitPackage takes the version off a name such as traefik-34.2.1.tgz.
func SplitPackage(base string) (name, version string) {
	stem, packaged := strings.CutSuffix(base, ".tgz")
	for i := 1; packaged && i < len(stem)-1; i++ {
		if rest := strings.TrimPrefix(stem[i+1:], "v"); stem[i] == '-' && rest != "" && unicode.IsDigit(rune(rest[0])) {
			return stem[:i], stem[i+1:]
		}
	}
	return base, ""
}

// chartIn reads the Chart.yaml of a folder of the repo. One that is broken still makes a chart, whose render then fails.
func chartIn(files *repofiles.Files, dir string) (Chart, bool) {
	name := path.Join(dir, "Chart.yaml")
	if !files.Has(name) {
		return Chart{}, false
	}
	doc := valuesIn(files, name)
	c := Chart{Name: cmp.Or(doc.Get("name").Text(), path.Base(dir)), Version: doc.Get("version").Text(), Dir: dir}
	older := valuesIn(files, path.Join(dir, "requirements.yaml"))
	for _, d := range cmp.Or(older.Get("dependencies"), doc.Get("dependencies")).Items() {
		name := d.Get("name").Text()
		c.Dependencies = append(c.Dependencies, Dependency{
			Chart{Name: name, Version: d.Get("version").Text(), Repository: d.Get("repository").Text()}, cmp.Or(d.Get("alias").Text(), name),
		})
	}
	return c, true
}

// UseFolder makes the chart in a folder of the repo the release's, with its values files as the first layers.
func (r *Release) UseFolder(files *repofiles.Files, dir string, valuesFiles ...string) {
	chart, ok := chartIn(files, dir)
	if !ok {
		return
	}
	r.Chart = chart
	r.Chart.ValuesFiles = valuesFiles
	if valuesFiles == nil {
		valuesFiles = []string{path.Join(dir, "values.yaml")}
	}
	for _, name := range valuesFiles {
		if files.Has(files.Resolve(name)) {
			r.AddFile(files, name, name, fault.Position{File: name})
		}
	}
	for i := range r.sources {
		r.sources[i].isDefaults = r.Chart.ValuesFiles == nil
	}
}

// withDependencies adds a release for each dependency of a chart in the repo.
func withDependencies(all []Release) []Release {
	count := 0
	for i := range all {
		count += len(all[i].Chart.Dependencies)
	}
	all = slices.Grow(all, count)
	for _, r := range all {
		for _, d := range r.Chart.Dependencies {
			if !Enabled(r.Values.Get(d.Key, "enabled"), true) {
				continue
			}
			sub := r.Below(d.Key)
			sub.Chart = d.Chart
			several := slices.ContainsFunc(r.Chart.Dependencies, func(o Dependency) bool { return o.Name == d.Name && o.Key != d.Key })
			if several {
				sub.ID.Name = d.Key
			}
			// An umbrella chart's own values file is where people configure its dependencies.
			ownFile := sub.Layers[0].At.File == path.Join(r.Chart.Dir, "values.yaml")
			for i, l := range sub.Layers {
				if ownFile {
					sub.Layers[i].Defines = i == 0
				}
				if several && l.ID.Kind != "" {
					sub.Layers[i].ID.Name += "-" + d.Key
				}
			}
			all = append(all, sub)
		}
	}
	return all
}
