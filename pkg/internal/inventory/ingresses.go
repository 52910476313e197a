package inventory

import (
	"bytes"
	"slices"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/ledger"
)

// LoadViews returns the ingress as each cluster that the layer reaches gets it, under the settings of a state.
// named says that the user chose the layer.
func (r *Inventory) LoadViews(l ingress.Layer, reach []*ingress.Candidate, named bool, state *ledger.State) ([]*ingress.Ingress, error) {
	target := ingress.Target{Layer: l, Named: named, Reach: reach, Readers: r.Readers, Settings: state.Settings.Options}
	target.Shared = ingress.Shared{}
	views := make([]*ingress.Ingress, len(reach))
	for i, candidate := range reach {
		in, err := candidate.Load(target)
		if err != nil {
			return nil, err
		}
		in.Caveats = append(in.Caveats, r.caveats(candidate, in)...)
		r.attachAddresses(candidate, in, state)
		keepOffHostPorts(in)
		views[i] = in
	}
	return views, nil
}

type loadedIngress struct {
	in  *ingress.Ingress
	err error
}

// Ingress returns a candidate as its cluster gets it, with the settings of its usual layer. Callers must not change it.
func (r *Inventory) Ingress(c *ingress.Candidate) (*ingress.Ingress, error) {
	loaded, known := r.loaded[c]
	if !known {
		loaded.in, loaded.err = r.loadAlone(c)
		r.loaded[c] = loaded
	}
	return loaded.in, loaded.err
}

func (r *Inventory) loadAlone(c *ingress.Candidate) (*ingress.Ingress, error) {
	l, _ := r.UsualLayer(c.Layers)
	_, state, err := r.StateOf(l)
	if err != nil {
		return nil, err
	}
	views, err := r.LoadViews(l, []*ingress.Candidate{c}, false, state)
	if err != nil {
		return nil, err
	}
	return views[0], nil
}

// ClaimsOf returns the claims of all of an ingress's layers, those of the usual one first.
func (r *Inventory) ClaimsOf(c *ingress.Candidate) (ledger.Stack, error) {
	in, err := r.Ingress(c)
	if err != nil {
		return ledger.Stack{}, err
	}
	claims := ledger.Stack{Mapped: ledger.Set{}, Now: r.options.Now}
	AddMapped(claims.Mapped, in)
	usual, _ := r.UsualLayer(c.Layers)
	for _, l := range append([]ingress.Layer{usual}, c.Layers...) {
		if !l.Is(usual) && !r.HasState(l) {
			continue
		}
		_, state, err := r.LedgerOf(l)
		if err != nil {
			return ledger.Stack{}, err
		}
		if !slices.Contains(claims.States, state) {
			claims.States = append(claims.States, state)
		}
	}
	return claims, nil
}

// AddMapped adds the numbers that an ingress maps to a set.
func AddMapped(mapped ledger.Set, in *ingress.Ingress) {
	for k := range in.Mappings {
		// A port that is shared by server name is one of the ingress's own, and only the names are claimed.
		if k.Host == "" {
			mapped.Add(k.Port)
		}
	}
	// A key such as "053" is an error, but somebody meant to have that port.
	for _, odd := range in.InvalidKeys {
		if odd.Problem == ingress.BadKey && !odd.OfPin && odd.Key.Port != 0 {
			mapped.Add(odd.Key.Port)
		}
	}
}

// The rules of the caveats.
const (
	NotDeployedRule = "not-deployed"
	UnreadRule      = "unread"
)

// caveats says what keeps portctl from knowing how the cluster gets an ingress.
func (r *Inventory) caveats(c *ingress.Candidate, in *ingress.Ingress) []ingress.Finding {
	report := ingress.Report{At: in.Position}
	if !r.Deployed(c) {
		report.Add(NotDeployedRule, ingress.Warning, in.Position, "", "no cluster that portctl can find gets %s, so a change to it may have no effect", in.Object).
			WithHint("`portctl ingresses` lists those that are deployed; if this one should be, add it to a kustomization or an application")
	}
	if _, known := r.unread[c.Cluster]; !known {
		r.unread[c.Cluster] = c.Cluster.Unread()
	}
	for _, u := range r.unread[c.Cluster] {
		if r.bearsOn(u, c) {
			report.Add(UnreadRule, ingress.Warning, fault.Position{File: u.File, Line: u.Line}, u.File+u.Reason, "this may give %s ports that portctl cannot see: %s", in.Object, u.Reason).
				WithHint("fix that file, or keep draws off its ports with `portctl init --exclude PORT`")
		}
	}
	return report.Findings
}

// bearsOn reports whether something unread is about the ingress, or names both it and a kind of object that it reads.
func (r *Inventory) bearsOn(u manifest.Unread, c *ingress.Candidate) bool {
	if u.Object.Name == c.Name && u.Object.Kind == c.Home().Kind {
		return true
	}
	if _, within := manifest.Within(u.Below, c.Home().File); within && u.Below != "" {
		return true
	}
	mentions := func(word string) bool { return bytes.Contains(r.Text(u.File), []byte(word)) }
	return u.Err != nil && c.Name != "" && mentions(c.Name) && slices.ContainsFunc(kinds.Named(c.Kind).Objects, mentions)
}

// VariableCaveats warns a write of the ports that may be any number, as far as the repo tells.
func VariableCaveats(in *ingress.Ingress) []ingress.Finding {
	report := ingress.Report{At: in.Position}
	for _, u := range variableKeys(in) {
		report.Add(UnreadRule, ingress.Warning, fault.Position{File: u.File, Line: u.Line}, u.Reason, "%s", u.Reason).
			WithHint("keep draws off it with `portctl init --exclude PORT`")
	}
	var words []string
	if in.Can.WritesRoutes {
		words = []string{"RouteTCP", "RouteUDP", "TCPRoute", "UDPRoute", "TLSRoute"}
	}
	if in.IsNodePort() || len(in.Pins) > 0 {
		words = append(words, "nodePort")
	}
	if words == nil {
		return report.Findings
	}
	for _, u := range slices.Concat(in.Cluster.Unread(), in.Cluster.UnreadCharts(words...)) {
		if u.Mentions != nil && slices.ContainsFunc(words, u.Mentions) {
			report.Add(UnreadRule, ingress.Warning, fault.Position{File: u.File, Line: u.Line}, u.Reason, "this may take ports that portctl cannot see: %s", u.Reason).
				WithHint("fix that, or keep draws off its ports with `portctl init --exclude PORT`")
		}
	}
	return report.Findings
}
