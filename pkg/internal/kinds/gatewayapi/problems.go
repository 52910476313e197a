package gatewayapi

import (
	"fmt"
	"slices"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

// problem is why a listener does not work with the Gateway's controller, or may not.
type problem struct {
	listener
	// cause is the same for the problems that one fix cures.
	rule, cause string
	// certain says that it fails if the controller is the one that portctl takes it for.
	certain    bool
	text, hint string
}

// checkProblems reports what is certain to fail, once for each cause.
func (g *gateway) checkProblems(in *ingress.Ingress, r *ingress.Report) {
	if !g.controller.sure {
		return
	}
	all := g.listenersOf(in)
	// What is not written yet comes first, so that a refusal is about the change.
	slices.Reverse(all)
	g.report(slices.DeleteFunc(g.problems(all), func(p problem) bool { return !p.certain }), r)
}

// checkNewProblems reports what a new listener may run into, and refuses one more listener with a fault that stood before.
func (g *gateway) checkNewProblems(before, after *ingress.Ingress, d ingress.Delta, r *ingress.Report) {
	if len(d.Added) == 0 {
		return
	}
	stood := g.problems(g.listenersOf(before))
	found := slices.DeleteFunc(g.problems(g.listenersOf(after)), func(p problem) bool {
		refusedByCheck := p.certain && g.controller.sure && !slices.ContainsFunc(stood, func(o problem) bool { return o.cause == p.cause })
		return refusedByCheck || !slices.Contains(d.Added, p.key())
	})
	asked := map[string]bool{}
	for _, k := range d.Added {
		l := g.newListener(k)
		if _, unsupported := g.unsupported(l); !unsupported && !asked[l.protocol] {
			found = append(found, g.routeVersionProblems(l)...)
		}
		asked[l.protocol] = true
	}
	g.report(found, r)
}

func (g *gateway) report(problems []problem, r *ingress.Report) {
	seen := map[string]bool{}
	for _, p := range problems {
		if seen[p.cause] {
			continue
		}
		seen[p.cause] = true
		severity, text := ingress.Warning, fmt.Sprintf("%s may not work: %s", p.describe(), p.text)
		switch {
		case p.certain && (g.controller.sure || p.cause == crdsCause):
			severity, text = ingress.Error, fmt.Sprintf("%s cannot work: %s", p.describe(), p.text)
		case !g.controller.sure && p.cause != crdsCause:
			text += fmt.Sprintf(" (only the name of the class %s suggests %s)", className(g.object), g.controller.name)
			// A doubt about a guess must not fail --strict.
			if !p.certain {
				r.Notes = append(r.Notes, text)
				continue
			}
		}
		r.Add(p.rule, severity, p.Position(), p.cause, "%s", text).WithHint("%s", p.hint).Port = p.port
	}
}

func (p problem) describe() string {
	if p.protocol == "TLS" && p.hostname == "" {
		return "the TLS listener " + p.name
	}
	return p.key().String()
}

func (g *gateway) problems(listeners []listener) []problem {
	if g.controller.name == "" {
		return nil
	}
	found := g.podPortClashes(listeners)
	for _, l := range listeners {
		if !l.raw() || l.port == 0 {
			continue
		}
		if p, ok := g.unsupported(l); ok {
			found = append(found, p)
			continue
		}
		found = slices.Concat(found, g.onOwnPort(l), g.withoutEntryPoint(l))
		for _, o := range listeners {
			if o.port == l.port {
				found = append(found, g.conflicts(l, o)...)
			}
		}
	}
	return found
}

// unsupported returns why the controller does not serve the listener's protocol.
func (g *gateway) unsupported(l listener) (problem, bool) {
	c, since := g.controller, g.controller.routes[l.protocol].since
	p := problem{listener: l, rule: gatewaySupport, cause: "support", certain: true}
	on := func(path string) bool { return helm.IsTrue(valueOf(c.release, path)) }
	switch {
	case since == neverVersion():
		p.cause, p.text, p.hint = "support "+l.protocol, fmt.Sprintf("%s has no %sRoute", c.name, l.protocol), "map it on another ingress; `portctl ingresses` lists them"
	case c.version.before(since):
		p.text, p.hint = fmt.Sprintf("%s has no %sRoute before %s, and the repo installs %s", c.name, l.protocol, since, c.version), "upgrade it, or map the port on another ingress"
	case l.protocol != "TLS" && on(c.hostNetworkValue):
		p.text, p.hint = fmt.Sprintf("%s refuses TCP and UDP routes with %s", c.name, c.hostNetworkValue), "turn that off, or map the port on another ingress"
	case c.readsAlpha(l.protocol) && len(c.alphaValues) > 0 && !slices.ContainsFunc(c.alphaValues, on):
		p.cause, p.certain = "switch", c.release != nil && len(c.release.Unseen) == 0
		p.text, p.hint = fmt.Sprintf("%s reads a %sRoute only with %s", c, l.protocol, c.alphaValues[0]), "set that to true in its chart's values"
		if !c.at().IsZero() {
			p.hint += " at " + c.at().String()
		}
	case since.known() && !c.version.known() && !g.hasRouteByHand(l.protocol):
		p.certain = false
		p.text, p.hint = fmt.Sprintf("%s has no %sRoute before %s, and the repo does not show its version", c.name, l.protocol, since), "check the version that the cluster runs"
	default:
		return p, false
	}
	return p, true
}

// onOwnPort reports the controller's ports that are not certain enough to be among Own.
func (g *gateway) onOwnPort(l listener) []problem {
	c := g.controller
	for _, own := range c.own {
		sharesByName := l.protocol == "TLS" && own.use == "HTTPS"
		if own.port == l.port && (own.optional || !c.sure) && (l.transport() == ports.TCP || own.udpToo) && !sharesByName {
			return []problem{{
				listener: l, rule: gatewayPort, cause: "own " + l.port.String(), certain: !own.optional,
				text: fmt.Sprintf("%d is %s", l.port, own.describe(c)), hint: "choose another port",
			}}
		}
	}
	return nil
}

// conflicts returns why the controller does not take l beside another listener of the same number.
func (g *gateway) conflicts(l, o listener) []problem {
	c := g.controller
	p := problem{listener: l, rule: listenerConflict, cause: "conflict " + l.port.String(), certain: true, hint: "choose another port"}
	onePair := l.transport() != o.transport()
	switch {
	case onePair && l.protocol != "TCP" && o.protocol != "TCP" && c.udpBreaksWeb:
		p.text = fmt.Sprintf("%s rejects all listeners of a port where UDP meets HTTP, HTTPS or TLS, so %s would go down too", c.name, o.name)
	case onePair && c.pairsSince.known() && (c.version.before(c.pairsSince) || !c.version.known()):
		p.cause, p.certain, p.text = "pairs", c.version.known(), fmt.Sprintf("%s takes TCP and UDP on one number only from %s", c.name, c.pairsSince)
	case l.protocol == "TLS" && o.protocol == "HTTPS" && overlap(l.hostname, o.hostname) && c.overlapConflictsSince.known() && !c.version.before(c.overlapConflictsSince):
		p.certain = c.version.known() || c.overlapConflictsSince[0] == 0
		p.text = fmt.Sprintf("its name fits the HTTPS listener %s too, and %s then rejects both", o.name, c)
		p.hint = "choose another port, or give that listener a hostname that leaves this name out"
	default:
		return nil
	}
	return []problem{p}
}
