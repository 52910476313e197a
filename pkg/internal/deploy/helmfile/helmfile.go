// Package helmfile reads the releases of helmfiles that are plain YAML. It runs no template.
package helmfile

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

const folderName = "helmfile.d"

// Deployer is whoever runs helmfile.
type Deployer struct {
	deploy.NoFollowers
	deploy.FolderReleases
	reader *manifest.Reader
}

// NewDeployer returns helmfile for one reading of a repo.
func NewDeployer(reader *manifest.Reader) *Deployer {
	return &Deployer{FolderReleases: deploy.FolderReleases{}, reader: reader}
}

// IsFile reports whether a file is named as a helmfile.
func IsFile(name string) bool {
	return strings.Contains(name, "helmfile") && repofiles.IsYAML(strings.TrimSuffix(name, ".gotmpl")) &&
		(strings.HasPrefix(path.Base(name), "helmfile") || path.Base(path.Dir(name)) == folderName)
}

// Notices is false, as the names tell, and not all are those of YAML.
func (d *Deployer) Notices(deploy.File) bool { return false }

var itemName = regexp.MustCompile(`(?m)^[ \t]*- +\{?name: *["']?([\w.-]+)`)

func hasTopLevelKey(text []byte) bool {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	return slices.ContainsFunc([]string{"\nreleases:", "\nhelmfiles:", "\nbases:"}, func(line string) bool {
		return bytes.HasPrefix(text, []byte(line[1:])) || bytes.Contains(text, []byte(line))
	})
}

// Roots returns each folder in which helmfile would be run.
func (d *Deployer) Roots([]deploy.File) (roots []*deploy.Root, _ []manifest.Unread) {
	byFolder := map[string][]string{}
	for _, file := range d.reader.Files.Paths() {
		if IsFile(file) && hasTopLevelKey(d.text(file)) {
			above, _, _ := strings.Cut(path.Dir(file)+"/", folderName+"/")
			if deploy.IsSetAside(file) {
				above = path.Dir(file)
			}
			byFolder[path.Clean(above)] = append(byFolder[path.Clean(above)], file)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(byFolder)) {
		files := byFolder[dir]
		roots = append(roots, &deploy.Root{
			Tool: deploy.Helmfile, Evidence: deploy.Fallback, Dir: dir, File: files[0],
			Start:   func(*deploy.Cluster) (*manifest.Output, *manifest.Object) { return d.read(files), nil },
			Repeats: func(c *deploy.Cluster) bool { return c.Reads(files[0]) || d.bootstraps(files, c) },
		})
	}
	return roots, nil
}

func (d *Deployer) text(file string) []byte {
	if !d.reader.Files.Has(file) || !d.reader.Ready(file) {
		return nil
	}
	text, _ := d.reader.Files.Read(file) // whoever parses it reports a fault
	return text
}

// bootstraps reports whether the files install a release that another deployer then takes over.
func (d *Deployer) bootstraps(files []string, c *deploy.Cluster) bool {
	takenOver := slices.Concat(c.Objects("HelmRelease"), c.Objects("Application"))
	for _, file := range files {
		for _, match := range itemName.FindAllSubmatch(d.text(file), -1) {
			if slices.ContainsFunc(takenOver, func(o *manifest.Object) bool { return o.Name == string(match[1]) }) {
				return true
			}
		}
	}
	return false
}

// read returns what the files install, with the files that they name in turn.
func (d *Deployer) read(files []string) *manifest.Output {
	out := &manifest.Output{}
	files = slices.Clone(files)
	var templated []string
	// A file's repositories serve those that it names, and those of its bases serve it.
	var docs []*yamledit.Node
	repositories := map[string]string{}
	for i := 0; i < len(files); i++ {
		file := files[i]
		out.Files = append(out.Files, file)
		parsed, err := d.reader.Files.YAML(file)
		if err != nil || strings.HasSuffix(file, ".gotmpl") && strings.Contains(string(d.text(file)), "{{") {
			templated = append(templated, file)
			continue
		}
		for _, doc := range parsed.Docs() {
			docs = append(docs, doc)
			addRepositories(repositories, doc)
			for _, item := range slices.Concat(doc.Get("bases").Items(), doc.Get("helmfiles").Items()) {
				named := d.glob(path.Join(path.Dir(file), cmp.Or(item.Get("path").Text(), item.Text())))
				if len(named) == 0 {
					templated = append(templated, file)
				}
				files = append(files, slices.DeleteFunc(named, func(name string) bool { return slices.Contains(files, name) })...)
			}
		}
	}
	for _, doc := range docs {
		for _, entry := range doc.Get("releases").Items() {
			if isTemplated(entry) {
				templated = append(templated, entry.Position().File)
			} else if helm.Enabled(entry.Get("installed"), true) {
				d.install(entry, repositories, out)
			}
		}
	}
	slices.Sort(templated)
	d.report(slices.Compact(templated), out)
	return out
}

func isTemplated(release *yamledit.Node) bool {
	return slices.ContainsFunc(release.Entries(), func(e yamledit.Entry) bool {
		// YAML reads {{ x }} without quotes as a map whose key is a map.
		isBraces := len(e.Value.Entries()) == 1 && e.Value.Entries()[0].Key.Kind() == yamledit.Map
		return e.Key.Text() == "inherit" || isBraces || e.Key.Text() != "hooks" && yamledit.Mentions(e.Value, "{{")
	})
}

func (d *Deployer) glob(pattern string) []string {
	if name := d.reader.Files.Resolve(pattern); d.text(name) != nil {
		return []string{name}
	}
	return slices.DeleteFunc(slices.Clone(d.reader.Files.Paths()), func(name string) bool {
		matches, _ := path.Match(pattern, name) // a malformed pattern matches nothing
		return !matches || d.text(name) == nil
	})
}

func addRepositories(urls map[string]string, doc *yamledit.Node) {
	for _, item := range doc.Get("repositories").Items() {
		url := item.Get("url").Text()
		if helm.IsTrue(item.Get("oci")) {
			url = "oci://" + strings.TrimPrefix(url, "oci://")
		}
		urls[item.Get("name").Text()] = url
	}
}

// report records the templated files: each that speaks of a way out of the cluster, and the others as one.
func (d *Deployer) report(templated []string, out *manifest.Output) {
	const reason = "it is a helmfile that is no plain YAML, and portctl does not run its templates"
	var others []string
	for _, file := range templated {
		if d.reader.SpeaksOfExposure([]string{file}) {
			out.Skip(fault.Position{File: file}, reason)
		} else {
			others = append(others, file)
		}
	}
	if len(others) == 1 {
		out.Skip(fault.Position{File: others[0]}, reason)
	} else if len(others) > 1 {
		out.Skip(fault.Position{File: others[0]}, "%s, nor those of %d more helmfiles", reason, len(others)-1)
	}
}

// install adds one release. Its chart may also be a folder of manifests.
func (d *Deployer) install(entry *yamledit.Node, repositories map[string]string, out *manifest.Output) {
	files, dir, chart := d.reader.Files, path.Dir(entry.Position().File), entry.Get("chart").Text()
	r := helm.Release{Name: entry.Get("name").Text(), Namespace: entry.Get("namespace").Text()}
	r.ID = manifest.ID{Kind: "helmfile", Namespace: r.Namespace, Name: r.Name}
	r.Chart = helm.Chart{Name: chart, Version: entry.Get("version").Text()}
	alias, name, _ := strings.Cut(chart, "/")
	switch local := files.Resolve(path.Join(dir, chart)); {
	case repositories[alias] != "":
		r.Chart.Name, r.Chart.Repository = name, repositories[alias]
	case alias == "oci:":
		r.Chart.Repository = chart
	case files.Has(path.Join(local, "Chart.yaml")):
		r.UseFolder(files, local)
	case chart != "" && d.reader.IsFolder(local):
		out.Append(d.manifests(local, entry.Get("namespace")))
		return
	}
	for _, item := range entry.Get("values").Items() {
		if item.Kind() == yamledit.Map {
			r.Add(helm.ValuesLayer{ID: manifest.ID{Kind: r.ID.Kind, Name: r.Name}, At: item.Position(), Base: item}, item)
		} else if strings.HasSuffix(item.Text(), ".gotmpl") {
			out.Skip(fault.Position{File: path.Join(dir, item.Text())}, "it is a template of helmfile's, which portctl does not run")
			r.CannotSee("the values file "+item.Text(), item.Position())
		} else {
			r.AddFile(files, path.Join(dir, item.Text()), "the values file "+item.Text(), item.Position())
		}
	}
	if len(r.Layers) == 0 {
		r.Layers = []helm.ValuesLayer{{ID: manifest.ID{Kind: r.ID.Kind, Name: r.Name}, At: entry.Position()}}
	}
	r.Layers[len(r.Layers)-1].Defines = true
	for _, item := range entry.Get("secrets").Items() {
		r.CannotSee("the secrets file "+item.Text(), item.Position())
	}
	for _, item := range entry.Get("set").Items() {
		name := item.Get("name").Text()
		r.Set(name, helm.Typed(item.Get("value")), item, helm.Setting{What: "set entry " + name, Deliberate: true})
	}
	folder := &manifest.Folder{Path: dir, What: "the helmfile release " + r.Name, At: entry.Position(), Namespace: r.Namespace}
	r.Deliver = func(*manifest.Object) manifest.Delivery {
		return manifest.Delivery{What: folder.What, At: folder.At, Prune: manifest.Prunes}
	}
	d.FolderReleases[folder] = r
	out.Folders = append(out.Folders, folder)
}

func (d *Deployer) manifests(dir string, namespace *yamledit.Node) *manifest.Output {
	options := kustomize.Options{Namespace: namespace}
	if kustomize.FileIn(d.reader, dir) == "" {
		options.Resources = slices.DeleteFunc(slices.Clone(d.reader.Files.Below(dir)), func(file string) bool { return !repofiles.IsYAML(file) })
	}
	return kustomize.Build(d.reader, dir, options)
}
