package index

import (
	"maps"
	"slices"

	"portctl/pkg/internal/parallel"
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
	x := newIndex(files, interest)
	recorded, err := x.readRecord(files)
	if err != nil {
		return nil, err
	}
	var unknown []*folder
	for _, f := range x.folders {
		var known bool
		if f.summary, known = recorded.summaries[f.sum]; !known {
			x.unrecorded++
			f.summary, known = memory.summaries[f.sum]
		}
		if x.link(f); !known {
			unknown, f.fetch = append(unknown, f), true
		}
	}
	wanted := recorded.hints
	for _, name := range names {
		wanted = append(wanted, tokenOf(name))
	}
	// What is known is enough to fetch the changed folders and nearly all others in one batch.
	x.choose(named, wanted)
	if err := files.Fetch(append(x.Wanted(), named...)...); err != nil {
		return nil, err
	}
	x.summarize(files, unknown)
	x.choose(named, wanted)
	if x.hasIDs {
		memory.keep(x.folders)
	}
	return x, files.Fetch(x.Wanted()...)
}

func newIndex(files *repofiles.Files, interest Interest) *Index {
	paths, ids := files.IDs()
	x := &Index{interest: interest, folders: group(paths, ids), hasIDs: ids != nil, asked: map[token]bool{}}
	count := len(x.folders)
	x.byToken, x.byPath, x.namedBy = make(map[token][]*folder, count), make(map[token][]*folder, count), make(map[token][]*folder, count)
	for _, f := range x.folders {
		x.byPath[f.own] = append(x.byPath[f.own], f)
	}
	return x
}

// choose reads the folders that matter, those of the named files, and those that have one of the tokens.
func (x *Index) choose(named []string, wanted []token) {
	for _, f := range x.folders {
		f.read, f.readsBelow = false, false
	}
	x.start()
	for _, name := range named {
		x.NeedFile(name)
	}
	for _, t := range wanted {
		x.need(x.byToken[t]...)
		x.need(x.byPath[t]...)
	}
	x.Widen()
}

func (x *Index) readRecord(files *repofiles.Files) (record, error) {
	if !x.hasIDs || !files.Has(File) {
		return record{}, nil
	}
	if err := files.Fetch(File); err != nil {
		return record{}, err
	}
	data, _ := files.Read(File) // one that cannot be read is no record
	return decode(data, x.interest), nil
}

// summarize works on all cores. Each file is in one folder, so no two of them touch the same.
func (x *Index) summarize(files *repofiles.Files, folders []*folder) {
	parallel.Each(folders, func(_ int, f *folder) { f.summary = summarize(files, f, x.interest) })
	for _, f := range folders {
		x.link(f)
	}
}

// Asked returns the names and kinds that have been asked for so far, for Record.
func (x *Index) Asked() Hints {
	return slices.Sorted(maps.Keys(x.asked))
}

// Hints are names and kinds that every write is going to ask for.
type Hints []token

// Record returns the content of File where that is missing or has fallen behind, and is worth having.
func (x *Index) Record(hints Hints, minFiles int) []byte {
	total, read := 0, 0
	for _, f := range x.folders {
		if total += len(f.files); f.read {
			read += len(f.files)
		}
	}
	if !x.hasIDs || total < minFiles || read > total/2 || x.unrecorded <= min(maxUnrecorded, len(x.folders)/2) {
		return nil
	}
	hints = slices.DeleteFunc(hints, func(t token) bool { return x.byToken[t] == nil })
	// An ingress's folder changes with every write, so its line will not say which others it leads to.
	for _, f := range x.folders {
		if f.weight >= changesBelow {
			hints = append(append(hints, f.includes...), f.uses...)
		}
	}
	slices.Sort(hints)
	return x.encode(slices.Compact(hints))
}

// Pays reports whether the repo has enough files that deployers read.
func Pays(files *repofiles.Files, minFiles int) bool {
	count := 0
	for _, name := range files.Paths() {
		if isManifest(name) {
			count++
		}
		if count >= minFiles {
			return true
		}
	}
	return false
}
