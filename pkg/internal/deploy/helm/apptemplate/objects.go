package apptemplate

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/yamledit"
)

const gatewayGroup = "gateway.networking.k8s.io"

func (r *reader) object(it item, apiVersion, kind, name string) *fields {
	global := r.Values.Get("global")
	labels := r.selector(it.key).copyAll(global.Get("labels")).copyAll(it.value.Get("labels"))
	if kind == "Service" {
		labels.text("app.kubernetes.io/service", name)
	}
	annotations := mapAt(it.key).copyAll(global.Get("annotations")).copyAll(it.value.Get("annotations"))
	metadata := mapAt(it.key).text("name", name).put("labels", labels.node()).put("annotations", annotations.node())
	return mapAt(it.key).text("apiVersion", apiVersion).text("kind", kind).put("metadata", metadata.node())
}

func (r *reader) selector(origin *node) *fields {
	return mapAt(origin).text("app.kubernetes.io/name", r.appName).text("app.kubernetes.io/instance", r.Name)
}

func (r *reader) controllerLabel() string {
	if r.since("4.0.0") {
		return "app.kubernetes.io/controller"
	}
	return "app.kubernetes.io/component"
}

func (r *reader) workload(c item) *node {
	defaults, pod := r.Values.Get("defaultPodOptions"), c.value.Get("pod")
	var containers []*node
	for _, container := range enabled(c.value.Get("containers")) {
		name := cmp.Or(container.value.Get("nameOverride").Text(), container.id)
		containers = append(containers, mapAt(container.key).text("name", name).copy(container.value, "ports").node())
	}
	hostNetwork := pod.Get("hostNetwork")
	if hostNetwork.Kind() != yamledit.Scalar {
		hostNetwork = defaults.Get("hostNetwork")
	}
	podSpec := mapAt(c.key).put("containers", yamledit.DerivedList(c.key, containers))
	if isSet(hostNetwork) {
		podSpec.put("hostNetwork", yamledit.DerivedScalar(hostNetwork, "true", false))
	}
	selector := r.selector(c.key).text(r.controllerLabel(), c.id).node()
	labels := mapAt(c.key).copyAll(selector).copyAll(defaults.Get("labels")).copyAll(pod.Get("labels"))
	template := mapAt(c.key).put("metadata", mapAt(c.key).put("labels", labels.node()).node()).put("spec", podSpec.node())
	spec := mapAt(c.key).put("template", template.node())

	apiVersion, kind := "apps/v1", "Deployment"
	switch c.value.Get("type").Text() {
	case "daemonset":
		kind = "DaemonSet"
	case "statefulset":
		kind = "StatefulSet"
	case "job":
		apiVersion, kind = "batch/v1", "Job"
	case "cronjob":
		apiVersion, kind = "batch/v1", "CronJob"
		spec = mapAt(c.key).put("jobTemplate", mapAt(c.key).put("spec", spec.node()).node())
	}
	if apiVersion == "apps/v1" {
		spec.put("selector", mapAt(c.key).put("matchLabels", selector).node())
	}
	return r.object(c, apiVersion, kind, r.controllerName(c)).put("spec", spec.node()).node()
}

func (r *reader) service(s item) *node {
	spec := mapAt(s.key).text("type", "ClusterIP").
		copy(s.value, "type", "externalIPs", "externalTrafficPolicy", "ipFamilyPolicy", "ipFamilies")
	serviceType := cmp.Or(s.value.Get("type").Text(), "ClusterIP")
	switch serviceType {
	case "ClusterIP":
		spec.copy(s.value, "clusterIP")
	case "ExternalName":
		spec.copy(s.value, "externalName")
	case "LoadBalancer":
		spec.copy(s.value, "loadBalancerIP", "loadBalancerSourceRanges")
		if r.since("3.4.0") {
			spec.copy(s.value, "loadBalancerClass")
		}
	}
	var ports []*node
	for _, p := range enabled(s.value.Get("ports")) {
		number := p.value.Get("port")
		if !isSet(number) {
			continue
		}
		port := mapAt(number).text("name", p.id).put("port", bare(number)).text("protocol", "TCP").
			put("targetPort", bare(number)).put("targetPort", bare(p.value.Get("targetPort")))
		if protocol := p.value.Get("protocol"); !strings.HasPrefix(protocol.Text(), "HTTP") {
			port.put("protocol", protocol)
		}
		if serviceType == "NodePort" || r.since("3.3.0") {
			port.put("nodePort", bare(p.value.Get("nodePort")))
		}
		ports = append(ports, port.node())
	}
	controller := s.value.Get("controller").Text()
	if controller == "" && len(r.controllers) == 1 {
		controller = r.controllers[0].id
	}
	selector := r.selector(s.key).text(r.controllerLabel(), controller).copyAll(s.value.Get("extraSelectorLabels"))
	spec.put("ports", yamledit.DerivedList(s.key, ports)).put("selector", selector.node())
	doc := r.object(s, "v1", "Service", r.serviceName(s)).put("spec", spec.node()).node()
	if allocate := s.value.Get("allocateLoadBalancerNodePorts"); allocate != nil {
		doc = yamledit.With(doc, allocate, []string{"spec", "allocateLoadBalancerNodePorts"}, allocate)
	}
	return doc
}

// bare returns a scalar as it reads once a template has printed it without quotes.
func bare(n *node) *node {
	if n.IsString() && n.Text() != "" && strings.Trim(n.Text(), "0123456789") == "" {
		return yamledit.DerivedScalar(n, n.Text(), false)
	}
	return n
}

func (r *reader) route(route item, routes []item) *node {
	kind, version := cmp.Or(route.value.Get("kind").Text(), "HTTPRoute"), "v1alpha2"
	for _, better := range []string{"v1beta1", "v1"} {
		if r.Serves(gatewayGroup+"/"+better+"/"+kind) && (better != "v1" || r.since("2.1.0")) {
			version = better
		}
	}
	var parents, rules []*node
	for _, ref := range route.value.Get("parentRefs").Items() {
		parent := mapAt(ref).text("group", gatewayGroup).text("kind", "Gateway").
			copy(ref, "group", "kind", "name", "namespace", "sectionName")
		if r.since("4.0.0") {
			parent.copy(ref, "port")
		}
		parents = append(parents, parent.node())
	}
	written := route.value.Get("rules").Items()
	if len(written) == 0 && len(r.services) == 1 && r.since("4.1.0") {
		backends := yamledit.DerivedList(route.key, []*node{mapAt(route.key).node()})
		written = []*node{mapAt(route.key).put("backendRefs", backends).node()}
	}
	for _, rule := range written {
		var backends []*node
		for _, ref := range rule.Get("backendRefs").Items() {
			backends = append(backends, r.backend(ref))
		}
		rules = append(rules, mapAt(rule).put("backendRefs", yamledit.DerivedList(rule, backends)).node())
	}
	spec := mapAt(route.key).put("parentRefs", yamledit.DerivedList(route.key, parents)).
		put("rules", yamledit.DerivedList(route.key, rules))
	if kind != "TCPRoute" && kind != "UDPRoute" {
		spec.copy(route.value, "hostnames")
	}
	return r.object(route, gatewayGroup+"/"+version, kind, r.routeName(route, routes)).put("spec", spec.node()).node()
}

func (r *reader) backend(ref *node) *node {
	backend := mapAt(ref).text("kind", "Service").text("namespace", r.Namespace).
		copy(ref, "group", "kind", "name", "namespace")
	id, port := ref.Get("name").Text(), ref.Get("port")
	if r.since("4.0.0") {
		switch {
		case id != "":
			id = ""
		case ref.Get("identifier") == nil && len(r.services) == 1:
			id = r.services[0].id
		default:
			id = ref.Get("identifier").Text()
		}
	}
	if i := slices.IndexFunc(r.services, func(s item) bool { return s.id == id }); i >= 0 {
		ports := r.services[i].value.Get("ports")
		backend.text("name", r.serviceName(r.services[i]))
		if !isSet(port) || !r.since("3.7.3") {
			port = primary(enabled(ports)).value.Get("port")
		}
		port = cmp.Or(ports.Get(port.Text(), "port"), port)
	}
	doc := backend.put("port", bare(port)).node()
	if weight := ref.Get("weight"); isSet(weight) || weight.Kind() == yamledit.Scalar && r.since("3.1.0") {
		doc = yamledit.With(doc, weight, []string{"weight"}, weight)
	}
	return doc
}

func (r *reader) rawResource(resource item, all []item) *node {
	name := r.name(resource, all, false)
	if forced := resource.value.Get("forceRename").Text(); forced != "" {
		name = forced
	}
	if manifest := resource.value.Get("manifest"); manifest.Kind() == yamledit.Map {
		head := r.object(resource, "", "", name).node()
		return yamledit.With(yamledit.Overlay(head, manifest), resource.key, []string{"metadata", "name"}, head.Get("metadata", "name"))
	}
	head := r.object(resource, resource.value.Get("apiVersion").Text(), resource.value.Get("kind").Text(), name)
	return head.copyAll(resource.value.Get("spec")).node()
}
