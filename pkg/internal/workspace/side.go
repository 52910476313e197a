package workspace

import (
	"bytes"
	"cmp"
	"slices"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
)

// Side is one layer of an ingress, with its own state file.
type Side struct {
	Choice
	// In has all that the ingress has in any cluster that gets the layer. Verbs change it.
	In *ingress.Ingress
	LayerState

	// asRead is In before any change, and views are the ingress in each cluster, in the order of Reach.
	asRead *ingress.Ingress
	views  []*ingress.Ingress
}

// Views returns the ingress in each cluster that gets the layer, with the changes to In.
func (s Side) Views() []*ingress.Ingress {
	if len(s.views) == 1 {
		return []*ingress.Ingress{s.In}
	}
	d := ingress.Diff(s.asRead, s.In)
	views := make([]*ingress.Ingress, len(s.views))
	for i, view := range s.views {
		views[i] = d.Apply(view, s.In)
	}
	return views
}

// Admit returns why some cluster's ingress cannot express the mapping, or nil.
func (s Side) Admit(k ports.Key, m ingress.Mapping) error {
	for _, view := range s.views {
		if had := view.Mappings[k]; had.Text == m.Text && !had.Partial {
			continue
		}
		if err := view.Driver.Admit(k, m); err != nil {
			return err
		}
	}
	return nil
}

func (r *Repo) loadSide(c Choice) (Side, error) {
	name, state, err := r.stateOf(c.Layer)
	if err != nil {
		return Side{}, err
	}
	s := Side{Choice: c, LayerState: LayerState{state.Clone(), name}}
	s.State.Ingress = ledger.Object(c.Layer.Object)
	recorded, found := state.Settings.ValuesPath, c.Reach[0].ValuesPath
	if recorded != "" && recorded != found && found != "" {
		return Side{}, fault.New(fault.Usage, "the state of %s is for the values below %q", c.Layer.Object, recorded).At(name, 0).
			WithHint(`leave out --values-path, or correct "valuesPath" in the state file if the key was renamed`)
	}
	if found != "" && (found == r.where.ValuesPath || c.Layer.Kind == ingress.ValuesKind && c.Layer.Name != "") {
		s.State.Settings.ValuesPath = found
	}
	if s.views, err = r.loadViews(c, s.State); err != nil {
		return Side{}, err
	}
	s.asRead = union(s.views)
	s.In = s.asRead
	return s, nil
}

func (r *Repo) loadViews(c Choice, state *ledger.State) ([]*ingress.Ingress, error) {
	target := ingress.Target{Layer: c.Layer, Named: c.named, Reach: c.Reach, Readers: r.readers, Settings: state.Settings.Options}
	views := make([]*ingress.Ingress, len(c.Reach))
	for i, candidate := range c.Reach {
		in, err := candidate.Load(target)
		if err != nil {
			return nil, err
		}
		in.Caveats = append(in.Caveats, r.caveats(candidate, in)...)
		views[i] = in
	}
	return views, nil
}

// caveats says what keeps portctl from knowing how the cluster gets an ingress.
func (r *Repo) caveats(c *ingress.Candidate, in *ingress.Ingress) []ingress.Finding {
	report := ingress.Report{At: in.Position}
	if !r.deployed(c) {
		report.Add(rules.NotDeployed, ingress.Warning, in.Position, "", "no cluster that portctl can find gets %s, so a change to it may have no effect", in.Object).
			WithHint("`portctl ingresses` lists those that are deployed; if this one should be, add it to a kustomization or an application")
	}
	if _, known := r.unread[c.Cluster]; !known {
		r.unread[c.Cluster] = c.Cluster.Unread()
	}
	for _, u := range r.unread[c.Cluster] {
		if r.bearsOn(u, c) {
			report.Add(rules.Unread, ingress.Warning, fault.Position{File: u.File, Line: u.Line}, u.File+u.Reason, "this may give %s ports that portctl cannot see: %s", in.Object, u.Reason).
				WithHint("fix that file, or keep draws off its ports with `portctl init --exclude PORT`")
		}
	}
	return report.Findings
}

// bearsOn reports whether something unread is about the ingress, or names both it and a kind of object that it reads.
func (r *Repo) bearsOn(u manifest.Unread, c *ingress.Candidate) bool {
	if u.Object.Name == c.Name && u.Object.Kind == c.Home().Kind {
		return true
	}
	mentions := func(word string) bool { return bytes.Contains(r.text(u.File), []byte(word)) }
	return u.Err != nil && c.Name != "" && mentions(c.Name) && slices.ContainsFunc(kinds.Named(c.Kind).Objects(), mentions)
}

// union returns one ingress with all that any of the views has.
func union(views []*ingress.Ingress) *ingress.Ingress {
	if len(views) == 1 {
		return views[0]
	}
	// Where numbers are node ports in one cluster, they have to suit that one.
	first := views[max(0, slices.IndexFunc(views, (*ingress.Ingress).IsNodePort))]
	all := first.Clone()
	for _, view := range views {
		for k, m := range view.Mappings {
			have, ok := all.Mappings[k]
			if !ok {
				have = m
			}
			have.Foreign, have.Split = have.Foreign || m.Foreign, have.Split || have.At != m.At
			have.Partial = have.Partial || m.Partial || slices.ContainsFunc(views, func(o *ingress.Ingress) bool { return !o.Has(k) || o.Mappings[k].Text != m.Text })
			all.Mappings[k] = have
		}
		for k, pin := range view.Pins {
			if _, ok := all.Pins[k]; !ok {
				all.Pins[k] = pin
			}
		}
		all.Own, all.Avoid, all.NodePorts = join(all.Own, view.Own), join(all.Avoid, view.Avoid), join(all.NodePorts, view.NodePorts)
		all.OddKeys, all.Unseen, all.Caveats = join(all.OddKeys, view.OddKeys), join(all.Unseen, view.Unseen), join(all.Caveats, view.Caveats)
		all.OnHost = cmp.Or(all.OnHost, view.OnHost)
	}
	return all
}

// join returns a with what only b has.
func join[T comparable](a, b []T) []T {
	return slices.Concat(a, slices.DeleteFunc(slices.Clone(b), func(item T) bool { return slices.Contains(a, item) }))
}

// view is an ingress that is only looked at, as one cluster gets it.
type view struct {
	Side
	err error
}

// view loads a candidate once, with the settings of its usual layer.
func (r *Repo) view(c *ingress.Candidate) (Side, error) {
	v, known := r.views[c]
	if !known {
		l, _ := r.bestLayer(c.Layers)
		v.Side, v.err = r.loadSide(Choice{Layer: l, Reach: []*ingress.Candidate{c}})
		r.views[c] = v
	}
	return v.Side, v.err
}
