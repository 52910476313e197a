package configmap

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/kinds/nginxconf"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/repofiles"
	"portctl/pkg/internal/yamledit"
)

// plain is the driver for a controller that plain manifests install.
type plain struct {
	*controller
	*portMaps
	// serving are the Services for clients, the main one first.
	serving []*service
	// opened has the Service that leads to each port of the pod.
	opened map[ports.Key]*service
	setup  nginxconf.Controller
	nodes  chart.Nodes
	// config is the written document of the controller's main ConfigMap that takes a setting, or nil.
	config *yamledit.Node
}

func (c *controller) load(site *ingress.Site, target ingress.Target) *ingress.Ingress {
	in := &ingress.Ingress{
		Object: target.Layer.Object, Position: target.Layer.Position, Cluster: site.Cluster, Sealed: site.Files.Sealed(target.Layer.File),
		Mappings: map[ports.Key]ingress.Mapping{}, Pins: map[ports.Key]ingress.Pin{}, Service: ingress.Service{Annotations: map[string]string{}},
	}
	p := &plain{controller: c, portMaps: readMaps(in, c.maps, target), opened: map[ports.Key]*service{}}
	in.Driver = p
	in.Can = ingress.Capabilities{
		Pinning: &ingress.Pinning{Setting: "the Service's spec.ports", TypeSetting: "the Service's spec.type"},
		Fixes:   p.Fixes(), Pods: p.pods, Observer: p.observer,
	}
	p.readSetup()
	p.readServices()
	if len(p.serving) > 0 && in.OnHost.What == "" {
		p.markClosed(p.isOpen)
	}
	p.nodes = chart.ReadNodes(site, in)
	if c.unseen {
		in.Caveats = unseenCaveat(in, first(c.maps).ID)
	}
	return in
}

func (p *plain) readSetup() {
	in := p.In
	p.setup.Flags = p.flags
	if config := nginxconf.FindConfigMap(in.Cluster, p.flags.Get("configmap").Text(), p.namespace); config != nil {
		p.setup.Config = config.Doc().Get("data")
		for _, l := range config.Layers() {
			if isObject(l) && !config.Templated && p.target.MayEdit(l.Root.Position().File) {
				p.config = l.Root
			}
		}
	}
	in.Can.TrustSetting, in.Can.NoTrustEdit = nginxconf.TrustSetting+" in the controller's ConfigMap", p.config == nil
	if flag := p.flags.Get("watch-namespace"); flag.Text() != "" {
		p.setup.Watch(chart.Spot("--watch-namespace", flag), flag.Text(), p.namespace)
	}
	p.setup.ReadPorts(in)
	if flag := p.flags.Get("validating-webhook"); flag != nil || p.container == nil && !p.unseen {
		in.Take(ports.Key{Protocol: ports.TCP, Port: p.webhookPort()}, "the admission webhook's port", flag.Position())
	}
	if n := p.pod.Get(hostNetwork); helm.IsTrue(n) {
		in.OnHost = chart.Spot(hostNetwork, n)
	}
}

func (p *plain) readServices() {
	p.serving = slices.DeleteFunc(slices.Clone(p.services), func(s *service) bool { return !p.serves(s) })
	rank := func(s *service) int {
		published := strings.HasSuffix(p.flags.Get("publish-service").Text(), "/"+s.id.Name)
		return slices.Index([]bool{s.serviceType() != ingress.TypeClusterIP && published, s.serviceType() != ingress.TypeClusterIP, true}, true)
	}
	slices.SortStableFunc(p.serving, func(a, b *service) int { return cmp.Compare(rank(a), rank(b)) })
	own := slices.Clone(p.In.Own)
	for i, s := range p.serving {
		if i == 0 {
			p.In.Service = nginxconf.ReadService(s.doc.Get("spec"), s.doc.Get("metadata", "annotations"), s.serviceType())
		}
		for _, item := range s.items {
			p.readPort(s, item, own)
		}
		p.holdNodePort(s.id.Name+"'s healthCheckNodePort", s.doc.Get("spec", "healthCheckNodePort"))
	}
	if len(p.serving) > 0 && p.serving[0].object == nil && len(p.In.Service.Web) == 0 {
		p.In.Service.Web = []ingress.WebPort{{Port: 80}, {Port: 443}}
	}
}

// readPort takes a Service's port for a mapping's, unless it leads to another number or to one of the controller's own.
func (p *plain) readPort(s *service, item *yamledit.Node, own []ingress.OwnPort) {
	in, k, nodePort := p.In, keyOf(item), item.Get("nodePort")
	if k.Port == 0 || !slices.Contains(ports.Protocols(), k.Protocol) {
		return
	}
	inPod := ports.Key{Protocol: k.Protocol, Port: p.podPort(item)}
	if inPod.Port == 0 && p.entry(k) != nil {
		inPod = k // a name that the remote pod declares
	}
	if inPod != k || slices.ContainsFunc(own, func(o ingress.OwnPort) bool { return o.Takes(k) }) {
		if p.entry(inPod) != nil {
			p.opened[inPod] = cmp.Or(p.opened[inPod], s)
		} else if s == p.serving[0] && k.Protocol == ports.TCP {
			in.Service.Web = append(in.Service.Web, ingress.WebPort{Port: k.Port, NodePort: chart.Port(nodePort, 0)})
		}
		in.Take(k, "a port of the "+s.id.String()+" that leads elsewhere", item.Position())
		p.holdNodePort(s.id.Name+"'s port "+k.String(), nodePort)
		return
	}
	if !in.Has(k) {
		in.Mappings[k] = ingress.Mapping{At: item.Position()}
	}
	if p.opened[k] != nil {
		p.holdNodePort(s.id.Name+"'s port "+k.String(), nodePort)
		return
	}
	if p.opened[k] = s; nodePort.Text() != "" {
		in.Pins[k] = ingress.Pin{NodePort: chart.Port(nodePort, 0), At: nodePort.Position()}
	}
}

func (p *plain) holdNodePort(what string, n *yamledit.Node) {
	if port := chart.Port(n, 0); port != 0 {
		p.In.NodePorts = append(p.In.NodePorts, ingress.NodePort{Port: port, What: what, At: n.Position()})
	}
}

func (p *plain) isOpen(k ports.Key) bool {
	return p.opened[k] != nil || slices.ContainsFunc(p.container.Get("ports").Items(), func(item *yamledit.Node) bool {
		return item.Get("hostPort") != nil && keyOf(item).Protocol == k.Protocol && chart.Port(item.Get("containerPort"), 0) == k.Port
	})
}

// serviceFor returns the Service that has the key, else one that has others of its protocol, else the main one. It may be nil.
func (p *plain) serviceFor(k ports.Key) *service {
	if p.opened[k] != nil || len(p.serving) == 0 {
		return p.opened[k]
	}
	return p.serving[max(0, slices.IndexFunc(p.serving, func(s *service) bool {
		return slices.ContainsFunc(s.items, func(item *yamledit.Node) bool {
			return keyOf(item).Protocol == k.Protocol && p.opened[keyOf(item)] != nil
		})
	}))]
}

func (p *plain) pods(d ingress.Delta) ingress.Pods {
	if p.In.OnHost.What != "" {
		return ingress.Pods{}
	}
	pods := ingress.Pods{Namespace: p.namespace, Ports: map[ports.Key]ingress.PodPort{}}
	if len(p.serving) > 0 {
		pods.Labels = ingress.Strings(p.serving[0].doc.Get("spec", "selector"))
	}
	for _, k := range d.Written() {
		pods.Ports[k] = ingress.PodPort{Number: k.Port, Name: portName(k)}
	}
	return pods
}

// Admit implements ingress.Driver.
func (p *plain) Admit(k ports.Key, _ ingress.Mapping) error {
	s := p.serviceFor(k)
	if err := p.admit(k); err != nil || s == nil || p.isOpen(k) {
		return err
	}
	if _, ok := s.layerFor(p.In, p.target); !ok {
		return fault.New(fault.Refused, "the %s, which would get %s, cannot be edited, or other clusters get it too", s.id, k).In(s.layers[0].Root.Position()).
			WithHint("give this cluster a patch of it, or name its file with --file to change all that get it")
	}
	for _, item := range s.items {
		switch name := item.Get("name").Text(); {
		case name == "" && s.object != nil:
			return fault.New(fault.Refused, "a port of the %s has no name, and Kubernetes requires names where there are several", s.id).In(item.Position()).
				WithHint("give that port a name")
		case name == portName(k):
			return fault.New(fault.Refused, "another port of the %s is called %s", s.id, name).In(item.Position()).WithHint("rename that port")
		}
	}
	return nil
}

// Write implements ingress.Driver.
func (p *plain) Write(after *ingress.Ingress, changes *repofiles.Changes) {
	d := ingress.Diff(p.In, after)
	if d.Trusted {
		changes.Of(p.config).Set(p.config, []string{"data", nginxconf.TrustSetting}, yamledit.String(after.Trusts.String()))
	}
	if p.write(after, d, changes); len(p.serving) == 0 {
		return
	}
	for _, name := range d.Annotated {
		p.serving[0].annotate(name, after.Service.Annotations[name], p.target, changes)
	}
	for _, k := range d.Removed {
		for _, s := range p.serving {
			for _, item := range s.written(k, p.target) {
				if inPod := p.podPort(s.item(k)); inPod == k.Port || inPod == 0 {
					removePort(item, changes)
				}
			}
		}
	}
	for _, k := range d.Written() {
		if l, ok := p.serviceFor(k).layerFor(p.In, p.target); ok && !p.isOpen(k) {
			addPort(l, k, after.Pins[k].NodePort, changes)
		}
	}
	for _, k := range slices.Concat(d.Pinned, d.Unpinned) {
		for _, item := range p.serviceFor(k).written(k, p.target) {
			if pin, pinned := after.Pins[k]; pinned && after.Has(k) {
				changes.Of(item).Set(item, []string{"nodePort"}, yamledit.Int(int(pin.NodePort)))
			} else if after.Has(k) {
				changes.Of(item).Delete(item, []string{"nodePort"})
			}
		}
	}
}
