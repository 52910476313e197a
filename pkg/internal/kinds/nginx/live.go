package nginx

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

// Observer implements ingress.Observable.
func (r *reader) Observer() ingress.Observer {
	front, fullName := r.Front(chartName), r.FullName(chartName)
	service := fullName + "-" + cmp.Or(r.controller.Get("name").Text(), "controller")
	if r.internalOnly {
		service += "-internal"
	}
	front.Names = []string{service}
	routes := func(c ingress.LiveCluster, _ map[ports.Key]ingress.Opening) (map[ports.Key][]ingress.LiveRoute, error) {
		found := map[ports.Key][]ingress.LiveRoute{}
		var problems []error
		for _, protocol := range ports.Protocols() {
			suffix := "-" + string(protocol)
			maps, err := c.List(ConfigMapQuery(front.Namespace, fullName+suffix))
			if err == nil && len(maps) == 0 {
				maps, err = c.List(ingress.Query{Versions: "v1", Resource: "configmaps", Namespace: front.Namespace, Labels: "app.kubernetes.io/component=controller"})
				maps = slices.DeleteFunc(slices.Clone(maps), func(o ingress.LiveObject) bool { return !front.Owns(o) || !strings.HasSuffix(o.Name, suffix) })
			}
			AddLiveRoutes(found, maps, protocol)
			problems = append(problems, err)
		}
		return found, cmp.Or(problems...)
	}
	return ingress.Observer{Objects: r.Objects(), Front: front, Routes: routes}
}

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
