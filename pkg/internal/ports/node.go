package ports

// DefaultNodePorts returns the API server's default --service-node-port-range.
func DefaultNodePorts() Range { return Range{30000, 32767} }

// NodeDaemon names what listens on p on a cluster's nodes, or returns "".
func NodeDaemon(p Port) string {
	switch {
	case p == 22:
		return "sshd"
	case p == 2379 || p == 2380:
		return "etcd"
	case p == 6443:
		return "the API server"
	case p >= 10250 && p <= 10259:
		return "the kubelet and the control plane"
	}
	return ""
}
