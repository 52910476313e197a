package inventory

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ledger"
	"portctl/pkg/internal/ports"
)

// Ports returns every port of the clusters that keep accepts: those of their ingresses, and the direct ones.
// An ingress that cannot be loaded has none, and is among Unread.
func (r *Inventory) Ports(keep func(*deploy.Cluster) bool) []Port {
	r.Render(keep)
	var all []Port
	for _, c := range r.found {
		if r.Deployed(c) && keep(c.Cluster) {
			rows, _ := r.PortsOf(c)
			all = append(all, rows...)
		}
	}
	return append(all, r.DirectPorts(keep)...)
}

// Render renders every chart of the clusters that keep accepts, for a caller that is to see all of them.
func (r *Inventory) Render(keep func(*deploy.Cluster) bool) {
	r.Deployment.Render(slices.DeleteFunc(slices.Clone(r.Deployment.Clusters), func(c *deploy.Cluster) bool { return !keep(c) })...)
}

// PortsOf returns the mapped, reserved and open ports of an ingress in its cluster.
func (r *Inventory) PortsOf(c *ingress.Candidate) ([]Port, error) {
	in, err := r.Ingress(c)
	if err != nil {
		return nil, err
	}
	claims, err := r.ClaimsOf(c)
	if err != nil {
		return nil, err
	}
	return r.IngressPorts(c, in, claims), nil
}

// IngressPorts is PortsOf for an ingress and claims that the caller has loaded.
func (r *Inventory) IngressPorts(c *ingress.Candidate, in *ingress.Ingress, claims ledger.Stack) []Port {
	var all []Port
	for k, m := range in.Mappings {
		p := MappedPort(in, k, claims)
		at := cmp.Or(m.Route, m.At)
		p.File, p.Line, p.Chart = at.File, at.Line, m.Chart
		if m.Ignored {
			p.Target = ""
		}
		all = append(all, p)
	}
	for _, state := range claims.States {
		holds := func(p ports.Port) bool { return !claims.Mapped.Has(p) && claims.Holder(p) == state }
		for p := range state.Open {
			if holds(p) {
				all = append(all, Port{Port: p, Status: Opened})
			}
		}
		for p, reservation := range state.Reservations {
			if holds(p) {
				all = append(all, ReservedPort(p, reservation))
			}
		}
	}
	for i := range all {
		all[i].Cluster, all[i].Ingress = c.Cluster.Name, c.FullName()
	}
	SetAccess(in, all)
	Sort(all)
	return all
}

// MappedPort returns the row of a mapping, without where it is.
func MappedPort(in *ingress.Ingress, k ports.Key, claims ledger.Stack) Port {
	m, claim := in.Mappings[k], claims.ClaimOn(k)
	return Port{
		Port: k.Port, Protocol: k.Protocol, SNI: k.Host, Status: Mapped, Via: via(in), Target: m.Text,
		NodePort: in.Pins[ports.Key{Protocol: k.Protocol, Port: k.Port}].NodePort,
		Owner:    claim.Owner, ExpiresAt: claim.ExpiresAt,
		HandWritten: m.HandWritten, OwnRanges: m.Sources, Trusts: m.Trusts,
	}
}

// ReservedPort returns the row of a reservation.
func ReservedPort(p ports.Port, r ledger.Reservation) Port {
	return Port{Port: p, Status: Reserved, Owner: r.Owner, Key: r.Key, ExpiresAt: r.ExpiresAt}
}

// Sort orders ports by number, protocol and server name.
func Sort(all []Port) {
	slices.SortStableFunc(all, func(a, b Port) int {
		return cmp.Or(cmp.Compare(a.Port, b.Port), cmp.Compare(a.Protocol, b.Protocol), cmp.Compare(a.SNI, b.SNI))
	})
}

// HTTPPortsOf returns an ingress's own HTTP and HTTPS ports.
func (r *Inventory) HTTPPortsOf(c *ingress.Candidate) []Port {
	in, err := r.Ingress(c)
	if err != nil || in.Service.Type == ingress.TypeClusterIP && in.OnHost.At.IsZero() {
		return nil
	}
	at := cmp.Or(in.Service.At, in.Position)
	var all []Port
	for _, web := range in.Service.Web {
		all = append(all, Port{
			Port: web.Port, Protocol: ports.TCP, Status: HTTP, Via: ViaIngress, NodePort: web.NodePort,
			Cluster: c.Cluster.Name, Ingress: c.FullName(), File: at.File, Line: at.Line,
		})
	}
	return all
}

func via(in *ingress.Ingress) Via {
	if in.Can.OnRequest {
		return ViaService
	}
	return ViaIngress
}
