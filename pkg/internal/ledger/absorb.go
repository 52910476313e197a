package ledger

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"portctl/pkg/internal/ports"
)

// Absorb takes over the numbers and pool settings of another ingress, given what each side maps.
// It returns the numbers that the two have promised to different owners; the state is then unusable.
// A number that is owned on one side alone passes only where it was copied to the other by hand.
func (s *State) Absorb(other *State, theirs, ours Set, copied func(ports.Port) bool) (clashes []string) {
	keys := map[string]string{}
	for _, r := range s.Reservations {
		keys[r.Key] = r.SecretSHA256
	}
	for _, p := range slices.Sorted(maps.Keys(other.Reservations)) {
		r := other.Reservations[p]
		if secret, ok := keys[r.Key]; ok && r.Key != "" && secret != r.SecretSHA256 {
			clashes = append(clashes, fmt.Sprintf("the key %q of port %d also holds a reservation on the new ingress", r.Key, p))
		}
		if held, ok := s.Reservations[p]; ok && held != r || ours.Has(p) {
			clashes = append(clashes, fmt.Sprintf("port %d is reserved on the old ingress and taken on the new one", p))
		}
		s.MarkReserved(p, r)
	}
	for _, p := range theirs.Sorted() {
		if _, ok := s.Reservations[p]; ok {
			clashes = append(clashes, fmt.Sprintf("port %d is mapped on the old ingress and reserved on the new one", p))
		}
		mine, their := s.OwnerOf(ports.Key{Port: p}), other.OwnerOf(ports.Key{Port: p})
		if mine != their && ours.Has(p) && (mine != "" && their != "" || !copied(p)) {
			clashes = append(clashes, fmt.Sprintf("port %d has the owner %q on the old ingress and %q on the new one", p, their, mine))
		}
	}
	for k, their := range other.Claims {
		mine := s.Claims[k]
		if k.Host != "" && mine.Owner != "" && their.Owner != "" && mine.Owner != their.Owner {
			clashes = append(clashes, fmt.Sprintf("%s has the owner %q on the old ingress and %q on the new one", k, their.Owner, mine.Owner))
		}
		s.SetClaim(k, Claim{cmp.Or(their.ExpiresAt, mine.ExpiresAt), cmp.Or(their.Owner, mine.Owner)})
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
