package deploy

import (
	"path"
	"slices"

	"portctl/pkg/internal/deploy/kustomize"
)

func (d *Deployment) findClusters() {
	files := slices.DeleteFunc(slices.Clone(d.reader.Files.Paths()), func(name string) bool { return !kustomize.IsFile(name) })
	for _, dir := range kustomize.NewGraph(d.reader, files).Tops() {
		c := newCluster(dir, Kustomize)
		c.Name = path.Base(dir)
		c.add(kustomize.Build(d.reader, dir, kustomize.Options{}))
		d.Clusters = append(d.Clusters, c)
	}
}
