package workspace

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
)

// Workspace is one ingress as read, with those that share its numbers since a migration.
type Workspace struct {
	*Repo
	// AsRead is the draft before any request. Its first side is the ingress that the command is about.
	AsRead *Draft
	// PassedOver are the other ingresses that the flags left.
	PassedOver []Choice
}

// Source names the ingress that was read.
type Source struct {
	Where
	Object string
	// Again finds the same ingress in a later commit, whatever others have come since.
	Again Where
	// Alone says that the repo has no other, so that a command needs no flags for it.
	Alone bool
	// Flags pick it, and Others pick each of those that it was chosen over.
	Flags  string
	Others []string
	// Clusters are those that get it.
	Clusters []string
}

// Load loads a choice with its state.
func (r *Repo) Load(c Choice) (*Workspace, error) {
	first, err := r.loadSide(c)
	if err != nil {
		return nil, err
	}
	d := &Draft{Mapped: ledger.Set{}, now: r.Env.Now}
	d.add(first)
	if err := r.link(d); err != nil {
		return nil, err
	}
	for i := range d.Sides {
		if err := r.addLayers(d, i); err != nil {
			return nil, err
		}
	}
	return &Workspace{Repo: r, AsRead: d}, nil
}

// addLayers adds the states of the other layers of every ingress that a side reaches.
func (r *Repo) addLayers(d *Draft, side int) error {
	var layers []ingress.Layer
	for _, c := range d.Sides[side].Reach {
		layers = append(layers, slices.DeleteFunc(slices.Clone(c.Layers), func(l ingress.Layer) bool { return !r.HasState(l) })...)
	}
	for _, l := range append(layers, r.addressLayers(d.Sides[side])...) {
		if l.Is(d.Sides[side].Layer) {
			continue
		}
		name, state, err := r.LedgerOf(l)
		if err != nil {
			return err
		}
		if name == d.Sides[d.Home].StateFile || slices.ContainsFunc(d.Layers, func(o LayerState) bool { return o.StateFile == name }) {
			continue
		}
		d.Layers = append(d.Layers, LayerState{state, name})
		// A layer's first state file starts with the settings of those that are there.
		if settings := &d.Ledger().Settings; side == 0 && !r.HasStateFile(d.Sides[d.Home].StateFile) {
			settings.PoolSettings = settings.Over(state.Settings.PoolSettings)
			settings.LoadBalancer = cmp.Or(settings.LoadBalancer, state.Settings.LoadBalancer)
		}
	}
	return nil
}

// Writable returns what stops every write, or nil.
func (w *Workspace) Writable() error {
	var readOnly error
	if l := w.AsRead.Sides[0].Layer; l.ReadOnly != "" {
		readOnly = fault.New(fault.Refused, "this layer of %s cannot take ports: %s", l.Object, l.ReadOnly).In(l.Position).
			WithHint("choose another layer with --file; `portctl ingresses -o json` lists them")
	}
	return cmp.Or(w.AsRead.In().Sealed, readOnly, w.StrayState())
}

// Stored returns a state as its file has it, or nil.
func (w *Workspace) Stored(s LayerState) *ledger.State {
	state, _ := w.State(s.StateFile) // it was read when the ingress was loaded
	return state
}

// Reread loads a side again under its changed settings.
func (w *Workspace) Reread(s Side) (*ingress.Ingress, error) {
	views, err := w.LoadViews(s.Layer, s.Reach, s.named, s.State)
	if err != nil {
		return nil, err
	}
	return union(views), nil
}

// Source names the ingress.
func (w *Workspace) Source() Source {
	s := w.AsRead.Sides[0]
	source := Source{
		Where:  Where{File: s.In.File, Name: s.In.FullName(), ValuesPath: s.State.Settings.ValuesPath},
		Object: s.In.String(), Flags: w.Flags(s.Layer), Clusters: clusterNames(s.Selected),
	}
	ingresses := slices.DeleteFunc(slices.Clone(w.Candidates()), Where{}.passesOver)
	source.Alone = len(s.Reach) == len(ingresses) && slices.Contains(ingresses, s.Reach[0])
	if s.Layer.Kind == ingress.AddressKind {
		source.File = s.StateFile
	}
	// Flags that leave out some of a layer's ingresses must keep doing so, and may get a layer of their own.
	if source.Again = source.Where; w.Where.Cluster != "" || len(s.Selected) < len(s.Reach) {
		source.Again = w.Where
		source.Again.Name = cmp.Or(w.Where.Name, s.Selected[0].FullName())
	}
	for _, c := range w.PassedOver {
		source.Others = append(source.Others, w.Flags(c.Layer))
	}
	return source
}
