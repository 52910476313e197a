package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/repofiles"
)

// survey is what discovery found.
type survey struct {
	// sites are the clusters, and the files that stand in for one where the repo shows no deployer.
	sites []*ingress.Site
	// found are the ingresses that a command without --file chooses among.
	found []*ingress.Candidate
	// byFile has every candidate under the file of each of its layers, rejected ones too.
	byFile map[string][]*ingress.Candidate
	// loose are the files that have been looked at on their own.
	loose map[string]bool
	// broken and templates are files that seem to hold an ingress, and are no YAML.
	broken, templates []error
}

func (r *Repo) discover() {
	r.byFile, r.loose = map[string][]*ingress.Candidate{}, map[string]bool{}
	var all []*ingress.Candidate
	for _, cluster := range r.Deployment.Clusters {
		all = append(all, r.addSite(cluster)...)
	}
	others := slices.DeleteFunc(slices.Clone(r.Files.Paths()), func(name string) bool {
		return !repofiles.IsYAML(name) || r.reads(name) || r.byFile[name] != nil
	})
	// A repo that shows its deployer, and no ingress that it deploys, may be set up in some way that portctl does not know.
	everywhere := !r.Deployment.HasDeployer() || !slices.ContainsFunc(all, r.counts)
	if everywhere {
		all = append(all, r.addLoose(others)...)
	}
	for _, file := range slices.Sorted(maps.Keys(r.stateFiles)) {
		if r.Files.Has(file) && r.byFile[file] == nil {
			all = append(all, r.addFile(file)...)
		}
	}
	r.found = slices.DeleteFunc(all, func(c *ingress.Candidate) bool { return !r.counts(c) })
	r.findBroken(everywhere)
}

// counts reports whether a candidate is an ingress without being named.
func (r *Repo) counts(c *ingress.Candidate) bool {
	return c.Rejected == nil && (!c.Guess || slices.ContainsFunc(c.Layers, r.hasState))
}

// deployed reports whether a cluster gets the candidate, as far as the repo tells.
func (r *Repo) deployed(c *ingress.Candidate) bool {
	return c.Cluster.Deployer != deploy.None || !r.Deployment.HasDeployer()
}

// addSite asks each kind for its candidates in a cluster. Releases replace the cluster's own.
func (r *Repo) addSite(cluster *deploy.Cluster, releases ...helm.Release) []*ingress.Candidate {
	if releases == nil {
		releases = helm.Releases(r.Files, cluster)
	}
	site := r.siteOf(cluster, releases)
	r.sites = append(r.sites, site)
	found := kinds.Find(site)
	for _, c := range found {
		for _, l := range c.Layers {
			if known := r.byFile[l.File]; len(known) == 0 || known[len(known)-1] != c {
				r.byFile[l.File] = append(known, c)
			}
		}
	}
	return found
}

// addLoose takes files that nothing deploys for one cluster. Where they name an ingress twice
// they are plainly meant for several, and each file stands alone.
func (r *Repo) addLoose(files []string) (found []*ingress.Candidate) {
	together := r.Deployment.Loose(files...)
	holders := map[string]bool{}
	for _, kind := range slices.Concat(kinds.Objects(), []string{"Application", "ApplicationSet"}) {
		for _, o := range together.Objects(kind) {
			holders[o.File()] = true
		}
	}
	if r.hasTwins(together) {
		for _, file := range slices.Sorted(maps.Keys(holders)) {
			found = append(found, r.addFile(file)...)
		}
	} else {
		found = r.addSite(together)
		maps.Copy(r.loose, holders)
	}
	for _, file := range files {
		if r.byFile[file] == nil && !holders[file] && r.hasChartLine(file, ":", `^\x{feff}?["']?(%s)["']?:`) {
			found = append(found, r.addFile(file)...)
		}
	}
	return found
}

// addFile looks at one file on its own, as manifests or as a chart's values.
func (r *Repo) addFile(file string) []*ingress.Candidate {
	if r.loose[file] {
		return nil
	}
	r.loose[file] = true
	cluster := r.Deployment.Loose(file)
	root, err := r.Files.Values(file)
	if parsed, _ := r.Files.YAML(file); err == nil && len(parsed.Docs()) == 1 && root.Get("apiVersion") == nil && root.Get("kind") == nil {
		return r.addSite(cluster, helm.ValuesFile(r.Files, file)...)
	}
	return r.addSite(cluster)
}

// hasChartLine reports whether a line of the file matches a pattern, in which %s is the name of a chart that a kind knows.
// Every such line has the word.
func (r *Repo) hasChartLine(file, word, pattern string) bool {
	has := r.Files.Search(file)
	for _, chart := range kinds.Charts() {
		if !has(chart) || !has(word) {
			continue
		}
		data, _ := r.Files.Read(file) // it was read just now
		line := regexp.MustCompile(fmt.Sprintf(pattern, regexp.QuoteMeta(chart)))
		for text := range bytes.Lines(data) {
			if len(text) < 500 && bytes.Contains(text, []byte(word)) && bytes.Contains(text, []byte(chart)) && line.Match(text) {
				return true
			}
		}
	}
	return false
}

// findBroken notes the files that have a state file or name a chart, and do not parse.
func (r *Repo) findBroken(everywhere bool) {
	for _, file := range r.Files.Paths() {
		hasState := r.stateFiles[file] != nil
		if !hasState && (r.byFile[file] != nil || !repofiles.IsYAML(file) || !everywhere && !r.reads(file) ||
			!r.hasChartLine(file, "chart", `^\s*"?chart"?: *["']?\S*(%s)["']?\s*(#.*)?\s*$`)) {
			continue
		}
		switch _, err := r.Files.YAML(file); {
		case err == nil:
		case errors.Is(err, repofiles.TemplateError{}) && !hasState:
			r.templates = append(r.templates, err)
		default:
			r.broken = append(r.broken, err)
		}
	}
}

// Unparsed returns the faults of files that seem to hold an ingress: the broken ones, and the templates.
func (r *Repo) Unparsed() (broken, templates []error) {
	if r.where.File != "" {
		return nil, nil
	}
	return r.broken, r.templates
}

// valuesPaths implements ingress.Site's.
func (r *Repo) valuesPaths(l ingress.Layer) []string {
	var paths []string
	if r.where.ValuesPath != "" && (r.where.File == "" || r.where.File == l.File) {
		paths = append(paths, r.where.ValuesPath)
	}
	for _, name := range r.stateFiles[l.File] {
		// A damaged state file is reported when its ingress is loaded.
		if state, _ := r.state(name); state != nil && (l.Kind == ingress.ValuesKind || paths == nil && state.Ingress == ledger.Object(l.Object)) {
			paths = append(paths, state.Settings.ValuesPath)
		}
	}
	return paths
}

// readers returns the clusters that get a file.
func (r *Repo) readers(file string) []*deploy.Cluster {
	var clusters []*deploy.Cluster
	for _, cluster := range r.Deployment.Clusters {
		if cluster.Reads(file) || slices.ContainsFunc(r.byFile[file], func(c *ingress.Candidate) bool { return c.Cluster == cluster }) {
			clusters = append(clusters, cluster)
		}
	}
	return clusters
}

func (r *Repo) reads(file string) bool {
	return slices.ContainsFunc(r.Deployment.Clusters, func(c *deploy.Cluster) bool { return c.Reads(file) })
}

func (r *Repo) hasTwins(cluster *deploy.Cluster) bool {
	seen := map[[3]string]bool{}
	return slices.ContainsFunc(kinds.Find(r.siteOf(cluster, helm.Releases(r.Files, cluster))), func(c *ingress.Candidate) bool {
		key := [3]string{c.Kind, c.FullName(), c.ValuesPath}
		defer func() { seen[key] = seen[key] || c.Rejected == nil }()
		return seen[key] && c.Rejected == nil
	})
}

func (r *Repo) siteOf(cluster *deploy.Cluster, releases []helm.Release) *ingress.Site {
	return &ingress.Site{Files: r.Files, Deployment: r.Deployment, Cluster: cluster, Releases: releases, ValuesPaths: r.valuesPaths, Pooled: r.pooled}
}
