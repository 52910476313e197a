package operation

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

// Map sends ports to targets.
type Map struct {
	Protocols []ports.Protocol
	// Ports is zero for auto. Otherwise it is as long as Targets.
	Ports   ports.Range
	Targets []ports.Target
	// NodePort is that of the first port; the others follow it.
	NodePort ports.Port
	Limits   ports.Limits
	// ExpiresAt is when the mapping is due, or zero for never. Where it is nil, that stays as it is.
	ExpiresAt *time.Time
	Secret    string
	Replace   bool
	// Host is the server name to map, on a port that others may share.
	Host string
	// RouteFile is where a kind that writes routes is to put them.
	RouteFile string
	// NeedReservation refuses a port that is not reserved under Secret, unless it is mapped as asked.
	NeedReservation bool
}

func (Map) addsMappings() {}

func (m Map) validate(Guards) error {
	switch {
	case m.Limits.Trusts != nil && !slices.ContainsFunc(m.Targets, func(t ports.Target) bool { return t.AcceptProxy }):
		return usage("--trust-proxy needs --accept-proxy").WithHint("add --accept-proxy if clients send a PROXY header")
	case m.Targets[0].Proxied() && !slices.Contains(m.Protocols, ports.TCP):
		return usage("UDP has no PROXY protocol").WithHint("leave out the PROXY suffix and flags, or map tcp")
	case m.NodePort != 0 && (!m.NodePort.Valid() || !ports.Span(m.NodePort, len(m.Targets)).Last.Valid()):
		return usage("the node ports would run past %d", ports.Max).WithHint("give a lower --node-port")
	}
	return cmp.Or(checkTargets(m.Ports, m.Targets), checkHost(m.Host, m.Protocols, len(m.Targets)))
}

func (m Map) apply(c *change) error {
	if m.RouteFile != "" && !c.In().Can.WritesRoutes {
		return fault.New(fault.Usage, "%s has no routes", c.In().Object).WithHint("leave out --route-file")
	}
	c.findTargetAhead(m.Targets[0])
	run := m.Ports
	if run.IsZero() {
		var err error
		if run, err = m.auto(c); err != nil {
			return err
		}
		if m.Secret != "" {
			m.Secret = ""
			c.Note("the secret was ignored: auto does not use reservations; name the reserved port instead")
		}
	}
	var written, renewed bool
	for i, target := range m.Targets {
		cl := claim{
			port: run.First + ports.Port(i), mappings: map[ports.Protocol]ports.Mapping{},
			limits: map[ports.Protocol]ports.Limits{ports.TCP: m.Limits, ports.UDP: m.Limits},
			secret: m.Secret, replace: m.Replace, host: m.Host, routeFile: m.RouteFile, needReservation: m.NeedReservation,
		}
		if m.NodePort != 0 {
			cl.nodePort = m.NodePort + ports.Port(i)
		}
		for _, protocol := range m.Protocols {
			cl.mappings[protocol] = ports.To(c.In().Resolve(target.For(protocol), protocol))
			c.report(ports.Key{Protocol: protocol, Port: cl.port, Host: m.Host})
		}
		changed, err := c.place(cl)
		if err != nil {
			return err
		}
		written = written || changed
		for _, k := range cl.keys() {
			moved, err := c.setExpiry(k, m.ExpiresAt, changed)
			if err != nil {
				return err
			}
			renewed = renewed || moved
		}
	}
	m.describe(c, run, written, renewed)
	return nil
}

// describe says in the commit what the map has changed.
func (m Map) describe(c *change, run ports.Range, written, renewed bool) {
	what := fmt.Sprintf("%s %s%s", ports.JoinProtocols(m.Protocols), run, forHost(m.Host))
	if !written {
		if renewed {
			c.did("keep %s %s", what, describeExpiry(orElse(m.ExpiresAt, time.Time{})))
		}
		return
	}
	c.did("map %s to %s", what, DescribeTargets(m.Targets))
	if sources := m.Limits.Sources; sources != nil {
		c.Detail("for clients from %s", *sources)
	}
	if renewed {
		c.Detail("%s", describeExpiry(orElse(m.ExpiresAt, time.Time{})))
	}
}

// auto returns the ports that the targets already have for this owner, else new ones.
func (m Map) auto(c *change) (ports.Range, error) {
	for _, s := range c.Sides {
		var starts []ports.Port
		for k, mapping := range s.In.Mappings {
			if slices.Contains(m.Protocols, k.Protocol) && k.Host == m.Host && mapping.Target.Plain() == s.In.Resolve(m.Targets[0], k.Protocol).Plain() {
				starts = append(starts, k.Port)
			}
		}
		slices.Sort(starts)
		for _, first := range starts {
			if run := ports.Span(first, len(m.Targets)); m.has(c, s.In, run) {
				return run, nil
			}
		}
	}
	if err := c.numbers.Avoid(slices.Collect(ports.Span(m.NodePort, len(m.Targets)).All())); err != nil {
		return ports.Range{}, err
	}
	return c.numbers.Take(len(m.Targets), m.Targets[0].Plain().String()+forHost(m.Host))
}

// has reports whether each port of the run is this owner's and goes to its target or nowhere.
func (m Map) has(c *change, in *ingress.Ingress, run ports.Range) bool {
	for i, target := range m.Targets {
		p := run.First + ports.Port(i)
		found := false
		for _, protocol := range m.Protocols {
			mapping, ok := in.Mappings[ports.Key{Protocol: protocol, Port: p, Host: m.Host}]
			if ok && mapping.Target.Plain() != in.Resolve(target, protocol).Plain() {
				return false
			}
			found = found || ok
		}
		if !found || c.OwnerOf(ports.Key{Protocol: ports.TCP, Port: p, Host: m.Host}) != c.Owner {
			return false
		}
	}
	return true
}

// DescribeTargets returns targets as the command line takes them.
func DescribeTargets(targets []ports.Target) string {
	t := targets[0]
	if len(targets) > 1 {
		t.Port += "-" + targets[len(targets)-1].Port
	}
	return t.String()
}

// findTargetAhead spares the rules a render in one cluster after the other.
func (c *change) findTargetAhead(target ports.Target) {
	var clusters []*deploy.Cluster
	for _, candidate := range c.Sides[0].Reach {
		clusters = append(clusters, candidate.Cluster)
	}
	if len(clusters) > 1 {
		c.w.Deployment.FindAhead(clusters, "Service", target.Namespace, target.Service)
	}
}
