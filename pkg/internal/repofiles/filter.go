package repofiles

import (
	"slices"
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
