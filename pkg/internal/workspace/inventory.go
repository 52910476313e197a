package workspace

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/yamledit"
)

// Ingresses returns a choice for each ingress that the flags leave, as one cluster gets it. There may be none.
func (r *Repo) Ingresses() ([]Choice, error) {
	found, err := r.candidates(r.where)
	if err != nil && r.where != (Where{}) && (r.where != Where{Cluster: r.where.Cluster} || !slices.Contains(r.clusters(), r.where.Cluster)) {
		return nil, err
	}
	var all []Choice
	for _, c := range found {
		if one := []*ingress.Candidate{c}; r.deployed(c) || r.where.File != "" {
			l, _ := r.bestLayer(c.Layers)
			all = append(all, Choice{Layer: l, Reach: one, Selected: one})
		}
	}
	slices.SortStableFunc(all, func(a, b Choice) int {
		x, y := a.Reach[0], b.Reach[0]
		return cmp.Or(cmp.Compare(x.Cluster.Name, y.Cluster.Name), cmp.Compare(x.FullName(), y.FullName()), cmp.Compare(a.Layer.File, b.Layer.File))
	})
	return all, nil
}

// Layers returns a choice for the layer that writes go to, and for every other that has a state file, of each ingress that the flags leave.
func (r *Repo) Layers() ([]Choice, error) {
	all, _, err := r.Choices()
	if r.where.File != "" {
		return all, err
	}
	seen := map[ledger.Ref]bool{}
	for _, c := range all {
		seen[c.ref()] = true
	}
	for _, c := range all {
		for _, candidate := range c.Selected {
			for _, l := range candidate.Layers {
				if !seen[refOf(l)] && r.hasState(l) {
					seen[refOf(l)], all = true, append(all, r.choiceOf(l, r.where))
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Choice) int { return cmp.Compare(a.Layer.File, b.Layer.File) })
	return all, err
}

// Direct is a LoadBalancer or NodePort Service that is no ingress's.
type Direct struct {
	Cluster *deploy.Cluster
	Service *manifest.Object
}

// Direct returns those of the clusters that the flags leave.
func (r *Repo) Direct() []Direct {
	var all []Direct
	for _, site := range r.selectedSites() {
		for _, service := range r.directServices(site.Cluster, ingress.TypeLoadBalancer, ingress.TypeNodePort) {
			all = append(all, Direct{site.Cluster, service})
		}
	}
	return all
}

func (r *Repo) selectedSites() []*ingress.Site {
	return slices.DeleteFunc(slices.Clone(r.sites), func(site *ingress.Site) bool {
		undeployed := site.Cluster.Deployer == deploy.None && r.Deployment.HasDeployer()
		return undeployed || r.where.Cluster != "" && r.where.Cluster != site.Cluster.Name
	})
}

// directServices returns a cluster's direct Services. It parses only those that mention one of the words.
func (r *Repo) directServices(cluster *deploy.Cluster, words ...string) []*manifest.Object {
	return slices.DeleteFunc(slices.Clone(cluster.Objects("Service")), func(o *manifest.Object) bool {
		if o.Group != "" || !slices.ContainsFunc(words, o.Mentions) && !o.Mentions("${") {
			return true
		}
		kind := o.Doc().Get("spec", "type").Text()
		return kind != ingress.TypeLoadBalancer && kind != ingress.TypeNodePort ||
			slices.ContainsFunc(r.found, func(c *ingress.Candidate) bool { return slices.Contains(c.Services, o) })
	})
}

// Unread returns what might expose a port and could not be worked out. Ask for it last, as files are parsed on demand.
func (r *Repo) Unread() []manifest.Unread {
	all := []manifest.Unread{}
	if r.where.Cluster == "" {
		all = append(all, r.Deployment.Unread()...)
	}
	for _, site := range r.selectedSites() {
		all = slices.Concat(all, site.Cluster.Unread(), r.unrendered(site))
	}
	for _, err := range slices.Concat(r.broken, r.templates) {
		if file := fault.From(err).File; !slices.ContainsFunc(all, func(u manifest.Unread) bool { return u.File == file }) {
			all = append(all, manifest.UnreadFor(file, err))
		}
	}
	for _, c := range r.found {
		if !r.deployed(c) && r.where.Cluster == "" {
			all = append(all, manifest.UnreadAt(c.Home().Position, "it holds an ingress that no cluster is known to get"))
		} else if s, err := r.view(c); err == nil && r.where.means(c) {
			for _, unseen := range s.In.Unseen {
				all = append(all, manifest.UnreadAt(unseen.At, "%s cannot be read, and may define ports", unseen.What))
			}
		}
	}
	compare := func(a, b manifest.Unread) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Reason, b.Reason))
	}
	slices.SortFunc(all, compare)
	return slices.CompactFunc(all, func(a, b manifest.Unread) bool { return compare(a, b) == 0 })
}

// unrendered returns the releases of other charts whose values speak of a route or of a Service that is open to the outside.
func (r *Repo) unrendered(site *ingress.Site) []manifest.Unread {
	words := []string{ingress.TypeLoadBalancer, ingress.TypeNodePort}
	for _, kind := range kinds.Objects() {
		if strings.Contains(kind, "Route") {
			words = append(words, kind)
		}
	}
	var all []manifest.Unread
	for _, release := range site.Releases {
		home := release.Home().At
		isIngress := slices.ContainsFunc(r.byFile[home.File], func(c *ingress.Candidate) bool {
			return c.Rejected == nil && slices.ContainsFunc(c.Layers, func(l ingress.Layer) bool { return l.Position == home })
		})
		if n := findWord(release.Values, words); n != nil && !isIngress && release.Keys == nil {
			all = append(all, manifest.UnreadAt(n.Position(), "portctl does not render the chart of %s, whose values mention %s", release.ID, n.Text()))
		}
	}
	return all
}

// findWord returns a key or value that is one of the words in any letter case, and is not switched off.
func findWord(n *yamledit.Node, words []string) *yamledit.Node {
	is := func(n *yamledit.Node) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.EqualFold(strings.TrimSuffix(n.Text(), "s"), word) })
	}
	if is(n) {
		return n
	}
	if n.Get("enabled").Text() == "false" {
		return nil
	}
	for _, item := range n.Items() {
		if found := findWord(item, words); found != nil {
			return found
		}
	}
	for _, e := range n.Entries() {
		if is(e.Key) && e.Value.Kind() != yamledit.Null && e.Value.Get("enabled").Text() != "false" {
			return e.Key
		}
		if found := findWord(e.Value, words); found != nil {
			return found
		}
	}
	return nil
}
