package live

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/labels"

	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

// listeners returns the ports that an ingress has open in the cluster.
func listeners(c reader, e Expected) (front ingress.Listeners, err error) {
	switch kind := e.In.Service.Type; {
	case e.Front.Owns == nil:
	case e.In.OnHost.What != "" && kind != ingress.TypeLoadBalancer && kind != ingress.TypeNodePort:
		front, err = podPorts(c, e)
	default:
		front, err = servicePorts(c, e.Front)
	}
	if e.Listeners == nil {
		return front, err
	}
	all, problem := e.Listeners(c, front)
	if all.Owner.Name == "" {
		problem = cmp.Or(problem, err)
	}
	return all, problem
}

// frontServices returns an ingress's Services, the main one first.
func frontServices(c reader, front ingress.Front) ([]ingress.LiveObject, error) {
	all, err := c.List(servicesIn(front.Namespace))
	var found []ingress.LiveObject
	for _, name := range front.Names {
		for _, o := range all {
			// Without a namespace, the name alone proves little.
			if o.Name == name && (front.Namespace != "" || front.Owns(o)) {
				found = append(found, o)
			}
		}
	}
	if found == nil {
		found = slices.DeleteFunc(slices.Clone(all), func(o ingress.LiveObject) bool { return !front.Owns(o) })
	}
	return found, err
}

func servicePorts(c reader, front ingress.Front) (ingress.Listeners, error) {
	services, err := frontServices(c, front)
	if len(services) == 0 {
		what := "Service of the ingress"
		if len(front.Names) > 0 && front.Namespace != "" {
			what = "Service " + front.Namespace + "/" + front.Names[0]
		}
		return ingress.Listeners{What: "the " + what}, err
	}
	l := ingress.Listeners{What: "the Service " + services[0].FullName(), Owner: services[0], Open: map[ports.Key]ingress.Opening{}}
	readiness, _ := endpoints(c, front.Namespace) // where they are hidden, the Service alone counts
	node := sync.OnceValue(func() string { return nodeAddress(c) })
	for _, o := range slices.Backward(services) {
		s, what, pods := ingress.Decode[service](o), "the Service "+o.FullName(), readiness(o.FullName())
		l.Services = append(l.Services, o.FullName())
		for _, p := range s.Spec.Ports {
			open := ingress.Opening{Verdict: ingress.OK.Because("%s has the port", what), Name: p.Name, Port: p.Port, NodePort: p.NodePort}
			switch balancers := s.Status.LoadBalancer.Ingress; {
			case len(balancers) > 0:
				open.Host = cmp.Or(balancers[0].IP, balancers[0].Hostname)
				for _, status := range balancers[0].Ports {
					if keyOf(status.Protocol, status.Port) == p.key() && status.Error != "" {
						open.Verdict = ingress.Failed.Because("the load balancer of %s refuses the port: %s", what, status.Error).WithHint("see `portctl lb`")
					}
				}
			case len(s.Spec.ExternalIPs) > 0:
				open.Host = s.Spec.ExternalIPs[0]
			case s.Spec.Type == ingress.TypeLoadBalancer:
				open.NeedsHost = true
			case s.Spec.Type == ingress.TypeNodePort:
				open.Host, open.Port = node(), p.NodePort
			default:
				open.Host = strings.TrimPrefix(s.Spec.ClusterIP, "None")
			}
			open.Served = pods.ready[p.Name] > 0
			if pods.sliced && pods.ready[p.Name] == 0 {
				open.Verdict = ingress.Waiting.Because("%s has the port, and no ready pod has it yet", what).
					WithHint("see how the rollout goes: `kubectl -n %s get pods`", o.Namespace)
			}
			l.Open[p.key()] = open
		}
	}
	return l, nil
}

type readyStatus struct{ Conditions []ingress.Condition }

func (s readyStatus) ready() bool {
	return slices.ContainsFunc(s.Conditions, func(c ingress.Condition) bool { return c.Type == "Ready" && c.True() })
}

// nodeAddress returns that of a ready node, a public one if there is any, or "".
func nodeAddress(c reader) string {
	nodes, _ := c.List(ingress.Query{Versions: "v1", Resource: "nodes"}) // the port can be live without it
	found := map[string]string{}
	for _, o := range nodes {
		status := ingress.Decode[struct {
			Status struct {
				readyStatus
				Addresses []struct{ Type, Address string }
			}
		}](o).Status
		for _, a := range status.Addresses {
			if status.ready() || len(status.Conditions) == 0 {
				found[a.Type] = cmp.Or(found[a.Type], a.Address)
			}
		}
	}
	return cmp.Or(found["ExternalIP"], found["InternalIP"])
}

// pod is a ready one of an ingress.
type pod struct {
	object ingress.LiveObject
	Spec   struct {
		HostNetwork bool
		Containers  []struct {
			Args  []string
			Ports []struct {
				Name, Protocol string
				HostPort       ports.Port
			}
		}
	}
	Status struct {
		readyStatus
		HostIP string
	}
}

// readyPods returns those that the ingress's Service selects, or else that bear its labels.
func readyPods(c reader, front ingress.Front) (found []pod, err error) {
	owns := front.Owns
	if services, _ := frontServices(c, front); len(services) > 0 { // the labels do where they are hidden
		if selector := ingress.Decode[service](services[0]).Spec.Selector; len(selector) > 0 {
			owns = func(o ingress.LiveObject) bool {
				return o.Namespace == services[0].Namespace && labels.SelectorFromSet(selector).Matches(labels.Set(o.Labels))
			}
		}
	}
	all, err := c.List(ingress.Query{Versions: "v1", Resource: "pods", Namespace: front.Namespace, Labels: "app.kubernetes.io/name"})
	for _, o := range all {
		if p := ingress.Decode[pod](o); owns(o) && p.Status.ready() {
			p.object = o
			found = append(found, p)
		}
	}
	return found, err
}

// podPorts reads an ingress that clients reach on its pods' nodes.
func podPorts(c reader, e Expected) (ingress.Listeners, error) {
	pods, err := readyPods(c, e.Front)
	l := ingress.Listeners{What: "a ready pod of the ingress", Open: map[ports.Key]ingress.Opening{}}
	for _, pod := range slices.Backward(pods) {
		o := pod.object
		l.What, l.Owner = "the pod "+o.FullName(), o
		open := func(k ports.Key, name, format string) {
			l.Open[k] = ingress.Opening{Verdict: ingress.OK.Because(format, l.What), Name: name, Host: pod.Status.HostIP, Port: k.Port, Served: true}
		}
		for k := range e.In.Mappings {
			if e.Front.Undeclared && pod.Spec.HostNetwork {
				open(k, "", "%s is on its node's network")
			}
		}
		for _, container := range pod.Spec.Containers {
			for _, p := range container.Ports {
				if p.HostPort != 0 {
					open(keyOf(p.Protocol, p.HostPort), p.Name, "%s has the port on its node")
				}
			}
		}
	}
	return l, err
}
