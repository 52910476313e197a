// Package nginx is the ingress-nginx chart as an ingress. A mapping is an entry of its tcp or udp values.
package nginx

import (
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/yamledit"
)

const chartName = "ingress-nginx"

// Kind is the ingress-nginx chart.
type Kind struct{}

// Name implements ingress.Kind.
func (Kind) Name() string { return "nginx" }

// Chart implements ingress.Charted.
func (Kind) Chart() string { return chartName }

// Objects implements ingress.Kind.
func (Kind) Objects() []string { return nil }

func definition() chart.Chart {
	return chart.Chart{
		Kind: Kind{}.Name(), Name: chartName, NameWords: []string{"nginx", "ingress"},
		TellingKeys: []string{"controller", "tcp", "udp", "defaultBackend", "portNamePrefix"},
		OtherKeys: []string{
			"global", "nameOverride", "fullnameOverride", "namespaceOverride", "commonLabels", "revisionHistoryLimit",
			"rbac", "serviceAccount", "imagePullSecrets", "podSecurityPolicy", "dhParam",
		},
		HasPorts: func(values *yamledit.Node) bool {
			return len(values.Get("tcp").Entries())+len(values.Get("udp").Entries()) > 0
		},
		Load: load,
	}
}
