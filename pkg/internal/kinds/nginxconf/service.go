package nginxconf

import (
	"cmp"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/yamledit"
)

// ReadService reads the fields that a Service's spec and the chart's values for it have in common.
func ReadService(spec, annotations *yamledit.Node, serviceType string) ingress.Service {
	s := ingress.Service{
		Type:                  serviceType,
		Class:                 spec.Get("loadBalancerClass").Text(),
		LoadBalancerIP:        spec.Get("loadBalancerIP").Text(),
		ExternalIPs:           ingress.Texts(spec.Get("externalIPs")),
		Annotations:           ingress.Strings(annotations),
		ExternalTrafficPolicy: spec.Get("externalTrafficPolicy").Text(),
		HealthCheckNodePort:   chart.Port(spec.Get("healthCheckNodePort"), 0),
		At:                    cmp.Or(spec.Get("type").Position(), spec.Position()),
	}
	s.Filter = ingress.ReadFilter(spec.Get)
	return s
}
