package ingress

import (
	"maps"
	"slices"

	"portctl/pkg/internal/ports"
)

// Delta is how one ingress differs from an earlier copy of itself. Every list is in order.
type Delta struct {
	Added, Retargeted, Removed []ports.Key
	Pinned, Unpinned           []ports.Key
	Annotated                  []string
	// Trusted says that the ingress has other Trusts.
	Trusted bool
}

// Diff compares two copies of an ingress.
func Diff(before, after *Ingress) Delta {
	d := Delta{Trusted: before.Trusts != after.Trusts}
	d.Added, d.Retargeted, d.Removed = diff(before.Mappings, after.Mappings, func(a, b Mapping) bool {
		return a.Mapping == b.Mapping && a.HandWritten == b.HandWritten && a.Partial == b.Partial
	})
	added, moved, removed := diff(before.Pins, after.Pins, func(a, b Pin) bool { return a.NodePort == b.NodePort })
	d.Pinned, d.Unpinned = append(added, moved...), removed
	slices.SortFunc(d.Pinned, ports.Key.Compare)
	for _, name := range slices.Sorted(maps.Keys(after.Service.Annotations)) {
		if before.Service.Annotations[name] != after.Service.Annotations[name] {
			d.Annotated = append(d.Annotated, name)
		}
	}
	return d
}

// Written returns the mappings that are new or have a new target.
func (d Delta) Written() []ports.Key { return slices.Concat(d.Added, d.Retargeted) }

func diff[T any](before, after map[ports.Key]T, same func(a, b T) bool) (added, changed, removed []ports.Key) {
	for k, now := range after {
		if was, ok := before[k]; !ok {
			added = append(added, k)
		} else if !same(was, now) {
			changed = append(changed, k)
		}
	}
	for k := range before {
		if len(before)+len(added)-len(removed) == len(after) {
			break
		}
		if _, ok := after[k]; !ok {
			removed = append(removed, k)
		}
	}
	for _, list := range [][]ports.Key{added, changed, removed} {
		slices.SortFunc(list, ports.Key.Compare)
	}
	return added, changed, removed
}

// Apply returns a copy of in with the entries that the delta names taken from after.
func (d Delta) Apply(in, after *Ingress) *Ingress {
	c := in.Clone()
	c.Fix = after.Fix
	for _, k := range d.Written() {
		m, had := after.Mappings[k], in.Mappings[k]
		if had.Mapping != m.Mapping || had.Partial {
			m.At = had.At
			c.Mappings[k] = m
		}
	}
	for _, k := range d.Removed {
		delete(c.Mappings, k)
	}
	for _, k := range d.Pinned {
		c.Pins[k] = after.Pins[k]
	}
	for _, k := range d.Unpinned {
		delete(c.Pins, k)
	}
	if d.Trusted {
		c.Trusts = after.Trusts
	}
	for _, name := range d.Annotated {
		c.Service.Annotations[name] = after.Service.Annotations[name]
	}
	return c
}
