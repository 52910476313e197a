package deploy

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/parallel"
	"portctl/pkg/internal/repofiles"
)

// File is a YAML file of the repo, in which deployers look for their roots.
type File struct {
	Path string
	// Chart is the folder of the chart among whose templates it is, or "".
	Chart string
	// Has reports whether it holds a word.
	Has func(word string) bool
}

// findRoots returns the roots of all deployers, the best first, and the broken files that seem to hold one.
func (d *Deployment) findRoots() (roots []*Root, broken []manifest.Unread) {
	paths := d.reader.Files.Paths()
	noticed := make([]bool, len(paths)*len(d.deployers))
	parallel.Each(paths, func(i int, name string) {
		if !repofiles.IsYAML(name) {
			return
		}
		// Most of these are needed, and here all cores are at work.
		if base := path.Base(name); base == "Chart.yaml" || strings.HasPrefix(base, "values") {
			d.reader.ParseIfSmall(name)
		}
		file := d.file(name)
		for j, deployer := range d.deployers {
			noticed[j*len(paths)+i] = deployer.Notices(file)
		}
	})
	for j, deployer := range d.deployers {
		var files, setAside []File
		for i, name := range paths {
			switch {
			case !noticed[j*len(paths)+i]:
			case IsSetAside(name):
				setAside = append(setAside, d.file(name))
			default:
				files = append(files, d.file(name))
			}
		}
		found, unread := deployer.Roots(append(files, setAside...))
		unread = slices.DeleteFunc(unread, func(u manifest.Unread) bool { return IsSetAside(u.File) })
		roots, broken = append(roots, found...), append(broken, unread...)
	}
	slices.SortStableFunc(roots, func(a, b *Root) int {
		depth := strings.Count(a.File, "/") - strings.Count(b.File, "/")
		return cmp.Or(cmp.Compare(a.Evidence, b.Evidence), depth, cmp.Compare(a.File, b.File))
	})
	setAside := slices.DeleteFunc(slices.Clone(roots), func(r *Root) bool { return !r.isSetAside() })
	return append(slices.DeleteFunc(roots, (*Root).isSetAside), setAside...), broken
}

func (d *Deployment) file(name string) File {
	file := File{Path: name, Has: d.reader.Files.Search(name)}
	if i := strings.LastIndex("/"+name, "/templates/"); i >= 0 {
		if dir := path.Clean(name[:i]); d.reader.Files.Has(path.Join(dir, "Chart.yaml")) {
			file.Chart = dir
		}
	}
	return file
}

// IsSetAside reports whether a file is in a folder whose name says that nothing starts from there.
func IsSetAside(file string) bool { return setAsideFolder(file) != "" }

// setAsideFolder returns the outermost such folder, or "".
func setAsideFolder(file string) string {
	end := -1
	for folder := range strings.SplitSeq(path.Dir(file), "/") {
		end += 1 + len(folder)
		name := strings.ToLower(strings.Trim(folder, "_"))
		switch name {
		case "attic", "old", "doc", "docs", "example", "examples", "fixtures", "samples", "testdata", "node_modules":
			return file[:end]
		}
		// These say so also as the last word, as in apps-disabled.
		switch name[strings.LastIndexAny(name, "-_.")+1:] {
		case "archived", "deprecated", "disabled", "graveyard", "inactive", "retired", "unused", "bak":
			return file[:end]
		}
		if folder == "data" && strings.HasSuffix("/"+file[:end], "/tests/data") || len(folder) > 1 && folder[0] == '.' || name == "archive" || name == "archives" {
			return file[:end]
		}
	}
	return ""
}

// ClusterFolder returns the clusters/NAME that a file is in, or "".
func ClusterFolder(file string) string {
	folders := strings.Split(path.Dir(file), "/")
	if i := slices.Index(folders, "clusters"); i >= 0 && i+1 < len(folders) {
		return path.Join(folders[:i+2]...)
	}
	return ""
}
