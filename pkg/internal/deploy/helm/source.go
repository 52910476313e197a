package helm

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/charts"
	"portctl/pkg/internal/deploy/helm/render"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

const (
	// maxCharts is how many folders a chart and its dependencies may have, and maxChartSize how many bytes.
	maxCharts    = 200
	maxChartSize = 32 << 20
)

// MayRead reports the files beside YAML that most charts need, so that they can be fetched with it.
func MayRead(name string) bool {
	base := path.Base(name)
	return path.Ext(base) == ".tpl" || base == ".helmignore" || base == "Chart.lock" ||
		path.Ext(base) == ".tgz" && path.Base(path.Dir(name)) == "charts"
}

// folder is a chart in the repo, with those of its dependencies that are there too.
type folder struct {
	// paths gives the repo's path for the name of each file that Helm gets, and others has those that only .Files reads.
	paths, others map[string]string
	// templates gives the repo's path for each template, by the name that it has in a render.
	templates map[string]string
	// templateFiles are those paths, and plain those of its own that are plain manifests.
	templateFiles, plain []string
	// defaults are the values of it and of its dependencies.
	defaults *yamledit.Node
	// remote are the dependencies that have to be downloaded, by the name that each archive gets.
	remote map[string]charts.Ref
	count  int
	// shapes is what its templates say to Renderer.Shapes, once that is known.
	shapes *bool
	// content is what a render without downloads gets, once that has been read.
	content *content
	// usesFiles and words keep the answers of readsOthers and mayHave.
	usesFiles *bool
	words     map[string]bool
}

func readFolder(files *repofiles.Files, dir string) *folder {
	f := &folder{
		paths: map[string]string{}, others: map[string]string{}, templates: map[string]string{},
		remote: map[string]charts.Ref{}, words: map[string]bool{},
	}
	f.defaults = f.add(files, dir, "", []string{""})
	f.templateFiles = slices.Collect(maps.Values(f.templates))
	for _, file := range files.Below(path.Join(dir, "templates")) {
		if repofiles.IsYAML(file) && !strings.ContainsAny(path.Base(file)[:1], "_.") && !files.Search(file)("{{") {
			f.plain = append(f.plain, file)
		}
	}
	return f
}

// add takes in one chart below a prefix, and returns its default values. A render calls that prefix by its aliases.
func (f *folder) add(files *repofiles.Files, dir, prefix string, aliases []string) (defaults *yamledit.Node) {
	if f.count += len(aliases); f.count > maxCharts {
		return nil
	}
	var subfolders, archives []string
	for _, file := range files.WithLinks(dir) {
		name, _ := manifest.Within(dir, file)
		linked := file
		file = files.Resolve(file)
		switch top, rest, _ := strings.Cut(name, "/"); {
		case top == "charts" && path.Base(rest) == "Chart.yaml" && strings.Count(rest, "/") == 1:
			subfolders = append(subfolders, files.Resolve(path.Dir(linked)))
		case top == "charts" && path.Ext(rest) == ".tgz" && !strings.Contains(rest, "/"):
			f.paths[prefix+name] = file
			packaged, _ := SplitPackage(rest)
			archives = append(archives, packaged)
		case top == "charts", name == "templates/NOTES.txt":
		case top == "templates":
			f.paths[prefix+name] = file
			for _, alias := range aliases {
				f.templates[alias+name] = file
			}
		case slices.Contains([]string{"Chart.yaml", "values.yaml", "requirements.yaml", ".helmignore"}, name):
			f.paths[prefix+name] = file
		default:
			f.others[prefix+name] = file
		}
	}
	chart, _ := chartIn(files, dir)
	local := map[string]string{}
	for _, sub := range subfolders {
		if c, ok := chartIn(files, sub); ok {
			local[c.Name] = sub
		}
	}
	for _, d := range chart.Dependencies {
		relative, isFile := strings.CutPrefix(d.Repository, "file://")
		sub := files.Resolve(path.Join(dir, relative))
		switch {
		case local[d.Name] != "" || slices.Contains(archives, d.Name):
		case isFile && files.Has(path.Join(sub, "Chart.yaml")):
			local[d.Name] = sub
		default:
			d.Version = cmp.Or(lockedVersion(files, dir, d), d.Version)
			if ref, ok := d.Ref(); ok {
				f.remote[prefix+"charts/"+d.Name+"-"+d.Key+".tgz"] = ref
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(local)) {
		keys := chart.keysOf(name)
		var below []string
		for _, key := range keys {
			for _, alias := range aliases {
				below = append(below, alias+"charts/"+key+"/")
			}
		}
		if values := f.add(files, local[name], prefix+"charts/"+name+"/", below); values != nil {
			for _, key := range keys {
				defaults = yamledit.Overlay(defaults, yamledit.Nest(values, []string{key}, values))
			}
		}
	}
	if own := valuesIn(files, path.Join(dir, "values.yaml")); own.Kind() == yamledit.Map {
		defaults = yamledit.Overlay(defaults, own)
	}
	return defaults
}

// keysOf returns where the values are of a chart that lies within this one.
func (c Chart) keysOf(name string) []string {
	var keys []string
	for _, d := range c.Dependencies {
		if d.Name == name {
			keys = append(keys, d.Key)
		}
	}
	if keys == nil {
		return []string{name}
	}
	return keys
}

func lockedVersion(files *repofiles.Files, dir string, d Dependency) string {
	for _, locked := range valuesIn(files, path.Join(dir, "Chart.lock")).Get("dependencies").Items() {
		if version := locked.Get("version").Text(); locked.Get("name").Text() == d.Name && charts.Fits(version, d.Version) {
			return version
		}
	}
	return ""
}

// valuesIn returns the root of a file, or nil where it is missing or broken.
func valuesIn(files *repofiles.Files, name string) *yamledit.Node {
	root, _ := readValues(files, name) // a render, or a write to the file, reports what is wrong with it
	return root
}

func readValues(files *repofiles.Files, name string) (*yamledit.Node, error) {
	if name = files.Resolve(name); !files.Has(name) {
		return nil, nil
	}
	return files.Values(name)
}

// content is a chart as Helm gets it.
type content struct {
	files   []render.File
	archive []byte
	hash    [sha256.Size]byte
	// words has the answers of mentions.
	words map[string]bool
}

func packaged(archive []byte) *content {
	return &content{archive: archive, hash: sha256.Sum256(archive)}
}

// read returns the folder's files, with the archives of the dependencies that have been downloaded.
func (f *folder) read(files *repofiles.Files, downloads map[charts.Ref]charts.Download) (*content, error) {
	if f.count > maxCharts {
		return nil, errors.New("its dependencies include each other, or are too many")
	}
	c, size := &content{words: map[string]bool{}}, 0
	add := func(paths map[string]string) error {
		if err := files.Fetch(slices.Collect(maps.Values(paths))...); err != nil {
			return err
		}
		for name, file := range paths {
			data, err := files.Read(file)
			if err != nil {
				return err
			}
			if size += len(data); size > maxChartSize {
				return fmt.Errorf("its files have more than %d MiB", maxChartSize>>20)
			}
			c.files = append(c.files, render.File{Name: name, Data: data})
		}
		return nil
	}
	if err := add(f.paths); err != nil {
		return nil, err
	}
	for name, ref := range f.remote {
		if archive := downloads[ref].Archive; archive != nil {
			c.files = append(c.files, render.File{Name: name, Data: archive})
		}
	}
	if c.mentions(".Files") {
		if err := add(f.others); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(c.files, func(a, b render.File) int { return cmp.Compare(a.Name, b.Name) })
	hash := sha256.New()
	for _, file := range c.files {
		fmt.Fprintf(hash, "%q %d\n", file.Name, len(file.Data))
		hash.Write(file.Data)
	}
	hash.Sum(c.hash[:0])
	return c, nil
}

// mentions reports whether the chart may have a word. A packaged one may have any.
func (c *content) mentions(word string) bool {
	if c.files == nil {
		return true
	}
	found, known := c.words[word]
	if !known {
		found = slices.ContainsFunc(c.files, func(f render.File) bool {
			return path.Ext(f.Name) == ".tgz" || bytes.Contains(f.Data, []byte(word))
		})
		c.words[word] = found
	}
	return found
}
