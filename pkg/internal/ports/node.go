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

// Daemon is something that a distribution runs on its nodes.
type Daemon struct {
	Key
	Name string
	// Optional marks one that runs only where it was switched on.
	Optional bool
}

// K3sDaemons returns what listens on k3s's nodes, beyond what NodeDaemon knows.
func K3sDaemons() []Daemon {
	return []Daemon{
		{Key: Key{Protocol: UDP, Port: 8472}, Name: "the pod network's VXLAN"},
		{Key: Key{Protocol: UDP, Port: 51820}, Name: "the pod network's WireGuard", Optional: true},
		{Key: Key{Protocol: UDP, Port: 51821}, Name: "the pod network's WireGuard", Optional: true},
	}
}

// RKE2Daemons returns what listens on RKE2's nodes, beyond what NodeDaemon knows.
func RKE2Daemons() []Daemon {
	return append(K3sDaemons(),
		Daemon{Key: Key{Protocol: TCP, Port: 2381}, Name: "etcd's metrics"},
		Daemon{Key: Key{Protocol: TCP, Port: 9099}, Name: "Canal's health check"},
		Daemon{Key: Key{Protocol: TCP, Port: 9345}, Name: "RKE2's supervisor"},
	)
}
