package manifest

import (
	"slices"

	"portctl/pkg/internal/yamledit"
)

// Pairs returns a map of strings, such as labels.
func Pairs(n *yamledit.Node) map[string]string {
	pairs := map[string]string{}
	for _, e := range n.Entries() {
		pairs[e.Key.Text()] = e.Value.Text()
	}
	return pairs
}

// Selects applies a label selector. A nil one selects everything.
func Selects(selector *yamledit.Node, labels map[string]string) bool {
	for _, e := range selector.Get("matchLabels").Entries() {
		if value, has := labels[e.Key.Text()]; !has || value != e.Value.Text() {
			return false
		}
	}
	for _, expression := range selector.Get("matchExpressions").Items() {
		value, has := labels[expression.Get("key").Text()]
		in := has && slices.ContainsFunc(expression.Get("values").Items(), func(n *yamledit.Node) bool { return n.Text() == value })
		if !map[string]bool{"In": in, "NotIn": !in, "Exists": has, "DoesNotExist": !has}[expression.Get("operator").Text()] {
			return false
		}
	}
	return true
}
