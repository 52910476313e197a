package workspace

import (
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
)

// sameServices reports whether both send the number to the same Service on each protocol.
func sameServices(a, b *ingress.Ingress, p ports.Port) bool {
	for _, k := range p.Keys() {
		x, y := a.Mappings[k].Target, b.Mappings[k].Target
		if b.Mappings[k].Unrouted {
			continue
		}
		if a.Has(k) != b.Has(k) || x.Namespace != y.Namespace || x.Service != y.Service {
			return false
		}
	}
	return true
}

// OpenBoth loads both ends of a migration as one workspace, with the destination's state file as its home.
func (r *Repo) OpenBoth(destination Where) (*Workspace, error) {
	destination.Cluster = r.Where.Cluster
	to, err := r.end(destination, Choice{}, "--to-name")
	if err != nil {
		return nil, err
	}
	// It is the one that every other command would choose, so this is more likely a slip than a way back.
	if to.Reach[0].Evident && r.Where.File == "" && r.Where.Name == "" {
		return nil, fault.New(fault.Usage, "--to names the ingress that portctl would migrate from").In(to.Layer.Position).
			WithHint("give --to the new ingress; to migrate to this one, name the other with --file")
	}
	from, err := r.end(r.Where, to, "--name")
	if err != nil {
		return nil, err
	}
	w, err := r.Load(from)
	if err != nil {
		return nil, err
	}
	d := w.AsRead
	if home := d.Sides[d.Home]; d.Home != 0 {
		if home.ref() != to.ref() {
			return nil, alreadyMigrated(d)
		}
		return w, nil
	}
	target, err := r.Load(to)
	if err != nil {
		return nil, err
	}
	next := target.AsRead
	if next.Home != 0 {
		if next.Sides[next.Home].ref() != from.ref() {
			return nil, alreadyMigrated(next)
		}
		next = goBack(d, next.Sides[0])
	}
	d.Layers = append(d.Layers, next.Layers...)
	return w, r.share(d, next)
}

func alreadyMigrated(d *Draft) error {
	home := d.Sides[d.Home].In
	return fault.New(fault.Refused, "%s was already migrated to %s in %s", d.In().Object, home.Object, home.File).
		WithHint("migrate from that ingress, or to it")
}

// goBack takes an ingress that was migrated to d's out of d, and returns it as a draft of its own.
func goBack(d *Draft, s Side) *Draft {
	d.Sides = slices.DeleteFunc(d.Sides, func(o Side) bool { return o.ref() == s.ref() })
	d.Ledger().Sources = slices.DeleteFunc(d.Ledger().Sources, func(o ledger.Source) bool { return o.Ref == s.ref() })
	s.State.MovedTo = nil
	back := &Draft{Mapped: ledger.Set{}, now: d.now}
	back.add(s)
	return back
}

// end returns one end of a migration. other is the destination, once that is known. Both may be in one file.
func (r *Repo) end(where Where, other Choice, nameFlag string) (Choice, error) {
	found, err := r.candidates(where)
	if err != nil {
		return Choice{}, err
	}
	if found = slices.DeleteFunc(found, func(c *ingress.Candidate) bool { return slices.ContainsFunc(c.Layers, other.Layer.Is) }); len(found) == 0 {
		return Choice{}, fault.New(fault.Usage, "migrate needs two ingresses, and this one is the destination").In(other.Layer.Position).
			WithHint("give --file the old ingress and --to the new one; `portctl ingresses` lists them")
	}
	// Of several, the evident one is the one to leave.
	isSource := other.Reach != nil
	if likely := slices.DeleteFunc(slices.Clone(found), func(c *ingress.Candidate) bool { return c.Evident != isSource }); len(likely) > 0 {
		found = likely
	}
	all, preferred := r.prefer(r.group(found, where), where)
	if !preferred {
		return Choice{}, r.ambiguous(all, where, nameFlag)
	}
	return all[0], nil
}

// share moves the numbers of d's ingress into the state of the destination's draft.
func (r *Repo) share(d, next *Draft) error {
	old, home := d.Sides[0], next.Sides[0]
	if old.StateFile == home.StateFile {
		// Both are in one file and neither has a state file yet.
		home.StateFile = r.NewStateNames(home.Layer)[1]
		next.Sides[0] = home
	}
	if old.State.Legacy {
		old.State.Settings.NodePortRange = d.NodePortRange()
	}
	if old.In.IsNodePort() {
		// The destination's ranges need not suit an ingress whose numbers are node ports.
		home.State.Settings.Range, home.State.Settings.NodePortRange = ports.Range{}, ports.Range{}
	}
	d.Sides[0].In = old.In.Clone()
	for _, p := range old.State.Tidy(r.Env.Now, d.Mapped) {
		d.Unpin(p)
	}
	home.State.Tidy(r.Env.Now, next.Mapped)
	copied := func(p ports.Port) bool {
		return !slices.ContainsFunc(next.Sides, func(s Side) bool { return s.In.Maps(p) && !sameServices(old.In, s.In, p) })
	}
	if clashes := home.State.Absorb(old.State, d.Mapped, next.Mapped, copied); len(clashes) > 0 {
		return fault.New(fault.Refused, "the two ingresses have given the same numbers to different owners").WithDetails(clashes...).
			WithHint("release or unmap each on one side first")
	}
	// Those that were migrated to the old ingress follow it.
	for i, s := range d.Sides {
		if next.Migrated(s) == nil {
			source := ledger.Source{Ref: s.ref()}
			if was := slices.IndexFunc(old.State.Sources, func(o ledger.Source) bool { return o.Ref == s.ref() }); was >= 0 {
				source.Cleared = old.State.Sources[was].Cleared
			}
			home.State.Sources = append(home.State.Sources, source)
		}
		pointer := ledger.New(s.State.Ingress)
		pointer.Settings.IngressSettings, pointer.MovedTo = s.State.Settings.IngressSettings, new(home.ref())
		d.Sides[i].State = pointer
	}
	d.Home = len(d.Sides)
	for _, s := range next.Sides {
		if s.ref() != old.ref() {
			d.add(s)
		}
	}
	return nil
}
