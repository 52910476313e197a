// Package inventory works out every exposed port of every cluster, with the ingresses and state files behind them.
package inventory

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"portctl/pkg/internal/charts"
	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/deployers"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/repofiles"
)

// PolicyFile has the rules that a repo sets for its ports. It is fetched along with the manifests.
const PolicyFile = ".portctl/policy"

// Inventory is what the clusters of one commit expose. Its queries do not change what any other answers.
type Inventory struct {
	Files      *repofiles.Files
	Deployment *deploy.Deployment
	options    Options

	// charts are the names of those that are ingresses.
	charts []string
	// sites are the clusters, and the files that stand in for one where the repo shows no deployer.
	sites []*ingress.Site
	// found are the ingresses that need not be named to count as such.
	found []*ingress.Candidate
	// byFile has every candidate under the file of each of its layers, rejected ones too.
	byFile map[string][]*ingress.Candidate
	// deployed are the files that the objects of the clusters come from.
	deployed *repofiles.Set
	// loose are the files that have been looked at on their own.
	loose map[string]bool
	// broken and templates are files that seem to hold an ingress, and are no YAML.
	broken, templates []error
	// stateFiles maps a file to the state files that are named after it.
	stateFiles map[string][]string

	// The rest is worked out when it is first asked for.
	answers    answers
	states     map[string]*ledger.State
	statesWith map[string][]string
	loaded     map[*ingress.Candidate]loadedIngress
	services   map[*deploy.Cluster][]Service
	nodePorts  map[*deploy.Cluster]nodePortIndex
	unread     map[*deploy.Cluster][]manifest.Unread
}

// Options are the inputs of an inventory that are not in the files.
type Options struct {
	// Now tells which reservations have expired.
	Now time.Time
	// Cache may be nil.
	Cache *Cache
	// Charts has those that are not in the repo. It is nil where they are not downloaded.
	Charts charts.Source
	// ValuesPath is the keys below which a chart's values are, in ValuesFile or, where that is empty, in any file.
	ValuesPath, ValuesFile string
}

// AlwaysReads reports the files that any inventory fetches.
func AlwaysReads(name string) bool {
	return deployers.MayRead(name) || ledger.IsStateFile(name) || name == PolicyFile
}

// New works out what the repo deploys, and finds its ingresses.
func New(files *repofiles.Files, options Options) (*Inventory, error) {
	options.Cache = cmp.Or(options.Cache, &Cache{})
	r := &Inventory{
		Files: files, options: options, charts: kinds.Charts(), deployed: files.NewSet(),
		byFile:     map[string][]*ingress.Candidate{},
		loose:      map[string]bool{},
		stateFiles: map[string][]string{},
		states:     map[string]*ledger.State{},
		statesWith: map[string][]string{},
		loaded:     map[*ingress.Candidate]loadedIngress{},
		services:   map[*deploy.Cluster][]Service{},
		nodePorts:  map[*deploy.Cluster]nodePortIndex{},
		unread:     map[*deploy.Cluster][]manifest.Unread{},
	}
	var batch, states []string
	if options.ValuesFile != "" {
		batch = append(batch, options.ValuesFile)
	}
	for _, name := range files.Paths() {
		if ledger.IsStateFile(name) {
			states, batch = append(states, name), append(batch, ledger.IngressFile(name))
		}
		if AlwaysReads(name) {
			batch = append(batch, name)
		}
	}
	err := files.Fetch(batch...)
	if err != nil {
		return nil, err
	}
	for _, name := range states {
		if file := ledger.IngressFile(name); r.HasStateFile(name) {
			r.stateFiles[file] = append(r.stateFiles[file], name)
		}
	}
	rendering := helm.Options{Fetch: options.Charts, Proxies: r.charts}
	if r.Deployment, err = deployers.Resolve(files, kinds.Objects(), &options.Cache.objects, rendering); err != nil {
		return nil, err
	}
	r.discover()
	return r, nil
}

// Including returns an inventory that also has the ingresses of a file which nothing deploys.
func (r *Inventory) Including(file string) *Inventory {
	if r.byFile[file] != nil || r.loose[file] {
		return r
	}
	wider := *r
	wider.sites, wider.byFile, wider.loose = slices.Clip(r.sites), maps.Clone(r.byFile), maps.Clone(r.loose)
	for name, known := range wider.byFile {
		wider.byFile[name] = slices.Clip(known)
	}
	wider.addFile(file)
	return &wider
}

// Candidates returns the ingresses that count as such without being named. Callers must not change the slice.
func (r *Inventory) Candidates() []*ingress.Candidate { return r.found }

// CandidatesIn returns all that has a layer in the file, rejected ones too. Callers must not change the slice.
func (r *Inventory) CandidatesIn(file string) []*ingress.Candidate { return r.byFile[file] }

// Unparsed returns the faults of files that seem to hold an ingress: the broken ones, and the templates.
func (r *Inventory) Unparsed() (broken, templates []error) { return r.broken, r.templates }

// Read returns the bytes of a path that may come from a state file, which anybody may have edited.
func (r *Inventory) Read(name string) ([]byte, error) {
	if clean, err := repofiles.CleanPath(name); err != nil || clean != name {
		return nil, fault.New(fault.BadFile, "a state file names %q, which is no path within the repo", name).
			WithHint("correct it in the state file")
	}
	return r.Files.Read(name)
}

// Text is read for callers that pass over what cannot be read.
func (r *Inventory) Text(name string) []byte {
	data, _ := r.Read(name)
	return data
}
