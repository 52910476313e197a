package inventory

import (
	"cmp"
	"slices"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

// withProxyRoutes gives the rows that lead to a proxy from plain manifests the targets of its routes.
func (r *Inventory) withProxyRoutes(cluster *deploy.Cluster, rows []Port) []Port {
	words := kinds.Proxies()
	for _, workload := range slices.Concat(cluster.Objects("Deployment"), cluster.Objects("DaemonSet")) {
		if !slices.ContainsFunc(words, workload.Mentions) {
			continue
		}
		template := workload.Doc().Get("spec", "template")
		for _, l := range kinds.Listens(cluster, workload.Namespace, template.Get("spec")) {
			fronts := append(r.servicePortsTo(cluster, workload, template, l.Key), workload.FullName()+":"+l.Port.String())
			var routed []Port
			for _, row := range rows {
				if row.Protocol == l.Protocol && row.Via != ViaIngress && slices.Contains(fronts, row.Target) {
					routed = append(routed, routedRows(row, workload, l.Routes)...)
				} else {
					routed = append(routed, row)
				}
			}
			rows = routed
		}
	}
	return rows
}

// routedRows returns a row for each route. The row itself stays unless a route takes all of its traffic.
func routedRows(row Port, proxy *manifest.Object, routes []ingress.ListenerRoute) []Port {
	var all []Port
	if !slices.ContainsFunc(routes, func(route ingress.ListenerRoute) bool { return route.Host == "" }) {
		all = append(all, row)
	}
	for _, route := range routes {
		row.Via, row.Ingress, row.SNI, row.Chart = ViaIngress, proxy.FullName(), route.Host, ""
		row.Target, row.File, row.Line = route.Target.String(), route.At.File, route.At.Line
		all = append(all, row)
	}
	return all
}

// servicePortsTo returns the outward Services' ports that lead to a port of a workload's pods, as a row's target names them.
func (r *Inventory) servicePortsTo(cluster *deploy.Cluster, workload *manifest.Object, template *yamledit.Node, k ports.Key) []string {
	names := []string{k.Port.String()}
	for _, container := range template.Get("spec", "containers").Items() {
		for _, item := range container.Get("ports").Items() {
			if item.Get("containerPort").Text() == k.Port.String() {
				names = append(names, item.Get("name").Text())
			}
		}
	}
	differs := func(e yamledit.Entry) bool {
		return template.Get("metadata", "labels", e.Key.Text()).Text() != e.Value.Text()
	}
	var all []string
	for _, service := range r.Services(cluster) {
		selector := service.Doc().Get("spec", "selector").Entries()
		if service.Namespace != workload.Namespace || len(selector) == 0 || slices.ContainsFunc(selector, differs) {
			continue
		}
		for _, item := range service.Doc().Get("spec", "ports").Items() {
			if number := item.Get("port").Text(); slices.Contains(names, cmp.Or(item.Get("targetPort").Text(), number)) {
				all = append(all, service.FullName()+":"+number)
			}
		}
	}
	return all
}
