package inventory

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/yamledit"
)

// operatorService describes a Service that an operator makes from one of its objects.
// Paths are keys below the object's spec, joined by dots, where * stands for each item of a list.
type operatorService struct {
	operator, group, kind string
	// settings leads to the Service's fields, such as type and loadBalancerIP. A field is looked for
	// there, also below spec and metadata, and then in each map on the way back up.
	settings string
	// override leads to fields that win over those.
	override string
	// name has {} for the object's name, and {field} for a field. Where that is missing, it is the object's name.
	name  string
	ports []operatorPort
}

// operatorPort is a TCP port that an operator adds to those that the settings list.
type operatorPort struct {
	// field is among the settings, or else a path. number holds where it is not set.
	field  string
	number int
	// name lets a listed port of that name take its place.
	name string
	// when and unless are paths to a switch, or PATH=ITEM for an item of a list.
	when, unless string
}

func operatorTable() []operatorService {
	const tls, noPlain = "tls.secretName", "tls.disableNonTLSListeners"
	const mqtt, stomp = "rabbitmq.additionalPlugins=rabbitmq_mqtt", "rabbitmq.additionalPlugins=rabbitmq_stomp"
	const stream = "rabbitmq.additionalPlugins=rabbitmq_stream"
	listener := []operatorPort{{field: "port"}}
	mariadb := []operatorPort{{field: "port", number: 3306}}
	admin := operatorPort{field: "admin.port", number: 8989}
	return []operatorService{
		{"strimzi", "kafka.strimzi.io", "Kafka", "kafka.listeners.*.configuration.bootstrap", "", "{}-kafka-{name}-bootstrap", listener},
		{"strimzi", "kafka.strimzi.io", "Kafka", "kafka.listeners.*.configuration.brokers.*", "", "{}-kafka-{name}-{broker}", listener},
		{"cloudnative-pg", "postgresql.cnpg.io", "Cluster", "managed.services.additional.*.serviceTemplate", "", "{name}",
			[]operatorPort{{number: 5432, name: "postgres"}}},
		{"cloudnative-pg", "postgresql.cnpg.io", "Pooler", "serviceTemplate", "", "{}", []operatorPort{{number: 5432, name: "pgbouncer"}}},
		{"istio", "install.istio.io", "IstioOperator", "components.ingressGateways.*.k8s.service", "", "{name}", nil},
		{"dragonfly-operator", "dragonflydb.io", "Dragonfly", "serviceSpec", "", "{name}",
			[]operatorPort{{number: 6379}, {field: "memcachedPort"}}},
		{"mariadb-operator", "k8s.mariadb.com", "MariaDB", "service", "", "{}", mariadb},
		{"mariadb-operator", "k8s.mariadb.com", "MariaDB", "primaryService", "", "{}-primary", mariadb},
		{"mariadb-operator", "k8s.mariadb.com", "MariaDB", "secondaryService", "", "{}-secondary", mariadb},
		{"mariadb-operator", "k8s.mariadb.com", "MaxScale", "kubernetesService", "", "{}",
			[]operatorPort{{field: "services.*.listener.port", number: 3306}, admin}},
		{"mariadb-operator", "k8s.mariadb.com", "MaxScale", "guiKubernetesService", "", "{}-gui", []operatorPort{admin}},
		{"rabbitmq-cluster-operator", "rabbitmq.com", "RabbitmqCluster", "service", "override.service", "{}", []operatorPort{
			{number: 5672, name: "amqp", unless: noPlain}, {number: 5671, name: "amqps", when: tls},
			{number: 15672, name: "management", unless: noPlain}, {number: 15671, name: "management-tls", when: tls},
			{number: 15692, name: "prometheus", unless: tls}, {number: 15691, name: "prometheus-tls", when: tls},
			{number: 1883, name: "mqtt", when: mqtt, unless: noPlain}, {number: 8883, name: "mqtts", when: mqtt + " " + tls},
			{number: 61613, name: "stomp", when: stomp, unless: noPlain}, {number: 61614, name: "stomps", when: stomp + " " + tls},
			{number: 5552, name: "stream", when: stream, unless: noPlain}, {number: 5551, name: "streams", when: stream + " " + tls},
		}},
	}
}

func knowsOperator(id manifest.ID) bool {
	return slices.ContainsFunc(operatorTable(), func(s operatorService) bool { return s.group == id.Group && s.kind == id.Kind })
}

// operatorServices returns the Services that operators make in a cluster. Their nodes lead to the operator's object.
func operatorServices(objectsWith func(kind string, words ...string) []*manifest.Object) []Service {
	var all []Service
	for _, s := range operatorTable() {
		for _, o := range objectsWith(s.kind, s.group) {
			if o.Group != s.group {
				continue
			}
			spec := o.Doc().Get("spec")
			for _, settings := range follow(spec, s.settings) {
				if s.override != "" {
					settings = append(follow(spec, s.override)[0], settings...)
				}
				if settings.get("type") != nil && settings.get("enabled").Text() != "false" {
					all = append(all, Service{s.build(o, settings), s.operator})
				}
			}
		}
	}
	return all
}

// trail is the nodes that a path passes, the last one first. One that is missing is nil.
type trail []*yamledit.Node

// follow returns a trail for each item that the path's stars stand for.
func follow(n *yamledit.Node, path string) []trail {
	if path == "" {
		return []trail{nil}
	}
	key, rest, _ := strings.Cut(path, ".")
	next := []*yamledit.Node{n.Get(key)}
	if key == "*" {
		next = n.Items()
	}
	var all []trail
	for _, child := range next {
		for _, t := range follow(child, rest) {
			all = append(all, append(t, child))
		}
	}
	return all
}

func (t trail) get(field string) *yamledit.Node {
	for _, n := range t {
		if found := cmp.Or(n.Get(field), n.Get("spec", field), n.Get("metadata", field)); found != nil {
			return found
		}
	}
	return nil
}

func (s operatorService) build(owner *manifest.Object, settings trail) *manifest.Object {
	origin := settings.get("type")
	text := func(value string) *yamledit.Node { return yamledit.DerivedScalar(origin, value, true) }
	doc := yamledit.DerivedMap(origin, nil)
	set := func(value *yamledit.Node, keys ...string) {
		if value != nil {
			doc = yamledit.With(doc, origin, keys, value)
		}
	}
	set(text("v1"), "apiVersion")
	set(text("Service"), "kind")
	set(text(s.nameFor(owner, settings)), "metadata", "name")
	set(text(owner.Namespace), "metadata", "namespace")
	set(settings.get("annotations"), "metadata", "annotations")
	for _, kind := range []string{ingress.TypeLoadBalancer, ingress.TypeNodePort} {
		if strings.EqualFold(origin.Text(), kind) {
			set(text(kind), "spec", "type")
		}
	}
	for _, field := range []string{"loadBalancerIP", "loadBalancerClass", "loadBalancerSourceRanges", "externalIPs", "externalTrafficPolicy"} {
		set(settings.get(field), "spec", field)
	}
	set(yamledit.DerivedList(origin, s.portsFor(owner.Doc().Get("spec"), settings)), "spec", "ports")
	return manifest.New(doc, origin)
}

func (s operatorService) nameFor(owner *manifest.Object, settings trail) string {
	name := strings.ReplaceAll(s.name, "{}", owner.Name)
	for _, field := range []string{"name", "broker"} {
		name = strings.ReplaceAll(name, "{"+field+"}", cmp.Or(settings.get(field).Text(), owner.Name))
	}
	return name
}

func (s operatorService) portsFor(spec *yamledit.Node, settings trail) []*yamledit.Node {
	listed := slices.Concat(settings.get("ports").Items(), spec.Get("servicePorts").Items())
	var own []*yamledit.Node
	for _, p := range s.ports {
		if p.when != "" && !allHold(spec, p.when) || p.unless != "" && allHold(spec, p.unless) {
			continue
		}
		for _, number := range p.numbers(spec, settings) {
			if !slices.ContainsFunc(slices.Concat(listed, own), func(item *yamledit.Node) bool {
				return item.Get("port").Text() == number.Text() || p.name != "" && item.Get("name").Text() == p.name
			}) {
				own = append(own, yamledit.Nest(number, []string{"port"}, number))
			}
		}
	}
	if nodePort := settings.get("nodePort"); nodePort != nil && len(own) > 0 {
		own[0] = yamledit.With(own[0], own[0], []string{"nodePort"}, nodePort)
	}
	return append(own, listed...)
}

func (p operatorPort) numbers(spec *yamledit.Node, settings trail) []*yamledit.Node {
	if n := settings.get(p.field); n != nil {
		return []*yamledit.Node{n}
	}
	var all []*yamledit.Node
	for _, t := range follow(spec, p.field) {
		if len(t) > 0 && t[0] != nil {
			all = append(all, t[0])
		}
	}
	if len(all) == 0 && p.number != 0 {
		all = append(all, yamledit.DerivedScalar(settings.get("type"), strconv.Itoa(p.number), false))
	}
	return all
}

// allHold reports whether each of the conditions, which blanks separate, holds.
func allHold(spec *yamledit.Node, conditions string) bool {
	for condition := range strings.FieldsSeq(conditions) {
		path, item, _ := strings.Cut(condition, "=")
		n := spec.Get(strings.Split(path, ".")...)
		isOn := n.Text() != "" && n.Text() != "false"
		if !isOn && !slices.ContainsFunc(n.Items(), func(n *yamledit.Node) bool { return n.Text() == item }) {
			return false
		}
	}
	return true
}
