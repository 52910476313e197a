// Package history says how the ports of a repo differ between revisions.
package history

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/address"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/report"
)

// Kind is what happened to a port.
type Kind string

// The kinds. Retargeted also covers a new node port. A port that is widened may have a new target too.
const (
	Opened     Kind = "opened"
	Closed     Kind = "closed"
	Retargeted Kind = "retargeted"
	Widened    Kind = "widened"
	Narrowed   Kind = "narrowed"
)

// Change is one row of a diff. Scripts depend on its JSON.
type Change struct {
	Kind Kind `json:"change"`
	// Port is the row as it is afterwards, or as it last was if it closed.
	inventory.Port
	// Was is the former target of a retargeted port. The other two are set where they differ.
	Was         string     `json:"was,omitempty"`
	WasNodePort ports.Port `json:"wasNodePort,omitempty"`
	WasOwner    string     `json:"wasOwner,omitempty"`
	// These three are set where the port is widened or narrowed, as far as it had them.
	WasSourceRanges ports.Sources `json:"wasSourceRanges,omitempty"`
	WasScope        address.Scope `json:"wasScope,omitempty"`
	WasIPs          address.IPs   `json:"wasIps,omitempty"`
}

// Rename is a cluster that has another name and exactly the same ports.
type Rename struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Diff is how two revisions differ.
type Diff struct {
	Changes []Change `json:"changes"`
	// Unread is what can be read in the first revision and not in the second, or is new and cannot be read.
	Unread []manifest.Unread `json:"unread"`
	// Unknown are the ports that are no longer seen, and that Unread may hide.
	Unknown []inventory.Port `json:"unknown,omitempty"`
	Renamed []Rename         `json:"renamed,omitempty"`

	// pairs has every row that differs, also in its owner alone.
	pairs []operation.Difference
}

// Empty reports whether the two revisions are known to have the same ports.
func (d Diff) Empty() bool { return len(d.Changes)+len(d.Unknown)+len(d.Unread) == 0 }

// place is what makes two rows the same port.
type place struct {
	cluster, ingress string
	key              ports.Key
	status           inventory.Status
	// service is a direct port's.
	service string
}

func placeOf(p inventory.Port) place {
	at := place{cluster: p.Cluster, ingress: p.Ingress, key: p.MappingKey(), status: p.Status}
	if p.Status == inventory.Direct {
		at.service = p.Target
	}
	return at
}

// Compare returns how the ports of to differ from those of from.
func Compare(from, to *report.Inventory) Diff {
	d := Diff{Changes: []Change{}, Unread: newlyUnread(from, to)}
	var before []inventory.Port
	before, d.Renamed = followRenames(from, to)
	heldBefore, heldAfter := strongest(before), strongest(to.Ports)
	for _, pair := range match(before, to.Ports) {
		switch was, is := pair.Before, pair.After; {
		case is == nil && heldAfter.outranks(*was), was == nil && heldBefore.outranks(*is):
			// A number that leaves the pool for a mapping has not closed, and one that returns to it has not opened.
			continue
		case is == nil && mayHide(d.Unread, *was, from, to):
			d.Unknown = append(d.Unknown, *was)
			continue
		}
		d.pairs = append(d.pairs, pair)
		if change, visible := changeOf(pair); visible {
			d.Changes = append(d.Changes, change)
		}
	}
	slices.SortStableFunc(d.Changes, func(a, b Change) int { return compareRows(a.Port, b.Port) })
	return d
}

// changeOf reports false where the same traffic goes the same way on both sides.
func changeOf(pair operation.Difference) (Change, bool) {
	was, is := pair.Before, pair.After
	switch {
	case was == nil:
		return Change{Kind: Opened, Port: *is}, true
	case is == nil:
		return Change{Kind: Closed, Port: *was}, true
	}
	c := Change{Kind: Retargeted, Port: *is, Was: was.Target}
	if was.NodePort != is.NodePort {
		c.WasNodePort = was.NodePort
	}
	if was.Owner != is.Owner {
		c.WasOwner = was.Owner
	}
	retargeted, kind := was.Target != is.Target || was.NodePort != is.NodePort, accessChange(*was, *is)
	if kind != "" {
		c.WasSourceRanges, c.WasScope, c.WasIPs = was.SourceRanges, was.Scope, was.IPs
	}
	if kind == Widened || kind == Narrowed && !retargeted {
		c.Kind = kind
	}
	if c.Kind != Retargeted && was.Target == is.Target {
		c.Was = ""
	}
	return c, retargeted || kind != ""
}

func compareRows(a, b inventory.Port) int {
	return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Ingress, b.Ingress), a.MappingKey().Compare(b.MappingKey()))
}

// match pairs the rows of two sides, and leaves out those that are alike. Files that nothing deploys
// may have one place several times, so the rows that are most alike are paired first.
func match(before, after []inventory.Port) []operation.Difference {
	left := map[place][]*inventory.Port{}
	for i := range before {
		left[placeOf(before[i])] = append(left[placeOf(before[i])], &before[i])
	}
	alike := func(a, b *inventory.Port) bool {
		return a.Target == b.Target && a.NodePort == b.NodePort && a.Owner == b.Owner &&
			a.Access() == b.Access() && sameLimits(a, b)
	}
	partners, paired := make([]*inventory.Port, len(after)), map[*inventory.Port]bool{}
	for _, fits := range []func(a, b *inventory.Port) bool{
		func(a, b *inventory.Port) bool { return alike(a, b) && a.File == b.File },
		func(a, b *inventory.Port) bool { return a.File == b.File },
		alike,
		func(_, _ *inventory.Port) bool { return true },
	} {
		for i := range after {
			for _, was := range left[placeOf(after[i])] {
				if partners[i] == nil && !paired[was] && fits(was, &after[i]) {
					partners[i], paired[was] = was, true
				}
			}
		}
	}
	var pairs []operation.Difference
	for i := range before {
		if !paired[&before[i]] {
			pairs = append(pairs, operation.Difference{Before: &before[i]})
		}
	}
	for i, was := range partners {
		if was == nil || !alike(was, &after[i]) {
			pairs = append(pairs, operation.Difference{Before: was, After: &after[i]})
		}
	}
	return pairs
}

// ranks says how firmly each number of each ingress is held.
type ranks map[place]int

func rankOf(p inventory.Port) (number place, rank int) {
	return place{cluster: p.Cluster, ingress: p.Ingress, key: ports.Key{Port: p.Port}},
		slices.Index([]inventory.Status{inventory.Opened, inventory.Reserved, inventory.Mapped}, p.Status)
}

func strongest(rows []inventory.Port) ranks {
	r := ranks{}
	for _, p := range rows {
		number, rank := rankOf(p)
		r[number] = max(r[number], rank)
	}
	return r
}

func (r ranks) outranks(p inventory.Port) bool {
	number, rank := rankOf(p)
	return rank >= 0 && r[number] > rank
}

// followRenames returns from's rows under the names that their clusters have in to. A cluster is
// named after its folder, so moving that folder must not look like closing and opening every port.
func followRenames(from, to *report.Inventory) (rows []inventory.Port, renames []Rename) {
	rows = slices.Clone(from.Ports)
	in := func(cluster string, all []inventory.Port) []inventory.Port {
		found := slices.DeleteFunc(slices.Clone(all), func(p inventory.Port) bool { return p.Cluster != cluster })
		for i := range found {
			found[i].Cluster = ""
		}
		return found
	}
	added := clustersOnlyIn(to, from)
	for _, gone := range clustersOnlyIn(from, to) {
		i := slices.IndexFunc(added, func(name string) bool { return len(match(in(gone, from.Ports), in(name, to.Ports))) == 0 })
		if i < 0 {
			continue
		}
		for j := range rows {
			if rows[j].Cluster == gone {
				rows[j].Cluster = added[i]
			}
		}
		renames, added = append(renames, Rename{gone, added[i]}), slices.Delete(added, i, i+1)
	}
	return rows, renames
}

func clustersOnlyIn(one, other *report.Inventory) []string {
	names := func(inventory *report.Inventory) (all []string) {
		for _, p := range inventory.Ports {
			all = append(all, p.Cluster)
		}
		return slices.Compact(all)
	}
	others := names(other)
	return slices.DeleteFunc(names(one), func(name string) bool { return slices.Contains(others, name) || other.Repo.HasCluster(name) })
}
