package deploy

import (
	"maps"
	"slices"
)

// Kinds returns those of the cluster's objects, sorted.
func (c *Cluster) Kinds() []string { return slices.Sorted(maps.Keys(c.all().byKind)) }
