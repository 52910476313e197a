package traefik

import (
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/kinds/gateway"
)

// inEachCluster returns the release as each cluster has it that a write reaches.
func (t *traefik) inEachCluster() []*traefik {
	if t.reach != nil {
		return t.reach
	}
	if t.reach = []*traefik{t}; len(t.reachOf.Reach) == 1 {
		return t.reach
	}
	for _, c := range t.reachOf.Reach {
		in, err := c.Load(t.reachOf)
		if err != nil {
			continue // the workspace has reported it
		}
		if each, ok := in.Driver.(*traefik); ok {
			t.reach = append(t.reach, each)
		} else if p, ok := gateway.ProxyOf(in).(proxy); ok {
			t.reach = append(t.reach, p.t)
		}
	}
	return t.reach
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
		t := readValues(v)
		t.reachOf, all = target, append(all, t)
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
