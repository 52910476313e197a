package ledger

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base32"
	"encoding/hex"
	"fmt"
	"io"
	"slices"
	"time"

	"portctl/pkg/internal/ports"
)

// DefaultTTL is how long a reservation holds unless asked otherwise.
const DefaultTTL = 30 * time.Minute

// Reservation holds one number until it is mapped, released or expires.
type Reservation struct {
	SecretSHA256 string `json:"secretSha256"`
	Claim
	Key string `json:"key,omitempty"`
}

// NewReservation returns a reservation that holds for at least ttl.
func NewReservation(secret string, now time.Time, ttl time.Duration) Reservation {
	return Reservation{SecretSHA256: hash(secret), Claim: Claim{ExpiresAt: ExpiryAfter(now, ttl)}}
}

// ExpiryAfter returns the first whole second that is at least ttl away.
func ExpiryAfter(now time.Time, ttl time.Duration) time.Time {
	return stamp(now.Add(ttl).Add(time.Second - 1))
}

// NewSecret returns 160 random bits as letters and digits.
func NewSecret(random io.Reader) (string, error) {
	b, err := randomBytes(random, 20)
	return base32.StdEncoding.EncodeToString(b), err
}

// Opens reports whether secret is this reservation's.
func (r Reservation) Opens(secret string) bool {
	return secret != "" && subtle.ConstantTimeCompare([]byte(hash(secret)), []byte(r.SecretSHA256)) == 1
}

// Reserved returns, in order, the numbers whose reservation matches.
func (s *State) Reserved(match func(Reservation) bool) []ports.Port {
	var found []ports.Port
	for p, r := range s.Reservations {
		if match(r) {
			found = append(found, p)
		}
	}
	slices.Sort(found)
	return found
}

func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func randomBytes(random io.Reader, n int) ([]byte, error) {
	b := make([]byte, n)
	if _, err := io.ReadFull(random, b); err != nil {
		return nil, fmt.Errorf("reading random bytes: %w", err)
	}
	return b, nil
}
