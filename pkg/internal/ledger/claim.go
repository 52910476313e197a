package ledger

import (
	"cmp"
	"slices"
	"time"

	"portctl/pkg/internal/ports"
)

// Claim says whose a port is, and until when. The zero value is nobody's, for good.
type Claim struct {
	ExpiresAt time.Time `json:"expiresAt"`
	Owner     string    `json:"owner,omitempty"`
}

// Expired reports whether the claim's time is up.
func (c Claim) Expired(now time.Time) bool { return !c.ExpiresAt.IsZero() && !now.Before(c.ExpiresAt) }

// SetClaim records the claim on one mapping. A zero claim removes the record.
func (s *State) SetClaim(k ports.Key, c Claim) {
	s.Claims[k] = c
	if c == (Claim{}) {
		delete(s.Claims, k)
	}
}

// OwnerOf returns who owns a server name, or else the key's number.
func (s *State) OwnerOf(k ports.Key) string {
	k.Protocol = ports.TCP
	return s.Claims[k].Owner
}

// SetOwner records who owns a server name, or else the key's number on both protocols.
func (s *State) SetOwner(k ports.Key, owner string) {
	for _, k.Protocol = range ports.Protocols() {
		if k.Host == "" || k.Protocol == ports.TCP {
			s.SetClaim(k, Claim{s.Claims[k].ExpiresAt, owner})
		}
	}
}

// Stack is the states whose claims hold on one ingress. New claims go to the first, and only that is kept tidy.
type Stack struct {
	States []*State
	// Mapped is the numbers that the ingress maps.
	Mapped Set
	Now    time.Time
}

// Holder returns the state that has the strongest claim on the number, or else the first.
func (s Stack) Holder(p ports.Port) *State {
	if reserving := s.Reserving(p); len(reserving) > 0 {
		return reserving[0]
	}
	mapped := s.Mapped.Has(p)
	for _, state := range s.States {
		if mapped && state.OwnerOf(ports.Key{Port: p}) != "" || !mapped && state.Open.Has(p) {
			return state
		}
	}
	return s.States[0]
}

// Reserving returns the states in which the number is reserved. The layers of two clusters may each have it.
func (s Stack) Reserving(p ports.Port) []*State {
	var states []*State
	for i, state := range s.States {
		if r, reserved := state.Reservations[p]; reserved && (i == 0 || !r.Expired(s.Now)) && !s.Mapped.Has(p) {
			states = append(states, state)
		}
	}
	return states
}

// ClaimOn returns the claim on a mapping.
func (s Stack) ClaimOn(k ports.Key) Claim {
	var claim Claim
	for _, state := range s.States {
		claim.Owner = cmp.Or(claim.Owner, state.OwnerOf(k))
		claim.ExpiresAt = cmp.Or(claim.ExpiresAt, state.Claims[k].ExpiresAt)
	}
	return claim
}

// SetExpiry records when a mapping ends. With the zero time, it does not.
func (s *State) SetExpiry(k ports.Key, at time.Time) { s.SetClaim(k, Claim{at, s.Claims[k].Owner}) }

// Due returns the mappings whose time is up, in order.
func (s *State) Due(now time.Time) []ports.Key {
	var due []ports.Key
	for k, claim := range s.Claims {
		if claim.Expired(now) {
			due = append(due, k)
		}
	}
	slices.SortFunc(due, ports.Key.Compare)
	return due
}

// FormatTime spells an expiry for a message.
func FormatTime(at time.Time) string { return at.Format("2006-01-02 15:04:05 MST") }
