package kustomize

import (
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
)

// Deployer is whatever applies the kustomizations of a repo that shows no other deployer.
type Deployer struct {
	deploy.NoFollowers
	reader *manifest.Reader
	graph  *Graph
}

// NewDeployer returns plain Kustomize for one reading of a repo.
func NewDeployer(reader *manifest.Reader, graph *Graph) *Deployer {
	return &Deployer{reader: reader, graph: graph}
}

// IsOwn reports whether a file is a kustomization, which names other kinds only in its patches.
func IsOwn(file deploy.File) bool { return IsFile(file.Path) && file.Has("kustomize.config.k8s.io") }

// Notices only parses a kustomization, while all cores are at work. The graph has them all.
func (d *Deployer) Notices(file deploy.File) bool {
	if IsFile(file.Path) {
		_, _ = d.reader.Files.YAML(file.Path) // whoever reads it reports a fault
	}
	return false
}

// Roots returns the kustomizations that nothing includes, but for an app that the
// kustomization above it leaves out, and a base that no overlay uses.
func (d *Deployer) Roots([]deploy.File) (roots []*deploy.Root, _ []manifest.Unread) {
	tops := slices.DeleteFunc(d.graph.Tops(), func(dir string) bool { return dir != "." && FileIn(d.reader, path.Dir(dir)) != "" })
	isBase := func(dir string) bool {
		return strings.Contains("/"+dir+"/", "/base/") || strings.Contains("/"+dir+"/", "/bases/")
	}
	if slices.ContainsFunc(tops, func(dir string) bool { return !isBase(dir) && !deploy.IsSetAside(dir+"/") }) {
		tops = slices.DeleteFunc(tops, isBase)
	}
	for _, dir := range tops {
		roots = append(roots, &deploy.Root{
			Tool: deploy.Kustomize, Evidence: deploy.Fallback, Dir: dir, File: FileIn(d.reader, dir),
			Repeats: (*deploy.Cluster).BuildsKustomizations,
			Start:   func(*deploy.Cluster) (*manifest.Output, *manifest.Object) { return d.build(dir), nil },
		})
	}
	return roots, nil
}

func (d *Deployer) build(dir string) *manifest.Output {
	out := Build(d.reader, dir, Options{})
	out.SetFolder(&manifest.Folder{Path: dir, What: "the kustomization in " + dir, At: fault.Position{File: FileIn(d.reader, dir)}})
	return out
}
