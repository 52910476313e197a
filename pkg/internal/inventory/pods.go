package inventory

import (
	"cmp"
	"iter"
	"net/netip"
	"slices"
	"strings"

	"portctl/pkg/internal/deploy"
	"portctl/pkg/internal/deploy/manifest"
	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/ingress"
	"portctl/pkg/internal/kinds"
	"portctl/pkg/internal/ports"
	"portctl/pkg/internal/yamledit"
)

func workloadKinds() []string {
	return []string{"CronJob", "DaemonSet", "Deployment", "Job", "Pod", "ReplicaSet", "ReplicationController", "Rollout", "StatefulSet"}
}

// podsOnHost yields the workloads that may use a port of their node, each with the spec of its pods.
func podsOnHost(cluster *deploy.Cluster) iter.Seq2[*manifest.Object, *yamledit.Node] {
	return func(yield func(*manifest.Object, *yamledit.Node) bool) {
		for _, kind := range workloadKinds() {
			for _, o := range cluster.Objects(kind) {
				if !o.Mentions("hostPort") && !o.Mentions("hostNetwork") {
					continue
				}
				spec := o.Doc().Get("spec")
				if !yield(o, cmp.Or(spec.Get("template", "spec"), spec.Get("jobTemplate", "spec", "template", "spec"), spec)) {
					return
				}
			}
		}
	}
}

// hostPort is a port of a container that its node takes. Its key has no number where that is a variable.
type hostPort struct {
	ports.Key
	target string
	at     fault.Position
}

func hostPortsOf(cluster *deploy.Cluster, workload *manifest.Object, pod *yamledit.Node) []hostPort {
	var all []hostPort
	for _, container := range slices.Concat(pod.Get("initContainers").Items(), pod.Get("containers").Items()) {
		for _, item := range container.Get("ports").Items() {
			number := item.Get("hostPort")
			if onHostNetwork(pod) {
				number = item.Get("containerPort")
			}
			address, _ := netip.ParseAddr(item.Get("hostIP").Text()) // none is no loopback address
			if number.Text() == "" || number.Text() == "0" || address.IsLoopback() && !onHostNetwork(pod) {
				continue
			}
			p := hostPort{target: item.Get("containerPort").Text(), at: number.Position()}
			p.Protocol = ports.Protocol(strings.ToLower(cmp.Or(item.Get("protocol").Text(), "TCP")))
			p.Port, _ = ports.AsPort(number.Text())
			all = append(all, p)
		}
	}
	if !onHostNetwork(pod) {
		return all
	}
	for _, p := range kinds.Listens(cluster, workload.Namespace, pod) {
		if !slices.ContainsFunc(all, func(declared hostPort) bool { return declared.Key == p.Key }) {
			all = append(all, hostPort{p.Key, p.Port.String(), p.At})
		}
	}
	return all
}

func onHostNetwork(pod *yamledit.Node) bool { return pod.Get("hostNetwork").Text() == "true" }

// hostPorts returns those of a cluster's pods.
func (r *Inventory) hostPorts(cluster *deploy.Cluster) []Port {
	var all []Port
	for workload, pod := range podsOnHost(cluster) {
		for _, p := range hostPortsOf(cluster, workload, pod) {
			if p.Port != 0 && !r.ingressServes(cluster, workload.Namespace, p.Key) {
				all = append(all, Port{
					Port: p.Port, Protocol: p.Protocol, Via: ViaHost, Chart: workload.Chart,
					Target: workload.FullName() + ":" + p.target,
					File:   p.at.File, Line: p.at.Line,
				})
			}
		}
	}
	return all
}

// ingressServes reports whether an ingress of the namespace maps the key or serves HTTP on it, and so has the row for it.
func (r *Inventory) ingressServes(cluster *deploy.Cluster, namespace string, k ports.Key) bool {
	return slices.ContainsFunc(r.CandidatesOf(cluster), func(c *ingress.Candidate) bool {
		if c.Namespace != namespace {
			return false
		}
		in, err := r.Ingress(c)
		if err != nil {
			return false
		}
		isWeb := func(web ingress.WebPort) bool { return web.Port == k.Port && k.Protocol == ports.TCP }
		return in.Serves(k) || slices.ContainsFunc(in.Service.Web, isWeb)
	})
}

// unreadPods returns the workloads whose ports on the node the repo does not show.
func unreadPods(cluster *deploy.Cluster) []manifest.Unread {
	var all []manifest.Unread
	for workload, pod := range podsOnHost(cluster) {
		found := hostPortsOf(cluster, workload, pod)
		// Agents and jobs take the host's network to manage the node, and would drown out the servers.
		isAgent := slices.Contains([]string{"DaemonSet", "Job", "CronJob"}, workload.Kind)
		if len(found) == 0 && onHostNetwork(pod) && !isAgent {
			all = append(all, manifest.UnreadAt(pod.Get("hostNetwork").Position(),
				"%s uses the host's network and declares no port; list those that it listens on under ports", workload.ID))
		}
		for _, p := range found {
			if p.Port == 0 {
				all = append(all, unknownValue(p.at, "a host port", workload.ID))
			}
		}
	}
	return all
}
