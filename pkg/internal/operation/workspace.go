package operation

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
)

// workspace is one ingress as read, with those that share its numbers since a migration.
type workspace struct {
	*repo
	// asRead is never changed. Its first side is the ingress that the command is about.
	asRead *draft
	// others caches the ingresses that are only compared with.
	others map[string][]*ingress.Ingress
}

// side is an ingress and its own state file.
type side struct {
	in        *ingress.Ingress
	state     *ledger.State
	stateFile string
	candidate ingress.Candidate
}

func (s side) ref() ledger.Ref { return refOf(s.candidate) }

// draft is the part of a workspace that verbs change.
type draft struct {
	sides []side
	// home is the side whose state holds the numbers of all.
	home int
	// mapped is the numbers that any side maps.
	mapped ledger.Set
}

func (d *draft) in() *ingress.Ingress  { return d.sides[0].in }
func (d *draft) ledger() *ledger.State { return d.sides[d.home].state }

func (d *draft) clone() *draft {
	c := &draft{sides: slices.Clone(d.sides), home: d.home, mapped: d.mapped.Clone()}
	for i, s := range c.sides {
		c.sides[i].in, c.sides[i].state = s.in.Clone(), s.state.Clone()
	}
	return c
}

// source returns the record of a side that was migrated, or nil.
func (d *draft) source(s side) *ledger.Source {
	sources := d.ledger().Sources
	if i := slices.IndexFunc(sources, func(o ledger.Source) bool { return o.Ref == s.ref() }); i >= 0 {
		return &sources[i]
	}
	return nil
}

// pooling reports whether open and reserved numbers must suit the side.
func (d *draft) pooling(s side) bool {
	source := d.source(s)
	return source == nil || !source.Cleared
}

func (d *draft) add(s side) {
	d.sides = append(d.sides, s)
	for k := range s.in.Mappings {
		d.mapped.Add(k.Port)
	}
	// A key such as "053" is an error, but somebody meant to have that port.
	for _, odd := range s.in.OddKeys {
		if odd.Problem == ingress.BadKey && !odd.OfPin && odd.Key.Port != 0 {
			d.mapped.Add(odd.Key.Port)
		}
	}
}

func (d *draft) nodePortRange() ports.Range {
	var inUse []ports.Port
	for _, s := range d.sides {
		inUse = append(inUse, s.in.NodePortsInUse()...)
	}
	return d.ledger().NodePortRange(inUse)
}

func (r *repo) open(where Where) (*workspace, error) {
	c, err := r.find(where)
	if err != nil {
		return nil, err
	}
	return r.workspace(c, where.ValuesPath)
}

func (r *repo) workspace(c ingress.Candidate, valuesPath string) (*workspace, error) {
	first, err := r.load(c, valuesPath)
	if err != nil {
		return nil, err
	}
	d := &draft{mapped: ledger.Set{}}
	d.add(first)
	if to := first.state.MovedTo; to != nil {
		home, ok, err := r.follow(*to)
		if err == nil && (!ok || !r.blobs[home.stateFile].Exists) {
			err = fault.New(fault.BadFile, "the ports of this ingress are recorded with %s in %s, and it or its state file is missing",
				ingress.Object(to.Object), to.File).At(first.stateFile, 0).
				WithHint(`if the Gateway was moved, move its state file with it and correct "movedTo" here`)
		}
		if err != nil {
			return nil, err
		}
		d.home = 1
		d.add(home)
	}
	return &workspace{repo: r, asRead: d, others: map[string][]*ingress.Ingress{}}, r.addSources(d)
}

// addSources loads the ingresses that were migrated to the home side, and forgets those that are gone.
func (r *repo) addSources(d *draft) error {
	var kept []ledger.Source
	for _, source := range d.ledger().Sources {
		s := d.sides[0]
		if s.ref() != source.Ref {
			var ok bool
			var err error
			if s, ok, err = r.follow(source.Ref); err != nil {
				return err
			} else if !ok {
				continue
			}
			if s.ref() != d.sides[0].ref() {
				d.add(s)
			}
		}
		source.Ref = s.ref()
		kept = append(kept, source)
	}
	d.ledger().Sources = kept
	if d.home != 0 && d.source(d.sides[0]) == nil {
		// It was moved to another path, together with its state file.
		d.ledger().Sources = append(kept, ledger.Source{Ref: d.sides[0].ref()})
	}
	return nil
}

// follow loads the ingress that a state file points at. It reports false where that is gone.
func (r *repo) follow(ref ledger.Ref) (side, bool, error) {
	if err := r.fetchIngress(ref.File); err != nil || !r.blobs[ref.File].Exists {
		return side{}, false, err
	}
	all, err := r.candidates(ref.File, "")
	if err != nil {
		return side{}, false, err
	}
	all = slices.DeleteFunc(all, func(c ingress.Candidate) bool { return c.Rejected != nil || c.Kind != ref.Kind })
	i := slices.IndexFunc(all, func(c ingress.Candidate) bool { return refOf(c) == ref })
	if i < 0 && len(all) != 1 {
		return side{}, false, nil
	}
	s, err := r.load(all[max(i, 0)], "")
	return s, true, err
}

func (r *repo) load(c ingress.Candidate, valuesPath string) (side, error) {
	all, err := r.candidates(c.File, valuesPath)
	if err != nil {
		return side{}, err
	}
	name, state, err := r.stateOf(c, all)
	if err != nil {
		return side{}, err
	}
	s := side{state: state.Clone(), stateFile: name, candidate: c}
	s.state.Ingress = ledger.Object(c.Object)
	s.state.Settings.ValuesPath = cmp.Or(valuesPath, state.Settings.ValuesPath)
	s.in, err = c.Load(r, settingsOf(s.state))
	return s, err
}

func settingsOf(state *ledger.State) ingress.Settings {
	s := state.Settings
	return ingress.Settings{ValuesPath: s.ValuesPath, Namespace: s.Namespace, RoutesFile: s.RoutesFile, RouteVersion: s.RouteVersion}
}

func (w *workspace) sealed() error { return w.asRead.in().Sealed }

func (w *workspace) source() Source {
	s := w.asRead.sides[0]
	return Source{Where{s.in.File, s.in.FullName(), s.state.Settings.ValuesPath}, s.in.String()}
}
