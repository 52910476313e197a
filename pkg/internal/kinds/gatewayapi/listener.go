package gatewayapi

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// maxHostInName leaves room for the Gateway's name and namespace in the name of a route, and of its file.
const maxHostInName = 80

// listener is one of the Gateway's own, or of a ListenerSet that adds to it. It has no Node while it is not written.
type listener struct {
	*yamledit.Node
	parent   manifest.ID
	name     string
	protocol string
	hostname string
	// port is what clients dial, and inPod what the listener says. They differ only behind a proxy.
	port, inPod ports.Port
}

// newListener is the listener that portctl writes for a key.
func (g *gateway) newListener(k ports.Key) listener {
	l := listener{parent: g.id(), name: listenerName(k), protocol: k.Protocol.Upper(), port: k.Port, inPod: k.Port, hostname: k.Host}
	if k.Host != "" {
		l.protocol = "TLS"
	}
	return l
}

func listenerName(k ports.Key) string {
	if k.Host == "" {
		return fmt.Sprintf("%s-%d", k.Protocol, k.Port)
	}
	host := k.Host
	if len(host) > maxHostInName || strings.HasPrefix(host, "*") {
		sum := sha256.Sum256([]byte(host))
		host = fmt.Sprintf("%s-%x", strings.Trim(host[:min(len(host), maxHostInName)], "*.-"), sum[:4])
	}
	return fmt.Sprintf("tls-%d-%s", k.Port, host)
}

// key is the mapping that a TCP or UDP listener is, or a TLS listener with a hostname.
func (l listener) key() ports.Key {
	if l.protocol == "TLS" && l.hostname != "" {
		return ports.Key{Protocol: ports.TCP, Port: l.port, Host: l.hostname}
	}
	return ports.Key{Protocol: ports.Protocol(strings.ToLower(l.protocol)), Port: l.port}
}

// raw reports whether the listener is of a sort that portctl writes.
func (l listener) raw() bool {
	return l.protocol == "TCP" || l.protocol == "UDP" || l.protocol == "TLS"
}

// secure reports whether the listener shares its port by server name.
func (l listener) secure() bool { return l.protocol == "TLS" || l.protocol == "HTTPS" }

func (l listener) transport() ports.Protocol {
	if l.protocol == "UDP" {
		return ports.UDP
	}
	return ports.TCP
}
