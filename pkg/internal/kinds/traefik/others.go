package traefik

import (
	"maps"
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
)

// reach is one release in all the clusters that a write reaches. It is complete once the workspace is loaded.
type reach struct{ all []*traefik }

func (t *traefik) joinReach() {
	t.JoinReach()
	t.reach = ingress.SharedBy[reach](t.Target)
	t.reach.all = append(t.reach.all, t)
}

// inEachCluster returns the release as each cluster has it that a write reaches.
func (t *traefik) inEachCluster() []*traefik { return t.reach.all }

// inAnyCluster reports whether the release passes a test in any of those. key names the test.
func (t *traefik) inAnyCluster(key string, test func(*traefik) bool) bool {
	return ingress.Once(t.Target, key, func() bool { return slices.ContainsFunc(t.inEachCluster(), test) })
}

// newOpener returns one that knows what is taken in all of them.
func (t *traefik) newOpener() *opener {
	taken := ingress.Once(t.Target, "taken entry points", t.findTaken)
	return &opener{t: t, used: maps.Clone(taken.used), names: maps.Clone(taken.names), bound: maps.Clone(taken.bound)}
}

// others returns the values of the cluster's other Traefiks.
func (t *traefik) others() []*traefik {
	if t.neighbours == nil {
		t.neighbours = slices.DeleteFunc(allIn(t.Site, t.Target), func(o *traefik) bool { return o.Home().At == t.Home().At && o.ID == t.ID })
	}
	return t.neighbours
}

// allIn returns the values of a cluster's Traefiks, each for edits that stay within the target's clusters.
func allIn(site *ingress.Site, target ingress.Target) []*traefik {
	all := []*traefik{}
	note := func(v *chart.Values) error {
		all = append(all, readValues(v))
		return nil
	}
	for _, c := range describeChart(note).Find(site) {
		if own := target; !c.Guess {
			own.Layer, own.Named = layerFor(c, target), false
			_, _ = c.Load(own) // one that cannot be read is reported as an ingress of its own
		}
	}
	return all
}

// layerFor returns the layer that holds the entry points, else the one that defines the release, else any that the target may edit.
func layerFor(c *ingress.Candidate, target ingress.Target) ingress.Layer {
	open := slices.DeleteFunc(slices.Clone(c.Layers), func(l ingress.Layer) bool { return l.ReadOnly != "" || !target.MayEdit(l.File) })
	slices.Reverse(open)
	if i := slices.IndexFunc(open, func(l ingress.Layer) bool { return l.HasPorts }); i >= 0 {
		return open[i]
	}
	if len(open) == 0 || slices.Contains(open, c.Home()) {
		return c.Home()
	}
	return open[0]
}
