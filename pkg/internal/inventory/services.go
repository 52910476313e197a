package inventory

import (
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/address"
	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// Service is one that clients outside the cluster can reach, and that is no ingress's.
type Service struct {
	*manifest.Object
	// Maker is the chart or operator that makes it, or empty.
	Maker string
}

// Services returns those of a cluster. Callers must not change the slice.
func (r *Inventory) Services(cluster *deploy.Cluster) []Service { return r.servicesWith(cluster, nil) }

// servicesWith may leave out those that charts make which have none of the words, if there are any.
func (r *Inventory) servicesWith(cluster *deploy.Cluster, words []string) []Service {
	if known, ok := r.services[cluster]; ok {
		return known
	}
	objects := func(kind string, usual ...string) []*manifest.Object {
		if words != nil {
			return cluster.ObjectsWith(kind, words...)
		}
		return cluster.ObjectsWith(kind, usual...)
	}
	all := operatorServices(objects)
	for _, o := range objects("Service", outwardWords()...) {
		if mayBeOutward(o) && !r.belongsToIngress(o) {
			all = append(all, Service{Object: o, Maker: o.Chart})
		}
	}
	all = slices.DeleteFunc(all, func(s Service) bool { return !isOutward(s.Doc()) })
	if words == nil {
		r.services[cluster] = all
	}
	return all
}

func (r *Inventory) belongsToIngress(service *manifest.Object) bool {
	return slices.ContainsFunc(r.found, func(c *ingress.Candidate) bool { return slices.Contains(c.Services, service) })
}

func outwardWords() []string {
	return []string{ingress.TypeLoadBalancer, ingress.TypeNodePort, "externalIPs", address.TailscaleExpose}
}

// mayBeOutward spares parsing most Services.
func mayBeOutward(o *manifest.Object) bool {
	return o.Group == "" && (slices.ContainsFunc(outwardWords(), o.Mentions) || o.Mentions("${"))
}

func isOutward(service *yamledit.Node) bool {
	switch service.Get("spec", "type").Text() {
	case ingress.TypeLoadBalancer, ingress.TypeNodePort:
		return true
	}
	return len(service.Get("spec", "externalIPs").Items()) > 0 ||
		service.Get("metadata", "annotations", address.TailscaleExpose).Text() == "true"
}

func (r *Inventory) servicePorts(cluster *deploy.Cluster) []Port {
	var all []Port
	for _, service := range r.Services(cluster) {
		front := ingress.ReadAddress(service.Object)
		at := r.Addresses(cluster).Of(front)
		admitted, _ := r.Addresses(cluster).Admits(front)
		for _, p := range ingress.ServicePorts(service.Object) {
			if p.Port != 0 {
				all = append(all, servicePort(service, at, admitted, p))
			}
		}
	}
	return all
}

func servicePort(service Service, at address.Address, admitted ports.Sources, p ingress.ServicePort) Port {
	return Port{
		Port: p.Port, Protocol: p.Protocol, Via: ViaService, NodePort: p.NodePort, Chart: service.Maker,
		Target: service.FullName() + ":" + p.Port.String(),
		File:   p.At.File, Line: p.At.Line, IPs: at.IPs, Scope: at.Scope, SourceRanges: admitted.Shown(),
	}
}

// unreadServices returns the Services whose type or port is a variable that the repo gives no value.
func (r *Inventory) unreadServices(cluster *deploy.Cluster) []manifest.Unread {
	var all []manifest.Unread
	for _, o := range cluster.Objects("Service") {
		if !mayBeOutward(o) {
			continue
		}
		if kind := o.Doc().Get("spec", "type"); strings.Contains(kind.Text(), "${") {
			all = append(all, unknownValue(kind.Position(), "the type", o.ID))
		}
	}
	for _, service := range r.Services(cluster) {
		for _, p := range ingress.ServicePorts(service.Object) {
			if p.Port == 0 {
				all = append(all, unknownValue(p.At, "a port", service.ID))
			}
		}
	}
	return all
}

func unknownValue(at fault.Position, what string, of fmt.Stringer) manifest.Unread {
	return manifest.UnreadAt(at, "%s of %s is a variable or no valid value; write it out, or set the variable in the repo", what, of)
}
