package operation

import (
	"slices"
	"sync"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/loadbalancer"
	"portctl/pkg/internal/rules"
)

// subject is what the rules see of one side, without the ingresses around it.
func (w *workspace) subject(d *draft, s side) rules.Subject {
	home := d.sides[d.home]
	var sharing []*ingress.Ingress
	for _, other := range d.sides {
		if other.in != s.in {
			sharing = append(sharing, other.in)
		}
	}
	return rules.Subject{
		In: s.in, Sharing: sharing, State: home.state, StateFile: home.stateFile, StateText: w.blobs[home.stateFile].Data,
		Mapped: d.mapped, Pooling: d.pooling(s), Now: w.env.Now,
		LoadBalancer: loadbalancer.Kind(s.state.Settings.LoadBalancer),
	}
}

// surround adds the ingresses whose node ports the side's are compared with.
func (w *workspace) surround(subject rules.Subject, s side) (rules.Subject, error) {
	var err error
	if subject.Peers, err = w.peers(s); err != nil {
		return subject, err
	}
	for _, file := range w.around {
		if !mayHoldIngress(w.blobs[file].Data) && !w.blobs[file+ledger.Suffix].Exists {
			continue
		}
		// What is wrong with another file is for its own check to say.
		others, _ := w.ingressesOf(file)
		subject.Neighbours = append(subject.Neighbours, slices.DeleteFunc(others, func(o *ingress.Ingress) bool {
			patched := o.Name == s.in.Name && (o.Traits.PatchOnly.What != "" || s.in.Traits.PatchOnly.What != "")
			return patched || isSame(o, s.in)
		})...)
	}
	return subject, nil
}

// peers returns the ingresses that were declared to be in the side's cluster.
func (w *workspace) peers(s side) ([]*ingress.Ingress, error) {
	if err := w.fetchIngress(s.state.Settings.Peers...); err != nil {
		return nil, err
	}
	var peers []*ingress.Ingress
	for _, file := range s.state.Settings.Peers {
		others, err := w.ingressesOf(file)
		if err != nil {
			return nil, fault.New(fault.BadFile, "cannot read the node ports of a peer: %w", err).
				WithHint("mend that file, or set the peers anew with `portctl init --peer FILE`; --peer '' clears them")
		}
		peers = append(peers, others...)
	}
	return slices.DeleteFunc(peers, func(o *ingress.Ingress) bool { return isSame(o, s.in) }), nil
}

func isSame(a, b *ingress.Ingress) bool { return a.File == b.File && a.Object == b.Object }

// ingressesOf returns the file's ingresses but for the workspace's own. Callers must not change them.
func (w *workspace) ingressesOf(file string) ([]*ingress.Ingress, error) {
	others, err := w.othersIn(file)
	if err != nil {
		return nil, err
	}
	var all []*ingress.Ingress
	for _, o := range others {
		if o.ref == w.asRead.sides[0].ref() {
			continue
		}
		s, err := o.load()
		if err != nil {
			return nil, err
		}
		all = append(all, s.in)
	}
	return all, nil
}

// other is an ingress that is only compared with. It is loaded once, however many are checked against it.
type other struct {
	ref  ledger.Ref
	load func() (side, error)
}

func (r *repo) othersIn(file string) ([]other, error) {
	if known, ok := r.others[file]; ok {
		return known, nil
	}
	found, err := r.ingressesIn(Where{File: file})
	if err != nil {
		return nil, err
	}
	var others []other
	for _, c := range found {
		if !c.Successor { // a Gateway has no node ports to compare
			others = append(others, other{refOf(c), sync.OnceValues(func() (side, error) { return r.load(c, "") })})
		}
	}
	r.others[file] = others
	return others, nil
}
