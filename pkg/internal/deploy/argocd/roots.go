package argocd

import (
	"maps"
	"path"
	"regexp"
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
)

// Notices reports whether a file may hold Applications: as objects, in a chart's values or as a template.
func (d *Deployer) Notices(file deploy.File) bool {
	if file.Chart != "" {
		return file.Has("argoproj.io/")
	}
	if holdsObjects(file) {
		d.reader.ParseIfHolds(file.Path, "Application", "ApplicationSet")
		return true
	}
	return holdsValues(file)
}

func holdsObjects(file deploy.File) bool {
	return (file.Has("argoproj.io/v") || file.Has(secretTypeLabel)) && !kustomize.IsOwn(file)
}

func holdsValues(file deploy.File) bool {
	return file.Has("repoURL:") && (file.Has("applications:") || file.Has("applicationsets:"))
}

// survey is what the repo shows of Applications, whether or not anything applies them.
type survey struct {
	written []*manifest.Object
	// declared are those in the values of a chart.
	declared []*manifest.Object
	// charts are those whose templates make Applications, each with one such template.
	charts  map[string]string
	secrets []*manifest.Object
	broken  []manifest.Unread
}

func (d *Deployer) survey(files []deploy.File) survey {
	s := survey{charts: map[string]string{}}
	var out manifest.Output
	for _, file := range files {
		if file.Chart != "" {
			if text, _ := d.reader.Files.Read(file.Path); HoldsApplications(d.reader, text) {
				s.charts[file.Chart] = file.Path
			}
			continue
		}
		if holdsValues(file) {
			for _, doc := range d.reader.Settings(file.Path, "HelmRelease") {
				s.declared = append(s.declared, DeclaredInValues(doc)...)
			}
		}
		if holdsObjects(file) {
			d.reader.Read(file.Path, &out)
		}
	}
	s.broken = out.Unread
	for _, o := range out.Objects {
		switch {
		case o.Kind == "AppProject":
			d.projects = append(d.projects, o)
		case slices.Contains(secretKinds(), o.Kind):
			s.secrets = append(s.secrets, o)
		case !d.Follows(o):
		case o.Doc() == nil:
			s.broken = append(s.broken, manifest.UnreadFor(o.File(), o.Err()))
		case o.Doc().Get("spec", "destination") != nil || o.Doc().Get("spec", "generators") != nil:
			s.written = append(s.written, o)
		}
	}
	// A chart with templates of its own is rendered instead, and a variant of values.yaml is no second root.
	all := slices.Clone(s.declared)
	s.declared = slices.DeleteFunc(s.declared, func(o *manifest.Object) bool {
		dir := path.Dir(o.File())
		return s.charts[dir] != "" || slices.ContainsFunc(all, func(other *manifest.Object) bool {
			return other.ID == o.ID && other.File() != o.File() && other.File() == path.Join(dir, "values.yaml")
		})
	})
	return s
}

// Roots returns each place with Applications. They also show which URL is this repo's.
func (d *Deployer) Roots(files []deploy.File) ([]*deploy.Root, []manifest.Unread) {
	s := d.survey(files)
	isSetAside := func(o *manifest.Object) bool { return deploy.IsSetAside(o.File()) }
	d.ArgoCD = New(d.reader, slices.DeleteFunc(slices.Concat(s.written, s.declared), isSetAside))
	d.secrets = slices.DeleteFunc(s.secrets, isSetAside)
	var roots []*deploy.Root
	add := func(evidence deploy.Evidence, dir, file string, build func() *manifest.Output) {
		roots = append(roots, &deploy.Root{
			Tool: deploy.ArgoCD, Evidence: evidence, Dir: dir, File: file, Cluster: InCluster, Lists: kustomize.IsFile(file),
			Start: func(*deploy.Cluster) (*manifest.Output, *manifest.Object) { return build(), nil },
		})
	}
	for _, app := range s.written {
		file := app.File()
		tops := d.graph.TopsOf(file)
		for _, top := range tops {
			add(deploy.Unapplied, top, kustomize.FileIn(d.reader, top), func() *manifest.Output {
				return kustomize.Build(d.reader, top, kustomize.Options{})
			})
		}
		if len(tops) == 0 {
			add(deploy.Unapplied, path.Dir(file), file, func() *manifest.Output { return d.reader.ReadFile(file) })
		}
	}
	for _, app := range s.declared {
		add(deploy.Bootstrapped, path.Dir(app.File()), "", func() *manifest.Output {
			return &manifest.Output{Objects: []*manifest.Object{app}, Files: []string{app.File()}}
		})
		roots[len(roots)-1].Settings = app.File()
	}
	for _, dir := range slices.Sorted(maps.Keys(s.charts)) {
		environments := d.environments(dir)
		install := d.installer(dir, environments)
		for i, values := range environments {
			add(deploy.Unapplied, dir, s.charts[dir], nil)
			r := roots[len(roots)-1]
			r.Settings = values
			r.Start = func(home *deploy.Cluster) (*manifest.Output, *manifest.Object) {
				return install(home, i), nil
			}
		}
	}
	return roots, s.broken
}

var (
	environmentFile = regexp.MustCompile(`^values[-_./][^/]+\.ya?ml$`)
	noEnvironment   = regexp.MustCompile(`example|sample|secret|schema|template`)
)

// environments returns the values files with each of which a chart of Applications is installed by hand. Those of
// several environments are taken for all that there are.
func (d *Deployer) environments(dir string) []string {
	files := slices.DeleteFunc(slices.Clone(d.reader.Files.Below(dir)), func(file string) bool {
		name, _ := manifest.Within(dir, file)
		return !environmentFile.MatchString(name) || noEnvironment.MatchString(name)
	})
	if len(files) < 2 {
		return append([]string{path.Join(dir, "values.yaml")}, files...)
	}
	return files
}
