// Package service is the kind that has no proxy: a LoadBalancer Service that portctl writes for the pods of one target.
// It comes with its first port and goes with its last.
package service

import (
	"cmp"
	"fmt"
	"maps"
	"strings"

	"portctl/pkg/internal/address"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/kinds/routes"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

const (
	kindName = "service"

	// targetAnnotation names the Service whose pods it serves, and marks it as portctl's.
	targetAnnotation = "portctl/target"
	// selectorAnnotation says that the selector was given, and need not follow the target's.
	selectorAnnotation = "portctl/selector"
)

// Kind returns the kind.
func Kind() ingress.Kind {
	return ingress.Kind{Name: kindName, Rules: []string{ruleStale}, Find: find}
}

func find(site *ingress.Site) []*ingress.Candidate {
	var all []*ingress.Candidate
	for _, o := range site.Cluster.Objects("Service") {
		if !isOurs(o) {
			continue
		}
		written := routes.Written(o)
		layer := ingress.Layer{Object: ingress.ObjectOf(manifest.IDOf(written)), Position: written.Position(), Defines: true}
		c := candidate(site, layer, func() *service { return &service{site: site, object: o, front: ingress.ReadAddress(o)} })
		c.Namespace, c.Name, c.Services = o.Namespace, o.Name, []*manifest.Object{o}
		all = append(all, c)
	}
	for _, name := range site.Addresses {
		all = append(all, Address(site, name))
	}
	return all
}

func isOurs(o *manifest.Object) bool {
	return o.Group == "" && !o.Templated && o.Mentions(targetAnnotation) &&
		o.Doc().Get("metadata", "annotations", targetAnnotation).Text() != "" &&
		o.Doc().Get("spec", "type").Text() == ingress.TypeLoadBalancer
}

func candidate(site *ingress.Site, layer ingress.Layer, driver func() *service) *ingress.Candidate {
	return &ingress.Candidate{
		Kind: kindName, Cluster: site.Cluster, Namespace: layer.Namespace, Name: layer.Name,
		Layers: []ingress.Layer{layer}, OnRequest: true,
		Load: func(ingress.Target) (*ingress.Ingress, error) { return driver().load(layer), nil },
	}
}

// service is one Service as one cluster gets it, and is its driver.
type service struct {
	site  *ingress.Site
	front address.Service
	// object is nil for one that is not written yet, and is to go to place.
	object *manifest.Object
	place  routes.Place

	in    *ingress.Ingress
	items map[ports.Key]*yamledit.Node
	nodes chart.Nodes
}

func newIngress(site *ingress.Site, layer ingress.Layer, s address.Service, driver ingress.Driver) *ingress.Ingress {
	return &ingress.Ingress{
		Object: layer.Object, Position: layer.Position, Cluster: site.Cluster, Driver: driver,
		Mappings: map[ports.Key]ingress.Mapping{}, Pins: map[ports.Key]ingress.Pin{},
		Can: ingress.Capabilities{OnRequest: true},
		Service: ingress.Service{
			Type: ingress.TypeLoadBalancer, Class: s.Class, At: s.At, Filter: s.Filter,
			Annotations: maps.Clone(s.Annotations), Labels: s.Labels, Selector: s.Selector,
			LoadBalancerIP: s.LoadBalancerIP, ExternalIPs: s.ExternalIPs, ExternalTrafficPolicy: s.ExternalTrafficPolicy,
		},
	}
}

func (s *service) load(layer ingress.Layer) *ingress.Ingress {
	s.in, s.items = newIngress(s.site, layer, s.front, s), map[ports.Key]*yamledit.Node{}
	s.in.Can.SourceRanges, s.in.Can.Observer, s.in.Can.Request = true, s.observer, s.request(layer)
	if !s.front.NoNodePorts {
		s.in.Can.Pinning = &ingress.Pinning{Setting: "spec.ports", TypeSetting: "spec.type"}
	}
	if s.object != nil {
		s.in.Sealed = s.site.Files.Sealed(layer.File)
		s.readPorts()
	}
	s.nodes = chart.ReadNodes(s.site, s.in)
	return s.in
}

// request returns what would make the Service again.
func (s *service) request(layer ingress.Layer) *ingress.ServiceRequest {
	request := &ingress.ServiceRequest{
		Target: s.targetOf(""), Annotations: s.front.Annotations, Name: layer.Name, IP: s.front.LoadBalancerIP,
		Sources: ports.ReadSources(s.front.SourceRanges...), Like: &s.front,
	}
	if s.hasOwnSelector() {
		request.Selector = s.writtenSelector()
	}
	return request
}

func (s *service) readPorts() {
	items := s.object.Doc().Get("spec", "ports").Items()
	for i, p := range ingress.ServicePorts(s.object) {
		if p.Port == 0 {
			continue
		}
		given, ours := givenPort(p.Name, p.Key)
		podPort := cmp.Or(items[i].Get("targetPort").Text(), p.Port.String())
		target := s.targetOf(cmp.Or(given, podPort))
		m := ingress.NewMapping(ports.Mapping{Target: target, Sources: s.in.Can.Request.Sources})
		m.At, m.HandWritten = p.At, !ours
		wanted, shown := s.podPort(p.Protocol, target)
		m.Partial = ours && (shown && wanted != podPort || !maps.Equal(s.front.Selector, s.wantedSelector()))
		s.in.Mappings[p.Key], s.items[p.Key] = m, items[i]
		if p.NodePort != 0 {
			s.in.Pins[p.Key] = ingress.Pin{NodePort: p.NodePort, At: p.At}
		}
	}
}

// portName keeps the target's port as it was given, which the pods' port does not tell.
func portName(k ports.Key, given string) string {
	name := fmt.Sprintf("%s-%d", k.Protocol, k.Port)
	if given != k.Port.String() {
		name += "-to-" + given
	}
	return name
}

// givenPort is the reverse of portName.
func givenPort(name string, k ports.Key) (given string, ok bool) {
	_, given, _ = strings.Cut(name, "-to-")
	if given = cmp.Or(given, k.Port.String()); name != portName(k, given) {
		return "", false
	}
	return given, true
}

func (s *service) targetOf(port string) ports.Target {
	return ports.Target{Namespace: s.front.Namespace, Service: s.front.Annotations[targetAnnotation], Port: port}
}

// target returns the target's Service, or nil where the repo does not show it.
func (s *service) target() *manifest.Object {
	return ingress.TargetService(s.site.Cluster, s.targetOf(""))
}

// podPort returns the port of the pods behind a target's. Where the repo does not show that, it is taken to be the same.
func (s *service) podPort(protocol ports.Protocol, t ports.Target) (port string, shown bool) {
	target := s.target()
	if target == nil {
		return t.Port, false
	}
	for _, item := range target.Doc().Get("spec", "ports").Items() {
		number := item.Get("port").Text()
		if cmp.Or(item.Get("protocol").Text(), "TCP") == protocol.Upper() && (t.Port == number || t.Port == item.Get("name").Text()) {
			return cmp.Or(item.Get("targetPort").Text(), number), true
		}
	}
	return t.Port, false
}

func selectorOf(service *manifest.Object) map[string]string {
	return ingress.Strings(service.Doc().Get("spec", "selector"))
}

func (s *service) hasOwnSelector() bool { return s.front.Annotations[selectorAnnotation] != "" }

func (s *service) writtenSelector() map[string]string {
	if s.object == nil {
		return s.front.Selector
	}
	return ingress.Strings(routes.Written(s.object).Get("spec", "selector"))
}

// wantedSelector returns the one that the Service should have in the cluster.
func (s *service) wantedSelector() map[string]string {
	target := s.target()
	if target == nil || len(selectorOf(target)) == 0 {
		return s.writtenSelector()
	}
	wanted := selectorOf(target)
	if s.hasOwnSelector() {
		// A kustomization may add labels to every selector. Those that the target gets too are on its pods.
		maps.DeleteFunc(wanted, func(name, value string) bool { return s.front.Selector[name] != value })
		maps.Copy(wanted, s.writtenSelector())
	}
	return wanted
}
