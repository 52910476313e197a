// Package deploy works out the objects that each cluster gets from a repo, and where each is written.
// Each deployer is a folder below it. None of them knows of ports.
package deploy

import (
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/repofiles"
)

// maxFetches is how many batches of files Resolve asks for. Each after the first holds files that
// are not named as YAML, and that the batch before led to.
const maxFetches = 4

// Deployment is what the clusters get from a repo.
type Deployment struct {
	// Clusters are sorted by name, and their names are unique.
	Clusters []*Cluster

	reader    *manifest.Reader
	deployers []Deployer
	unread    []manifest.Unread

	renderer *helm.Renderer
	// hasCharts says that the repo has the folder of one.
	hasCharts bool
}

// Resolve works out what each cluster gets from the deployers. The YAML files must have been fetched.
// Its error is for the store as a whole only. Faults that cannot bear on the wanted kinds are not reported.
func Resolve(
	files *repofiles.Files, wanted []string, cache *manifest.Cache, charts helm.Options,
	deployers func(*manifest.Reader) []Deployer,
) (*Deployment, error) {
	for fetches := 1; ; fetches++ {
		reader := manifest.NewReader(files, wanted, cache)
		d := &Deployment{reader: reader, deployers: deployers(reader)}
		d.renderer = helm.NewRenderer(reader, charts)
		d.hasCharts = slices.ContainsFunc(files.Paths(), func(name string) bool { return strings.HasSuffix(name, "Chart.yaml") })
		d.findClusters()
		for _, c := range d.Clusters {
			c.finish()
		}
		if len(reader.Lacking) == 0 || fetches == maxFetches {
			for _, file := range reader.Lacking {
				const reason = "it is reached through too many files that are not named as YAML"
				d.unread = append(d.unread, manifest.UnreadAt(fault.Position{File: file}, reason))
			}
			return d, nil
		}
		if err := files.Fetch(reader.Lacking...); err != nil {
			return nil, err
		}
	}
}

// Reader returns the one that it was worked out with, whose cache callers may use too.
func (d *Deployment) Reader() *manifest.Reader { return d.reader }

// HasDeployer reports whether the repo shows Flux, Argo CD or a k3s or RKE2 manifests folder,
// so that a file that no cluster reads is not deployed.
func (d *Deployment) HasDeployer() bool {
	return slices.ContainsFunc(d.Clusters, func(c *Cluster) bool { return c.Deployer > Kustomize })
}

// Unread returns what could not be worked out in any cluster, once each and sorted.
func (d *Deployment) Unread() []manifest.Unread {
	unread := slices.Clone(d.unread)
	for _, c := range d.Clusters {
		unread = append(unread, c.Unread()...)
	}
	slices.SortStableFunc(unread, compareUnread)
	return slices.CompactFunc(unread, func(a, b manifest.Unread) bool { return compareUnread(a, b) == 0 })
}

// PassedOver returns why a deployer passes over a file that it seems to deploy, or "".
func (d *Deployment) PassedOver(file string) string {
	for _, c := range d.Clusters {
		if i := slices.IndexFunc(c.passedOver, func(u manifest.Unread) bool { return u.File == file }); i >= 0 {
			return c.passedOver[i].Reason
		}
	}
	return ""
}

// TakesForManifest says what would take a file at this path for a manifest or a template, and where that is set up.
func (d *Deployment) TakesForManifest(file string) (what string, at fault.Position, ok bool) {
	for _, c := range d.Clusters {
		for _, folder := range c.folders {
			if _, within := manifest.Within(folder.Path, file); within && folder.Takes != nil && folder.Takes(file) {
				return folder.What, folder.At, true
			}
		}
	}
	for entry := file; path.Dir(entry) != entry; entry = path.Dir(entry) {
		dir := path.Dir(entry)
		chart := path.Join(path.Dir(dir), "Chart.yaml")
		if path.Base(dir) == "templates" && d.reader.Files.Has(chart) && !strings.HasPrefix(path.Base(entry), ".") {
			return "the Helm chart in " + path.Dir(chart), fault.Position{File: chart}, true
		}
	}
	return "", fault.Position{}, false
}
