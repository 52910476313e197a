package inventory

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/yamledit"
)

// Unread returns what might expose a port and could not be worked out, in one cluster or, without a name, in the whole repo.
func (r *Inventory) Unread(cluster string) []manifest.Unread {
	keep := InCluster(cluster)
	// Objects are parsed on demand, and only then show their faults.
	r.Ports(keep)
	all := []manifest.Unread{}
	if cluster == "" {
		all = append(all, r.Deployment.Unread()...)
	}
	for _, site := range r.deployedSites(keep) {
		all = slices.Concat(all, site.Cluster.Unread(), r.unrendered(site))
	}
	for _, err := range slices.Concat(r.broken, r.templates) {
		file := fault.From(err).File
		if !slices.ContainsFunc(all, func(u manifest.Unread) bool { return u.File == file }) {
			all = append(all, manifest.UnreadFor(file, err))
		}
	}
	for _, c := range r.found {
		if keep(c.Cluster) {
			all = append(all, r.unreadOf(c)...)
		}
	}
	compare := func(a, b manifest.Unread) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Reason, b.Reason))
	}
	slices.SortFunc(all, compare)
	return slices.CompactFunc(all, func(a, b manifest.Unread) bool { return compare(a, b) == 0 })
}

// unreadOf returns what keeps an ingress's ports from being listed.
func (r *Inventory) unreadOf(c *ingress.Candidate) []manifest.Unread {
	if !r.Deployed(c) {
		return []manifest.Unread{manifest.UnreadAt(c.Home().Position, "it holds an ingress that no cluster is known to get")}
	}
	if _, err := r.ClaimsOf(c); err != nil {
		return []manifest.Unread{manifest.UnreadFor(cmp.Or(fault.From(err).File, c.Home().File), err)}
	}
	var all []manifest.Unread
	in, _ := r.Ingress(c) // ClaimsOf has loaded it
	for _, unseen := range in.Unseen {
		all = append(all, manifest.UnreadAt(unseen.At, "%s cannot be read, and may define ports", unseen.What))
	}
	return all
}

// unrendered returns the releases of other charts whose values speak of a route or of a Service that is open to the outside.
func (r *Inventory) unrendered(site *ingress.Site) []manifest.Unread {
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
