package repofiles

import (
	"slices"

	"portctl/pkg/internal/store"
)

// Filter names manifests that are taken to hold no object. Whoever could have found something in
// one says what was needed, and the filter's owner then has the work done again with that.
type Filter interface {
	Skips(file string) bool
	NeedFile(file string)
	// NeedName and NeedKind ask for every object of a name, or of a kind.
	NeedName(name string)
	NeedKind(kind string)
	NeedAll()
}

type noFilter struct{}

func (noFilter) Skips(string) bool { return false }
func (noFilter) NeedFile(string)   {}
func (noFilter) NeedName(string)   {}
func (noFilter) NeedKind(string)   {}
func (noFilter) NeedAll()          {}

// Filtered returns the same files under a filter, which must not change while they are in use.
func (f *Files) Filtered(filter Filter) *Files {
	c := *f
	c.Filter, c.considered = filter, slices.DeleteFunc(slices.Clone(f.paths), filter.Skips)
	return &c
}

// Considered is Paths without those that the filter skips.
func (f *Files) Considered() []string { return f.considered }

// HasIDs reports whether the files have git ids, which those of a checkout lack.
func (f *Files) HasIDs() bool {
	_, ok := store.IDsOf(f.snap)
	return ok
}

// EachID visits the files of the snapshot with their git ids, if they have any.
func (f *Files) EachID(visit func(name string, id []byte)) error {
	if ids, ok := store.IDsOf(f.snap); ok {
		return ids.EachID(visit)
	}
	return nil
}
