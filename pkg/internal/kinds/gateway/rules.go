package gateway

import "portctl/pkg/internal/ingress"

const (
	listenerLimit = "listener-limit"
	detachedRoute = "detached-route"

	maxListeners = 64
)

// Rules implements ingress.Kind.
func (Kind) Rules() []string { return []string{listenerLimit, detachedRoute} }

// Check implements ingress.Driver.
func (g *gateway) Check(in *ingress.Ingress, r *ingress.Report) {
	if count := g.countListeners(in); count > maxListeners {
		tooManyListeners(count, r)
	}
	g.checkDetached(r)
}

// CheckChange implements ingress.Driver. It covers a list that was too long already, or is now empty.
func (g *gateway) CheckChange(before, after *ingress.Ingress, _ ingress.Delta, r *ingress.Report) {
	switch was, is := g.countListeners(before), g.countListeners(after); {
	case was > maxListeners && is > was:
		tooManyListeners(is, r)
	case was > 0 && is == 0:
		r.Add(listenerLimit, ingress.Error, r.At, "none", "this removes the Gateway's last listener, and the API requires one").
			WithHint("add another listener first, or delete the Gateway")
	}
}

func (g *gateway) countListeners(in *ingress.Ingress) int {
	return len(g.doc.Get("spec", "listeners").Items()) + len(in.Mappings) - len(g.in.Mappings)
}

func tooManyListeners(count int, r *ingress.Report) {
	r.Add(listenerLimit, ingress.Error, r.At, "many", "the Gateway has %d listeners, and the API allows %d", count, maxListeners).
		WithHint("unmap a port first, or use a second Gateway")
}
