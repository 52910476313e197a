package index

import (
	"bytes"
	"maps"
	"runtime"
	"slices"
	"sync"

	"portctl/pkg/internal/repofiles"
)

const (
	// MinFiles is the number of YAML files from which skipping folders pays.
	MinFiles = 500
	// MinRecordedFiles is the number from which fetching them all costs more than a record's extra round trip.
	MinRecordedFiles = 1000
	// maxUnrecorded is how many folders may have changed before the record is written anew.
	maxUnrecorded = 100
)

// Memory keeps the summaries of one commit for the next. Its zero value is ready.
type Memory struct{ summaries map[sum]summary }

func (m *Memory) keep(folders map[string]*folder) {
	m.summaries = make(map[sum]summary, len(folders))
	for _, f := range folders {
		m.summaries[f.sum] = f.summary
	}
}

// Open summarizes the folders that neither the repo's record nor the memory has, and fetches the files of those that count.
// Those are at least the folders of the named files, and of the objects with the given names.
func Open(files *repofiles.Files, interest Interest, memory *Memory, named, names []string) (*Index, error) {
	x := &Index{interest: interest, folders: group(files.Paths()), asked: map[token]bool{}}
	recorded, err := x.readRecord(files, named)
	if err != nil {
		return nil, err
	}
	var unknown []*folder
	for _, f := range x.folders {
		var known bool
		if f.summary, known = recorded.summaries[f.sum]; known {
			continue
		}
		x.unrecorded++
		if f.summary, known = memory.summaries[f.sum]; !known {
			unknown, f.fetch = append(unknown, f), true
		}
	}
	choose := func() {
		// Those that are here already are summarized first, as they may lead to others.
		here := func(f *folder) bool {
			return !slices.ContainsFunc(f.files, func(name string) bool { return !files.Fetched(name) })
		}
		x.summarize(files, slices.DeleteFunc(slices.Clone(unknown), func(f *folder) bool { return !here(f) }))
		unknown = slices.DeleteFunc(unknown, here)
		for _, f := range x.folders {
			f.read, f.readsBelow = false, false
		}
		x.link()
		x.start()
		for _, name := range named {
			x.NeedFile(name)
		}
		for _, name := range names {
			x.need(x.byToken[tokenOf(name)]...)
		}
		for _, t := range recorded.hints {
			x.need(x.byToken[t]...)
		}
		x.Widen()
	}
	// What the record says is enough to fetch the changed folders and nearly all others in one batch.
	if len(unknown) < len(x.folders) {
		choose()
	}
	if err := files.Fetch(append(x.Wanted(), named...)...); err != nil {
		return nil, err
	}
	choose()
	if files.HasIDs() {
		memory.keep(x.folders)
	}
	return x, files.Fetch(x.Wanted()...)
}

func (x *Index) readRecord(files *repofiles.Files, named []string) (record, error) {
	err := files.EachID(func(name string, id []byte) {
		if isManifest(name) {
			x.folders[dirOf(name)].sum.add(name, id)
		}
	})
	if err != nil || !files.Has(File) || !files.HasIDs() {
		return record{}, err
	}
	// An ingress's folder changes with every write, so the record will not have it.
	batch := append(slices.Clone(named), File)
	for _, name := range named {
		if f := x.folders[dirOf(name)]; f != nil {
			batch = append(batch, f.files...)
		}
	}
	if err := files.Fetch(batch...); err != nil {
		return record{}, err
	}
	data, _ := files.Read(File) // one that cannot be read is no record
	return decode(data, x.interest), nil
}

// summarize works on all cores. Each file is in one folder, so no two of them touch the same.
func (x *Index) summarize(files *repofiles.Files, folders []*folder) {
	var wg sync.WaitGroup
	for part := range slices.Chunk(folders, len(folders)/runtime.GOMAXPROCS(0)+1) {
		wg.Go(func() {
			for _, f := range part {
				f.summary = summarize(files, f, x.interest)
			}
		})
	}
	wg.Wait()
}

// Asked returns the names and kinds that have been asked for so far, for Record.
func (x *Index) Asked() Hints {
	return slices.SortedFunc(maps.Keys(x.asked), func(a, b token) int { return bytes.Compare(a[:], b[:]) })
}

// Hints are names and kinds that every write is going to ask for.
type Hints []token

// Record returns the content of File where that is missing or has fallen behind, and is worth having.
func (x *Index) Record(files *repofiles.Files, hints Hints, minFiles int) []byte {
	total, read := 0, 0
	for _, f := range x.folders {
		if total += len(f.files); f.read {
			read += len(f.files)
		}
	}
	if !files.HasIDs() || total < minFiles || read > total/2 || x.unrecorded <= min(maxUnrecorded, len(x.folders)/2) {
		return nil
	}
	return x.encode(slices.DeleteFunc(hints, func(t token) bool { return x.byToken[t] == nil }))
}

// Pays reports whether the repo has enough files that deployers read.
func Pays(files *repofiles.Files, minFiles int) bool {
	count := 0
	for _, name := range files.Paths() {
		if isManifest(name) {
			count++
		}
	}
	return count >= minFiles
}
