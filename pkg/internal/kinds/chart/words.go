package chart

// Words are in the names of the charts that say something about a cluster's nodes.
func Words() []string {
	return []string{"rke2-", "metallb", "kube-vip", "load-balancer", "loadbalancer"}
}
