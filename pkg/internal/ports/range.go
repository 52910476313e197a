package ports

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
)

// Range is the ports from First to Last, both included. The zero value holds none.
type Range struct{ First, Last Port }

// Single returns the range of one port.
func Single(p Port) Range { return Range{p, p} }

// Span returns the range of count ports from first.
func Span(first Port, count int) Range { return Range{first, first + Port(count) - 1} }

// ParseRange reads PORT or A-B.
func ParseRange(s string) (Range, error) {
	a, b, isRange := strings.Cut(s, "-")
	if !isRange || a == "" || len(strings.Fields(s)) > 1 {
		p, err := ParsePort(s)
		return Single(p), err
	}
	first, okFirst := AsPort(a)
	last, okLast := AsPort(b)
	if !okFirst || !okLast || first > last {
		return Range{}, fault.New(fault.Usage, "%q is not a range of ports", s).
			WithHint("write the lower port first, both from 1 to 65535, as in 7000-7009")
	}
	return Range{first, last}, nil
}

// IsZero reports whether the range is unset.
func (r Range) IsZero() bool { return r.First == 0 }

// Len returns the number of ports.
func (r Range) Len() int {
	if r.IsZero() {
		return 0
	}
	return int(r.Last-r.First) + 1
}

// Contains reports whether p lies in r.
func (r Range) Contains(p Port) bool { return !r.IsZero() && p >= r.First && p <= r.Last }

// Covers reports whether all of o lies in r.
func (r Range) Covers(o Range) bool { return r.Contains(o.First) && r.Contains(o.Last) }

// Widen returns the smallest range that holds r and p.
func (r Range) Widen(p Port) Range { return Range{min(r.First, p), max(r.Last, p)} }

// All yields the ports in order.
func (r Range) All() iter.Seq[Port] {
	return func(yield func(Port) bool) {
		for i := range r.Len() {
			if !yield(r.First + Port(i)) {
				return
			}
		}
	}
}

func (r Range) String() string {
	if r.First == r.Last {
		return r.First.String()
	}
	return fmt.Sprintf("%d-%d", r.First, r.Last)
}

// MarshalText writes N or A-B.
func (r Range) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads N or A-B.
func (r *Range) UnmarshalText(text []byte) (err error) {
	*r, err = ParseRange(string(text))
	return err
}

// Ranges is a list of ranges.
type Ranges []Range

// Join sorts the ports, drops duplicates and joins consecutive numbers.
func Join(list []Port) Ranges {
	out := Ranges{}
	for _, p := range slices.Compact(slices.Sorted(slices.Values(list))) {
		if n := len(out); n > 0 && out[n-1].Last+1 == p {
			out[n-1].Last = p
		} else {
			out = append(out, Single(p))
		}
	}
	return out
}

// Contains reports whether any of the ranges holds p.
func (rs Ranges) Contains(p Port) bool {
	return slices.ContainsFunc(rs, func(r Range) bool { return r.Contains(p) })
}

func (rs Ranges) String() string {
	parts := make([]string, len(rs))
	for i, r := range rs {
		parts[i] = r.String()
	}
	return strings.Join(parts, ",")
}
