package chart

// ChartWords are in the names of the charts that say something about a cluster's nodes.
func ChartWords() []string {
	return []string{"rke2-", "metallb", "kube-vip", "load-balancer", "loadbalancer"}
}
