package ingress

import (
	"fmt"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
)

// NoSourceRanges refuses a mapping's Sources, for a reason that no setting changes.
func NoSourceRanges(k ports.Key, m Mapping, format string, args ...any) *fault.Error {
	return fault.New(fault.Refused, "%s cannot be limited to %s: %s", k, m.Sources, fmt.Sprintf(format, args...)).
		WithHint("%s", OwnServiceHint(k, m))
}

// OwnServiceHint gives the command that limits a port without the ingress.
func OwnServiceHint(k ports.Key, m Mapping) string {
	return fmt.Sprintf("give the port a Service of its own: `portctl map %s %d %s --via service --source-range %s`",
		k.Protocol, k.Port, m.Target.Plain(), m.Sources)
}
