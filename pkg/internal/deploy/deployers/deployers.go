// Package deployers lists the deployers. A new one is a folder beside this one, and a line here.
package deployers

import (
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/argocd"
	"portctl/pkg/internal/deploy/fleet"
	"portctl/pkg/internal/deploy/flux"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/helmfile"
	"portctl/pkg/internal/deploy/k3s"
	"portctl/pkg/internal/deploy/kustomize"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/repofiles"
)

func all(reader *manifest.Reader) []deploy.Deployer {
	graph := kustomize.NewGraph(reader)
	return []deploy.Deployer{
		flux.NewDeployer(reader, graph),
		argocd.NewDeployer(reader, graph),
		k3s.NewDeployer(reader, graph),
		fleet.NewDeployer(reader),
		helmfile.NewDeployer(reader),
		kustomize.NewDeployer(reader, graph),
	}
}

// Resolve is deploy.Resolve with every deployer.
func Resolve(files *repofiles.Files, wanted []string, cache *manifest.Cache, charts helm.Options) (*deploy.Deployment, error) {
	batch := slices.DeleteFunc(slices.Clone(files.Paths()), func(name string) bool { return !MayRead(name) })
	if err := files.Fetch(batch...); err != nil {
		return nil, err
	}
	wanted = slices.Concat(wanted, []string{"Kustomization", "Application", "ApplicationSet", "ResourceSet", "GitRepo"})
	return deploy.Resolve(files, wanted, cache, charts, all)
}

// MayRead reports the files that Resolve fetches in its first batch.
func MayRead(name string) bool {
	return repofiles.IsYAML(name) || kustomize.IsFile(name) || flux.IsIgnoreFile(name) || helm.MayRead(name) ||
		helmfile.IsFile(name)
}
