package operation

import (
	"fmt"
	"slices"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/rules"
)

func (m *migration) carry(k ports.Key) {
	was, known := m.before[k]
	from, wanted := m.source(k)
	if !wanted {
		m.Note("left %s behind, as only clusters without the new ingress have it", k)
		return
	}
	if from.Unrouted {
		m.Note("left %s behind, as it has no route", k)
		return
	}
	if m.skipped(k) {
		m.Note("skipped %s to %s: it stays on the old ingress", k, from.Describe())
		if known {
			m.carried = append(m.carried, was)
		}
		return
	}
	copied, present := m.next.Mappings[k]
	present = present && !copied.Unrouted
	count := len(m.obstacles)
	if !known || !present {
		m.checkNodePort(k, from)
		m.checkClusters(k, from)
	}
	_, resolved := m.resolved(from.Target)
	if known && present && was.From == from.Text && m.keepsList(from, copied) && (!resolved || copied.Text != was.To) {
		if copied.Text != was.To {
			m.Note("%s was changed on the new ingress, and stays as it is there", k)
		}
	} else if target, ok := m.translate(k, from); ok {
		was = ledger.Carried{Protocol: k.Protocol, Port: k.Port, Host: k.Host, From: from.Text, To: target.String()}
		m.copy(k, target, from)
	}
	if len(m.obstacles) > count {
		m.blocked = append(m.blocked, fmt.Sprintf("%s/%d", k.Protocol, k.Port))
		return
	}
	if known && !present {
		m.Note("%s was removed from the new ingress alone, and is copied again; to drop it, unmap it on the old ingress", k)
	}
	m.carried = append(m.carried, was)
	m.keepClaim(k)
	m.report(k)
}

// translate returns the target as the new ingress can have it.
func (m *migration) translate(k ports.Key, from ingress.Mapping) (ports.Target, bool) {
	target, count := m.next.Resolve(from.Target, k.Protocol), len(m.obstacles)
	number, resolved := m.resolved(from.Target)
	_, numeric := ports.AsPort(target.Port)
	needsNumber := m.next.Can.NumericTargets
	switch {
	case from.Problem != "":
		m.block(from.At, "%s has a malformed target: %s", k, from.Problem)
	case from.Text == "" || from.Ignored:
		m.block(from.At, "%s has no target that portctl can see", k)
	case !from.Known():
		m.block(from.At, "%s goes to the template %s, whose value portctl cannot know", k, from.Text)
	case resolved:
		target.Port = number.String()
	case !numeric && needsNumber:
		m.block(from.At, "%s goes to a named port; give its number with --resolve %s=NUMBER", k, target.Plain())
	}
	if target.Proxied() && m.next.Service.ProxyByPolicy {
		m.block(from.At, "%s uses the PROXY protocol (%s), for which %s has no field", k, from.Text, m.next.Object)
	}
	if err := routesByHost(m.Sides[m.Home]); err != nil && k.Host != "" {
		m.block(from.At, "%s: %s", k, fault.From(err).Unwrap())
	}
	return target, len(m.obstacles) == count
}

func (m *migration) copy(k ports.Key, target ports.Target, from ingress.Mapping) {
	at := m.old.Mappings[k].At
	copied, present := m.next.Mappings[k]
	twin, paired := m.next.Mappings[k.Twin()]
	present, paired = present && !copied.Unrouted, paired && !twin.Unrouted
	plain := ports.Key{Protocol: k.Protocol, Port: k.Port}
	opens := !m.next.Serves(plain) || copied.Unrouted
	own := slices.IndexFunc(m.next.Own, func(o ingress.OwnPort) bool { return o.Port == k.Port && k.Protocol == ports.TCP })
	switch {
	case present && copied.Target == target && m.keepsList(from, copied):
	case present && (copied.HandWritten || copied.Text != m.before[k].To && copied.Target != target):
		m.block(at, "%s goes to %s here, and to %s on the new ingress; unmap it on one side", k, target, copied.Describe())
	case paired && !m.old.Has(k.Twin()) && twin.Namespace() != target.Namespace && m.OwnerOf(k) == "":
		m.block(at, "%s would share its number with %s on the new ingress, which goes to %s", k, k.Twin(), twin.Describe())
	case k.Host != "" && m.next.Has(plain) && !m.next.Mappings[plain].Unrouted, k.Host == "" && len(m.next.Hosts(k)) > 0:
		m.block(at, "%s would mix a plain mapping with server names on the new ingress", k)
	case own >= 0 && k.Host == "":
		m.block(at, "%s is %s", k, m.next.Own[own].What)
	default:
		if err := m.writeCopy(k, target, from); err != nil {
			m.block(at, "%s: %s; %s", k, err, fault.From(err).Hint)
		} else if opens && own < 0 {
			m.numbers.PinLater(k.Port, 0)
		}
	}
}

// checkNodePort stops at a node port that clients dial, since the new ingress serves the port's own number.
func (m *migration) checkNodePort(k ports.Key, from ingress.Mapping) {
	pin, pinned := m.old.Pins[k]
	_, forBalancer := rules.SubjectOf(m.w, m.Draft, m.Sides[0]).Balancer().PairNeeds(rules.Describe(m.old))
	if pin.NodePort == k.Port || !m.old.IsNodePort() && (!pinned || forBalancer && m.old.Has(k.Twin())) {
		return
	}
	what := "a node port that git does not name"
	if pin.NodePort != 0 {
		what = "node port " + pin.NodePort.String()
	}
	if slices.Contains(m.Allow, rules.NodePortClients) {
		m.Note("clients of %s must move from %s to port %d", k, what, k.Port)
		return
	}
	m.block(from.At, "clients reach %s on %s, which the new ingress will not have; pass --allow %s if they can move to port %d",
		k, what, rules.NodePortClients, k.Port)
}
