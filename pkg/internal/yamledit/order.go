package yamledit

import (
	"cmp"
	"slices"
	"sort"
	"strings"
)

// placement holds the additions to a collection by the entry that they follow. Those under nil go
// to the front.
type placement map[*Node][]*draft

// place puts keys of digits in numeric order if the kept ones are in order, and all else last.
func place(kept []*Node, added []*draft) placement {
	var numbers []string
	var positions []int
	for i, n := range kept {
		if name, _ := n.name(); isDigits(name) {
			numbers, positions = append(numbers, name), append(positions, i)
		}
	}
	ordered := slices.IsSortedFunc(numbers, compareNumbers)
	if ordered {
		added = inNumericOrder(added)
	}
	at := placement{}
	for _, d := range added {
		after := len(kept) - 1
		if ordered && len(numbers) > 0 && isDigits(d.key) {
			above := sort.Search(len(numbers), func(i int) bool { return compareNumbers(numbers[i], d.key) > 0 })
			if after = positions[0] - 1; above > 0 {
				after = positions[above-1]
			}
		}
		at.add(kept, after, d)
	}
	return at
}

// add places entries after kept[i], or for -1 at the front.
func (at placement) add(kept []*Node, i int, added ...*draft) {
	var previous *Node
	if i >= 0 {
		previous = kept[i]
	}
	at[previous] = append(at[previous], added...)
}

// moveBefore puts what would follow kept[i] before it.
func (at placement) moveBefore(kept []*Node, i int) {
	at.add(kept, i-1, at[kept[i]]...)
	delete(at, kept[i])
}

// inNumericOrder sorts the entries whose keys are digits among themselves.
func inNumericOrder(entries []*draft) []*draft {
	numeric := slices.DeleteFunc(slices.Clone(entries), func(d *draft) bool { return !isDigits(d.key) })
	slices.SortFunc(numeric, func(a, b *draft) int { return compareNumbers(a.key, b.key) })
	sorted := slices.Clone(entries)
	for i, d := range sorted {
		if isDigits(d.key) {
			sorted[i], numeric = numeric[0], numeric[1:]
		}
	}
	return sorted
}

func isDigits(s string) bool {
	return s != "" && !strings.ContainsFunc(s, func(r rune) bool { return r < '0' || r > '9' })
}

func compareNumbers(a, b string) int {
	a, b = strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}
