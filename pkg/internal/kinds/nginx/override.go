package nginx

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/kinds/nginxconf"
	"portctl/pkg/internal/ports"
)

// readOverrides notes the settings that beat the port maps or the pins.
func (r *reader) readOverrides() {
	for _, s := range r.Settings {
		if o, ok := r.overrideOf(s.Path); ok {
			o.Spot, o.Soft = ingress.Spot{What: s.What, At: s.At}, s.Deliberate
			r.Overrides, r.in.Avoid = append(r.Overrides, o), append(r.in.Avoid, o.Key.Port)
		}
	}
	raw := rawMapsOf(r.Site, r.Release)
	for _, protocol := range ports.Protocols() {
		flag := nginxconf.ConfigMapFlag(protocol)
		if arg := r.controller.Get("extraArgs", flag); arg.Text() != "" && raw[protocol] == nil && !r.ownsConfigMap(arg.Text(), protocol) {
			r.Overrides = append(r.Overrides, chart.Override{Key: ports.Key{Protocol: protocol}, Spot: chart.Spot("controller.extraArgs."+flag, arg)})
			for k, m := range r.in.Mappings {
				m.Ignored = m.Ignored || k.Protocol == protocol
				r.in.Mappings[k] = m
			}
		}
	}
}

// overrideOf says which mappings or pins a value at the path beats, if any.
func (r *reader) overrideOf(path []string) (o chart.Override, ok bool) {
	if parents := r.pinParents(); len(path) >= len(parents) && slices.Equal(path[:len(parents)], parents) {
		o.Pins, path = true, path[len(parents):]
	}
	if len(path) == 0 {
		return o, o.Pins
	}
	o.Key.Protocol = ports.Protocol(path[0])
	if !slices.Contains(ports.Protocols(), o.Key.Protocol) {
		return o, false
	}
	if len(path) == 1 {
		return o, true
	}
	o.Key.Port = nginxconf.LoosePort(path[1])
	return o, o.Key.Port != 0
}

// ownsConfigMap reports whether a flag's value names the ConfigMap that the chart makes of its port map.
func (r *reader) ownsConfigMap(ref string, protocol ports.Protocol) bool {
	namespace, name, _ := strings.Cut(ref, "/")
	own := cmp.Or(r.values.Get("namespaceOverride").Text(), r.Namespace)
	return name == r.FullName(chartName)+"-"+string(protocol) && (namespace == nginxconf.PodNamespace || namespace == own || own == "")
}
