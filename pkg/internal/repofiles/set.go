package repofiles

import (
	"maps"
	"slices"
)

// Set is some paths. Those of the snapshot's files take a bit each.
type Set struct {
	*listing
	words  []uint64
	others map[string]bool
}

// NewSet returns an empty set, which can be joined with the others of these files.
func (f *Files) NewSet() *Set {
	return &Set{listing: f.listing, words: make([]uint64, len(f.sorted)/64+1), others: map[string]bool{}}
}

// Add takes in paths.
func (s *Set) Add(paths ...string) {
	for _, name := range paths {
		if i, listed := s.place[name]; listed {
			s.words[i/64] |= 1 << (i % 64)
		} else {
			s.others[name] = true
		}
	}
}

// Has reports whether it has the path. A nil set has none.
func (s *Set) Has(name string) bool {
	if s == nil {
		return false
	}
	if i, listed := s.place[name]; listed {
		return s.hasListed(int(i))
	}
	return s.others[name]
}

func (s *Set) hasListed(i int) bool { return s.words[i/64]&(1<<(i%64)) != 0 }

// Join takes in the paths of another.
func (s *Set) Join(other *Set) {
	for i, word := range other.words {
		s.words[i] |= word
	}
	maps.Copy(s.others, other.others)
}

// All returns the paths.
func (s *Set) All() []string {
	all := slices.Collect(maps.Keys(s.others))
	for i, name := range s.sorted {
		if s.hasListed(i) {
			all = append(all, name)
		}
	}
	return all
}

// HeldBy returns a test of whether a set of these files has the path, for a caller that has many to ask.
func (f *Files) HeldBy(name string) func(*Set) bool {
	if i, listed := f.place[name]; listed {
		return func(s *Set) bool { return s.hasListed(int(i)) }
	}
	return func(s *Set) bool { return s.others[name] }
}
