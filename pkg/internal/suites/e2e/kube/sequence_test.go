//go:build e2e && unix

package kube

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/gittest"
)

// changes is how many commands of a sequence change the release's file, and so are deployed.
const changes = 12

func (c server) nodePortSequence(t *testing.T) {
	r := c.newRelease(t, nil)
	r.run("init --create")
	r.sequence()
}

func (c server) loadBalancerSequence(t *testing.T) {
	c.newRelease(t, gittest.Files{releaseFile: helmRelease(serverSide, "tcp:\n  \"2222\": git/ssh:22 # by hand")}).sequence()
}

func (c server) awsSequence(t *testing.T) {
	const prefix = "service.beta.kubernetes.io/aws-load-balancer-"
	r := c.newRelease(t, gittest.Files{releaseFile: helmRelease(serverSide,
		"controller:\n  service:\n    annotations:\n      "+prefix+"type: external\ntcp:\n  \"53\": dns/coredns:53")})
	r.verify()
	// The second protocol comes by an update, where Kubernetes would give it a node port of its own.
	r.run("map udp 53 dns/coredns:53")
	r.verify()
	s := r.service()
	if p := s.Spec.Ports; len(p) != 2 || p[0].NodePort != p[1].NodePort || s.Metadata.Annotations[prefix+"enable-tcp-udp-listener"] != "true" {
		t.Fatalf("the pair is not fit for one TCP_UDP listener: %+v", s)
	}
	r.sequence()
}

// TestPcloudCluster takes over the pcloud allocator's files, in a cluster with that project's high node ports.
func TestPcloudCluster(t *testing.T) {
	needChart(t)
	t.Parallel()
	// HTTP and HTTPS are pinned, since Kubernetes might pick numbers of the pool for them.
	r := startServer(t, "30000-65535").newRelease(t, gittest.Files{
		releaseFile: helmRelease(serverSide, `controller:
  service:
    type: NodePort
    nodePorts:
      http: 30080
      https: 30443
      tcp: {"50000": 50000, "50001": 50001, "50002": 50002, "50003": 50003}
      udp: {"50000": 50000, "50001": 50001, "50002": 50002, "50003": 50003}
tcp:
  "50000": git/ssh:22
udp: {}`),
		releaseFile + "-state.json": `{"preOpenPorts":[50001,50002,50000],"blocklist":{"50000":{},"50001":{},"50002":{},"50003":{}},` +
			`"reserve":{"50003":"secretOfTheOldServer"}}`,
	})
	if got := r.run("map udp 50003 vpn/wireguard:51820 --secret secretOfTheOldServer").Ports[0]; got.NodePort != 50003 {
		t.Errorf("the reserved port is not its own node port: %+v", got)
	}
	r.sequence()
}

// sequence runs random commands, and deploys each change. A command may be refused; the release never may.
func (r release) sequence() {
	seed, err := strconv.ParseUint(cmp.Or(os.Getenv("E2E_SEED"), "1"), 10, 64)
	at.Check(r.t, err)
	var name [32]byte
	copy(name[:], fmt.Sprint(seed, r.t.Name()))
	d := randomCommands{rand.New(rand.NewChaCha8(name)), r}
	r.verify()
	for deployed, tries := 0, 0; deployed < changes; tries++ {
		if tries > 10*changes {
			r.t.Fatalf("only %d of %d commands changed the file", deployed, tries)
		}
		command, before := d.command(), r.read(releaseFile)
		out := r.try(command, 0, 3, 4)
		r.t.Logf("exit %d: portctl %s", out.exit, command)
		if r.read(releaseFile) != before {
			if !out.Changed {
				r.t.Fatal("it changed the file and did not say so")
			}
			r.verify()
			deployed++
		}
	}
	r.run("check")
}

// randomCommands draws commands. Node ports stay below 30086, which Kubernetes hands out last.
type randomCommands struct {
	*rand.Rand
	release release
}

func (d randomCommands) pick(words string) string {
	all := strings.Fields(words)
	return all[d.IntN(len(all))]
}

func (d randomCommands) command() string {
	protocol, target := d.pick("tcp udp tcp,udp"), d.pick("dns/coredns:53 dns/cache:dns git/ssh:22 on/no:123")
	port := d.pick("22 53 53 443 5432 8443 10254 30001 30003 30040 50001 65535")
	switch d.IntN(11) {
	case 0, 1:
		return fmt.Sprintf("map %s %s %s", protocol, port, target)
	case 2:
		return fmt.Sprintf("map %s auto %s", protocol, target)
	case 3:
		return fmt.Sprintf("map %s %s games/srv:7000-7002", protocol, d.pick("auto 7000-7002 30001-30003"))
	case 4:
		// While no range is recorded, a node port outside the usual one is only a warning.
		return fmt.Sprintf("map %s %s %s --strict --replace --node-port %s", protocol, port, target, d.pick("8080 30000 30002 30060 30061 40000"))
	case 5:
		flags := strings.Replace(d.pick("--send-proxy --accept-proxy"), "--accept-proxy", "--accept-proxy --trust-proxy any", 1)
		return fmt.Sprintf("map tcp %s %s --replace %s", port, target, flags)
	case 6:
		return d.reservation(fmt.Sprint("map ", protocol, " %d ", target, " --secret %s"))
	case 7:
		return d.sync()
	case 8:
		return d.pick("open reserve") + " --count 2"
	}
	mapped := d.release.listed("mapped")
	if len(mapped) == 0 {
		return d.reservation("release %d --secret %s")
	}
	m := mapped[d.IntN(len(mapped))]
	return fmt.Sprintf("unmap %s %d --force", m.Protocol, m.Port)
}

// reservation reserves a port, and puts it and its secret into a command.
func (d randomCommands) reservation(format string) string {
	held := d.release.run("reserve").Ports[0]
	return fmt.Sprintf(format, held.Port, held.Secret)
}

// sync adds, retargets and removes in one change.
func (d randomCommands) sync() string {
	var entries []string
	for i, port := range []string{"auto", "auto", "6000", "6001"} {
		if d.IntN(3) > 0 {
			entries = append(entries, fmt.Sprintf("{port: %s, protocol: %s, target: 'app/%s:%d'}", port, d.pick("tcp udp"), d.pick("a b"), 9000+i))
		}
	}
	d.release.write("ports.txt", "ports: ["+strings.Join(entries, ", ")+"]\n")
	return "sync -f ports.txt --owner app"
}
