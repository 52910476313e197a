package deploy

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/deploy/manifest"
)

// fluxView is the cluster with the objects that it is about to get.
type fluxView struct{ *Cluster }

func (v fluxView) FindFor(referrer *manifest.Object, kind, namespace, name string) *manifest.Object {
	return cmp.Or(v.Cluster.FindFor(referrer, kind, namespace, name), find(v.expected[kindAndName{kind, name}], referrer, namespace))
}

func (v fluxView) Objects(kind string) []*manifest.Object {
	return slices.Concat(v.Cluster.Objects(kind), v.expected[kindAndName{kind: kind}])
}

func (c *Cluster) expect(objects []*manifest.Object) {
	for _, o := range objects {
		if key := (kindAndName{kind: o.Kind}); o.Kind == "ArtifactGenerator" {
			c.expected[key] = append(c.expected[key], o)
		}
		if o.Kind == "ConfigMap" || o.Kind == "Secret" || o.Group == "source.toolkit.fluxcd.io" {
			key := kindAndName{o.Kind, o.Name}
			c.expected[key] = append(c.expected[key], o)
		}
	}
}
