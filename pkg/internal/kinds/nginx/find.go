// Package nginx is the ingress-nginx chart as an ingress. A mapping is an entry of its tcp or udp values.
package nginx

import (
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/yamledit"
)

const (
	kindName  = "nginx"
	chartName = "ingress-nginx"
)

// Kind returns the ingress-nginx chart.
func Kind() ingress.Kind {
	return ingress.Kind{Name: kindName, Chart: chartName, Rules: rules(), Find: find, Create: create}
}

func definition() chart.Chart {
	return chart.Chart{
		Kind: kindName, Name: chartName, NameWords: []string{"nginx", "ingress"},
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
