package repofiles

import (
	"crypto/sha256"
	"slices"

	"portctl/pkg/internal/store"
)

// Reads is all that some work asked of the files, with the answers. The work has the same result on any files that answer alike.
type Reads struct {
	exists  []existence
	folders []listing
	files   []version
	links   [sha256.Size]byte
}

type existence struct {
	name           string
	isFolder, does bool
}

type listing struct {
	dir   string
	paths []string
}

// version is a file's content. One that is not fetched is known by its git id, or else only within its snapshot.
type version struct {
	name string
	file *file
	id   store.ID
	in   *stored
}

// Record returns what work asks of the files. Nothing else may use them meanwhile.
// later are the files that its result may read afterwards.
func (f *Files) Record(work func() (later []string)) *Reads {
	reads := &Reads{links: f.linkSum}
	f.reads = reads
	defer func() { f.reads = nil }()
	for _, name := range work() {
		f.known(name)
	}
	return reads
}

// Answers reports whether the files give the same answers as those that were recorded.
func (f *Files) Answers(reads *Reads) bool {
	for _, v := range reads.files {
		if now := f.versionOf(v.name); now != v {
			return false
		}
	}
	for _, e := range reads.exists {
		if e.isFolder && f.HasFolder(e.name) != e.does || !e.isFolder && f.Has(e.name) != e.does {
			return false
		}
	}
	return f.linkSum == reads.links &&
		!slices.ContainsFunc(reads.folders, func(l listing) bool { return !slices.Equal(f.Below(l.dir), l.paths) })
}

func (f *Files) versionOf(name string) version {
	v := version{name: name, file: f.changed[name]}
	if v.file == nil {
		v.file = f.files[name]
	}
	if v.file == nil {
		if v.id = f.idOf(name); v.id == (store.ID{}) {
			v.in = f.stored
		}
	}
	return v
}

// note adds an answer, unless it was given just before.
func note[T comparable](answers *[]T, answer T) {
	if recent := (*answers)[max(0, len(*answers)-8):]; !slices.Contains(recent, answer) {
		*answers = append(*answers, answer)
	}
}
