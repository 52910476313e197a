package workspace

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/store"
)

// Tidied returns a draft with the record brought up to date. That is committed only along with a change.
func (w *Workspace) Tidied() (*Draft, []ports.Port) {
	d := w.AsRead.Clone()
	if state := d.Ledger(); state.Legacy {
		// Only the old format says that the cluster takes high node ports.
		state.Settings.NodePortRange, state.Legacy = d.NodePortRange(), false
	}
	expired := d.Ledger().Tidy(w.Env.Now, d.Mapped)
	for k := range d.Ledger().Claims {
		switch {
		case d.Routes(k):
		case k.Host != "":
			d.Ledger().SetClaim(k, ledger.Claim{})
		default:
			d.Ledger().SetExpiry(k, time.Time{})
		}
	}
	for _, p := range expired {
		d.Unpin(p)
	}
	return d, expired
}

// Stale reports whether a state differs from its file.
func (w *Workspace) Stale(s LayerState) bool {
	stored := w.Stored(s)
	return stored == nil || !reflect.DeepEqual(stored, s.State)
}

// Rendered is a draft as files.
type Rendered struct {
	Edits []repofiles.Edit
	// After is the repo as the edits leave it. It is nil where they touch no port and no manifest.
	After *Repo
}

// Render turns a draft into files, and unless unproven is set, proves that they have its effect.
func (w *Workspace) Render(d *Draft, unproven bool) (Rendered, error) {
	edits, err := w.edits(d)
	if err != nil {
		return Rendered{}, err
	}
	rendered := Rendered{Edits: w.stored.Combine(w.withoutEmptyLayer(d, edits), w.prepared)}
	changesPorts := slices.ContainsFunc(d.Sides, func(s Side) bool {
		d := ingress.Diff(s.asRead, s.In)
		return len(d.Added)+len(d.Retargeted)+len(d.Removed)+len(d.Pinned) > 0
	})
	if !changesPorts && !slices.ContainsFunc(edits, func(e repofiles.Edit) bool { return !ledger.IsStateFile(e.Path) }) {
		return rendered, nil
	}
	rendered.After, err = w.with(edits...)
	if err == nil && !unproven {
		err = w.prove(d, edits, rendered.After)
	}
	return rendered, err
}

// edits puts the ingress files first: they are the truth about mappings, so a crash before the state file
// is written can leak a number, but not give it out twice.
func (w *Workspace) edits(d *Draft) ([]repofiles.Edit, error) {
	order := slices.Concat(d.Sides[d.Home:d.Home+1], d.Sides[:d.Home], d.Sides[d.Home+1:])
	changes := w.Files.Change()
	var states []LayerState
	for _, s := range order {
		if err := cmp.Or(s.staysWithinSelection(), w.removesOwnEntries(s)); err != nil {
			return nil, err
		}
		for _, view := range s.Views() {
			view.Driver.Write(view, changes)
		}
		states = append(states, s.LayerState)
	}
	edits, err := changes.Edits()
	if err != nil {
		return nil, err
	}
	for _, e := range edits {
		if err := w.Files.Sealed(e.Path); err != nil {
			return nil, err
		}
	}
	for i, s := range append(states, d.Layers...) {
		if w.needsNoFile(d, s) {
			if w.HasStateFile(s.StateFile) {
				edits = append(edits, w.Files.Delete(s.StateFile))
			}
			continue
		}
		if i > 0 && !w.Stale(s) {
			continue
		}
		data, err := s.State.Encode(s.StateFile, w.Text(s.StateFile), w.Env.Random)
		if err != nil {
			return nil, err
		}
		edits = append(edits, w.Files.Replace(s.StateFile, data))
	}
	for _, e := range edits {
		if len(e.New) > store.MaxFileSize {
			return nil, fault.New(fault.BadFile, "the change would grow this file past 8 MiB, and portctl could not read it again").
				At(e.Path, 0).WithHint("spread the ports over several ingresses")
		}
	}
	return edits, nil
}
