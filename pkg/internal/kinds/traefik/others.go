package traefik

import (
	"portctl/pkg/internal/kinds/chart"
)

// inEachCluster returns the release as each cluster has it that a write reaches.
func (t *traefik) inEachCluster() []*traefik {
	if t.reach == nil {
		t.reach = []*traefik{t}
		for _, c := range t.Target.Reach {
			if len(t.Target.Reach) == 1 {
				break
			}
			if in, err := c.Load(t.Target); err == nil { // the workspace has reported any error
				t.reach = append(t.reach, in.Driver.(*traefik))
			}
		}
	}
	return t.reach
}

// others returns the values of the cluster's other Traefiks.
func (t *traefik) others() []*traefik {
	if t.neighbours != nil {
		return t.neighbours
	}
	t.neighbours = []*traefik{}
	note := func(v *chart.Values) error {
		if v.Home().At != t.Home().At || v.ID != t.ID {
			t.neighbours = append(t.neighbours, readValues(v))
		}
		return nil
	}
	for _, c := range describeChart(note).Find(t.Site) {
		if target := t.Target; !c.Guess {
			target.Layer, target.Settings = c.Home(), nil
			_, _ = c.Load(target) // one that cannot be read is reported as an ingress of its own
		}
	}
	return t.neighbours
}
