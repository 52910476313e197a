// Package ports is the vocabulary: port, range, protocol, target and mapping.
package ports

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"portctl/pkg/internal/fault"
)

// Port is a TCP or UDP port number. The zero value means none.
type Port int

// Max is the highest port.
const Max Port = 65535

// Valid reports whether p lies in 1-65535.
func (p Port) Valid() bool { return p >= 1 && p <= Max }

func (p Port) String() string { return strconv.Itoa(int(p)) }

// ParsePort reads a decimal port. It takes no sign and no leading zero, which YAML reads as octal.
func ParsePort(s string) (Port, error) {
	if p, ok := AsPort(s); ok {
		return p, nil
	}
	// What follows a port and a space may be the secret from reserve.
	if fields := strings.Fields(s); len(fields) > 1 {
		return 0, fault.New(fault.Usage, "%q is followed by more than a port", fields[0]).
			WithHint("give the port alone; `portctl reserve -o env` prints port and secret apart")
	}
	return 0, fault.New(fault.Usage, "%q is not a port", s).
		WithHint("a port is a number from 1 to 65535, without leading zeros")
}

// AsPort is ParsePort for callers that need no explanation.
func AsPort(s string) (Port, bool) {
	if s == "" || s[0] < '1' || s[0] > '9' {
		return 0, false
	}
	n, err := strconv.Atoi(s)
	if err != nil || !Port(n).Valid() {
		return 0, false
	}
	return Port(n), true
}

// Protocol is tcp or udp.
type Protocol string

// The protocols, spelled as in the chart's values.
const (
	TCP Protocol = "tcp"
	UDP Protocol = "udp"
)

// Protocols returns both protocols in the order in which they are shown.
func Protocols() []Protocol { return []Protocol{TCP, UDP} }

// Upper spells the protocol as Kubernetes does.
func (p Protocol) Upper() string { return strings.ToUpper(string(p)) }

// ParseProtocol reads tcp or udp in any letter case.
func ParseProtocol(s string) (Protocol, error) {
	if p := Protocol(strings.ToLower(s)); p == TCP || p == UDP {
		return p, nil
	}
	return "", fault.New(fault.Usage, "%q is not a protocol", s).WithHint("use tcp or udp")
}

// ParseProtocols reads tcp, udp or tcp,udp.
func ParseProtocols(s string) ([]Protocol, error) {
	switch strings.ToLower(s) {
	case "tcp":
		return []Protocol{TCP}, nil
	case "udp":
		return []Protocol{UDP}, nil
	case "tcp,udp", "udp,tcp":
		return Protocols(), nil
	}
	return nil, fault.New(fault.Usage, "%q is not a protocol", s).WithHint("use tcp, udp or tcp,udp")
}

// JoinProtocols is the reverse of ParseProtocols.
func JoinProtocols(protocols []Protocol) string {
	if len(protocols) == 1 {
		return string(protocols[0])
	}
	return "tcp,udp"
}

// Key is one protocol of one port number.
type Key struct {
	Protocol Protocol
	Port     Port
	// Host is the TLS server name of one of several mappings that share the port, or empty.
	Host string
}

func (k Key) String() string {
	if k.Host != "" {
		return fmt.Sprintf("%s %d for %s", k.Protocol, k.Port, k.Host)
	}
	return fmt.Sprintf("%s %d", k.Protocol, k.Port)
}

// Twin returns the same number on the other protocol.
func (k Key) Twin() Key {
	if k.Protocol == TCP {
		return Key{UDP, k.Port, k.Host}
	}
	return Key{TCP, k.Port, k.Host}
}

// Compare orders by number, protocol and host.
func (k Key) Compare(o Key) int {
	return cmp.Or(cmp.Compare(k.Port, o.Port), cmp.Compare(k.Protocol, o.Protocol), cmp.Compare(k.Host, o.Host))
}

// Keys returns both protocols of the number.
func (p Port) Keys() [2]Key { return [2]Key{{TCP, p, ""}, {UDP, p, ""}} }
