// Package ledger records who holds which port number, and is the state file.
// It never sees an ingress: callers tell it which numbers are mapped or barred.
package ledger

import (
	"maps"
	"net/netip"
	"reflect"
	"slices"
	"time"

	"portctl/pkg/internal/ports"
)

// Set is a set of port numbers.
type Set map[ports.Port]struct{}

// Has reports whether p is in the set.
func (s Set) Has(p ports.Port) bool {
	_, ok := s[p]
	return ok
}

// Add puts p in the set.
func (s Set) Add(p ports.Port) { s[p] = struct{}{} }

// Clone returns a copy.
func (s Set) Clone() Set { return maps.Clone(s) }

// Sorted returns the members in order.
func (s Set) Sorted() []ports.Port { return slices.Sorted(maps.Keys(s)) }

// Object names the ingress that a state file belongs to.
type Object struct {
	Kind      string `json:"kind"`
	Name      string `json:"name,omitempty"`
	Namespace string `json:"namespace,omitempty"`
}

// State is what the ingress file cannot say.
type State struct {
	// Ingress is what the state belongs to, unless that is an Address of a load balancer.
	Ingress  Object
	Address  netip.Addr
	Settings Settings

	Open         Set
	Reservations map[ports.Port]Reservation
	// Claims are those on mappings. Both protocols of a number have one owner.
	Claims map[ports.Key]Claim
	// Drawn is the numbers that were in the pool or reserved, until they have been freed and have cooled down.
	Drawn Set
	// InUse is the drawn numbers that were mapped at the last write. It tells a mapping that was
	// removed by hand, which frees its number, from a number that the pcloud allocator retired.
	InUse Set
	Freed map[ports.Port]time.Time

	// Sources are the ingresses that were migrated to this one and share its numbers.
	Sources []Source
	// MovedTo is set on such a source: the numbers are in that ingress's state file.
	MovedTo *Ref

	// Legacy marks a file of the pcloud allocator that portctl has not written yet.
	Legacy bool
}

// Ref points at another ingress of the repo.
type Ref struct {
	File string `json:"file"`
	Object
}

// Source is an ingress that was migrated.
type Source struct {
	Ref
	// Cleared is set once `migrate --remove` has left it without mappings.
	Cleared bool `json:"cleared,omitempty"`
	// Carried lets the next migration tell which side a mapping changed on.
	Carried []Carried `json:"carried,omitempty"`
}

// Carried is a mapping as it stood on both sides after the last migration.
type Carried struct {
	Protocol ports.Protocol `json:"protocol"`
	Port     ports.Port     `json:"port"`
	Host     string         `json:"sni,omitempty"`
	From     string         `json:"from"`
	To       string         `json:"to"`
}

// New returns the state of an ingress that has no state file.
func New(ingress Object) *State {
	return &State{
		Ingress:      ingress,
		Open:         Set{},
		Reservations: map[ports.Port]Reservation{},
		Claims:       map[ports.Key]Claim{},
		Drawn:        Set{},
		InUse:        Set{},
		Freed:        map[ports.Port]time.Time{},
	}
}

// Clone returns a copy to change. Slices inside it must be replaced, not edited.
func (s *State) Clone() *State {
	c := *s
	c.Open, c.Drawn, c.InUse = maps.Clone(s.Open), maps.Clone(s.Drawn), maps.Clone(s.InUse)
	c.Reservations, c.Claims, c.Freed = maps.Clone(s.Reservations), maps.Clone(s.Claims), maps.Clone(s.Freed)
	c.Sources = slices.Clone(s.Sources)
	return &c
}

// Idle reports whether losing the state would change no decision.
func (s *State) Idle(now time.Time) bool {
	for p := range s.Freed {
		if s.cooling(p, now) && s.PoolRange(ports.Range{}).Contains(p) {
			return false
		}
	}
	held := s.Reserved(func(r Reservation) bool { return !r.Expired(now) })
	return len(s.Open)+len(s.Claims)+len(s.Sources)+len(held) == 0 && reflect.ValueOf(s.Settings).IsZero()
}

// Pooled reports whether p is open or reserved.
func (s *State) Pooled(p ports.Port) bool {
	_, reserved := s.Reservations[p]
	return reserved || s.Open.Has(p)
}

// HoldsMoreThan reports whether the state has an open number, a reservation or a claim that an earlier one lacks.
func (s *State) HoldsMoreThan(earlier *State) bool {
	return hasMore(s.Open, earlier.Open) || hasMore(s.Reservations, earlier.Reservations) || hasMore(s.Claims, earlier.Claims)
}

func hasMore[K, V comparable](later, earlier map[K]V) bool {
	for k, v := range later {
		if was, ok := earlier[k]; !ok || was != v {
			return true
		}
	}
	return false
}

// MarkOpen puts p in the pool.
func (s *State) MarkOpen(p ports.Port) {
	s.forget(p)
	s.Open.Add(p)
	s.Drawn.Add(p)
}

// MarkReserved holds p for r.
func (s *State) MarkReserved(p ports.Port, r Reservation) {
	s.forget(p)
	s.Reservations[p] = r
	s.Drawn.Add(p)
}

// MarkMapped records that the ingress file now holds p. The owner may be empty.
func (s *State) MarkMapped(p ports.Port, owner string) {
	delete(s.Open, p)
	delete(s.Reservations, p)
	delete(s.Freed, p)
	s.SetOwner(ports.Key{Port: p}, owner)
	if s.Drawn.Has(p) {
		s.InUse.Add(p)
	}
}

// MarkFreed records that nobody holds p, and starts its cooldown.
func (s *State) MarkFreed(p ports.Port, now time.Time) {
	s.forget(p)
	s.Freed[p] = stamp(now)
}

// Withdraw takes p out of the pool and the reservations, as another state file holds it from now on.
func (s *State) Withdraw(p ports.Port, now time.Time) {
	if s.Pooled(p) {
		s.MarkFreed(p, now)
	}
}

func (s *State) forget(p ports.Port) {
	delete(s.Open, p)
	delete(s.Reservations, p)
	delete(s.Freed, p)
	s.forgetMapping(p)
}

func (s *State) forgetMapping(p ports.Port) {
	delete(s.InUse, p)
	for _, k := range p.Keys() {
		delete(s.Claims, k)
	}
}

// Drawable reports whether the record lets a draw take p.
func (s *State) Drawable(p ports.Port, now time.Time) bool {
	if s.Pooled(p) || s.Settings.Exclude.Contains(p) {
		return false
	}
	if _, freed := s.Freed[p]; freed {
		return !s.cooling(p, now)
	}
	return !s.Drawn.Has(p)
}

// Withholds reports whether the record keeps p from being drawn through another layer of the ingress.
func (s *State) Withholds(p ports.Port, now time.Time) bool {
	return s.Pooled(p) || s.Settings.Exclude.Contains(p) || s.cooling(p, now)
}

func (s *State) cooling(p ports.Port, now time.Time) bool {
	cooldown := s.Settings.CooldownOrDefault()
	// Zero is tested apart, so that another writer's fast clock cannot make it wait.
	return cooldown > 0 && now.Before(s.Freed[p].Add(cooldown))
}

// Tidy brings the record in line with the mappings and the clock.
// It returns the numbers whose reservation expired.
func (s *State) Tidy(now time.Time, mapped Set) (expired []ports.Port) {
	for p := range mapped {
		s.MarkMapped(p, s.OwnerOf(ports.Key{Port: p}))
	}
	held := s.InUse.Clone()
	for k := range s.Claims {
		if k.Host == "" {
			held.Add(k.Port)
		}
	}
	for p := range held {
		switch {
		case mapped.Has(p):
		case s.Pooled(p):
			s.forgetMapping(p)
		default:
			s.MarkFreed(p, now)
		}
	}
	for p, r := range s.Reservations {
		if r.Expired(now) {
			s.MarkFreed(p, now)
			expired = append(expired, p)
		}
	}
	for p := range s.Freed {
		// Such a number is drawn like one that was never used, so its record decides nothing.
		if !s.cooling(p, now) {
			delete(s.Freed, p)
			delete(s.Drawn, p)
		}
	}
	slices.Sort(expired)
	return expired
}

func stamp(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

// Key is the mapping that was carried.
func (c Carried) Key() ports.Key { return ports.Key{Protocol: c.Protocol, Port: c.Port, Host: c.Host} }
