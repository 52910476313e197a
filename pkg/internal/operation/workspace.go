package operation

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ingress/nginx"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
)

// workspace is one ingress as read, with those that share its numbers since a migration.
type workspace struct {
	*repo
	// asRead is the draft before any request. Its first side is the ingress that the command is about.
	asRead *draft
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
	return &workspace{repo: r, asRead: d}, r.link(d)
}

func (r *repo) load(c ingress.Candidate, valuesPath string) (side, error) {
	all, err := r.candidates(c.File, cmp.Or(c.ValuesPath, valuesPath))
	if err != nil {
		return side{}, err
	}
	name, state, err := r.stateOf(c, all)
	if err != nil {
		return side{}, err
	}
	s := side{state: state.Clone(), stateFile: name, candidate: c}
	s.state.Ingress = ledger.Object(c.Object)
	if recorded := state.Settings.ValuesPath; valuesPath != "" && recorded != "" && !nginx.SamePath(valuesPath, recorded) {
		return side{}, fault.New(fault.Usage, "the state of %s is for the values below %q", c.Object, recorded).At(name, 0).
			WithHint(`leave out --values-path, or correct "valuesPath" in the state file if the key was renamed`)
	}
	s.state.Settings.ValuesPath = cmp.Or(state.Settings.ValuesPath, c.ValuesPath, valuesPath)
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
