package operation

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/policy"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
	"portctl/pkg/internal/workspace"
)

// maxTrialTargets bounds the work for an ingress that refuses every target.
const maxTrialTargets = 12

// TryMaps returns why the ingress takes no map, or nil if one of several that it tries would pass.
func TryMaps(w *workspace.Workspace) error {
	if err := w.Writable(); err != nil {
		return err
	}
	passes := func(trial Map) error {
		// Policies of either sort judge the number and the target, which a user chooses.
		request := Request{Verb: trial, Guards: Guards{Allow: []string{rules.NetworkPolicy}}}
		_, err := Alone(DecideOn(w, Proposals{}, request))
		if err != nil && strings.HasSuffix(err.Error(), "["+policy.Rule+"]") {
			return nil
		}
		return err
	}
	var first error
	all := trials(w.AsRead)
	for _, trial := range all {
		err := passes(trial)
		if err == nil {
			return nil
		}
		first = cmp.Or(first, err)
	}
	named := all[0]
	named.Host = "trial.example.com"
	if w.AsRead.In().Can.RoutesByHost && passes(named) == nil {
		return fmt.Errorf("%w; it takes only server names, with `portctl map --sni NAME`", first)
	}
	return first
}

// trials returns a map of a free number on TCP to each target, and then one on UDP.
func trials(d *workspace.Draft) []Map {
	in := d.In()
	free := cmp.Or(d.Ledger().Settings.Range, d.NodePortRange()).Last
	for free > 1 && (d.Mapped.Has(free) || d.LedgerOf(free).Pooled(free) || slices.Contains(in.NodePortsInUse(), free)) {
		free--
	}
	var all []Map
	for _, target := range trialTargets(in) {
		all = append(all, Map{
			Protocols: []ports.Protocol{ports.TCP}, Ports: ports.Span(free, 1), Targets: []ports.Target{target},
		})
	}
	udp := all[0]
	udp.Protocols = []ports.Protocol{ports.UDP}
	return append(all, udp)
}

// trialTargets returns a Service that need not exist in each of some namespaces: where ports go already,
// the ingress's own, and those of the cluster's apps.
func trialTargets(in *ingress.Ingress) []ports.Target {
	var namespaces []string
	for _, k := range ingress.Sorted(in.Mappings) {
		namespaces = append(namespaces, in.Mappings[k].Target.Namespace)
	}
	namespaces = append(namespaces, in.Namespace)
	for _, o := range slices.Concat(in.Cluster.Objects("Service"), in.Cluster.Objects("HelmRelease")) {
		namespaces = append(namespaces, o.Namespace)
	}
	for _, app := range in.Cluster.Apps {
		namespaces = append(namespaces, app.Namespace)
	}
	var targets []ports.Target
	for _, namespace := range append(namespaces, "default") {
		target := ports.Target{Namespace: namespace, Service: "portctl-trial", Port: "5000"}
		if ports.IsLabel(namespace) && !slices.Contains(targets, target) && len(targets) < maxTrialTargets {
			targets = append(targets, target)
		}
	}
	return targets
}
