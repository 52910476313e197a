package nginx

import (
	"fmt"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/ports"
)

const (
	portNameLength = "port-name-length"
	misplacedMap   = "misplaced-map"

	// maxPortName is Kubernetes' limit on the name of a container port.
	maxPortName = 15
)

// Rules implements ingress.Kind.
func (Kind) Rules() []string { return append(chart.Rules(), portNameLength, misplacedMap) }

// Check implements ingress.Driver.
func (r *reader) Check(in *ingress.Ingress, report *ingress.Report) {
	r.Traits.Check(in, report)
	for _, s := range r.misplaced {
		report.Add(misplacedMap, ingress.Warning, s.At, s.What, "%s holds ports, but the chart does not read them there", s.What).
			WithHint("move the entries to tcp or udp at the top of the chart's values")
	}
	prefix := r.values.Get("portNamePrefix")
	if prefix.Text() == "" || ports.IsTemplate(prefix.Text()) {
		return
	}
	for k, m := range in.Mappings {
		if name := fmt.Sprintf("%s-%d-%s", prefix.Text(), k.Port, k.Protocol); len(name) > maxPortName {
			report.Add(portNameLength, ingress.Error, m.At, k, "the port's name %s has %d characters, and Kubernetes allows %d", name, len(name), maxPortName).
				WithHint("shorten portNamePrefix (%s) to %d characters", prefix.Position(), maxPortName-len(name)+len(prefix.Text()))
		}
	}
}
