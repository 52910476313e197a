package live

import (
	"maps"
	"slices"
	"strconv"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/yamledit"
)

// document returns a live object as the repo's are read, or nil.
func document(o ingress.LiveObject) *yamledit.Node {
	file, err := yamledit.Parse(o.FullName(), o.JSON)
	if err != nil || len(file.Docs()) == 0 {
		return nil
	}
	return file.Docs()[0]
}

// sameFields compares some fields of two maps without their empty values, which controllers add and drop.
func sameFields(a, b *yamledit.Node, fields ...string) bool {
	inA, inB := map[string]string{}, map[string]string{}
	for _, field := range fields {
		addValues(inA, field, a.Get(field))
		addValues(inB, field, b.Get(field))
	}
	return maps.Equal(inA, inB)
}

func addValues(values map[string]string, path string, n *yamledit.Node) {
	for _, e := range n.Entries() {
		addValues(values, path+"."+strconv.Quote(e.Key.Text()), e.Value)
	}
	for i, item := range n.Items() {
		addValues(values, path+"."+strconv.Itoa(i), item)
	}
	if n.Kind() == yamledit.Scalar && !slices.Contains([]string{"", "false", "0"}, n.Text()) {
		values[path] = n.Text()
	}
}
