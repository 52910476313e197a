package workspace

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
)

// Side is one layer of an ingress, with its own state file.
type Side struct {
	Choice
	// In has all that the ingress has in any cluster that gets the layer. Verbs change it.
	In *ingress.Ingress
	LayerState

	// asRead is In before any change, and views are the ingress in each cluster, in the order of Reach.
	asRead *ingress.Ingress
	views  []*ingress.Ingress
}

// Views returns the ingress in each cluster that gets the layer, with the changes to In.
func (s Side) Views() []*ingress.Ingress {
	if len(s.views) == 1 {
		return []*ingress.Ingress{s.In}
	}
	d := ingress.Diff(s.asRead, s.In)
	views := make([]*ingress.Ingress, len(s.views))
	for i, view := range s.views {
		views[i] = d.Apply(view, s.In)
	}
	return views
}

// Admit returns why some cluster's ingress cannot express the mapping, or nil.
func (s Side) Admit(k ports.Key, m ingress.Mapping) error {
	for _, view := range s.views {
		if had := view.Mappings[k]; had.Mapping == m.Mapping && !had.Partial {
			continue
		}
		if m.Sources != ports.Anybody && !view.Can.SourceRanges {
			return ingress.NoSourceRanges(k, m, "this ingress has no list of clients for a single port").In(view.Position)
		}
		if err := view.Driver.Admit(k, m); err != nil {
			return err
		}
	}
	return nil
}

func (r *Repo) loadSide(c Choice) (Side, error) {
	name, state, err := r.StateOf(c.Layer)
	if err != nil {
		return Side{}, err
	}
	s := Side{Choice: c, LayerState: LayerState{state.Clone(), name}}
	s.State.Ingress = ledger.Object(c.Layer.Object)
	recorded, found := state.Settings.ValuesPath, c.Reach[0].ValuesPath
	if recorded != "" && recorded != found && found != "" {
		return Side{}, fault.New(fault.Usage, "the state of %s is for the values below %q", c.Layer.Object, recorded).At(name, 0).
			WithHint(`leave out --values-path, or correct "valuesPath" in the state file if the key was renamed`)
	}
	if found != "" && (found == r.Where.ValuesPath || c.Layer.Kind == ingress.ValuesKind && c.Layer.Name != "") {
		s.State.Settings.ValuesPath = found
	}
	r.inheritOptions(s)
	if s.views, err = r.LoadViews(c.Layer, c.Reach, c.named, s.State); err != nil {
		return Side{}, err
	}
	s.asRead = union(s.views)
	s.In = s.asRead
	return s, nil
}

// union returns one ingress with all that any of the views has.
func union(views []*ingress.Ingress) *ingress.Ingress {
	if len(views) == 1 {
		return views[0]
	}
	// Where numbers are node ports in one cluster, they have to suit that one.
	first := views[max(0, slices.IndexFunc(views, (*ingress.Ingress).IsNodePort))]
	all, holders := first.Clone(), map[ports.Key]int{}
	for _, view := range views {
		for k, m := range view.Mappings {
			have, ok := all.Mappings[k]
			if !ok {
				have = m
			}
			have.HandWritten, have.Split = have.HandWritten || m.HandWritten, have.Split || have.At != m.At
			have.Partial = have.Partial || m.Partial || have.Mapping != m.Mapping
			all.Mappings[k] = have
			holders[k]++
		}
		for k, pin := range view.Pins {
			if _, ok := all.Pins[k]; !ok {
				all.Pins[k] = pin
			}
		}
		all.Own, all.Avoid, all.NodePorts = join(all.Own, view.Own), join(all.Avoid, view.Avoid), join(all.NodePorts, view.NodePorts)
		all.InvalidKeys, all.Unseen, all.Caveats = join(all.InvalidKeys, view.InvalidKeys), join(all.Unseen, view.Unseen), join(all.Caveats, view.Caveats)
		all.OnHost = cmp.Or(all.OnHost, view.OnHost)
	}
	for k, m := range all.Mappings {
		m.Partial = m.Partial || holders[k] < len(views)
		all.Mappings[k] = m
	}
	return all
}

// join returns a with what only b has.
func join[T comparable](a, b []T) []T {
	return slices.Concat(a, slices.DeleteFunc(slices.Clone(b), func(item T) bool { return slices.Contains(a, item) }))
}
