package workspace

import (
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
)

// share moves the numbers of d's ingress into the state of the Gateway's draft.
func (r *Repo) share(d, gateway *Draft) error {
	old, home := d.Sides[0], gateway.Sides[0]
	if old.StateFile == home.StateFile {
		// Both are in one file and neither has a state file yet.
		home.StateFile = r.newStateNames(home.Layer)[1]
		gateway.Sides[0] = home
	}
	if old.State.Legacy {
		old.State.Settings.NodePortRange = d.NodePortRange()
	}
	if old.In.IsNodePort() {
		// The Gateway's ranges need not suit an ingress whose numbers are node ports.
		home.State.Settings.Range, home.State.Settings.NodePortRange = ports.Range{}, ports.Range{}
	}
	d.Sides[0].In = old.In.Clone()
	for _, p := range old.State.Tidy(r.Env.Now, d.Mapped) {
		d.Unpin(p)
	}
	home.State.Tidy(r.Env.Now, gateway.Mapped)
	copied := func(p ports.Port) bool {
		return !slices.ContainsFunc(gateway.Sides, func(s Side) bool { return s.In.Maps(p) && !sameServices(old.In, s.In, p) })
	}
	if clashes := home.State.Absorb(old.State, d.Mapped, gateway.Mapped, copied); len(clashes) > 0 {
		return fault.New(fault.Refused, "the two ingresses have given the same numbers to different owners").WithDetails(clashes...).
			WithHint("release or unmap each on one side first")
	}
	if gateway.Migrated(old) == nil {
		home.State.Sources = append(home.State.Sources, ledger.Source{Ref: old.ref()})
	}
	pointer := ledger.New(old.State.Ingress)
	pointer.Settings.IngressSettings, pointer.MovedTo = old.State.Settings.IngressSettings, new(home.ref())
	d.Sides[0].State, d.Home = pointer, 1
	for _, s := range gateway.Sides {
		if s.ref() != old.ref() {
			d.add(s)
		}
	}
	return nil
}

// sameServices reports whether both send the number to the same Service on each protocol.
func sameServices(a, b *ingress.Ingress, p ports.Port) bool {
	for _, k := range p.Keys() {
		x, y := a.Mappings[k].Target, b.Mappings[k].Target
		if a.Has(k) != b.Has(k) || x.Namespace != y.Namespace || x.Service != y.Service {
			return false
		}
	}
	return true
}

// OpenBoth loads both ends of a migration as one workspace, with the destination's state file as its home.
func (r *Repo) OpenBoth(destination Where) (*Workspace, error) {
	from, err := r.end(r.where, false, "--name")
	if err != nil {
		return nil, err
	}
	destination.Cluster = r.where.Cluster
	to, err := r.end(destination, true, "--to-name")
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
			return nil, fault.New(fault.Refused, "%s was already migrated to %s in %s", from.Layer.Object, home.In.Object, home.In.File).
				WithHint("give --to that Gateway")
		}
		return w, nil
	}
	target, err := r.Load(to)
	if err != nil {
		return nil, err
	}
	d.Layers = append(d.Layers, target.AsRead.Layers...)
	return w, r.share(d, target.AsRead)
}

// end returns the old ingress or the new one. Both may be in one file.
func (r *Repo) end(where Where, successor bool, nameFlag string) (Choice, error) {
	found, err := r.candidates(where)
	if err != nil {
		return Choice{}, err
	}
	if found = slices.DeleteFunc(found, func(c *ingress.Candidate) bool { return c.Successor != successor }); len(found) == 0 {
		return Choice{}, fault.New(fault.Usage, "migrate goes from ingress-nginx to a Gateway, and this file is not the right end").
			At(where.File, 0).WithHint("give --file the ingress-nginx file and --to the Gateway's")
	}
	all, preferred := r.prefer(r.group(found, where), where)
	if !preferred {
		return Choice{}, r.ambiguous(all, where, nameFlag)
	}
	return all[0], nil
}
