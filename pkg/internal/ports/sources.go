package ports

import (
	"encoding/json"
	"net/netip"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
)

// Sources is a set of clients' addresses. It has one spelling for each list of ranges, so == compares two.
// A file's entry that is no range, such as a variable, is kept as it is written. In JSON it is a list.
type Sources string

const (
	// Anybody is the zero value.
	Anybody Sources = ""
	// Nobody is what two lists without a common address admit.
	Nobody Sources = "none"

	anyWord   = "any"
	separator = ","
)

// ParseSources reads the ranges or addresses that a user gives, each text perhaps a comma list, or the word any.
func ParseSources(texts ...string) (Sources, error) {
	items := splitList(texts)
	if len(items) == 1 && strings.EqualFold(items[0], anyWord) {
		return Anybody, nil
	}
	const hint = "give ranges or addresses, such as 203.0.113.0/24, 192.0.2.7 or 2001:db8::/32; or the word any alone"
	if len(items) == 0 {
		return Nobody, fault.New(fault.Usage, "the list of ranges is empty").WithHint(hint)
	}
	for _, item := range items {
		if _, ok := readPrefix(item); !ok {
			return Nobody, fault.New(fault.Usage, "%q is neither a range of addresses nor an address", item).WithHint(hint)
		}
	}
	return ReadSources(items...), nil
}

// ReadSources returns whom a list in a file admits. An empty one admits anybody.
func ReadSources(texts ...string) Sources {
	items := splitList(texts)
	if len(items) == 0 {
		return Anybody
	}
	return joinSources(parseItems(items))
}

func splitList(texts []string) (items []string) {
	for item := range strings.SplitSeq(strings.Join(texts, separator), separator) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func readPrefix(text string) (netip.Prefix, bool) {
	p, err := netip.ParsePrefix(text)
	if ip, bad := netip.ParseAddr(text); bad == nil && ip.Zone() == "" {
		p, err = ip.Prefix(ip.BitLen())
	}
	if err == nil && p.Addr().Is4In6() {
		p, err = p.Addr().Unmap().Prefix(p.Bits() - 96)
	}
	return p.Masked(), err == nil
}

func parseItems(items []string) (ranges []netip.Prefix, unread []string) {
	for _, item := range items {
		if p, ok := readPrefix(item); ok {
			ranges = append(ranges, p)
		} else {
			unread = append(unread, item)
		}
	}
	return ranges, unread
}

func joinSources(ranges []netip.Prefix, unread []string) Sources {
	ranges = outermost(ranges)
	if slices.Equal(merged(ranges), families()) {
		return Anybody
	}
	var items []string
	for _, p := range ranges {
		items = append(items, p.String())
	}
	slices.Sort(unread)
	items = append(items, slices.Compact(unread)...)
	if len(items) == 0 {
		return Nobody
	}
	return Sources(strings.Join(items, separator))
}

func families() []netip.Prefix {
	return []netip.Prefix{netip.PrefixFrom(netip.IPv4Unspecified(), 0), netip.PrefixFrom(netip.IPv6Unspecified(), 0)}
}

func contains(outer, inner netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}

// outermost sorts ranges, and drops those that lie within another.
func outermost(ranges []netip.Prefix) (kept []netip.Prefix) {
	for _, p := range slices.SortedFunc(slices.Values(ranges), netip.Prefix.Compare) {
		if len(kept) == 0 || !contains(kept[len(kept)-1], p) {
			kept = append(kept, p)
		}
	}
	return kept
}

// merged joins the halves of a range among those that outermost returned.
func merged(ranges []netip.Prefix) (kept []netip.Prefix) {
	for _, p := range ranges {
		for len(kept) > 0 {
			last := kept[len(kept)-1]
			whole, _ := last.Addr().Prefix(last.Bits() - 1) // all of a family has none, and the zero range holds nothing
			if last.Bits() != p.Bits() || !contains(whole, p) {
				break
			}
			kept, p = kept[:len(kept)-1], whole
		}
		kept = append(kept, p)
	}
	return kept
}

func (s Sources) parts() (ranges []netip.Prefix, unread []string) {
	if s == Anybody {
		return families(), nil
	}
	return parseItems(s.List())
}

// List returns the ranges in order. Anybody and Nobody have none.
func (s Sources) List() []string {
	if s == Anybody || s == Nobody {
		return []string{}
	}
	return strings.Split(string(s), separator)
}

// Known reports whether all its entries are ranges.
func (s Sources) Known() bool {
	if s == Anybody {
		return true
	}
	_, unread := s.parts()
	return len(unread) == 0
}

// Covers reports whether s is sure to admit all that o does.
func (s Sources) Covers(o Sources) bool {
	if s == Anybody || s == o {
		return true
	}
	outer, named := s.parts()
	inner, unread := o.parts()
	outer = merged(outer)
	outside := func(p netip.Prefix) bool {
		return !slices.ContainsFunc(outer, func(q netip.Prefix) bool { return contains(q, p) })
	}
	return !slices.ContainsFunc(inner, outside) &&
		!slices.ContainsFunc(unread, func(item string) bool { return !slices.Contains(named, item) })
}

// Intersect returns whom both admit. Where one is not Known, that is no fewer than they do.
func (s Sources) Intersect(o Sources) Sources {
	switch {
	case s == Anybody:
		return o
	case o == Anybody || !o.Known():
		return s
	case !s.Known():
		return o
	}
	ours, _ := s.parts()
	theirs, _ := o.parts()
	var both []netip.Prefix
	for _, p := range ours {
		for _, q := range theirs {
			if contains(p, q) {
				both = append(both, q)
			} else if contains(q, p) {
				both = append(both, p)
			}
		}
	}
	return joinSources(both, nil)
}

// Union returns whom either admits.
func (s Sources) Union(o Sources) Sources {
	if s == Anybody || o == Anybody {
		return Anybody
	}
	ours, named := s.parts()
	theirs, unread := o.parts()
	return joinSources(slices.Concat(ours, theirs), slices.Concat(named, unread))
}

// Open reports whether it admits all of IPv4 or all of IPv6, and so keeps nobody out who tries.
func (s Sources) Open() bool { return s == Anybody || s.Covers(AllIPv4) || s.Covers(AllIPv6) }

// The two families.
const (
	AllIPv4 Sources = "0.0.0.0/0"
	AllIPv6 Sources = "::/0"
)

// String spells it as --source-range takes it.
func (s Sources) String() string {
	if s == Anybody {
		return anyWord
	}
	return string(s)
}

// MarshalJSON implements json.Marshaler. An empty list would read as no limit, so the two ends are words.
func (s Sources) MarshalJSON() ([]byte, error) {
	return json.Marshal(strings.Split(s.String(), separator))
}

// UnmarshalJSON implements json.Unmarshaler.
func (s *Sources) UnmarshalJSON(data []byte) (err error) {
	var texts []string
	if err := json.Unmarshal(data, &texts); err != nil {
		return err
	}
	if slices.Equal(texts, []string{string(Nobody)}) {
		*s = Nobody
		return nil
	}
	*s, err = ParseSources(texts...)
	return err
}

// Shown returns what a row says of it: Anybody, unless it is sure to keep clients out.
func (s Sources) Shown() Sources {
	if s.Open() || !s.Known() {
		return Anybody
	}
	return s
}

// Limits are the lists that a request names. One that is nil stays as it is.
type Limits struct {
	Sources *Sources `json:"sourceRanges,omitempty"`
	Trusts  *Sources `json:"trustProxy,omitempty"`
}
