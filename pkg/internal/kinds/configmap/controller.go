package configmap

import (
	"cmp"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds/chart"
	"portctl/pkg/internal/kinds/nginxconf"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

const (
	hostNetwork = "hostNetwork"
	// program is the controller's command, and flagEnding is how both flags for its port maps end.
	program    = "/nginx-ingress-controller"
	flagEnding = "-services-configmap"
)

// controller is one that plain manifests install. Its nodes are nil where the repo does not hold them.
type controller struct {
	namespace             string
	pod, container, flags *yamledit.Node
	maps                  nginxconf.RawMaps
	services              []*service
	// unseen says that only their names suggest that it reads the maps.
	unseen bool
}

// findControllers parses only the workloads that mention the controller's command or its flags.
func findControllers(cluster *deploy.Cluster) []*controller {
	var found []*controller
	for _, kind := range []string{"Deployment", "DaemonSet"} {
		for _, o := range cluster.Objects(kind) {
			if !o.Mentions(program) && !o.Mentions(flagEnding) {
				continue
			}
			template := o.Doc().Get("spec", "template")
			for _, container := range template.Get("spec", "containers").Items() {
				// HAProxy's controller has the same flag.
				if !yamledit.Mentions(container, program) && (!yamledit.Mentions(container, flagEnding) || yamledit.Mentions(container, "haproxy")) {
					continue
				}
				c := &controller{namespace: o.Namespace, pod: template.Get("spec"), container: container}
				c.flags = readFlags(slices.Concat(container.Get("command").Items(), container.Get("args").Items()))
				if c.maps = nginxconf.FindRawMaps(cluster, c.flags, o.Namespace); len(c.maps) > 0 {
					c.services = servicesOf(cluster, o.Namespace, ingress.Strings(template.Get("metadata", "labels")))
				}
				found = append(found, c)
			}
		}
	}
	return found
}

// readFlags returns a map of the flags among some arguments.
func readFlags(args []*yamledit.Node) *yamledit.Node {
	var flags []yamledit.Entry
	for i, arg := range args {
		flag, ok := strings.CutPrefix(arg.Text(), "--")
		if !ok {
			continue
		}
		name, value, joined := strings.Cut(flag, "=")
		if !joined && i+1 < len(args) && !strings.HasPrefix(args[i+1].Text(), "-") {
			value = args[i+1].Text()
		}
		flags = append(flags, yamledit.Entry{Key: yamledit.DerivedScalar(arg, name, true), Value: yamledit.DerivedScalar(arg, value, true)})
	}
	if len(flags) == 0 {
		return nil
	}
	return yamledit.DerivedMap(args[0], flags)
}

// servicesOf returns the Services that select pods with the labels.
func servicesOf(cluster *deploy.Cluster, namespace string, labels map[string]string) []*service {
	return selectServices(cluster, namespace, func(o *manifest.Object) bool {
		mentioned := false
		for _, value := range labels {
			mentioned = mentioned || o.Mentions(value)
		}
		if !mentioned {
			return false
		}
		selector := o.Doc().Get("spec", "selector").Entries()
		return len(selector) > 0 && !slices.ContainsFunc(selector, func(e yamledit.Entry) bool { return labels[e.Key.Text()] != e.Value.Text() })
	})
}

// likelyServices returns those of a controller whose labels are not known.
func likelyServices(cluster *deploy.Cluster, namespace string) []*service {
	return selectServices(cluster, namespace, func(o *manifest.Object) bool {
		return slices.ContainsFunc([]string{"ingress-nginx", "nginx-ingress"}, func(name string) bool {
			return o.Mentions(name) && yamledit.Mentions(o.Doc().Get("spec", "selector"), name) && !strings.Contains(o.Name, "backend")
		})
	})
}

func selectServices(cluster *deploy.Cluster, namespace string, selects func(*manifest.Object) bool) []*service {
	var found []*service
	for _, o := range cluster.Objects("Service") {
		if o.Group == "" && o.InNamespace(namespace) && selects(o) {
			found = append(found, &service{id: o.ID, object: o, doc: o.Doc(), layers: o.Layers(), items: o.Doc().Get("spec", "ports").Items()})
		}
	}
	return found
}

func (c *controller) candidate(site *ingress.Site) *ingress.Candidate {
	candidate := newCandidate(site, c.maps)
	readOnly := candidate.Home().ReadOnly
	for _, s := range c.services {
		if s.object != nil {
			candidate.Services = append(candidate.Services, s.object)
		}
		for _, l := range s.layers {
			if layer := layerOf(s.id, l); c.serves(s) {
				layer.ReadOnly = readOnly
				candidate.Layers = append(candidate.Layers, layer)
			}
		}
	}
	candidate.Load = func(target ingress.Target) (*ingress.Ingress, error) { return c.load(site, target), nil }
	return candidate
}

// podPort returns the port of the pod that a Service's port leads to, or zero where that is not known.
func (c *controller) podPort(item *yamledit.Node) ports.Port {
	target := cmp.Or(item.Get("targetPort"), item.Get("port"))
	for _, declared := range c.container.Get("ports").Items() {
		if declared.Get("name").Text() == target.Text() {
			return chart.Port(declared.Get("containerPort"), 0)
		}
	}
	return chart.Port(target, 0)
}

// serves tells a Service for clients from those for the admission webhook and for metrics.
func (c *controller) serves(s *service) bool {
	return len(s.items) == 0 || slices.ContainsFunc(s.items, func(item *yamledit.Node) bool {
		names := item.Get("name").Text() + " " + item.Get("targetPort").Text()
		own := strings.Contains(names, "webhook") || strings.Contains(names, "metrics") || strings.Contains(names, "prometheus")
		return !own && c.podPort(item) != c.webhookPort() && c.podPort(item) != chart.Port(c.flags.Get("healthz-port"), 10254)
	})
}

// webhookPort returns the usual one where the flags are not known.
func (c *controller) webhookPort() ports.Port {
	address := c.flags.Get("validating-webhook").Text()
	if port, ok := ports.AsPort(address[strings.LastIndex(address, ":")+1:]); ok {
		return port
	}
	return 8443
}
