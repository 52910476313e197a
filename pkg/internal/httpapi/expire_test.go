package httpapi

import (
	"testing"
	"time"

	"portctl/pkg/internal/operation"
	"portctl/pkg/internal/ports"
)

func TestServerClosesWhatIsDue(t *testing.T) {
	r := newRig(t)
	for port, ttl := range map[ports.Port]time.Duration{7000: -time.Hour, 7001: 2 * time.Second, 7002: time.Hour} {
		r.rival(operation.Map{
			Protocols: []ports.Protocol{ports.TCP}, Ports: ports.Single(port), ExpiresAt: new(time.Now().Add(ttl)),
			Targets: []ports.Target{{Namespace: "db", Service: "pg", Port: "5432"}},
		}, "debug")
	}
	r.start().AwaitMetric(t, `portctl_ports{status="mapped"}`, 2) // that of the ingress, and 7002
}
