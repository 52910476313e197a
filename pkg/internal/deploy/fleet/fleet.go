// Package fleet works out what Rancher's Fleet deploys from the folders that its GitRepos name.
package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/yamledit"
)

const (
	group = "fleet.cattle.io"
	// localCluster is the one in which Fleet runs, and defaultCluster stands for those that the repo does not name.
	localCluster   = "local"
	defaultCluster = "default"
)

// Deployer is Fleet.
type Deployer struct {
	deploy.FolderReleases
	reader *manifest.Reader
}

// NewDeployer returns Fleet for one reading of a repo.
func NewDeployer(reader *manifest.Reader) *Deployer {
	return &Deployer{FolderReleases: deploy.FolderReleases{}, reader: reader}
}

func isSettings(file string) bool {
	return path.Base(file) == "fleet.yaml" || path.Base(file) == "fleet.yml"
}

// Notices reports whether a file may hold a GitRepo, or the settings of a bundle.
func (d *Deployer) Notices(file deploy.File) bool {
	if isSettings(file.Path) {
		d.reader.ParseIfSmall(file.Path)
	}
	return file.Chart == "" && (isSettings(file.Path) || file.Has(group+"/v"))
}

// Roots returns each GitRepo of this repo. Where those are kept elsewhere, each fleet.yaml is taken for deployed.
func (d *Deployer) Roots(files []deploy.File) (roots []*deploy.Root, _ []manifest.Unread) {
	var written manifest.Output
	var bundles []string
	for _, file := range files {
		if !isSettings(file.Path) {
			d.reader.Read(file.Path, &written)
		} else if !deploy.IsSetAside(file.Path) && d.isBundle(file.Path) {
			bundles = append(bundles, file.Path)
		}
	}
	seen := map[string]bool{}
	for _, o := range written.Objects {
		if !d.Follows(o) {
			continue
		}
		dirs := d.folders(o)
		if key := fmt.Sprint(o.ID, dirs); len(dirs) > 0 && !seen[key] {
			seen[key] = true
			roots = append(roots, newRoot(o.File(), localCluster, func() *manifest.Output {
				return &manifest.Output{Objects: []*manifest.Object{o}, Files: []string{o.File()}}
			}))
		}
	}
	if len(roots) > 0 {
		return roots, written.Unread
	}
	for _, file := range bundles {
		roots = append(roots, newRoot(file, defaultCluster, func() *manifest.Output { return d.bundle(path.Dir(file), target{}, nil) }))
	}
	return roots, written.Unread
}

// isBundle tells Fleet's settings from another file of that name.
func (d *Deployer) isBundle(file string) bool {
	settings, _ := d.reader.Files.Values(file)
	return settings.Get("kind") == nil && slices.ContainsFunc(
		[]string{"helm", "kustomize", "yaml", "namespace", "defaultNamespace", "targetCustomizations"},
		func(key string) bool { return settings.Get(key) != nil })
}

// newRoot trusts the file wherever it lies, as the repo seldom shows which overlay brings a GitRepo.
func newRoot(file, cluster string, build func() *manifest.Output) *deploy.Root {
	return &deploy.Root{
		Tool: deploy.Fleet, Evidence: deploy.Bootstrapped, Dir: path.Dir(file), File: file, Cluster: cluster,
		Start: func(*deploy.Cluster) (*manifest.Output, *manifest.Object) { return build(), nil },
	}
}

// Follows reports whether the object is a GitRepo.
func (d *Deployer) Follows(o *manifest.Object) bool { return o.Kind == "GitRepo" && o.Group == group }

// Waits is false.
func (d *Deployer) Waits(*deploy.Cluster, *manifest.Object) bool { return false }

// Apply builds the bundles of GitRepos for each of their targets.
func (d *Deployer) Apply(_ *deploy.Cluster, repos []*manifest.Object) []deploy.Applied {
	var all []deploy.Applied
	for _, repo := range repos {
		dirs := d.folders(repo)
		for _, to := range targetsOf(repo) {
			out := &manifest.Output{}
			if spec := repo.Doc().Get("spec"); len(dirs) == 0 {
				from := manifest.Remote{URL: manifest.WithoutLogin(spec.Get("repo").Text()), At: spec.Position()}
				out.SkipRemote(from, from.At, "the Fleet GitRepo %s deploys %s, which is not this repo", repo.FullName(), from.URL)
			}
			for _, dir := range dirs {
				out.Append(d.bundle(dir, to, repo.Doc().Get("spec")))
			}
			out.SetAppliedBy(repo)
			applied := deploy.Applied{Output: out, Tool: deploy.Fleet}
			if to.name != localCluster {
				applied.Cluster = to.name
			}
			all = append(all, applied)
		}
	}
	return all
}

// folders returns those of this repo of which a GitRepo makes bundles: each of its paths, and each fleet.yaml below.
func (d *Deployer) folders(repo *manifest.Object) []string {
	type foldersOf struct{ spec *yamledit.Node }
	spec := repo.Doc().Get("spec")
	return fromFiles(d, foldersOf{spec}, func(d *Deployer) []string { return d.findFolders(spec) })
}

// fromFiles returns the result of work that depends only on the key and the files.
func fromFiles[K comparable, V any](d *Deployer, key K, work func(*Deployer) V) V {
	return manifest.RememberReading(d.reader, key, func(r *manifest.Reader) (V, []string) { return work(NewDeployer(r)), nil })
}

func (d *Deployer) findFolders(spec *yamledit.Node) []string {
	var tops []string
	for _, item := range spec.Get("paths").Items() {
		tops = append(tops, d.glob(item.Text())...)
	}
	for _, item := range spec.Get("bundles").Items() {
		tops = append(tops, d.glob(item.Get("base").Text())...)
	}
	// Every repo has a root, so only the URL tells whose it is.
	if len(spec.Get("paths").Items())+len(spec.Get("bundles").Items()) == 0 {
		tops = []string{"."}
	}
	if !d.reader.IsOwnURL(spec.Get("repo").Text()) {
		tops = slices.DeleteFunc(tops, func(dir string) bool { return dir == "." })
	}
	dirs := slices.Clone(tops)
	for _, top := range tops {
		for _, file := range d.reader.Files.Below(top) {
			if isSettings(file) {
				dirs = append(dirs, path.Dir(file))
			}
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// glob returns the real paths of the folders that a pattern matches.
func (d *Deployer) glob(pattern string) []string {
	dirs := []string{"."}
	for segment := range strings.SplitSeq(path.Join(".", pattern), "/") {
		var next []string
		for _, dir := range dirs {
			if !strings.ContainsAny(segment, "*?[") {
				next = append(next, d.reader.Files.Resolve(path.Join(dir, segment)))
				continue
			}
			for _, file := range d.reader.Files.WithLinks(dir) {
				within, _ := manifest.Within(dir, file)
				name, _, _ := strings.Cut(within, "/")
				if matches, _ := path.Match(segment, name); matches {
					next = append(next, d.reader.Files.Resolve(path.Join(dir, name)))
				}
			}
		}
		slices.Sort(next)
		dirs = slices.Compact(next)
	}
	return slices.DeleteFunc(dirs, func(dir string) bool { return !d.reader.IsFolder(dir) })
}

// target is the clusters that a GitRepo deploys to, as far as it describes them.
type target struct {
	name, group string
	// labels are those that they must have. isOne says that name is that of a single cluster.
	labels map[string]string
	isOne  bool
}

// nameLabels are the labels in which Rancher keeps a cluster's name.
func nameLabels() []string {
	return []string{"management.cattle.io/cluster-display-name", "management.cattle.io/cluster-name"}
}

func targetsOf(repo *manifest.Object) []target {
	var all []target
	for _, item := range repo.Doc().Get("spec", "targets").Items() {
		selector := item.Get("clusterSelector")
		labels := manifest.Pairs(selector.Get("matchLabels"))
		var names []string
		for _, expression := range selector.Get("matchExpressions").Items() {
			key, values := expression.Get("key").Text(), expression.Get("values").Items()
			for _, value := range values {
				switch {
				case expression.Get("operator").Text() != "In":
				case slices.Contains(nameLabels(), key):
					names = append(names, value.Text())
				case len(values) == 1:
					labels[key] = value.Text()
				}
			}
		}
		if name := cmp.Or(item.Get("clusterName").Text(), labels[nameLabels()[0]], labels[nameLabels()[1]]); name != "" {
			names = []string{name}
		}
		clusterGroup := item.Get("clusterGroup").Text()
		for _, name := range names {
			all = append(all, target{name, clusterGroup, labels, true})
		}
		if len(names) == 0 {
			all = append(all, target{cmp.Or(clusterGroup, item.Get("name").Text(), defaultCluster), clusterGroup, labels, false})
		}
	}
	switch {
	case repo.Namespace == "fleet-local":
		return []target{{name: localCluster, isOne: true}}
	case len(all) == 0:
		return []target{{name: defaultCluster}}
	}
	return all
}

// matches reports whether a customization is for the target, and whether the repo tells.
func (t target) matches(customization *yamledit.Node) (matches, known bool) {
	labels := map[string]string{}
	maps.Copy(labels, t.labels)
	for _, key := range nameLabels() {
		if t.isOne {
			labels[key] = t.name
		}
	}
	selector := customization.Get("clusterSelector")
	keys := slices.Collect(maps.Keys(manifest.Pairs(selector.Get("matchLabels"))))
	for _, expression := range selector.Get("matchExpressions").Items() {
		keys = append(keys, expression.Get("key").Text())
	}
	name, clusterGroup := customization.Get("clusterName").Text(), customization.Get("clusterGroup").Text()
	known = (name == "" || t.isOne) && (clusterGroup == "" || t.group != "") && customization.Get("clusterGroupSelector") == nil &&
		!slices.ContainsFunc(keys, func(key string) bool { return labels[key] == "" })
	matches = (selector != nil || name+clusterGroup != "") && manifest.Selects(selector, labels) &&
		(name == "" || name == t.name) && (clusterGroup == "" || clusterGroup == t.group)
	return matches && known, known
}
