package workspace

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/repofiles"
)

// withOwnLayer gives the one selected ingress, which shares the chosen layer, a layer of its own, and loads that.
// It reports false where that is not needed, or where the new layer would be shared too.
func (r *Repo) withOwnLayer(c Choice) (*Workspace, bool) {
	if c.named || len(c.Selected) != 1 || len(c.Reach) == 1 || c.Selected[0].AddLayer == nil {
		return nil, false
	}
	edits := c.Selected[0].AddLayer(func(file string) bool { return len(r.Readers(file)) == 1 })
	if len(edits) == 0 {
		return nil, false
	}
	after, err := r.with(edits...)
	if err != nil {
		return nil, false
	}
	w, err := after.Open(false)
	return w, err == nil && len(w.AsRead.Sides[0].Reach) == 1
}

// inheritOptions starts a layer's first state with the kind's settings that its other layers have.
// A file that one of those names may reach other clusters, so it is left out.
func (r *Repo) inheritOptions(s Side) {
	c := s.Reach[0]
	if s.Layer.Defines || r.HasStateFile(s.StateFile) {
		return
	}
	for _, l := range c.Layers {
		if l.Is(s.Layer) || !r.HasState(l) {
			continue
		}
		_, state, err := r.StateOf(l)
		if err != nil {
			continue // addLayers reports it
		}
		for _, setting := range kinds.Named(c.Kind).Settings {
			if value := state.Settings.Options[setting.Key]; value != "" && setting.NewFile == "" {
				options := map[string]string{setting.Key: value}
				maps.Copy(options, s.State.Settings.Options)
				s.State.Settings.Options = options
			}
		}
	}
}

// withoutEmptyLayer adds to a draft's edits those that take out a cluster's own layer with its last mapping.
// What its state knows of freed numbers moves to the layer that is left.
func (w *Workspace) withoutEmptyLayer(d *Draft, edits []repofiles.Edit) []repofiles.Edit {
	s := d.Sides[0]
	removes := len(ingress.Diff(s.asRead, s.In).Removed) > 0
	if !removes || s.named || s.Layer.Defines || len(s.Reach) != 1 || len(d.Sides) != 1 || !holdsNothing(s.State) {
		return edits
	}
	after, err := w.with(edits...)
	if err != nil {
		return edits
	}
	reach := after.Reach(s.Layer)
	if len(reach) != 1 || reach[0].RemoveLayer == nil {
		return edits
	}
	removal := reach[0].RemoveLayer(s.Layer)
	if len(removal) == 0 {
		return edits
	}
	left, _ := after.UsualLayer(slices.DeleteFunc(slices.Clone(reach[0].Layers), s.Layer.Is))
	name, state, err := after.StateOf(left)
	if err != nil || state.Legacy || state.MovedTo != nil || !inherits(s.State.Settings, state.Settings) {
		return edits
	}
	state = state.Clone()
	state.Settings.ValuesPath = cmp.Or(state.Settings.ValuesPath, s.State.Settings.ValuesPath)
	for p, at := range s.State.Freed {
		// Another cluster may have the number.
		if !state.Pooled(p) && !state.InUse.Has(p) && at.After(state.Freed[p]) {
			state.Freed[p] = at
		}
	}
	data, err := state.Encode(name, after.Text(name), w.Env.Random)
	if err != nil {
		return edits
	}
	removal = append(removal, after.Files.Replace(name, data), after.Files.Delete(s.StateFile))
	all := w.Files.Combine(removal, edits)
	return slices.DeleteFunc(all, func(e repofiles.Edit) bool { return e.Created && e.Deleted })
}

func holdsNothing(s *ledger.State) bool {
	return len(s.Open)+len(s.Reservations)+len(s.Claims)+len(s.Sources) == 0 && s.MovedTo == nil
}

// inherits reports whether a new layer would start with these settings again.
func inherits(own, left ledger.Settings) bool {
	for key, value := range own.Options {
		if left.Options[key] != value {
			return false
		}
	}
	return reflect.DeepEqual(own.PoolSettings, left.PoolSettings) && own.LoadBalancer == left.LoadBalancer &&
		len(own.Peers) == 0 && own.SubjectPrefix == ""
}
