package rules

import (
	"maps"
	"slices"
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

// serverNames warns of a server name whose target seems to speak a protocol that does not open with a TLS handshake.
func (c *checker) serverNames(keys []ports.Key) {
	plaintextFirst := map[string][]string{
		"FTP": {"21", "ftp"}, "SSH": {"22", "2222", "ssh"}, "SMTP": {"25", "587", "smtp", "submission"},
		"POP3": {"110", "pop3"}, "IMAP": {"143", "imap"}, "MySQL": {"3306", "mysql", "mariadb"}, "VNC": {"5900", "vnc"},
	}
	for _, k := range keys {
		m := c.In.Mappings[k]
		if k.Host == "" {
			continue
		}
		signs := []string{m.Target.Port}
		if service := ingress.TargetService(c.In.Cluster, m.Target); service != nil {
			for _, p := range ingress.ServicePorts(service) {
				if p.Is(m.Target.Port, k.Protocol) {
					signs = []string{p.Port.String(), strings.TrimPrefix(p.Name, "tcp-")}
				}
			}
		}
		for _, protocol := range slices.Sorted(maps.Keys(plaintextFirst)) {
			if slices.ContainsFunc(signs, func(sign string) bool { return slices.Contains(plaintextFirst[protocol], sign) }) {
				c.Add(TargetPort, Warning, m.At, k,
					"%s looks like %s, whose clients send no server name first, so connections to %s would hang", m.Text, protocol, k).
					WithHint("map it without --sni on a port of its own, unless its clients open with TLS")
			}
		}
	}
}
