package nginx

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/nginxconf"
	"portctl/pkg/internal/ports"
)

func (r *reader) observer() ingress.Observer {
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
			maps, err := c.List(nginxconf.ConfigMapQuery(front.Namespace, fullName+suffix))
			if err == nil && len(maps) == 0 {
				maps, err = c.List(ingress.Query{Versions: "v1", Resource: "configmaps", Namespace: front.Namespace, Labels: "app.kubernetes.io/component=controller"})
				maps = slices.DeleteFunc(slices.Clone(maps), func(o ingress.LiveObject) bool { return !front.Owns(o) || !strings.HasSuffix(o.Name, suffix) })
			}
			nginxconf.AddLiveRoutes(found, maps, protocol)
			problems = append(problems, err)
		}
		return found, cmp.Or(problems...)
	}
	return ingress.Observer{Objects: r.Objects(), Front: front, Routes: routes}
}
