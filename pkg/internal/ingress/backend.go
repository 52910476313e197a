package ingress

import (
	"cmp"
	"fmt"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ports"
)

// ServicePort is a port of a Service manifest.
type ServicePort struct {
	// Key has no port where that is a variable whose value is not known.
	ports.Key
	Name     string
	NodePort ports.Port
	At       fault.Position
}

func (p ServicePort) String() string {
	if p.Name == "" {
		return p.Key.String()
	}
	return fmt.Sprintf("%s (%s)", p.Key, p.Name)
}

// Is reports whether a target's port, which is a number or a name, means this one.
func (p ServicePort) Is(port string, protocol ports.Protocol) bool {
	return p.Protocol == protocol && (port == p.Name || port == p.Port.String())
}

// ServicePorts returns the ports of a Service.
func ServicePorts(service *manifest.Object) []ServicePort {
	var all []ServicePort
	for _, n := range service.Doc().Get("spec", "ports").Items() {
		p := ServicePort{Name: n.Get("name").Text(), At: n.Position()}
		p.Protocol = ports.Protocol(strings.ToLower(cmp.Or(n.Get("protocol").Text(), "TCP")))
		p.Port, _ = ports.AsPort(n.Get("port").Text())
		p.NodePort, _ = ports.AsPort(n.Get("nodePort").Text())
		all = append(all, p)
	}
	return all
}

// TargetService returns the Service that a target names, or nil where the repo does not hold it.
func TargetService(cluster *deploy.Cluster, t ports.Target) *manifest.Object {
	if service := cluster.Find("Service", t.Namespace, t.Service); service != nil && service.Group == "" {
		return service
	}
	return nil
}

// Resolve returns the target as the ingress can take it: with a number for a named port, where
// the kind needs one and the repo holds the Service.
func (in *Ingress) Resolve(t ports.Target, protocol ports.Protocol) ports.Target {
	if !in.Can.NumericTargets {
		return t
	}
	if service := TargetService(in.Cluster, t); service != nil {
		for _, p := range ServicePorts(service) {
			if p.Is(t.Port, protocol) && p.Port != 0 {
				t.Port = p.Port.String()
			}
		}
	}
	return t
}

// ExternalName returns where the target's Service is made one of that type, or zero.
func ExternalName(cluster *deploy.Cluster, t ports.Target) fault.Position {
	if service := TargetService(cluster, t); service != nil {
		if n := service.Doc().Get("spec", "type"); n.Text() == "ExternalName" {
			return n.Position()
		}
	}
	return fault.Position{}
}
