package deploy

import "portctl/pkg/internal/deploy/manifest"

// All returns the cluster's objects of every kind. Callers must not change the slice.
func (c *Cluster) All() []*manifest.Object { return c.objects }
