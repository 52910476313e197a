// Package k3s works out what k3s and RKE2 apply from their manifests folder, and what their Helm controller installs.
package k3s

import (
	"maps"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
)

// Deployer is k3s or RKE2.
type Deployer struct {
	deploy.NoFollowers
	reader *manifest.Reader
	graph  *kustomize.Graph
}

// NewDeployer returns k3s for one reading of a repo.
func NewDeployer(reader *manifest.Reader, graph *kustomize.Graph) *Deployer {
	return &Deployer{reader: reader, graph: graph}
}

// Notices reports whether a file is in a manifests folder of k3s or RKE2.
func (d *Deployer) Notices(file deploy.File) bool {
	dir := manifestsFolder(file.Path)
	if dir == "" || file.Chart != "" {
		return false
	}
	above := path.Base(path.Dir(dir))
	return above == "server" && strings.Contains(dir, "rancher/") || above == "k3s" || above == "rke2" || file.Has(group+"/")
}

func manifestsFolder(file string) string {
	if i := strings.LastIndex("/"+file, "/manifests/"); i >= 0 {
		return file[:i+len("manifests")]
	}
	return ""
}

// Roots returns the manifests folders that no kustomization takes from.
func (d *Deployer) Roots(files []deploy.File) (roots []*deploy.Root, _ []manifest.Unread) {
	folders := map[string]string{}
	for _, file := range files {
		folders[manifestsFolder(file.Path)] = file.Path
	}
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		if len(d.graph.TopsOf(folders[dir])) == 0 {
			roots = append(roots, &deploy.Root{
				Tool: deploy.K3s, Evidence: deploy.Unapplied, Dir: dir, File: folders[dir],
				Start: func(*deploy.Cluster) (*manifest.Output, *manifest.Object) { return d.read(dir), nil },
			})
		}
	}
	return roots, nil
}

func (d *Deployer) read(dir string) *manifest.Output {
	out := &manifest.Output{}
	for _, name := range d.reader.Files.WithLinks(dir) {
		if file := d.reader.Files.Resolve(name); d.takes(name) && d.reader.Files.Has(file) {
			d.reader.Read(file, out)
		}
	}
	out.SetFolder(deliverFolder(&manifest.Folder{
		Path: dir, What: "the k3s or RKE2 manifests folder " + dir, At: fault.Position{File: dir}, Takes: d.takes,
	}))
	return out
}

func (d *Deployer) takes(file string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(file)) &&
		path.Base(file)[0] != '.' && !d.reader.Files.Has(file+".skip")
}
