package inventory

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/repofiles"
)

func (r *Inventory) discover() {
	var all []*ingress.Candidate
	for _, cluster := range r.Deployment.Clusters {
		r.deployed.Join(cluster.Files())
		all = append(all, r.addSite(cluster)...)
	}
	// A repo that shows its deployer, and no ingress that it deploys, may be set up in some way that portctl does not know.
	everywhere := !r.Deployment.HasDeployer() || !slices.ContainsFunc(all, func(c *ingress.Candidate) bool {
		return r.counts(c) && !c.OnRequest
	})
	if everywhere {
		others := slices.DeleteFunc(slices.Clone(r.Files.Paths()), func(name string) bool {
			return !repofiles.IsYAML(name) || r.reads(name) || r.byFile[name] != nil || deploy.IsTestData(name)
		})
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
func (r *Inventory) counts(c *ingress.Candidate) bool {
	return c.Rejected == nil && (!c.Guess || slices.ContainsFunc(c.Layers, r.HasState))
}

// Deployed reports whether a cluster gets the candidate, as far as the repo tells.
func (r *Inventory) Deployed(c *ingress.Candidate) bool {
	return c.Cluster.Deployer != deploy.None || !r.Deployment.HasDeployer()
}

// addSite asks each kind for its candidates in a cluster. Releases replace the cluster's own.
func (r *Inventory) addSite(cluster *deploy.Cluster, releases ...helm.Release) []*ingress.Candidate {
	if releases == nil {
		releases = cluster.Releases()
	}
	site := r.siteOf(cluster, releases)
	site.Addresses = r.addressesWithState(cluster)
	r.sites = append(r.sites, site)
	defer func() { r.answers = answers{} }()
	found := findIn(site)
	for _, c := range found {
		for _, l := range c.Layers {
			if known := r.byFile[l.File]; len(known) == 0 || known[len(known)-1] != c {
				r.byFile[l.File] = append(known, c)
			}
		}
	}
	return found
}

// findIn returns the candidates of a site. No chart is rendered for that, but for those that make a Gateway.
func findIn(site *ingress.Site) (found []*ingress.Candidate) {
	site.Cluster.WithoutCharts(func() { found = kinds.Find(site) })
	return found
}

// addLoose takes files that nothing deploys for one cluster. Where they name an ingress twice
// they are plainly meant for several, and each file stands alone.
func (r *Inventory) addLoose(files []string) (found []*ingress.Candidate) {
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
func (r *Inventory) addFile(file string) []*ingress.Candidate {
	if r.loose[file] {
		return nil
	}
	r.loose[file] = true
	cluster := r.Deployment.Loose(file)
	root, err := r.Files.Values(file)
	if parsed, _ := r.Files.YAML(file); err == nil && len(parsed.Docs()) == 1 && root.Get("apiVersion") == nil && root.Get("kind") == nil {
		return r.addSite(cluster, helm.ValuesFile(r.Deployment.Reader(), file)...)
	}
	return r.addSite(cluster)
}

// hasChartLine reports whether a line of the file matches a pattern, in which %s is the name of a chart that a kind knows.
// Every such line has the word.
func (r *Inventory) hasChartLine(file, word, pattern string) bool {
	type linePattern struct{ pattern, chart string }
	has := r.Files.Search(file)
	for _, chart := range r.charts {
		if !has(chart) || !has(word) {
			continue
		}
		data, _ := r.Files.Read(file) // it was read just now
		line := manifest.Keep(r.Deployment.Reader(), linePattern{pattern, chart}, func() *regexp.Regexp {
			return regexp.MustCompile(fmt.Sprintf(pattern, regexp.QuoteMeta(chart)))
		})
		for text := range bytes.Lines(data) {
			if len(text) < 500 && bytes.Contains(text, []byte(word)) && bytes.Contains(text, []byte(chart)) && line.Match(text) {
				return true
			}
		}
	}
	return false
}

// findBroken notes the files that have a state file or name a chart, and do not parse.
func (r *Inventory) findBroken(everywhere bool) {
	for _, file := range r.Files.Paths() {
		hasState := r.stateFiles[file] != nil
		if !hasState && (!repofiles.IsYAML(file) || !everywhere && !r.reads(file) || r.byFile[file] != nil ||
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

func (r *Inventory) hasTwins(cluster *deploy.Cluster) bool {
	seen := map[[3]string]bool{}
	return slices.ContainsFunc(findIn(r.siteOf(cluster, cluster.Releases())), func(c *ingress.Candidate) bool {
		key := [3]string{c.Kind, c.FullName(), c.ValuesPath}
		defer func() { seen[key] = seen[key] || c.Rejected == nil }()
		return seen[key] && c.Rejected == nil
	})
}

func (r *Inventory) siteOf(cluster *deploy.Cluster, releases []helm.Release) *ingress.Site {
	return &ingress.Site{Files: r.Files, Deployment: r.Deployment, Cluster: cluster, Releases: releases, ValuesPaths: r.valuesPaths, Pooled: r.pooled}
}

// valuesPaths implements ingress.Site's.
func (r *Inventory) valuesPaths(l ingress.Layer) []string {
	var paths []string
	if o := r.options; o.ValuesPath != "" && (o.ValuesFile == "" || o.ValuesFile == l.File) {
		paths = append(paths, o.ValuesPath)
	}
	for _, name := range r.stateFiles[l.File] {
		// A damaged state file is reported when its ingress is loaded.
		state, _ := r.State(name)
		if state != nil && (l.Kind == ingress.ValuesKind || paths == nil && state.Ingress == ledger.Object(l.Object)) {
			paths = append(paths, state.Settings.ValuesPath)
		}
	}
	return paths
}
