package traefik

import (
	"slices"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/ports"
)

// pairsShareAList reports whether TCP and UDP on one number depend on one list of ports, which is the Service's.
// In the pod they get a number each.
func (t *traefik) pairsShareAList() bool {
	if t.in.OnHost.What != "" && !t.serviceIsPublic() {
		return false
	}
	return t.in.Service.UDPAnnotations == nil || t.hostNetwork()
}

// portChange returns what new and closed entry points do to that list.
func (t *traefik) portChange(opened map[ports.Key]*entryPoint, closed []string) chart.PortChange {
	if !t.pairsShareAList() {
		return chart.PortChange{}
	}
	c := chart.PortChange{IsOpen: func(k ports.Key) bool {
		e := t.entryPointOf(k)
		return opened[k] != nil || e != nil && !slices.Contains(closed, e.name)
	}}
	// An entry point that replaces another leaves the port as it is.
	c.Opened = slices.DeleteFunc(ingress.Sorted(opened), func(k ports.Key) bool { return t.entryPointOf(k) != nil })
	for _, name := range closed {
		if k := t.key(t.entryPointNamed(name)); opened[k] == nil {
			c.Closed = append(c.Closed, k)
		}
	}
	return c
}
