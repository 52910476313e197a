// Package workspace finds and chooses ingresses, loads them with their state, and writes them back.
package workspace

import (
	"cmp"
	"io"
	"slices"
	"time"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/kinds/nginx"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
)

// Workspace is one ingress as read, with those that share its numbers since a migration.
type Workspace struct {
	*Repo
	// AsRead is the draft before any request. Its first side is the ingress that the command is about.
	AsRead *Draft
}

// Side is an ingress and its own state file.
type Side struct {
	In        *ingress.Ingress
	State     *ledger.State
	StateFile string
	Candidate ingress.Candidate
}

func (s Side) ref() ledger.Ref { return refOf(s.Candidate) }

// Draft is the part of a workspace that verbs change.
type Draft struct {
	Sides []Side
	// Home is the side whose state holds the numbers of all.
	Home int
	// Mapped is the numbers that any side maps.
	Mapped ledger.Set
}

// In returns the ingress that the command is about.
func (d *Draft) In() *ingress.Ingress { return d.Sides[0].In }

// Ledger returns the state that holds the numbers.
func (d *Draft) Ledger() *ledger.State { return d.Sides[d.Home].State }

// Clone returns a copy to change.
func (d *Draft) Clone() *Draft {
	c := &Draft{Sides: slices.Clone(d.Sides), Home: d.Home, Mapped: d.Mapped.Clone()}
	for i, s := range c.Sides {
		c.Sides[i].In, c.Sides[i].State = s.In.Clone(), s.State.Clone()
	}
	return c
}

// Migrated returns the record of a side that was migrated, or nil.
func (d *Draft) Migrated(s Side) *ledger.Source {
	sources := d.Ledger().Sources
	if i := slices.IndexFunc(sources, func(o ledger.Source) bool { return o.Ref == s.ref() }); i >= 0 {
		return &sources[i]
	}
	return nil
}

// Pooling reports whether open and reserved numbers must suit the side.
func (d *Draft) Pooling(s Side) bool {
	source := d.Migrated(s)
	return source == nil || !source.Cleared
}

func (d *Draft) add(s Side) {
	d.Sides = append(d.Sides, s)
	for k := range s.In.Mappings {
		d.Mapped.Add(k.Port)
	}
	// A key such as "053" is an error, but somebody meant to have that port.
	for _, odd := range s.In.OddKeys {
		if odd.Problem == ingress.BadKey && !odd.OfPin && odd.Key.Port != 0 {
			d.Mapped.Add(odd.Key.Port)
		}
	}
}

// NodePortRange returns the recorded range, or the one that the pins in use suggest.
func (d *Draft) NodePortRange() ports.Range {
	var inUse []ports.Port
	for _, s := range d.Sides {
		inUse = append(inUse, s.In.NodePortsInUse()...)
	}
	return d.Ledger().NodePortRange(inUse)
}

// Open loads the ingress that a command is about.
func (r *Repo) Open(where Where) (*Workspace, error) {
	c, err := r.find(where)
	if err != nil {
		return nil, err
	}
	return r.Load(c, where.ValuesPath)
}

// Load loads one ingress.
func (r *Repo) Load(c ingress.Candidate, valuesPath string) (*Workspace, error) {
	first, err := r.load(c, valuesPath)
	if err != nil {
		return nil, err
	}
	d := &Draft{Mapped: ledger.Set{}}
	d.add(first)
	return &Workspace{Repo: r, AsRead: d}, r.link(d)
}

func (r *Repo) load(c ingress.Candidate, valuesPath string) (Side, error) {
	all, err := r.candidates(c.File, cmp.Or(c.ValuesPath, valuesPath))
	if err != nil {
		return Side{}, err
	}
	name, state, err := r.stateOf(c, all)
	if err != nil {
		return Side{}, err
	}
	s := Side{State: state.Clone(), StateFile: name, Candidate: c}
	s.State.Ingress = ledger.Object(c.Object)
	if recorded := state.Settings.ValuesPath; valuesPath != "" && recorded != "" && !nginx.SamePath(valuesPath, recorded) {
		return Side{}, fault.New(fault.Usage, "the state of %s is for the values below %q", c.Object, recorded).At(name, 0).
			WithHint(`leave out --values-path, or correct "valuesPath" in the state file if the key was renamed`)
	}
	s.State.Settings.ValuesPath = cmp.Or(state.Settings.ValuesPath, c.ValuesPath, valuesPath)
	s.In, err = c.Load(r.Files, settingsOf(s.State))
	return s, err
}

func settingsOf(state *ledger.State) ingress.Settings {
	s := state.Settings
	return ingress.Settings{ValuesPath: s.ValuesPath, Namespace: s.Namespace, RoutesFile: s.RoutesFile, RouteVersion: s.RouteVersion}
}

// Writable returns what stops every write, or nil.
func (w *Workspace) Writable() error { return cmp.Or(w.AsRead.In().Sealed, w.strayState()) }

// Stored returns a side's state as its file has it, or nil.
func (w *Workspace) Stored(s Side) *ledger.State { return w.states[s.StateFile] }

// Reread loads a side again under its changed settings.
func (w *Workspace) Reread(s Side) (*ingress.Ingress, error) {
	return s.Candidate.Load(w.Files, settingsOf(s.State))
}

// Source names the ingress.
func (w *Workspace) Source() Source {
	s := w.AsRead.Sides[0]
	return Source{Where{s.In.File, s.In.FullName(), s.State.Settings.ValuesPath}, s.In.String()}
}

// Where says which ingress is meant. Without File it is discovered.
type Where struct {
	File       string
	Name       string
	ValuesPath string
}

// Env is the clock and the randomness of one decision.
type Env struct {
	Now    time.Time
	Random io.Reader
}

// Source names the ingress that was read.
type Source struct {
	Where
	Object string
}

// Unpin removes a number's pins from every side.
func (d *Draft) Unpin(p ports.Port) {
	for _, s := range d.Sides {
		for _, k := range p.Keys() {
			delete(s.In.Pins, k)
		}
	}
}

// CreateIngress writes a new ingress at where.File, and loads it.
func (r *Repo) CreateIngress(where Where, namespace string, replicas int) (*Workspace, error) {
	for _, name := range []string{where.File, where.File + ledger.Suffix} {
		if _, err := r.read(name); err != nil {
			return nil, err
		} else if r.Files.Has(name) {
			return nil, fault.New(fault.Usage, "%s already exists", name).
				WithHint("leave out --create to record settings for it, or give --file a new path")
		}
	}
	r.Create(where.File, kinds.Creator().Create(namespace, replicas))
	return r.Open(where)
}
