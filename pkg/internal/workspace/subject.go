package workspace

import (
	"slices"
	"sync"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/rules/loadbalancer"
)

// Subject is what the rules see of one side, without the ingresses around it.
func (w *Workspace) Subject(d *Draft, s Side) rules.Subject {
	home := d.Sides[d.Home]
	var sharing []*ingress.Ingress
	for _, other := range d.Sides {
		if other.In != s.In {
			sharing = append(sharing, other.In)
		}
	}
	return rules.Subject{
		In: s.In, Sharing: sharing, State: home.State, StateFile: home.StateFile, StateText: w.text(home.StateFile),
		Mapped: d.Mapped, Pooling: d.Pooling(s), Now: w.Env.Now,
		LoadBalancer: loadbalancer.Kind(s.State.Settings.LoadBalancer),
	}
}

// AddPeers adds the ingresses whose node ports the side's are compared with.
func (w *Workspace) AddPeers(subject rules.Subject, s Side) (rules.Subject, error) {
	var err error
	if subject.Peers, err = w.Peers(s); err != nil {
		return subject, err
	}
	for _, file := range w.around {
		if !mayHoldIngress(w.text(file)) && !w.Files.Has(file+ledger.Suffix) {
			continue
		}
		// What is wrong with another file is for its own check to say.
		others, _ := w.ingressesOf(file)
		subject.Neighbours = append(subject.Neighbours, slices.DeleteFunc(others, func(o *ingress.Ingress) bool {
			patched := o.Name == s.In.Name && (o.Fragment || s.In.Fragment)
			return patched || isSame(o, s.In)
		})...)
	}
	return subject, nil
}

// Peers returns the ingresses that were declared to be in the side's cluster.
func (w *Workspace) Peers(s Side) ([]*ingress.Ingress, error) {
	if err := w.fetchIngress(s.State.Settings.Peers...); err != nil {
		return nil, err
	}
	var peers []*ingress.Ingress
	for _, file := range s.State.Settings.Peers {
		others, err := w.ingressesOf(file)
		if err != nil {
			return nil, fault.New(fault.BadFile, "cannot read the node ports of a peer: %w", err).
				WithHint("fix that file, or set the peers anew with `portctl init --peer FILE`; --peer '' clears them")
		}
		peers = append(peers, others...)
	}
	return slices.DeleteFunc(peers, func(o *ingress.Ingress) bool { return isSame(o, s.In) }), nil
}

func isSame(a, b *ingress.Ingress) bool { return a.File == b.File && a.Object == b.Object }

// ingressesOf returns the file's ingresses but for the workspace's own. Callers must not change them.
func (w *Workspace) ingressesOf(file string) ([]*ingress.Ingress, error) {
	others, err := w.othersIn(file)
	if err != nil {
		return nil, err
	}
	var all []*ingress.Ingress
	for _, o := range others {
		if o.ref == w.AsRead.Sides[0].ref() {
			continue
		}
		s, err := o.load()
		if err != nil {
			return nil, err
		}
		all = append(all, s.In)
	}
	return all, nil
}

// other is an ingress that is only compared with. It is loaded once, however many are checked against it.
type other struct {
	ref  ledger.Ref
	load func() (Side, error)
}

func (r *Repo) othersIn(file string) ([]other, error) {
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
			others = append(others, other{refOf(c), sync.OnceValues(func() (Side, error) { return r.load(c, "") })})
		}
	}
	r.others[file] = others
	return others, nil
}

// InCluster returns the other ingresses that are known to be in the side's cluster.
func (w *Workspace) InCluster(s Side) ([]*ingress.Ingress, error) {
	peers, err := w.Peers(s)
	// Ingresses in one file are in one cluster, whether or not anybody said so.
	siblings, _ := w.ingressesOf(s.In.File)
	return slices.DeleteFunc(slices.Concat(peers, siblings), func(o *ingress.Ingress) bool { return isSame(o, s.In) }), err
}
