package loadbalancer

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
)

// Print writes the plan for people.
func (p Plan) Print(w io.Writer) error {
	var b strings.Builder
	t := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range p.summary() {
		fmt.Fprintf(t, "%s:\t%s\n", row[0], row[1])
	}
	fmt.Fprint(t, "\nPROTOCOL\tPORT\tNODE PORT\tSTATUS\n")
	for _, l := range p.Listeners {
		nodePort := "-"
		if l.NodePort != 0 {
			nodePort = l.NodePort.String()
		}
		fmt.Fprintf(t, "%s\t%d\t%s\t%s\n", l.Protocol, l.Port, nodePort, cmp.Or(l.Status, "in use"))
	}
	if err := t.Flush(); err != nil {
		return err
	}
	if p.UDPService != nil {
		b.WriteString("\nUDP Service:\n")
		if err := p.UDPService.Print(&b); err != nil {
			return err
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}

func (p Plan) summary() [][2]string {
	kind, count := string(p.Kind), fmt.Sprint(len(p.Listeners))
	if p.Guessed {
		kind += " (a guess; set it with `portctl init --load-balancer KIND`)"
	}
	if p.ListenerLimit > 0 {
		count += fmt.Sprintf(" of at most %d", p.ListenerLimit)
	}
	rows := [][2]string{{"Load balancer", kind}, {"Listeners", count}}
	add := func(label, value string) { rows = append(rows, [2]string{label, value}) }
	if p.TargetType != "" {
		add("Target type", p.TargetType)
	}
	for _, rule := range p.ForwardingRules {
		add("Forwarding rule", rule.String())
	}
	if s := p.BackendService; s != nil {
		add("Backend service", s.Scheme+", protocol "+s.Protocol)
	}
	if p.HealthCheck != nil {
		add("Health check", p.HealthCheck.String())
	}
	if len(p.FirewallRules) == 0 {
		add("Firewall", p.Firewall.from(p.SourceRanges))
	}
	for _, rule := range p.FirewallRules {
		add("Firewall ("+rule.Purpose+")", rule.from(rule.SourceRanges))
	}
	if g := p.SecurityGroup; g != nil && g.sources > 1 {
		add("Security group", fmt.Sprintf("%d rules, of %d by default", g.Rules, g.Quota))
	}
	for _, note := range p.Notes {
		add("Note", note)
	}
	return rows
}

func (f Firewall) from(sources []string) string {
	var parts []string
	if len(f.TCP) > 0 {
		parts = append(parts, "tcp "+f.TCP.String())
	}
	if len(f.UDP) > 0 {
		parts = append(parts, "udp "+f.UDP.String())
	}
	return cmp.Or(strings.Join(parts, " and "), "no known port") + " from " + strings.Join(sources, ", ")
}

func (h HealthCheck) String() string {
	where := "the Service's port " + h.Target
	switch h.Target {
	case onTrafficPort:
		where = "each listener's own port"
	case onHealthPort:
		where = "the Service's healthCheckNodePort"
	case onKubeProxy:
		where = "kube-proxy's port"
	case onFixedPort:
		where = "port"
	}
	if h.Port != 0 {
		where += " " + h.Port.String()
	}
	return strings.TrimSpace(h.Protocol+" "+h.Path) + " on " + where
}
