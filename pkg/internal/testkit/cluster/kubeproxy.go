package cluster

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
)

const (
	ownNetwork = "CLUSTER_OWN_NETWORK"
	nodeIP     = "10.0.0.1"
	// podIP is the one address of all pods.
	podIP = "10.244.0.2"

	node = `apiVersion: v1
kind: Node
metadata: {name: node}
status: {addresses: [{type: InternalIP, address: ` + nodeIP + `}]}
`
	podSlice = `apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: %[1]q, namespace: %[2]q, labels: {kubernetes.io/service-name: %[1]q}}
addressType: IPv4
endpoints: [{addresses: [%[3]s], nodeName: node, conditions: {ready: true}}]
ports: [%[4]s]
`
	balancerStatus = `apiVersion: v1
kind: Service
metadata: {name: %q, namespace: %q}
status: {loadBalancer: {ingress: [{ip: %s}]}}
`
)

// InOwnNetwork reports whether the test runs in a network namespace of its own.
// If it does not, this runs it again in a new one, with further variables, and the caller must return.
func InOwnNetwork(t *testing.T, variables func() []string) bool {
	if os.Getenv(ownNetwork) != "" {
		return true
	}
	if out, err := exec.Command("unshare", "-Urn", "nft", "list", "ruleset").CombinedOutput(); err != nil {
		t.Skipf("kube-proxy needs nft, and a network namespace from unshare: %v %s", err, out)
	}
	cmd := exec.CommandContext(t.Context(), "unshare", "-Urn", os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(append(os.Environ(), variables()...), ownNetwork+"=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return false
}

// StartWithKubeProxy starts a cluster of one node, whose Services carry packets. The clients are addresses to dial from.
func StartWithKubeProxy(t *testing.T, clients ...string) *Cluster {
	if up, _ := Run(t, "", "ip", "-oneline", "link", "show", "up"); up != "" {
		t.Fatalf("kube-proxy rewrites the firewall, so it runs only in a new network namespace; this one has %s", up)
	}
	script := "link set lo up\n"
	for _, ip := range append(clients, nodeIP, podIP) {
		script += "address add " + ip + "/32 dev lo\n"
	}
	// What kube-proxy does not catch has to end somewhere, and lo would take it for its own.
	script += "link add out type veth peer name end\nlink set out up\nlink set end up\nroute add default dev out\n"
	_, err := Run(t, script, "ip", "-batch", "-")
	at.Check(t, err)

	c := Start(t, DefaultNodePorts)
	c.MustApply(t, node)
	c.SetStatus(t, node)
	ended := make(chan error, 1)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(<-ended)
		}
	})
	serve(t, ended, "kube-proxy", "--kubeconfig", c.Kubeconfig, "--proxy-mode=nftables", "--hostname-override=node",
		"--conntrack-max-per-core=0", "--conntrack-tcp-timeout-established=0", "--conntrack-tcp-timeout-close-wait=0")
	return c
}

// StartPod runs one that listens on TCP and UDP, and answers with the protocol, its name and the port: "tcp db:5432".
func StartPod(t *testing.T, name string, ports ...int) {
	for _, port := range ports {
		address := net.JoinHostPort(podIP, fmt.Sprint(port))
		echoTCP(t, address, fmt.Sprintf("tcp %s:%d", name, port), false)
		echoUDP(t, address, fmt.Sprintf("udp %s:%d", name, port))
	}
}

// AddPod makes the pod the endpoint of a stored Service. named has the numbers of its named ports.
func (c *Cluster) AddPod(t *testing.T, name Metadata, named map[any]int) {
	t.Helper()
	var ports []string
	for _, p := range Get[Service](t, c, servicePath(name)).Spec.Ports {
		inPod := p.TargetPort
		if number, ok := named[inPod]; ok {
			inPod = number
		}
		ports = append(ports, fmt.Sprintf("{name: %q, protocol: %s, port: %v}", p.Name, p.Protocol, inPod))
	}
	c.MustApply(t, fmt.Sprintf(podSlice, name.Name, name.Namespace, podIP, strings.Join(ports, ", ")))
}

// Balance does a load balancer's work: it gives a stored Service its address.
func (c *Cluster) Balance(t *testing.T, name Metadata, ip string) {
	t.Helper()
	c.SetStatus(t, fmt.Sprintf(balancerStatus, name.Name, name.Namespace, ip))
}
