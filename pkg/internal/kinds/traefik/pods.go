package traefik

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

func (t *traefik) pods(d ingress.Delta) ingress.Pods {
	if t.hostNetwork() {
		return ingress.Pods{}
	}
	pods := t.Pods(chartName, t.values.Get("commonLabels"), t.values.Get("deployment", "podLabels"))
	instance := t.values.Get("instanceLabelOverride").Text()
	pods.Labels["app.kubernetes.io/instance"] = cmp.Or(instance, t.Name+"-"+pods.Namespace)
	pods.OwnPolicy = yamledit.Mentions(t.values.Get("extraObjects"), "NetworkPolicy")
	opened := t.newEntryPoints(d)
	for _, k := range d.Written() {
		e := cmp.Or(opened[plain(k)], t.kept(k))
		pods.Ports[k] = ingress.PodPort{Number: e.container, Name: strings.ToLower(e.name)}
	}
	return pods
}

func (t *traefik) isDaemonSet() bool { return t.values.Get("deployment", "kind").Text() == "DaemonSet" }

// surgesOntoOwnPorts reports whether a new pod needs ports of a node before the old one gives them up.
func (t *traefik) surgesOntoOwnPorts() bool {
	onNode := t.hostNetwork() || slices.ContainsFunc(t.entryPoints, func(e *entryPoint) bool { return e.host != 0 })
	strategy := t.values.Get("updateStrategy")
	makesRoom := strings.Trim(strategy.Get("rollingUpdate", "maxUnavailable").Text(), "0%") != ""
	return onNode && !makesRoom && !t.version.before(hasUpdateStrategy) && chart.WaitsForOwnPorts(strategy, "1")
}

// rolloutSticks reports whether that keeps every change to the pods from arriving, as there is no other node to go to.
func (t *traefik) rolloutSticks() bool { return t.isDaemonSet() && t.surgesOntoOwnPorts() }

// needsStrategy reports whether the chart's default strategy is what would stop a rollout.
func (t *traefik) needsStrategy() bool { return t.rolloutSticks() && t.StuckRollout.What == "" }

func (t *traefik) writeStrategy(changes *repofiles.Changes) {
	t.Set(changes, yamledit.Int(1), "updateStrategy", "rollingUpdate", "maxUnavailable")
	t.Set(changes, yamledit.Int(0), "updateStrategy", "rollingUpdate", "maxSurge")
}

// noteRollout says what a new entry point takes to reach pods that have ports on their nodes.
func (t *traefik) noteRollout(report *ingress.Report) {
	switch {
	case t.needsStrategy():
		report.Notes = append(report.Notes, "updateStrategy now stops each Traefik pod before it starts the next, "+
			"as both need the same ports of the node")
	case t.surgesOntoOwnPorts() && !t.isDaemonSet():
		report.Notes = append(report.Notes, "the new Traefik pod needs a node that has none yet; without one, "+
			"set maxUnavailable: 1 under updateStrategy.rollingUpdate")
	}
}
