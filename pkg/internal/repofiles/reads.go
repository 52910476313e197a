package repofiles

import (
	"crypto/sha256"
	"slices"
)

// Reads is all that some work asked of the files, with the answers. The work has the same result on any files that answer alike.
type Reads struct {
	exists  []existence
	folders []folder
	// paths are the last that gave those two their answers.
	paths *[]string
	files []*file
	links [sha256.Size]byte
}

type existence struct {
	name           string
	isFolder, does bool
}

type folder struct {
	dir   string
	paths []string
}

// Record returns what work asks of the files. Nothing else may use them meanwhile.
// later are the files that its result may read afterwards.
func (f *Files) Record(work func() (later []string)) *Reads {
	reads := &Reads{paths: f.paths, links: f.linkSum}
	f.reads = reads
	defer func() { f.reads = nil }()
	for _, name := range work() {
		f.at(name)
	}
	return reads
}

// Answers reports whether the files give the same answers as those that were recorded.
func (f *Files) Answers(reads *Reads) bool {
	if f.linkSum != reads.links || slices.ContainsFunc(reads.files, f.lacks) {
		return false
	}
	if reads.paths == f.paths {
		return true
	}
	for _, e := range reads.exists {
		if e.isFolder && f.HasFolder(e.name) != e.does || !e.isFolder && f.Has(e.name) != e.does {
			return false
		}
	}
	if slices.ContainsFunc(reads.folders, func(l folder) bool { return !slices.Equal(f.Below(l.dir), l.paths) }) {
		return false
	}
	reads.paths = f.paths
	return true
}

func (f *Files) lacks(file *file) bool {
	if changed := f.changed[file.name]; changed != nil {
		return changed != file
	}
	return file.in != f.stored
}

// note adds an answer, unless it was given just before.
func note[T comparable](answers *[]T, answer T) {
	if recent := (*answers)[max(0, len(*answers)-8):]; !slices.Contains(recent, answer) {
		*answers = append(*answers, answer)
	}
}
