package yamledit

import (
	"slices"
	"strconv"
)

// Trace returns the content of result in nodes that lead to where it was written. result is what
// some other program made of before and patch, either of which may be nil. A value is the patch's
// where that has it, else before's. One that neither has stands for cause, or with a nil cause
// for the node that it replaced. A map in patch may address a list by index, with "-" for its end.
func Trace(result, before, patch, cause *Node) *Node {
	switch {
	case patch != nil && Equal(result, patch):
		return patch
	case patch == nil && Equal(result, before):
		return before
	}
	origin := firstNode(patch, cause, before)
	if before.Kind() == result.Kind() && (result.Kind() == Map || result.Kind() == List) {
		origin = before
	}
	switch result.Kind() {
	case Map:
		return DerivedMap(origin, traceEntries(result, before, patch, cause, origin))
	case List:
		return DerivedList(origin, traceItems(result, before, patch, cause, origin))
	case Scalar:
		return DerivedScalar(origin, result.Text(), result.IsString())
	}
	return DerivedNull(origin)
}

func firstNode(nodes ...*Node) *Node {
	for _, n := range nodes {
		if n != nil {
			return n
		}
	}
	return nil
}

func traceChild(result, before, patch, cause, parent *Node) *Node {
	if before == nil {
		cause = firstNode(cause, parent)
	}
	return Trace(result, before, patch, cause)
}

// traceEntries keeps the order of before, and puts new keys last.
func traceEntries(result, before, patch, cause, parent *Node) []Entry {
	entries, old := result.Entries(), before.Entries()
	place := make(map[*Node]int, len(old))
	for i, e := range old {
		place[e.Value] = i - len(old)
	}
	for i, e := range entries {
		name := e.Key.Text()
		was, patched := before.Get(name), patch.Get(name)
		if was == nil && cause == nil && len(old) == len(entries) && result.Get(old[i].Key.Text()) == nil {
			was = old[i].Value // A variable was substituted in the key.
		}
		key := firstNode(patched.Key(), was.Key(), cause, parent)
		if key.Text() != name {
			key = DerivedScalar(key, name, true)
		}
		entries[i] = Entry{key, traceChild(e.Value, was, patched, cause, parent)}
		place[key] = place[was]
	}
	slices.SortStableFunc(entries, func(a, b Entry) int { return place[a.Key] - place[b.Key] })
	return entries
}

func traceItems(result, before, patch, cause, parent *Node) []*Node {
	items := slices.Clone(result.Items())
	old, patched := pairItems(items, before.Items()), pairItems(items, patch.Items())
	for i, item := range items {
		if patch.Kind() == Map {
			if patched[i] = patch.Get(strconv.Itoa(i)); i == len(items)-1 && patched[i] == nil {
				patched[i] = patch.Get("-")
			}
		}
		items[i] = traceChild(item, old[i], patched[i], cause, parent)
	}
	return items
}

// pairItems returns for each item the one of from that it came from, or nil: an equal one, else
// the one with the most entries in common, else in a list of the same length the one in its place.
func pairItems(items, from []*Node) []*Node {
	pairs, left := make([]*Node, len(items)), slices.Clone(from)
	for i, item := range items {
		j := i
		if j >= len(left) || !Equal(item, left[j]) {
			j = slices.IndexFunc(left, func(n *Node) bool { return Equal(item, n) })
		}
		if j >= 0 {
			pairs[i], left[j] = left[j], nil
		}
	}
	for j, candidate := range left {
		if candidate == nil {
			continue
		}
		best, most := -1, 0
		if len(items) == len(from) && pairs[j] == nil {
			best, most = j, commonEntries(items[j], candidate)
		}
		for i, item := range items {
			if pairs[i] != nil {
				continue
			}
			if common := commonEntries(item, candidate); common > most {
				best, most = i, common
			}
		}
		if best >= 0 {
			pairs[best] = candidate
		}
	}
	return pairs
}

func commonEntries(a, b *Node) int {
	common := 0
	for _, e := range b.Entries() {
		if Equal(a.Get(e.Key.Text()), e.Value) {
			common++
		}
	}
	return common
}

// Equal reports whether two nodes hold the same, in whatever style and order of keys.
func Equal(a, b *Node) bool {
	switch {
	case a.resolved() == b.resolved():
		return true
	case a.Kind() != b.Kind():
		return false
	case a.Kind() == List:
		return slices.EqualFunc(a.Items(), b.Items(), Equal)
	case a.Kind() == Map:
		differs := func(e Entry) bool { return !Equal(a.Get(e.Key.Text()), b.Get(e.Key.Text())) }
		lacking := func(e Entry) bool { return a.Get(e.Key.Text()) == nil }
		return !slices.ContainsFunc(a.Entries(), differs) && !slices.ContainsFunc(b.Entries(), lacking)
	}
	return a.Text() == b.Text() && a.IsString() == b.IsString()
}
