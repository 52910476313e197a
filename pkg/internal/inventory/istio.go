package inventory

import (
	"path"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

const istioGroup = "networking.istio.io"

// withMeshRoutes gives the rows of a cluster's Services the targets that Istio's own Gateways route them to.
// Such a Gateway opens nothing itself, so a server counts only if its Service has the port, or is not in the repo.
func (r *Inventory) withMeshRoutes(cluster *deploy.Cluster, rows []Port) []Port {
	var routed []Port
	replaced := map[string]bool{}
	for _, gateway := range cluster.Objects("Gateway") {
		if gateway.Group != istioGroup {
			continue
		}
		service := r.serviceOfMesh(cluster, gateway)
		for _, server := range gateway.Doc().Get("spec", "servers").Items() {
			number, _ := ports.AsPort(server.Get("port", "number").Text())
			front := Port{Port: number, Protocol: ports.TCP}
			if service != nil {
				target := service.FullName() + ":" + number.String()
				i := slices.IndexFunc(rows, func(p Port) bool { return p.Target == target && p.Protocol == ports.TCP })
				if i < 0 {
					continue
				}
				front = rows[i]
			}
			for _, p := range meshRoutes(cluster, gateway, server, front) {
				replaced[front.Target] = true
				if number != 0 && !slices.Contains(routed, p) {
					routed = append(routed, p)
				}
			}
		}
	}
	rows = slices.DeleteFunc(rows, func(p Port) bool { return replaced[p.Target] && p.Protocol == ports.TCP })
	return append(rows, routed...)
}

// serviceOfMesh returns the Service of the pods that a Gateway selects, or nil.
func (r *Inventory) serviceOfMesh(cluster *deploy.Cluster, gateway *manifest.Object) *manifest.Object {
	wanted := gateway.Doc().Get("spec", "selector").Entries()
	for _, service := range r.Services(cluster) {
		differs := func(e yamledit.Entry) bool {
			return service.Doc().Get("spec", "selector", e.Key.Text()).Text() != e.Value.Text()
		}
		if len(wanted) > 0 && !slices.ContainsFunc(wanted, differs) {
			return service.Object
		}
	}
	return nil
}

// meshRoutes returns front with each target of a server: that of the first TCP rule that fits, and one for each server name.
func meshRoutes(cluster *deploy.Cluster, gateway *manifest.Object, server *yamledit.Node, front Port) []Port {
	var all []Port
	taken := map[string]bool{}
	for _, route := range cluster.Objects("VirtualService") {
		spec := route.Doc().Get("spec")
		if route.Group != istioGroup || !bindsTo(route, gateway) || !hostsOverlap(spec.Get("hosts"), server.Get("hosts")) {
			continue
		}
		for _, rule := range slices.Concat(spec.Get("tcp").Items(), spec.Get("tls").Items()) {
			for _, name := range namesMatched(rule, front.Port) {
				if taken[name] {
					continue
				}
				taken[name] = true
				for _, item := range rule.Get("route").Items() {
					p, at := front, item.Position()
					p.Via, p.Ingress, p.SNI, p.Chart = ViaIngress, gateway.FullName(), name, ""
					p.Target, p.File, p.Line = meshTarget(item.Get("destination"), route.Namespace), at.File, at.Line
					all = append(all, p)
				}
			}
		}
	}
	return all
}

func bindsTo(route, gateway *manifest.Object) bool {
	return slices.ContainsFunc(route.Doc().Get("spec", "gateways").Items(), func(n *yamledit.Node) bool {
		return n.Text() == gateway.FullName() || n.Text() == gateway.Name && route.InNamespace(gateway.Namespace)
	})
}

func hostsOverlap(route, server *yamledit.Node) bool {
	covers := func(pattern, host string) bool {
		suffix, wild := strings.CutPrefix(pattern, "*")
		return pattern == host || wild && strings.HasSuffix(host, suffix)
	}
	for _, a := range route.Items() {
		for _, b := range server.Items() {
			host := path.Base(b.Text()) // a server's host may start with a namespace
			if covers(a.Text(), host) || covers(host, a.Text()) {
				return true
			}
		}
	}
	return false
}

// namesMatched returns the server names that a rule takes on a port, where "" stands for all traffic.
func namesMatched(rule *yamledit.Node, port ports.Port) []string {
	matches := rule.Get("match").Items()
	if len(matches) == 0 {
		return []string{""}
	}
	var names []string
	for _, match := range matches {
		if number := match.Get("port").Text(); number != "" && number != port.String() {
			continue
		}
		if match.Get("sniHosts") == nil {
			names = append(names, "")
		}
		for _, name := range match.Get("sniHosts").Items() {
			names = append(names, name.Text())
		}
	}
	return names
}

func meshTarget(destination *yamledit.Node, namespace string) string {
	target := destination.Get("host").Text()
	switch labels := strings.Split(target, "."); {
	case len(labels) == 1:
		target = manifest.ID{Namespace: namespace, Name: target}.FullName()
	case len(labels) > 2 && labels[2] == "svc":
		target = labels[1] + "/" + labels[0]
	}
	return strings.TrimSuffix(target+":"+destination.Get("port", "number").Text(), ":")
}
