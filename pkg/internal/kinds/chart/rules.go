// Package chart is what the kinds have in common that are installed with Helm.
package chart

import (
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

// The rules that hold for every chart.
const (
	ValuesOverride = "values-override"
	ClientSidePair = "client-side-pair"
	ValuesFrom     = "values-from"
	PreserveValues = "preserve-values"
	PatchOnly      = "patch-only"
	RestartOutage  = "restart-outage"
)

// Rules returns their names.
func Rules() []string {
	return []string{ValuesOverride, ClientSidePair, ValuesFrom, PreserveValues, PatchOnly, RestartOutage}
}

// Traits are how a release is deployed, as far as that bears on ports. A zero Spot is absent.
type Traits struct {
	PreserveValues ingress.Spot
	Recreate       ingress.Spot
	// StuckRollout is the strategy with which a new pod waits for the ports that the old one has on the node.
	StuckRollout ingress.Spot
	Overrides    []Override
}

// Override is a setting that beats the mappings or the pins in the values.
type Override struct {
	// Key says which entries: no protocol means both, and no port means all.
	Key  ports.Key
	Pins bool
	// Soft marks one that users set to this end, so it draws only a warning.
	Soft bool
	ingress.Spot
}

func (o Override) covers(k ports.Key) bool {
	return (o.Key.Protocol == "" || o.Key.Protocol == k.Protocol) && (o.Key.Port == 0 || o.Key.Port == k.Port)
}

func (o Override) scope() string {
	what := "mappings"
	if o.Pins {
		what = "node ports"
	}
	switch {
	case o.Key.Port != 0:
		return "the " + o.Key.String() + " entry of the " + what
	case o.Key.Protocol != "":
		return "the " + string(o.Key.Protocol) + " " + what
	}
	return "the " + what
}

const overrideHint = "remove that setting, so that the values in this file count, or make the change where it points"

// Check reports what the way of deploying does to ports.
func (t Traits) Check(in *ingress.Ingress, r *ingress.Report) {
	for _, o := range t.Overrides {
		severity := ingress.Warning
		for k, m := range in.Mappings {
			if _, pinned := in.Pins[k]; !o.Soft && o.covers(k) && m.At != o.At && (pinned || !o.Pins) {
				severity = ingress.Error
			}
		}
		r.Add(ValuesOverride, severity, o.At, o.What, "%s overrides %s in these values", o.What, o.scope()).WithHint(overrideHint)
	}
	t.preserves("a removed port", r)
}

func (t Traits) preserves(what string, r *ingress.Report) {
	if s := t.PreserveValues; s.What != "" {
		r.Add(PreserveValues, ingress.Warning, s.At, what, "%s keeps %s in the release", s.What, what).WithHint("remove %s", s.What)
	}
}

// CheckChange reports what the way of deploying does to a change.
func (t Traits) CheckChange(_, after *ingress.Ingress, d ingress.Delta, r *ingress.Report) {
	for _, o := range t.Overrides {
		o.defeats(after, d, r)
	}
	if len(d.Removed) > 0 {
		t.preserves("the removed "+d.Removed[0].String(), r)
	}
	if s := t.StuckRollout; s.What != "" && len(d.Added) > 0 {
		r.Add(RestartOutage, ingress.Error, s.At, "stuck",
			"%s would never open: the new pod waits for the ports that the old one holds on its node", d.Added[0]).
			WithHint("set maxUnavailable: 1 and maxSurge: 0 under %s.rollingUpdate", s.What)
	}
	if s := t.Recreate; s.What != "" && len(d.Added)+len(d.Removed) > 0 {
		r.Add(RestartOutage, ingress.Warning, s.At, "", "this restarts the controller, whose strategy is Recreate: all traffic stops meanwhile, HTTP too").
			WithHint("set %s to RollingUpdate, or batch changes with `portctl sync`", s.What)
	}
}

// defeats reports an override that keeps the change from having its effect.
func (o Override) defeats(after *ingress.Ingress, d ingress.Delta, r *ingress.Report) {
	written := d.Written()
	if o.Pins {
		written = slices.DeleteFunc(slices.Concat(d.Added, d.Pinned), func(k ports.Key) bool {
			_, pinned := after.Pins[k]
			return !pinned || !after.Has(k)
		})
	}
	if i := slices.IndexFunc(written, o.covers); i >= 0 {
		severity := ingress.Error
		if o.Soft {
			severity = ingress.Warning
		}
		r.Add(ValuesOverride, severity, o.At, o.What, "%s overrides what this writes for %s", o.What, written[i]).WithHint(overrideHint)
	} else if i := slices.IndexFunc(d.Removed, o.covers); i >= 0 && !o.Pins {
		r.Add(ValuesOverride, ingress.Warning, o.At, o.What, "%s may still define %s", o.What, d.Removed[i]).WithHint(overrideHint)
	}
}
