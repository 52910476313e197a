package live

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

type service struct {
	Spec struct {
		Type, ClusterIP, ExternalName string
		Selector                      map[string]string
		ExternalIPs                   []string
		HealthCheckNodePort           ports.Port
		Ports                         []servicePort
	}
	Status struct {
		LoadBalancer struct {
			Ingress []struct {
				IP, Hostname string
				Ports        []struct {
					Port            ports.Port
					Protocol, Error string
				}
			}
		}
	}
}

type servicePort struct {
	Name, Protocol string
	Port, NodePort ports.Port
}

func (p servicePort) key() ports.Key { return keyOf(p.Protocol, p.Port) }

func keyOf(protocol string, port ports.Port) ports.Key {
	return ports.Key{Protocol: ports.Protocol(strings.ToLower(cmp.Or(protocol, "TCP"))), Port: port}
}

func plain(k ports.Key) ports.Key { return ports.Key{Protocol: k.Protocol, Port: k.Port} }

func servicesIn(namespace string) ingress.Query {
	return ingress.Query{Versions: "v1", Resource: "services", Namespace: namespace}
}

// readiness counts a Service's ready endpoints by the name of their port.
type readiness struct {
	sliced bool
	ready  map[string]int
}

// endpoints returns the readiness of the Services of a namespace, or of all, by their full names.
func endpoints(c reader, namespace string) (func(service string) readiness, error) {
	found, err := c.List(ingress.Query{Group: "discovery.k8s.io", Versions: "v1", Resource: "endpointslices", Namespace: namespace})
	byService, counted := map[string][]ingress.LiveObject{}, map[string]readiness{}
	for _, o := range found {
		name := o.Namespace + "/" + o.Labels["kubernetes.io/service-name"]
		byService[name] = append(byService[name], o)
	}
	return func(service string) readiness {
		if _, known := counted[service]; !known {
			counted[service] = countReady(byService[service])
		}
		return counted[service]
	}, err
}

func countReady(objects []ingress.LiveObject) readiness {
	r := readiness{sliced: len(objects) > 0, ready: map[string]int{}}
	for _, o := range objects {
		slice := ingress.Decode[struct {
			Ports     []struct{ Name string }
			Endpoints []struct{ Conditions struct{ Ready *bool } }
		}](o)
		for _, e := range slice.Endpoints {
			for _, p := range slice.Ports {
				// The API counts an endpoint as ready unless it says otherwise.
				if e.Conditions.Ready == nil || *e.Conditions.Ready {
					r.ready[p.Name]++
				}
			}
		}
	}
	return r
}

// targets judges the Services that mappings go to. It reads one namespace where that will do.
type targets struct {
	c        reader
	scope    string
	services map[string]ingress.LiveObject
	decoded  map[string]service
	hidden   error

	readiness       func(service string) readiness
	endpointsHidden error
}

func readTargets(c reader, namespaces []string) *targets {
	t := &targets{c: c, services: map[string]ingress.LiveObject{}, decoded: map[string]service{}}
	switch namespaces = slices.Compact(slices.Sorted(slices.Values(namespaces))); len(namespaces) {
	case 0:
		return t
	case 1:
		t.scope = namespaces[0]
	}
	var found []ingress.LiveObject
	found, t.hidden = c.List(servicesIn(t.scope))
	for _, o := range found {
		t.services[o.FullName()] = o
	}
	t.readiness, t.endpointsHidden = endpoints(c, t.scope)
	return t
}

func (t *targets) judge(m ingress.Mapping, protocol ports.Protocol) ingress.Verdict {
	name := m.Target.Namespace + "/" + m.Target.Service
	o, found := t.services[name]
	switch {
	case !m.Known():
		return ingress.Unknown.Because("the repo does not tell its target")
	case t.hidden != nil:
		return hidden(t.hidden)
	case !found:
		return ingress.Waiting.Because("there is no Service %s", name).WithHint("deploy it, or map the port to another with --replace")
	}
	if _, known := t.decoded[name]; !known {
		t.decoded[name] = ingress.Decode[service](o)
	}
	spec := t.decoded[name].Spec
	if spec.Type == "ExternalName" {
		return ingress.Unknown.Because("the Service %s stands for %s, and has no endpoints to look at", name, spec.ExternalName)
	}
	var have []string
	for _, p := range spec.Ports {
		port := ingress.ServicePort{Key: p.key(), Name: p.Name}
		switch ready := t.readiness(name).ready[p.Name]; {
		case !port.Is(m.Target.Port, protocol):
			have = append(have, port.String())
		case t.endpointsHidden != nil:
			return ingress.Unknown.Because("the Service %s has the port, but %v", name, t.endpointsHidden).WithHint(roleHint)
		case ready == 0:
			return ingress.Waiting.Because("the Service %s has no ready endpoint for %s", name, port).
				WithHint("see whether its pods run and are ready: `kubectl -n %s describe service %s`", o.Namespace, o.Name)
		default:
			return ingress.OK.Because("the Service %s has a ready endpoint", name)
		}
	}
	return ingress.Failed.Because("the Service %s has no port %s %s; it has %s", name, protocol, m.Target.Port, cmp.Or(strings.Join(have, ", "), "none")).
		WithHint("add the port to the Service, or map to one that it has with --replace")
}

const roleHint = "give the user the role in docs/status.md"

func hidden(err error) ingress.Verdict { return ingress.Unknown.Because("%v", err).WithHint(roleHint) }

// nodePortHolders returns the Service that has each node port.
func nodePortHolders(c reader) (map[ports.Port]ingress.LiveObject, error) {
	found, err := c.List(servicesIn(""))
	holders := map[ports.Port]ingress.LiveObject{}
	for _, o := range found {
		spec := ingress.Decode[service](o).Spec
		holders[spec.HealthCheckNodePort] = o
		for _, p := range spec.Ports {
			holders[p.NodePort] = o
		}
	}
	delete(holders, 0)
	return holders, err
}
