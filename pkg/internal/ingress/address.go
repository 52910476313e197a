package ingress

import (
	"cmp"

	"portctl/pkg/internal/address"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// ReadAddress returns what decides the address of a Service that is a manifest.
func ReadAddress(o *manifest.Object) address.Service {
	metadata, spec := o.Doc().Get("metadata"), o.Doc().Get("spec")
	s := address.Service{
		What: o.String(), ID: o.FullName(), Namespace: o.Namespace, At: metadata.Position(),
		Annotations: Strings(metadata.Get("annotations")), Labels: Strings(metadata.Get("labels")),
		Type: spec.Get("type").Text(), Class: spec.Get("loadBalancerClass").Text(),
		LoadBalancerIP: spec.Get("loadBalancerIP").Text(), ExternalIPs: Texts(spec.Get("externalIPs")),
		ExternalTrafficPolicy: spec.Get("externalTrafficPolicy").Text(), Filter: ReadFilter(spec.Get),
	}
	if selector := spec.Get("selector"); selector != nil {
		s.Selector = Strings(selector)
	}
	for _, p := range ServicePorts(o) {
		if p.Port != 0 {
			s.Ports = append(s.Ports, address.Port{Key: p.Key, At: p.At})
		}
	}
	return s
}

// Texts returns a list of scalars.
func Texts(list *yamledit.Node) []string {
	var all []string
	for _, item := range list.Items() {
		all = append(all, item.Text())
	}
	return all
}

// Fronts returns the Services that carry one protocol to the ingress, without their ports. The main one is first.
func (in *Ingress) Fronts(protocol ports.Protocol) []address.Service {
	services := []Service{in.Service}
	if protocol == ports.UDP && in.Service.UDPAnnotations != nil {
		services[0].Annotations = in.Service.UDPAnnotations
	}
	if internal := in.Service.Internal; internal != nil {
		services = append(services, internal.Service)
	}
	var all []address.Service
	for _, s := range services {
		all = append(all, address.Service{
			What: in.Object.String(), ID: in.Service.ID, Namespace: in.Service.Namespace, At: cmp.Or(s.At, in.Position),
			Type: s.Type, Class: s.Class, Annotations: s.Annotations, Labels: s.Labels, Selector: s.Selector,
			LoadBalancerIP: s.LoadBalancerIP, ExternalIPs: s.ExternalIPs, ExternalTrafficPolicy: s.ExternalTrafficPolicy,
			Provider: s.Provider, Filter: s.Filter,
		})
	}
	return all
}

// Address returns that of the ingress's main Service.
func (in *Ingress) Address() address.Address { return in.Addresses().Of(in.Fronts(ports.TCP)[0]) }

// Reach returns the addresses of some of the ingress's Services, and the widest of their scopes.
func (in *Ingress) Reach(fronts []address.Service) (address.IPs, address.Scope) {
	var ips []string
	var scopes []address.Scope
	for _, s := range fronts {
		a := in.Addresses().Of(s)
		ips, scopes = append(ips, a.IPs.List()...), append(scopes, a.Scope)
	}
	return address.JoinIPs(ips), address.Widest(scopes...)
}

// Taken is a port that another Service has on an address of the ingress.
type Taken struct {
	address.Port
	By *address.Neighbour
}

// Taken returns the ports that others have on the addresses of the ingress.
func (in *Ingress) Taken() []Taken {
	var all []Taken
	for _, protocol := range ports.Protocols() {
		for _, s := range in.Fronts(protocol) {
			for _, neighbour := range in.Addresses().Neighbours(s) {
				for _, p := range neighbour.Ports {
					if p.Protocol == protocol {
						all = append(all, Taken{p, &neighbour})
					}
				}
			}
		}
	}
	return all
}
