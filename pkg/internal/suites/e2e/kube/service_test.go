//go:build e2e && unix

package kube

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/cluster"
	"portctl/pkg/internal/testkit/gittest"
)

const (
	balancerIP = "10.50.0.7"
	inside     = "10.1.0.5"
	outside    = "10.2.0.5"

	gameService = `apiVersion: v1
kind: Service
metadata: {name: srv, namespace: games}
spec:
  selector: {app: srv}
  ports:
    - {name: query, port: 80, targetPort: http}
    - {name: game-0, port: 7000, protocol: UDP, targetPort: 17000}
    - {name: game-1, port: 7001, protocol: UDP, targetPort: 17001}
`
	addressPool = `apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata: {name: lan, namespace: metallb-system}
spec: {addresses: [10.50.0.0/24]}
`
	fluxRoot = `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: flux-system, namespace: flux-system}
spec: {path: ./clusters/main, sourceRef: {kind: GitRepository, name: flux-system}}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: flux-system, namespace: flux-system}
spec: {url: "https://git.example.com/fleet.git"}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: games, namespace: flux-system}
spec: {path: ./games, prune: %t, sourceRef: {kind: GitRepository, name: flux-system}}
`
)

// node is a cluster with kube-proxy and a checkout. The test does the work of Flux and of the load balancer.
type node struct {
	*cluster.Cluster
	checkout
	applied []cluster.Manifest
	prunes  bool
}

func (n *node) setPrune(prunes bool) {
	n.prunes = prunes
	n.write("clusters/main/sync.yaml", fmt.Sprintf(fluxRoot, prunes))
}

func (n *node) portctl(command string) string {
	n.t.Helper()
	cmd := exec.Command(os.Getenv("E2E_BINARY"), append(strings.Fields(command), "--local", "--via", "service")...)
	cmd.Dir, cmd.Env = n.dir, append(os.Environ(), "KUBECONFIG="+n.Kubeconfig)
	out, err := cmd.CombinedOutput()
	if err != nil {
		n.t.Fatalf("portctl %s: %v\n%s", command, err, out)
	}
	return string(out)
}

// deploy runs a write, and applies what kustomize builds of it.
func (n *node) deploy(command string) {
	n.t.Helper()
	n.portctl(command)
	built, err := cluster.Run(n.t, "", "kustomize", "build", n.dir+"/games")
	at.Check(n.t, err)
	now := cluster.Manifests(n.t, built)
	for _, m := range n.applied {
		if n.prunes && !slices.ContainsFunc(now, func(o cluster.Manifest) bool { return o.Metadata == m.Metadata }) {
			at.Check(n.t, n.Delete(m))
		}
	}
	for _, m := range now {
		var stored cluster.Service
		at.Check(n.t, n.Apply(m, &stored))
		n.AddPod(n.t, m.Metadata, map[any]int{"http": 8080})
		if stored.Spec.Type == "LoadBalancer" {
			n.Balance(n.t, m.Metadata, balancerIP)
		}
	}
	n.applied = now
}

// expect waits until a client gets the answer, or with "" until it gets none.
func (n *node) expect(protocol string, port int, client, want string) {
	n.t.Helper()
	cluster.Await(n.t, func() error {
		got, err := cluster.Probe{Protocol: protocol, From: client}.Ask(fmt.Sprint(balancerIP, ":", port))
		if got != want {
			return fmt.Errorf("%s %d answers %s with %q, want %q: %w", protocol, port, client, got, want, err)
		}
		return nil
	})
}

func TestPacketsCrossAService(t *testing.T) {
	t.Parallel()
	if !cluster.InOwnNetwork(t, func() []string { return []string{"E2E_BINARY=" + gittest.Binary(t)} }) {
		return
	}
	n := &node{Cluster: cluster.StartWithKubeProxy(t, inside, outside), checkout: newCheckout(t, "", gittest.Files{
		"clusters/main/pool.yaml": addressPool, "games/srv.yaml": gameService, "games/kustomization.yaml": "resources:\n  - srv.yaml\n",
	})}
	n.setPrune(true)
	cluster.StartPod(t, "srv", 8080, 17000, 17001)

	n.deploy("map udp 7000-7001 games/srv:7000-7001 --ip " + balancerIP)
	n.deploy("map tcp 27015 games/srv:query --ip " + balancerIP)
	n.expect("tcp", 27015, outside, "tcp srv:8080")
	n.expect("udp", 7000, outside, "udp srv:17000")
	n.expect("udp", 7001, outside, "udp srv:17001")
	if report := n.portctl("status"); strings.Count(report, balancerIP) < 3 {
		t.Errorf("status does not show the three ports on their address:\n%s", report)
	}

	// The limited ports get a second Service on the address.
	n.deploy("map tcp 2222 games/srv:query --source-range 10.1.0.0/24 --ip " + balancerIP)
	n.deploy("map udp 7100 games/srv:7000 --source-range 10.1.0.0/24 --ip " + balancerIP)
	n.expect("tcp", 2222, inside, "tcp srv:8080")
	n.expect("udp", 7100, inside, "udp srv:17000")
	n.expect("tcp", 2222, outside, "")
	n.expect("udp", 7100, outside, "")
	n.expect("tcp", 27015, outside, "tcp srv:8080")

	n.deploy("unmap udp 7000-7001")
	n.expect("udp", 7000, outside, "")
	n.deploy("unmap tcp 27015")
	n.expect("tcp", 27015, outside, "")

	// The last port closes even where nothing is pruned.
	n.setPrune(false)
	n.deploy("unmap udp 7100")
	n.expect("tcp", 2222, inside, "tcp srv:8080")
	n.deploy("unmap tcp 2222")
	n.expect("tcp", 2222, inside, "")
	n.deploy("map tcp 2223 games/srv:query --ip " + balancerIP)
	n.expect("tcp", 2223, outside, "tcp srv:8080")
}
