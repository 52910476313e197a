package ports

import (
	"net"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
)

// ParseHost reads a TLS server name, and returns it in lower case and without a final dot.
func ParseHost(text string) (string, error) {
	host := strings.TrimSuffix(text, ".")
	ascii := !strings.ContainsFunc(host, func(r rune) bool { return r > '~' })
	host = strings.ToLower(host)
	if !ascii || len(host) > 253 || net.ParseIP(host) != nil || slices.ContainsFunc(strings.Split(host, "."), func(label string) bool { return !IsLabel(label) }) {
		return "", fault.New(fault.Usage, "%q is not a server name", text).
			WithHint("give one DNS name such as db.example.com, with no wildcard, port or address; write other letters as punycode (xn--)")
	}
	return host, nil
}
