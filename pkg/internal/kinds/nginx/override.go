package nginx

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/ports"
)

// overrideOf says which mappings or pins a path in the style of --set beats, if any.
func overrideOf(setPath, what string, at fault.Position) (chart.Override, bool) {
	o := chart.Override{Spot: ingress.Spot{What: what, At: at}}
	parts := strings.Split(strings.NewReplacer(`"`, "", `'`, "").Replace(setPath), ".")
	if parents := pinParents(); len(parts) >= len(parents) && slices.Equal(parts[:len(parents)], parents) {
		o.Pins, parts = true, parts[len(parents):]
		if len(parts) == 0 {
			return o, true
		}
	}
	if len(parts) == 3 && parts[0] == "controller" && parts[1] == "extraArgs" {
		protocol, ok := strings.CutSuffix(parts[2], configMapFlag)
		if !ok {
			return o, false
		}
		parts = []string{protocol}
	}
	o.Key.Protocol = ports.Protocol(parts[0])
	if !slices.Contains(ports.Protocols(), o.Key.Protocol) {
		return o, false
	}
	if len(parts) == 1 {
		return o, true
	}
	o.Key.Port = loosePort(parts[1])
	return o, o.Key.Port != 0
}

// soften records a parameter of Argo CD or k3s that beats the values.
func (h *home) soften(setPath, what string, at fault.Position) {
	if o, ok := overrideOf(strings.TrimPrefix(setPath, chartName+"."), what, at); ok {
		o.Soft = true
		h.traits.Overrides = append(h.traits.Overrides, o)
	}
}

const configMapFlag = "-services-configmap"

// readConfigMapFlags notes flags that point the controller away from the chart's own port maps.
func (r *reader) readConfigMapFlags() {
	fullName := cmp.Or(r.values.Get("fullnameOverride").Text(), r.releaseName)
	if !strings.Contains(fullName, chartName) && r.values.Get("fullnameOverride") == nil {
		fullName += "-" + chartName
	}
	for _, protocol := range ports.Protocols() {
		flag := string(protocol) + configMapFlag
		arg := r.controller.Get("extraArgs", flag)
		namespace, name, _ := strings.Cut(arg.Text(), "/")
		own := name == fullName+"-"+string(protocol) && (namespace == "$(POD_NAMESPACE)" || namespace == r.object.Namespace)
		if arg.Text() != "" && !own {
			r.Overrides = append(r.Overrides, chart.Override{
				Key: ports.Key{Protocol: protocol}, Spot: spot("controller.extraArgs."+flag, arg),
			})
		}
	}
}
