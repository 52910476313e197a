package yamledit

import (
	"slices"
	"strconv"
)

// Difference is one value that was added, removed or replaced. Old or New is nil where there is none.
type Difference struct {
	// Path has keys, and for an item of a list its name or else its index.
	Path     []string
	Old, New *Node
}

// Diff returns the outermost values in which two trees differ. It overlooks order, and whether a scalar is quoted.
// Items of lists are matched by name, and those that have none only where they are equal.
func Diff(before, after *Node) []Difference { return diff(nil, nil, before, after) }

// DiffItems is Diff for two lists of nodes, such as the documents of two files.
func DiffItems(before, after []*Node) []Difference { return diffItems(nil, nil, before, after) }

func diff(found []Difference, path []string, before, after *Node) []Difference {
	switch {
	case before.resolved() == after.resolved():
	case before.Kind() != after.Kind() || before.Text() != after.Text():
		found = append(found, Difference{slices.Clone(path), before, after})
	case before.Kind() == List:
		found = diffItems(found, path, before.Items(), after.Items())
	case before.Kind() == Map:
		for _, e := range before.Entries() {
			key := e.Key.Text()
			found = diff(found, append(path, key), before.Get(key), after.Get(key))
		}
		for _, e := range after.Entries() {
			if key := e.Key.Text(); before.Get(key) == nil {
				found = diff(found, append(path, key), nil, e.Value)
			}
		}
	}
	return found
}

func diffItems(found []Difference, path []string, before, after []*Node) []Difference {
	left := map[string][]*Node{}
	for _, item := range after {
		left[itemName(item)] = append(left[itemName(item)], item)
	}
	// take removes the item of that name which matches from those that are left.
	take := func(name string, matches func(*Node) bool) *Node {
		i := slices.IndexFunc(left[name], matches)
		if i < 0 {
			return nil
		}
		item := left[name][i]
		left[name] = slices.Delete(left[name], i, i+1)
		return item
	}
	below := func(i int, item *Node) []string {
		if name := itemName(item); name != "" {
			return append(path, name)
		}
		return append(path, strconv.Itoa(i))
	}
	var changed []int
	for i, item := range before {
		if take(itemName(item), func(o *Node) bool { return len(Diff(item, o)) == 0 }) == nil {
			changed = append(changed, i)
		}
	}
	for _, i := range changed {
		name := itemName(before[i])
		found = diff(found, below(i, before[i]), before[i], take(name, func(*Node) bool { return name != "" }))
	}
	for i, item := range after {
		if slices.Contains(left[itemName(item)], item) {
			found = diff(found, below(i, item), nil, item)
		}
	}
	return found
}

// itemName returns the name of an item, or the kind and name of a manifest.
func itemName(item *Node) string {
	if name := item.Get("metadata", "name").Text(); name != "" {
		return item.Get("kind").Text() + " " + name
	}
	return item.Get("name").Text()
}
