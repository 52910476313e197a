// Package index lets a write on a large repo pass over the folders that cannot bear on it.
//
// It keeps a summary of each folder: whether its files matter by themselves, which folders its
// kustomization names, and which objects it defines. The folders that matter are read, with all that
// lead to them. The others are skipped until somebody asks for a name or a kind that one of them has.
// A summary is filed under a sum of its folder's git ids, so a recorded one holds exactly as long as
// the folder is unchanged, whatever else happens to the repo or its history.
package index

import (
	"maps"
	"path"
	"slices"

	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/store"
)

// Interest says what callers look for.
type Interest struct {
	// Kinds are those whose every object matters.
	Kinds []string
	// Words, in lower case, make a Service, a workload, a ConfigMap, a CRD or a values file matter.
	// A Helm release matters where its chart's name has one of them, or one of ChartWords.
	Words, ChartWords []string
}

// Index is the summaries of a commit's folders, and which of those are read. It is a repofiles.Filter.
type Index struct {
	interest Interest
	folders  map[string]*folder
	// hasIDs is false for a checkout, whose folders have no sums.
	hasIDs bool
	// byToken maps a name or a kind to the folders that have it, and byPath the token of a path to its folders.
	byToken, byPath map[token][]*folder
	// namedBy maps the token of a folder's path to those whose kustomizations name it.
	namedBy map[token][]*folder
	// unrecorded counts the folders that the record lacks.
	unrecorded int
	// needed are the folders that have been asked for, and are not read yet.
	needed []*folder
	// asked are the names and kinds that have been asked for.
	asked map[token]bool
}

type folder struct {
	dir string
	// own is the token of dir.
	own   token
	files []string
	sum   sum
	summary
	// read and readsBelow say how far the folder counts, and fetch that its files are likely to be asked for.
	read, readsBelow, fetch bool
}

// group returns the folders that have files which deployers read.
func group(paths []string, ids []store.ID) map[string]*folder {
	folders := map[string]*folder{}
	for i, name := range paths {
		if !isManifest(name) {
			continue
		}
		dir := dirOf(name)
		f := folders[dir]
		if f == nil {
			f = &folder{dir: dir, own: tokenOf(dir)}
			folders[dir] = f
		}
		if f.files = append(f.files, name); ids != nil {
			f.sum.add(name, ids[i])
		}
	}
	return folders
}

func isManifest(name string) bool { return repofiles.IsYAML(name) || kustomize.IsFile(name) }

// dirOf is path.Dir for a path that is clean.
func dirOf(name string) string {
	if dir, _ := path.Split(name); dir != "" {
		return dir[:len(dir)-1]
	}
	return "."
}

// link lets a folder be found by what its summary has and names.
func (x *Index) link(f *folder) {
	for _, t := range f.has {
		x.byToken[t] = append(x.byToken[t], f)
	}
	for _, list := range [][]token{f.includes, f.uses} {
		for _, t := range list {
			x.namedBy[t] = append(x.namedBy[t], f)
		}
	}
}

// start reads the folders that matter by themselves.
func (x *Index) start() {
	for _, f := range x.folders {
		switch f.weight {
		case leadsAnywhere:
			x.NeedAll()
		case changesBelow:
			x.readBelow(f)
		case matters:
			x.readFolder(f)
		}
	}
}

// readFolder reads a folder, those that lead to it, and those that hold its patches and components.
func (x *Index) readFolder(f *folder) {
	if f.read {
		return
	}
	f.read = true
	for _, above := range x.namedBy[f.own] {
		x.readFolder(above)
	}
	for _, t := range f.uses {
		for _, used := range x.byPath[t] {
			// Its other users are not needed for that, so only its files are.
			used.fetch = true
		}
	}
}

// readBelow reads a folder whose patches may make any object matter that they get at.
func (x *Index) readBelow(f *folder) {
	if f.readsBelow {
		return
	}
	f.readsBelow = true
	x.readFolder(f)
	for _, t := range slices.Concat(f.includes, f.uses) {
		for _, below := range x.byPath[t] {
			x.readBelow(below)
		}
	}
	for _, user := range x.namedBy[f.own] {
		if f.weight >= changesBelow && slices.Contains(user.uses, f.own) {
			x.readBelow(user)
		}
	}
}

// Skips implements repofiles.Filter.
func (x *Index) Skips(file string) bool {
	f := x.folders[dirOf(file)]
	return f != nil && !f.read && isManifest(file)
}

// NeedFile implements repofiles.Filter.
func (x *Index) NeedFile(file string) { x.need(x.folders[dirOf(file)]) }

// NeedName implements repofiles.Filter.
func (x *Index) NeedName(name string) { x.needToken(tokenOf(name)) }

// NeedKind implements repofiles.Filter.
func (x *Index) NeedKind(kind string) { x.needToken(kindToken(kind)) }

// NeedAll implements repofiles.Filter.
func (x *Index) NeedAll() { x.need(slices.Collect(maps.Values(x.folders))...) }

func (x *Index) needToken(t token) {
	if !x.asked[t] {
		x.asked[t] = true
		x.need(x.byToken[t]...)
	}
}

func (x *Index) need(folders ...*folder) {
	for _, f := range folders {
		if f != nil && !f.read {
			x.needed = append(x.needed, f)
		}
	}
}

// Widen reads the folders that have been needed since the last call, and reports whether there were any.
// Whatever was worked out without them has to be worked out again.
func (x *Index) Widen() bool {
	needed := x.needed
	x.needed = nil
	for _, f := range needed {
		x.readFolder(f)
	}
	return len(needed) > 0
}

// Wanted returns the files of the folders that are read.
func (x *Index) Wanted() []string {
	var files []string
	for _, f := range x.folders {
		if f.read || f.fetch {
			files = append(files, f.files...)
		}
	}
	return files
}
