package rules

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// answer is yes or no, as far as the repo shows. min is "and", and max is "or".
type answer int

const (
	no answer = iota
	maybe
	yes
)

func answerOf(holds bool) answer {
	if holds {
		return yes
	}
	return no
}

// labels are those of a pod or a namespace. Unless they are complete, it may have others.
type labels struct {
	known    map[string]string
	complete bool
}

func (l labels) match(selector *yamledit.Node) answer {
	result := yes
	for _, e := range selector.Get("matchLabels").Entries() {
		result = min(result, l.have(e.Key.Text(), e.Value))
	}
	for _, e := range selector.Get("matchExpressions").Items() {
		has := l.have(e.Get("key").Text(), e.Get("values").Items()...)
		if operator := e.Get("operator").Text(); operator == "NotIn" || operator == "DoesNotExist" {
			has = yes - has
		}
		result = min(result, has)
	}
	return result
}

// have says whether a label has one of the values, or with none given, whether it is there.
func (l labels) have(name string, values ...*yamledit.Node) answer {
	value, known := l.known[name]
	isVariable := func(n *yamledit.Node) bool { return ports.IsTemplate(n.Text()) }
	if !known && !l.complete || ports.IsTemplate(value) || slices.ContainsFunc(values, isVariable) {
		return maybe
	}
	isValue := func(n *yamledit.Node) bool { return n.Text() == value }
	return answerOf(known && (len(values) == 0 || slices.ContainsFunc(values, isValue)))
}

// pods are one end of a connection. Clients outside the cluster have no namespace.
type pods struct {
	what, namespace string
	labels          labels
}

// hop is a connection, as the policies of one of its ends see it.
type hop struct {
	own, peer pods
	// direction is Ingress or Egress, and peerField names a rule's list of peers.
	direction, peerField string
	protocol             ports.Protocol
	port                 ingress.PodPort
	// inChart says that the pods come from a chart, which may have a policy that the repo does not show.
	inChart bool
}

// networkPolicies refuses new mappings whose packets a NetworkPolicy would drop.
func (c *checker) networkPolicies(d ingress.Delta) {
	cluster := c.In.Cluster
	if len(cluster.Objects("NetworkPolicy")) == 0 || len(d.Written()) == 0 {
		return
	}
	if !c.In.HasProxy() {
		c.policiesOfTargets(d.Written())
	}
	if c.In.Can.Pods == nil {
		return
	}
	carrier := c.In.Can.Pods(d)
	if carrier.Namespace == "" {
		return
	}
	proxy := pods{"the ingress's pods", carrier.Namespace, labels{known: carrier.Labels}}
	for _, k := range d.Written() {
		var hops []hop
		if !carrier.OwnPolicy {
			hops = append(hops, hop{proxy, pods{what: "outside"}, "Ingress", "from", k.Protocol, carrier.Ports[k], false})
		}
		if target := c.In.Mappings[k].Target; target.Service != "" {
			service := ingress.TargetService(cluster, target)
			backend, port := targetPods(cluster, service, target, k.Protocol)
			// A Service without a selector leads to addresses, and not to pods.
			if service == nil || len(backend.labels.known) > 0 {
				hops = append(hops, hop{backend, proxy, "Ingress", "from", k.Protocol, port, service == nil})
				if !carrier.OwnPolicy {
					hops = append(hops, hop{proxy, backend, "Egress", "to", k.Protocol, port, false})
				}
			}
		}
		for _, h := range hops {
			c.checkHop(k, h)
		}
	}
}

// policiesOfTargets checks the one hop of ports that go from a Service straight to the target's pods.
func (c *checker) policiesOfTargets(keys []ports.Key) {
	for _, k := range keys {
		target := c.In.Mappings[k].Target
		service := ingress.TargetService(c.In.Cluster, target)
		backend, port := targetPods(c.In.Cluster, service, target, k.Protocol)
		c.checkHop(k, hop{backend, pods{what: "outside"}, "Ingress", "from", k.Protocol, port, service == nil})
	}
}

// targetPods returns the pods behind a target, and their port. service is nil where the repo does not hold it.
func targetPods(
	cluster *deploy.Cluster, service *manifest.Object, target ports.Target, protocol ports.Protocol,
) (pods, ingress.PodPort) {
	backend := pods{what: "the pods of " + target.Namespace + "/" + target.Service, namespace: target.Namespace}
	var port ingress.PodPort
	if service == nil {
		return backend, port
	}
	spec := service.Doc().Get("spec")
	for i, p := range ingress.ServicePorts(service) {
		if p.Is(target.Port, protocol) {
			text := cmp.Or(spec.Get("ports").Items()[i].Get("targetPort").Text(), p.Port.String())
			if port.Number, _ = ports.AsPort(text); port.Number == 0 {
				port.Name = text
			}
		}
	}
	backend.labels.known = ingress.Strings(spec.Get("selector"))
	if len(backend.labels.known) == 0 {
		return backend, port
	}
	selector := yamledit.Nest(spec, []string{"matchLabels"}, spec.Get("selector"))
	for _, o := range cluster.In(target.Namespace) {
		if o.Kind != "Deployment" && o.Kind != "StatefulSet" && o.Kind != "DaemonSet" {
			continue
		}
		// The controllers of the other two add labels to their pods.
		own := labels{ingress.Strings(o.Doc().Get("spec", "template", "metadata", "labels")), o.Kind == "Deployment"}
		if own.match(selector) == yes {
			backend.labels = own
			break
		}
	}
	return backend, port
}

// checkHop reports pods that some policy isolates, where none admits the connection.
func (c *checker) checkHop(k ports.Key, h hop) {
	var isolating *manifest.Object
	fromPods := false
	for _, o := range c.In.Cluster.Objects("NetworkPolicy") {
		if o.Group != "networking.k8s.io" || !o.InNamespace(h.own.namespace) || !h.governedBy(o.Doc().Get("spec")) {
			continue
		}
		spec := o.Doc().Get("spec")
		selects := h.own.labels.match(spec.Get("podSelector"))
		if selects == yes {
			isolating = cmp.Or(isolating, o)
		}
		for _, rule := range spec.Get(strings.ToLower(h.direction)).Items() {
			if selects == no || !h.portMayMatch(rule) {
				continue
			}
			peers := rule.Get(h.peerField).Items()
			if len(peers) == 0 || slices.ContainsFunc(peers, func(n *yamledit.Node) bool { return c.mayBePeer(h, n) }) {
				return
			}
			// A load balancer may be made of pods, as k3s's is.
			fromPods = fromPods || h.peer.namespace == "" && yamledit.Mentions(rule, "namespaceSelector")
		}
	}
	if isolating == nil {
		return
	}
	severity, verb := Error, "would"
	if fromPods || h.inChart || hasOtherPolicies(c.In.Cluster, h.own.namespace) {
		severity, verb = Warning, "may"
	}
	port := "the port"
	if h.port.String() != "" {
		port = h.protocol.Upper() + " port " + h.port.String()
	}
	from, to := h.peer, h.own
	if h.direction == "Egress" {
		from, to = to, from
	}
	c.Add(NetworkPolicy, severity, isolating.Doc().Get("spec").Key().Position(), k.String()+h.direction+h.own.what,
		"the %s %s drop %s: no %s rule allows traffic from %s to %s on %s", isolating.ID, verb, k,
		strings.ToLower(h.direction), from.what, to.what, port).
		WithHint("allow it in that policy or another; if one outside this repo does, pass --allow %s", NetworkPolicy).
		Port = k.Port
}

// governedBy reports whether a policy is about the hop's direction.
func (h hop) governedBy(spec *yamledit.Node) bool {
	types := spec.Get("policyTypes").Items()
	if len(types) == 0 {
		return spec != nil && (h.direction == "Ingress" || len(spec.Get("egress").Items()) > 0)
	}
	return slices.ContainsFunc(types, func(n *yamledit.Node) bool { return n.Text() == h.direction })
}

func (h hop) portMayMatch(rule *yamledit.Node) bool {
	items := rule.Get("ports").Items()
	return len(items) == 0 || slices.ContainsFunc(items, func(item *yamledit.Node) bool {
		text := item.Get("port").Text()
		first, numeric := ports.AsPort(text)
		last, _ := ports.AsPort(item.Get("endPort").Text())
		switch {
		case cmp.Or(item.Get("protocol").Text(), "TCP") != h.protocol.Upper():
			return false
		case text == "" || ports.IsTemplate(text+item.Get("endPort").Text()):
			return true
		case numeric:
			return h.port.Number == 0 || first <= h.port.Number && h.port.Number <= max(first, last)
		}
		return h.port.Name == "" || h.port.Name == text
	})
}

// mayBePeer reports whether an item of a rule's peers may take in the other end. Git does not show addresses.
func (c *checker) mayBePeer(h hop, item *yamledit.Node) bool {
	if item.Get("ipBlock") != nil || h.peer.namespace == "" {
		return item.Get("ipBlock") != nil
	}
	inNamespace := answerOf(h.peer.namespace == h.own.namespace)
	if selector := item.Get("namespaceSelector"); selector.Kind() == yamledit.Map {
		// Deployers and operators label namespaces too.
		namespace := labels{known: map[string]string{}}
		if o := c.In.Cluster.Find("Namespace", "", h.peer.namespace); o != nil {
			namespace.known = ingress.Strings(o.Doc().Get("metadata", "labels"))
		}
		namespace.known["kubernetes.io/metadata.name"] = h.peer.namespace
		inNamespace = namespace.match(selector)
	}
	return min(inNamespace, h.peer.labels.match(item.Get("podSelector"))) != no
}

// hasOtherPolicies reports whether a network plugin's own policies, which are not read, may admit traffic.
func hasOtherPolicies(cluster *deploy.Cluster, namespace string) bool {
	global := []string{
		"CiliumClusterwideNetworkPolicy", "GlobalNetworkPolicy", "AdminNetworkPolicy", "ClusterNetworkPolicy",
	}
	if slices.ContainsFunc(global, func(kind string) bool { return len(cluster.Objects(kind)) > 0 }) {
		return true
	}
	local := slices.Concat(cluster.Objects("CiliumNetworkPolicy"), cluster.Objects("NetworkPolicy"))
	return slices.ContainsFunc(local, func(o *manifest.Object) bool {
		return o.Group != "networking.k8s.io" && o.InNamespace(namespace)
	})
}
