package operation

import (
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
)

// open loads both ends of a migration as one workspace, with the Gateway's state file as its home.
func (m Migrate) open(r *repo, where Where) (*workspace, error) {
	from, err := m.end(r, where, false, "--name")
	if err != nil {
		return nil, err
	}
	if err := r.fetchIngress(m.To); err != nil {
		return nil, err
	}
	to, err := m.end(r, Where{File: m.To, Name: m.ToName}, true, "--to-name")
	if err != nil {
		return nil, err
	}
	w, err := r.workspace(from, where.ValuesPath)
	if err != nil {
		return nil, err
	}
	d := w.asRead
	if home := d.sides[d.home]; d.home != 0 {
		if home.ref() != refOf(to) {
			return nil, fault.New(fault.Refused, "%s was already migrated to %s in %s", from.Object, home.in.Object, home.in.File).
				WithHint("give --to that Gateway")
		}
		return w, nil
	}
	target, err := r.workspace(to, "")
	if err != nil {
		return nil, err
	}
	return w, join(d, target.asRead, r.env)
}

// end returns the old ingress or the Gateway. Both may be in one file.
func (m Migrate) end(r *repo, where Where, successor bool, nameFlag string) (ingress.Candidate, error) {
	if where.File == "" {
		return r.discover(where, true)
	}
	if !successor {
		if err := r.prefetch(where.File); err != nil {
			return ingress.Candidate{}, err
		}
	}
	found, err := r.ingressesIn(where)
	if err != nil {
		return ingress.Candidate{}, err
	}
	if found = slices.DeleteFunc(found, func(c ingress.Candidate) bool { return c.Successor != successor }); len(found) == 0 {
		return ingress.Candidate{}, fault.New(fault.Usage, "migrate goes from ingress-nginx to a Gateway, and this file is not the right end").
			At(where.File, 0).WithHint("give --file the ingress-nginx file and --to the Gateway's")
	}
	return only(found, nameFlag)
}

// join moves the numbers of d's ingress into the state of the Gateway's draft.
func join(d, gateway *draft, env Env) error {
	old, home := d.sides[0], gateway.sides[0]
	if old.stateFile == home.stateFile {
		// Both are in one file and neither has a state file yet.
		home.stateFile = statePaths(home.candidate)[1]
		gateway.sides[0] = home
	}
	if old.state.Legacy {
		old.state.Settings.NodePortRange = d.nodePortRange()
	}
	if old.in.IsNodePort() {
		// The Gateway's ranges need not suit an ingress whose numbers are node ports.
		home.state.Settings.Range, home.state.Settings.NodePortRange = ports.Range{}, ports.Range{}
	}
	d.sides[0].in = old.in.Clone()
	for _, p := range old.state.Tidy(env.Now, d.mapped) {
		d.unpin(p)
	}
	home.state.Tidy(env.Now, gateway.mapped)
	copied := func(p ports.Port) bool {
		return !slices.ContainsFunc(gateway.sides, func(s side) bool { return s.in.Maps(p) && !sameServices(old.in, s.in, p) })
	}
	if clashes := home.state.Absorb(old.state, d.mapped, gateway.mapped, copied); len(clashes) > 0 {
		return fault.New(fault.Refused, "the two ingresses have given the same numbers to different parties").WithDetails(clashes...).
			WithHint("release or unmap each on one side first")
	}
	if gateway.source(old) == nil {
		home.state.Sources = append(home.state.Sources, ledger.Source{Ref: old.ref()})
	}
	pointer := ledger.New(old.state.Ingress)
	pointer.Settings.IngressSettings, pointer.MovedTo = old.state.Settings.IngressSettings, new(home.ref())
	d.sides[0].state, d.home = pointer, 1
	for _, s := range gateway.sides {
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
