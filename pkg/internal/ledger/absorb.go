package ledger

import (
	"fmt"
	"maps"
	"slices"
)

// Absorb takes over the numbers and pool settings of another ingress, given what each side maps.
// It returns the numbers that the two have promised to different parties; the state is then unusable.
func (s *State) Absorb(other *State, theirs, ours Set) (clashes []string) {
	for _, p := range slices.Sorted(maps.Keys(other.Reservations)) {
		r := other.Reservations[p]
		if held, ok := s.Reservations[p]; ok && held != r || ours.Has(p) {
			clashes = append(clashes, fmt.Sprintf("port %d is reserved on the old ingress and taken on the Gateway", p))
		}
		s.MarkReserved(p, r)
	}
	for _, p := range theirs.Sorted() {
		if _, ok := s.Reservations[p]; ok {
			clashes = append(clashes, fmt.Sprintf("port %d is mapped on the old ingress and reserved on the Gateway", p))
		}
		switch mine, their := s.Owners[p], other.Owners[p]; {
		case their == "":
		case mine == "" || mine == their:
			s.Owners[p] = their
		default:
			clashes = append(clashes, fmt.Sprintf("port %d belongs to %q on the old ingress and to %q on the Gateway", p, their, mine))
		}
	}
	for p, when := range other.Freed {
		if !s.Pooled(p) && when.After(s.Freed[p]) {
			s.Freed[p] = when
		}
	}
	for p := range other.Open {
		if _, reserved := s.Reservations[p]; !reserved && !ours.Has(p) {
			s.MarkOpen(p)
		}
	}
	maps.Copy(s.Drawn, other.Drawn)
	exclude := slices.Concat(s.Settings.Exclude, other.Settings.Exclude)
	s.Settings.PoolSettings = other.Settings.Over(s.Settings.PoolSettings)
	s.Settings.Exclude = slices.Compact(exclude)
	return clashes
}
