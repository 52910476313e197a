package configmap

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/nginxconf"
	"portctl/pkg/internal/ports"
)

func (p *plain) observer() ingress.Observer {
	o := ingress.Observer{Front: ingress.Front{Namespace: p.namespace, Undeclared: true, Owns: func(o ingress.LiveObject) bool {
		return strings.Contains(o.Labels["app.kubernetes.io/name"], "nginx") &&
			!strings.HasSuffix(o.Name, "-admission") && !strings.HasSuffix(o.Name, "-metrics") &&
			slices.Contains([]string{"", "controller"}, o.Labels["app.kubernetes.io/component"])
	}}}
	for _, s := range p.serving {
		if o.Front.Names = append(o.Front.Names, s.id.Name); s.object != nil {
			o.Objects = append(o.Objects, s.object)
		}
	}
	return p.observe(o)
}

func (r *release) observer() ingress.Observer {
	o := r.values.Can.Observer()
	o.Front.Undeclared = true
	return r.maps.observe(o)
}

// observe makes an observer read these ConfigMaps, for the protocols that have one.
func (m *portMaps) observe(o ingress.Observer) ingress.Observer {
	for _, protocol := range ports.Protocols() {
		if object := m.objects[protocol]; object != nil {
			o.Objects = append(o.Objects, object)
		}
	}
	others := o.Routes
	o.Routes = func(c ingress.LiveCluster, open map[ports.Key]ingress.Opening) (routes map[ports.Key][]ingress.LiveRoute, problem error) {
		routes = map[ports.Key][]ingress.LiveRoute{}
		if others != nil && len(m.objects) < len(ports.Protocols()) {
			routes, problem = others(c, open)
			maps.DeleteFunc(routes, func(k ports.Key, _ []ingress.LiveRoute) bool { return m.objects[k.Protocol] != nil })
		}
		for protocol, object := range m.objects {
			found, err := c.List(nginxconf.ConfigMapQuery(cmp.Or(object.Namespace, o.Front.Namespace), object.Name))
			nginxconf.AddLiveRoutes(routes, found, protocol)
			problem = cmp.Or(problem, err)
		}
		return routes, problem
	}
	return o
}
