package chart

import (
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// Pairs is the rule for TCP and UDP on one number. Client-side apply tells the ports of a Service or a pod apart by
// number alone. It drops one of a new pair, removes both where one goes, and reports success.
type Pairs struct {
	Apply manifest.Apply
	// Hint says how to turn on server-side apply.
	Hint string
}

// PortChange is what a change does to the ports of the ingress's Service.
type PortChange struct {
	Opened, Closed []ports.Key
	// IsOpen reports whether the Service has a key afterwards.
	IsOpen func(ports.Key) bool
}

// EachMapping returns the PortChange of an ingress on which every mapping is a port of the Service.
func EachMapping(after *ingress.Ingress, d ingress.Delta) PortChange {
	return PortChange{d.Added, d.Removed, after.Has}
}

// halves returns those of the keys whose number is open on the other protocol.
func (c PortChange) halves(keys []ports.Key) []ports.Key {
	return slices.DeleteFunc(slices.Clone(keys), func(k ports.Key) bool { return !c.IsOpen(k.Twin()) })
}

// Check warns of the pairs that are written already.
func (p Pairs) Check(in *ingress.Ingress, r *ingress.Report) {
	if p.Apply == manifest.ServerSide {
		return
	}
	for k := range in.Mappings {
		if k.Protocol != ports.UDP {
			continue
		}
		if at := in.Mappings[k].At; !at.IsZero() && !in.Mappings[k.Twin()].At.IsZero() {
			p.report(ingress.Warning, at, k.Port, r)
		}
	}
}

func (p Pairs) report(severity ingress.Severity, at fault.Position, port ports.Port, r *ingress.Report) {
	verb := "may keep"
	if severity == ingress.Error {
		verb = "keeps"
	}
	r.Add(ClientSidePair, severity, at, port, "port %d is mapped on TCP and UDP, and client-side apply %s only one of them",
		port, verb).WithHint("%s", p.Hint)
}

// CheckChange refuses a new pair under client-side apply, and the removal of one half unless that is ruled out.
func (p Pairs) CheckChange(after *ingress.Ingress, c PortChange, r *ingress.Report) {
	if p.Apply == manifest.ServerSide {
		return
	}
	severity := ingress.Warning
	if p.Apply == manifest.ClientSide {
		severity = ingress.Error
	}
	for _, k := range c.halves(c.Opened) {
		if k.Protocol == ports.UDP || !slices.Contains(c.Opened, k.Twin()) {
			p.report(severity, after.Mappings[k.Twin()].At, k.Port, r)
		}
	}
	for _, k := range c.halves(c.Closed) {
		r.Add(ClientSidePair, ingress.Error, after.Mappings[k.Twin()].At, k,
			"under client-side apply, removing %s may remove %s too", k, k.Twin()).
			WithHint("remove both, or pass --allow %s if it applies on the server's side, or first %s", ClientSidePair, p.Hint)
	}
}

// applying is what holds for a release in all the clusters that a write reaches.
type applying struct{ lacksSwitch bool }

func (v *Values) noteApply() {
	v.Pairs = Pairs{v.Delivery().Apply, v.ServerSide.Hint}
	v.reached = ingress.SharedBy[applying](v.Target)
}

// JoinReach counts the release among those that the write goes to.
func (v *Values) JoinReach() {
	if apply := v.Delivery().Apply; apply != manifest.ServerSide && apply != manifest.ServerSideAvailable {
		v.reached.lacksSwitch = true
	}
}

// switchLayer returns the document in which a change must turn on server-side apply, or nil where it need or can not.
func (v *Values) switchLayer(after *ingress.Ingress, c PortChange) *yamledit.Node {
	rejected := func(o ingress.OwnPort) bool {
		return o.Tolerated && after.Has(ports.Key{Protocol: ports.TCP, Port: o.Port})
	}
	if v.Pairs.Apply != manifest.ServerSideAvailable || v.reached.lacksSwitch || v.Object.Templated ||
		len(c.halves(slices.Concat(c.Opened, c.Closed))) == 0 || slices.ContainsFunc(after.Own, rejected) {
		return nil
	}
	var found *yamledit.Node
	for _, l := range v.Object.Layers() {
		own := l.Root == v.Own.Base
		// A patch may be for other releases too.
		if own && !v.Own.Shared || l.Role == manifest.Definition && v.Target.MayEdit(l.Root.Position().File) {
			found = l.Root
		}
	}
	return found
}

// CheckPairs applies the rule for pairs to a change, unless WritePairs makes it safe.
func (v *Values) CheckPairs(after *ingress.Ingress, c PortChange, r *ingress.Report) {
	if v.switchLayer(after, c) == nil {
		v.Pairs.CheckChange(after, c, r)
		return
	}
	r.Notes = append(r.Notes, fmt.Sprintf("%s is now %s, so that TCP and UDP can share a number",
		strings.Join(v.ServerSide.Path, "."), v.ServerSide.Value))
}

// WritePairs turns on server-side apply where a change needs it, and the deployer has it.
func (v *Values) WritePairs(after *ingress.Ingress, c PortChange, changes *repofiles.Changes) {
	if doc := v.switchLayer(after, c); doc != nil {
		changes.Of(doc).Set(doc, v.ServerSide.Path, yamledit.String(v.ServerSide.Value))
	}
}
