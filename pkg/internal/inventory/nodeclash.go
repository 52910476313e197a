package inventory

import (
	"cmp"
	"fmt"

	"portctl/pkg/internal/ingress"
)

// keepOffHostPorts keeps an ingress that binds its ports on the nodes off those that other pods have there.
// Where a pod chooses its nodes, the two may never meet, so only draws avoid its ports.
func keepOffHostPorts(in *ingress.Ingress) {
	if in.OnHost.What == "" {
		return
	}
	for workload, pod := range podsOnHost(in.Cluster) {
		isOwn := pod.Get("hostNetwork").Position() == in.OnHost.At
		choosesNodes := cmp.Or(pod.Get("nodeSelector"), pod.Get("nodeName"), pod.Get("affinity")) != nil
		for _, p := range hostPortsOf(in.Cluster, workload, pod) {
			switch {
			case p.Port == 0 || isOwn && !in.OnHost.At.IsZero():
			case choosesNodes:
				in.Avoid = append(in.Avoid, p.Port)
			default:
				in.Take(p.Key, fmt.Sprintf("bound on the nodes by the %s (%s)", workload.ID, p.at), p.at)
			}
		}
	}
}
