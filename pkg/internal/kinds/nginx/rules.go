package nginx

import (
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/kinds/nginxconf"
	"portctl/pkg/internal/ports"
)

const (
	portNameLength = "port-name-length"
	misplacedMap   = "misplaced-map"
	alsoPublic     = "also-public"

	// maxPortName is Kubernetes' limit on the name of a container port.
	maxPortName = 15
)

func rules() []string {
	return slices.Concat(chart.Rules(), nginxconf.Rules(), []string{portNameLength, misplacedMap, alsoPublic})
}

// Check implements ingress.Driver.
func (r *reader) Check(in *ingress.Ingress, report *ingress.Report) {
	r.Traits.Check(in, report)
	r.Pairs.Check(in, report)
	r.setup.Check(in, report)
	r.nodes.Check(in, report)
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

// CheckChange implements ingress.Driver.
func (r *reader) CheckChange(before, after *ingress.Ingress, d ingress.Delta, report *ingress.Report) {
	r.Traits.CheckChange(before, after, d, report)
	r.CheckPairs(after, chart.EachMapping(after, d), report)
	r.setup.CheckChange(before, after, d, report)
	if s := after.Service; s.Internal != nil && len(d.Added) > 0 && mayBePublic(s) {
		report.Add(alsoPublic, ingress.Warning, s.Internal.At, "", "the chart puts %s on both Services, the public one as well as the internal one", nginxconf.NameKeys(d.Added)).
			WithHint("to keep a port private, map it on a release with controller.service.external.enabled: false")
	}
}

// mayBePublic is false for a Service that is closed to the outside, or whose annotations ask for a private address.
func mayBePublic(s ingress.Service) bool {
	for name, value := range s.Annotations {
		if strings.EqualFold(value, "internal") || strings.Contains(name, "internal") && value != "false" {
			return false
		}
	}
	return s.Type != "" && s.Type != ingress.TypeClusterIP
}
