package nginxconf

import (
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

// ConfigMapQuery asks for one ConfigMap.
func ConfigMapQuery(namespace, name string) ingress.Query {
	return ingress.Query{Versions: "v1", Resource: "configmaps", Namespace: namespace, Name: name}
}

// AddLiveRoutes adds the entries of a cluster's port maps.
func AddLiveRoutes(routes map[ports.Key][]ingress.LiveRoute, maps []ingress.LiveObject, protocol ports.Protocol) {
	for _, o := range maps {
		what := "the ConfigMap " + o.FullName()
		for key, text := range ingress.Decode[struct{ Data map[string]string }](o).Data {
			port, ok := ports.AsPort(key)
			if !ok {
				continue
			}
			route := ingress.LiveRoute{What: what, Verdict: ingress.OK.Because("%s has it", what)}
			if target, err := ports.ReadTarget(text); err != nil {
				route.Verdict = ingress.Failed.Because("the controller skips the entry %q of %s: %v", text, what, err).WithHint("see `portctl check`")
			} else {
				route.Target = target
			}
			k := ports.Key{Protocol: protocol, Port: port}
			routes[k] = append(routes[k], route)
		}
	}
}
