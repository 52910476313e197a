package chart

import (
	"fmt"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/helm"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/ports"
)

// nodeDaemonPort is the rule that every kind has for the ports of any cluster's nodes.
const nodeDaemonPort = "node-daemon-port"

// Distribution is a Kubernetes distribution whose nodes have ports of their own.
type Distribution string

// The distributions. The zero value is any other, or one that the repo does not show.
const (
	K3s  Distribution = "k3s"
	RKE2 Distribution = "RKE2"
)

// DistributionOf tells k3s and RKE2 by their Helm objects, their manifests folder or their upgrade plans.
func DistributionOf(site *ingress.Site) Distribution {
	return ingress.Remember(site, "distribution", func() Distribution { return distributionOf(site) })
}

func distributionOf(site *ingress.Site) Distribution {
	cluster := site.Cluster
	upgrades := func(image string) bool {
		return slices.ContainsFunc(cluster.Objects("Plan"), func(o *manifest.Object) bool { return o.Group == "upgrade.cattle.io" && o.Mentions(image) })
	}
	either := cluster.Deployer == deploy.K3s
	switch {
	case upgrades("rke2-upgrade"), either && strings.Contains(cluster.Root, "rke2"),
		slices.ContainsFunc(site.Releases, func(r helm.Release) bool { return strings.Contains(r.Chart.Name, "rke2-") }):
		return RKE2
	case upgrades("k3s-upgrade"), either,
		slices.ContainsFunc(site.Releases, func(r helm.Release) bool { return r.ID.Group == "helm.cattle.io" }):
		return K3s
	}
	return ""
}

// Nodes is what a distribution's nodes do to the ports of one ingress.
type Nodes struct {
	daemons []ports.Daemon
	// serviceLB says that k3s's load balancer may take the Service's ports as host ports.
	serviceLB bool
}

// ReadNodes keeps an ingress off the ports of its nodes. Call it once its mappings, Service and OnHost are read.
func ReadNodes(site *ingress.Site, in *ingress.Ingress) Nodes {
	var n Nodes
	distribution := DistributionOf(site)
	switch distribution {
	case K3s:
		n.daemons = ports.K3sDaemons()
		n.serviceLB = in.Service.Type == ingress.TypeLoadBalancer && !hasOtherBalancer(site, in.Service)
	case RKE2:
		n.daemons = ports.RKE2Daemons()
	}
	for _, d := range n.daemons {
		switch {
		case d.Optional:
		case in.OnHost.What != "":
			in.Take(d.Key, fmt.Sprintf("the port of %s on the nodes, where %s would bind it", d.Name, in.OnHost.What), in.OnHost.At)
		case n.serviceLB:
			in.Avoid = append(in.Avoid, d.Port)
		}
	}
	return n
}

// hasOtherBalancer reports a sign that ServiceLB is switched off, or leaves the Service alone.
func hasOtherBalancer(site *ingress.Site, service ingress.Service) bool {
	names := func(text string) bool {
		return slices.ContainsFunc([]string{"metallb", "kube-vip", "cilium.io", "load-balancer", "loadbalancer"}, func(word string) bool { return strings.Contains(text, word) })
	}
	for annotation := range service.Annotations {
		if names(annotation) {
			return true
		}
	}
	return service.Class != "" || len(site.Cluster.Objects("IPAddressPool"))+len(site.Cluster.Objects("CiliumLoadBalancerIPPool")) > 0 ||
		slices.ContainsFunc(site.Releases, func(r helm.Release) bool { return names(r.Chart.Name) })
}

// Check warns of mappings that may capture the nodes' own traffic. It refuses none, as git does not show how the nodes were started.
func (n Nodes) Check(in *ingress.Ingress, r *ingress.Report) {
	onHost := in.OnHost.What != ""
	if !onHost && !n.serviceLB {
		return
	}
	for k, m := range in.Mappings {
		daemon := ""
		if i := slices.IndexFunc(n.daemons, func(d ports.Daemon) bool { return d.Key == k }); i >= 0 {
			daemon = n.daemons[i].Name
		} else if !onHost && k.Protocol == ports.TCP {
			daemon = ports.NodeDaemon(k.Port)
		}
		switch {
		case daemon == "" || slices.ContainsFunc(in.Own, func(o ingress.OwnPort) bool { return o.Takes(k) }):
		case onHost:
			r.Add(nodeDaemonPort, ingress.Warning, m.At, k, "%s binds %s on the nodes, where it may be the port of %s", in.OnHost.What, k, daemon).
				WithHint("choose another port, unless nothing listens there on these nodes")
		default:
			r.Add(nodeDaemonPort, ingress.Warning, m.At, k, "k3s's ServiceLB binds %s on the nodes, where it may be the port of %s", k, daemon).
				WithHint("choose another port, unless k3s runs with `--disable servicelb` or nothing listens there")
		}
	}
}
