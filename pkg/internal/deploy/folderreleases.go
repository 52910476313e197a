package deploy

import (
	"slices"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
)

// FolderReleases is part of a Deployer whose releases are no objects of a cluster. It has the release of each folder.
type FolderReleases map[*manifest.Folder]helm.Release

// Releases returns those of the cluster's folders, once each.
func (known FolderReleases) Releases(in *Cluster) []helm.Release {
	var all []helm.Release
	for _, folder := range in.folders {
		r, found := known[folder]
		if found && !slices.ContainsFunc(all, func(had helm.Release) bool { return had.ID == r.ID && had.Home().At == r.Home().At }) {
			r.Layers = slices.Clone(r.Layers)
			all = append(all, r)
		}
	}
	return all
}
