package chart

import (
	"cmp"
	"maps"
	"path"
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// Pods returns the release's pods with the labels that every chart gives them, and those that the values add.
func (v *Values) Pods(chart string, added ...*yamledit.Node) ingress.Pods {
	pods := ingress.Pods{
		Namespace: cmp.Or(v.Values.Get("namespaceOverride").Text(), v.Namespace),
		Labels:    map[string]string{}, Ports: map[ports.Key]ingress.PodPort{},
	}
	// A distribution's build of the chart has a name of its own.
	if name := path.Base(v.Chart.Name); !strings.HasPrefix(name, "rke2-") {
		pods.Labels["app.kubernetes.io/name"] = v.AppName(chart)
	}
	for _, n := range added {
		maps.Copy(pods.Labels, ingress.Strings(n))
	}
	return pods
}

// WaitsForOwnPorts reports whether a DaemonSet's strategy starts the new pod beside the old one. With ports on the
// node, it then never starts.
func WaitsForOwnPorts(strategy *yamledit.Node, defaultSurge string) bool {
	surge := cmp.Or(strategy.Get("rollingUpdate", "maxSurge").Text(), defaultSurge)
	rolls := cmp.Or(strategy.Get("type").Text(), "RollingUpdate") == "RollingUpdate"
	return rolls && strings.Trim(surge, "0%") != "" && !ports.IsTemplate(surge)
}
