package workspace

import (
	"slices"
	"time"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
)

// Draft is the part of a workspace that verbs change.
type Draft struct {
	// Sides are the ingress that the command is about, and those that share its numbers since a migration.
	Sides []Side
	// Home is the side whose state holds the numbers of all.
	Home int
	// Layers are the states of the ingress's other layers, whose claims hold here too.
	Layers []LayerState
	// Mapped is the numbers that any side maps, in any cluster.
	Mapped ledger.Set

	now time.Time
}

// LayerState is a state file and its content.
type LayerState struct {
	State     *ledger.State
	StateFile string
}

// In returns the ingress that the command is about.
func (d *Draft) In() *ingress.Ingress { return d.Sides[0].In }

// Ledger returns the state that new claims go to.
func (d *Draft) Ledger() *ledger.State { return d.Sides[d.Home].State }

// Ledgers returns Ledger, and then the states of the other layers.
func (d *Draft) Ledgers() []*ledger.State {
	all := []*ledger.State{d.Ledger()}
	for _, l := range d.Layers {
		all = append(all, l.State)
	}
	return all
}

// LedgerOf returns the state that has the strongest claim on the number, or else Ledger.
func (d *Draft) LedgerOf(p ports.Port) *ledger.State { return d.Claims().Holder(p) }

// Withdraw takes a number that is about to be mapped out of the other layers' pools and reservations.
func (d *Draft) Withdraw(p ports.Port) {
	for _, l := range d.Layers {
		l.State.Withdraw(p, d.now)
	}
}

// OwnerOf returns who owns a mapping, or "".
func (d *Draft) OwnerOf(k ports.Key) string { return d.Claims().ClaimOn(k).Owner }

// Routes reports whether any side has a route for the key.
func (d *Draft) Routes(k ports.Key) bool {
	return slices.ContainsFunc(d.Sides, func(s Side) bool { return s.In.Has(k) && !s.In.Mappings[k].Unrouted })
}

// Clone returns a copy to change.
func (d *Draft) Clone() *Draft {
	c := &Draft{Sides: slices.Clone(d.Sides), Home: d.Home, Layers: slices.Clone(d.Layers), Mapped: d.Mapped.Clone(), now: d.now}
	for i, s := range c.Sides {
		c.Sides[i].State = s.State.Clone()
		c.Sides[i].In = s.In.Clone()
	}
	for i, l := range c.Layers {
		c.Layers[i].State = l.State.Clone()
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
	inventory.AddMapped(d.Mapped, s.In)
}

// NodePortRange returns the recorded range, or the one that the pins in use suggest.
func (d *Draft) NodePortRange() ports.Range {
	var inUse []ports.Port
	for _, s := range d.Sides {
		inUse = append(inUse, s.In.NodePortsInUse()...)
	}
	return d.Ledger().NodePortRange(inUse)
}

// Unpin removes a number's pins from every side.
func (d *Draft) Unpin(p ports.Port) {
	for _, s := range d.Sides {
		for _, k := range p.Keys() {
			delete(s.In.Pins, k)
		}
	}
}

// Claims returns those of all its states.
func (d *Draft) Claims() ledger.Stack {
	return ledger.Stack{States: d.Ledgers(), Mapped: d.Mapped, Now: d.now}
}
