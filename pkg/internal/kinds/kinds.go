// Package kinds is the one list of the kinds of ingress. Each kind is a folder here.
package kinds

import (
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/gateway"
	"portctl/pkg/internal/kinds/nginx"
)

// All returns every kind.
func All() []ingress.Kind {
	return []ingress.Kind{
		nginx.Kind{},
		gateway.Kind{},
	}
}

// Rules returns the names of the kinds' own rules.
func Rules() []string {
	var names []string
	for _, kind := range All() {
		names = append(names, kind.Rules()...)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// Creator returns the kind that `init --create` writes.
func Creator() ingress.Creator { return nginx.Kind{} }
