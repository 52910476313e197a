package cli_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/netip"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"portctl/pkg/internal/testkit/gittest"
)

const localTraefik = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: traefik, namespace: edge}
spec:
  chart: {spec: {chart: traefik, version: 41.3.0}}
  values:
    service:
      spec:
        externalTrafficPolicy: Local
`

const openGateway = `apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata: {name: public, namespace: edge}
spec:
  gatewayClassName: example
  listeners:
    - {name: http, protocol: HTTP, port: 80}
`

const databases = `apiVersion: v1
kind: Service
metadata: {name: pg, namespace: db}
spec: {selector: {app: pg}, ports: [{name: a, port: 1}, {name: b, port: 2}]}
`

// limitedPort is the part of a row that says who may connect to what.
type limitedPort struct {
	Port                    int
	Ingress, Status, Target string
	SourceRanges            []netip.Prefix
}

func (p limitedPort) admitsMoreThan(before limitedPort) bool {
	isNew := func(r netip.Prefix) bool {
		return !slices.ContainsFunc(before.SourceRanges, func(old netip.Prefix) bool { return old.Contains(r.Addr()) && old.Bits() <= r.Bits() })
	}
	return before.SourceRanges != nil && (p.SourceRanges == nil || slices.ContainsFunc(p.SourceRanges, isNew))
}

// randomWrite returns a command and its input.
func randomWrite(random *rand.Rand) (command, input string) {
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	port, target := pick("7001", "7002"), pick("db/pg:1", "db/pg:2")
	way := pick("--name traefik", "--name traefik", "--via service")
	ranges := pick("192.0.2.0/24", "192.0.2.0/25", "198.51.100.7", "192.0.2.0/24,2001:db8::/32", "any")
	switch random.IntN(10) {
	case 0, 1, 2:
		return fmt.Sprintf("map tcp %s %s --owner app --replace --source-range %s %s", port, target, ranges, way), ""
	case 3, 4:
		return fmt.Sprintf("map tcp %s %s --owner app --replace %s %s", port, target, pick("", "--force", "--ttl 1h"), way), ""
	case 5:
		return fmt.Sprintf("unmap tcp %s --owner app %s", port, way), ""
	case 6, 7:
		return fmt.Sprintf("revert HEAD~%d %s", random.IntN(3), pick("", "--force")), ""
	case 8:
		return "sync -f - --owner app --name traefik", fmt.Sprintf("ports: [{port: %s, protocol: tcp, target: %q}]", port, target)
	}
	return "migrate --name traefik " + pick("--to edge/gateway.yaml", "--via service", "--via service --remove"), ""
}

func TestNoSequenceWidensAPortUnasked(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			repo := gittest.NewRepo(t, gittest.Files{
				"kustomization.yaml":      "resources:\n  - edge\n  - db\n",
				"edge/kustomization.yaml": "resources:\n  - traefik.yaml\n  - gateway.yaml\n",
				"edge/traefik.yaml":       localTraefik, "edge/gateway.yaml": openGateway,
				"db/kustomization.yaml": "resources:\n  - service.yaml\n", "db/service.yaml": databases,
			})
			random := rand.New(rand.NewPCG(seed, 0))
			var before []limitedPort
			var done []string
			kept := 0
			for range 30 {
				command, input := randomWrite(random)
				cmd := exec.Command(gittest.Binary(t), append(strings.Fields(command), "--repo", repo.Dir)...)
				cmd.Stdin = strings.NewReader(input)
				out, err := cmd.CombinedOutput()
				t.Logf("%s %s\n%s", command, input, out)
				if err != nil {
					continue
				}
				done = append(done, command)
				var listed struct{ Ports []limitedPort }
				if err := json.Unmarshal([]byte(gittest.Run(t, "", "", gittest.Binary(t), "list", "--all", "-o", "json", "--repo", repo.Dir)), &listed); err != nil {
					t.Fatal(err)
				}
				now := slices.DeleteFunc(listed.Ports, func(p limitedPort) bool { return p.Status != "mapped" })
				for _, p := range now {
					// A port is the one that was there, or else the one that migrate or sync made it from.
					i := slices.IndexFunc(before, func(b limitedPort) bool {
						return b.Port == p.Port && b.Ingress == p.Ingress && (p.Ingress != "" || b.Target == p.Target)
					})
					if i < 0 && strings.HasPrefix(command, "migrate") {
						i = slices.IndexFunc(before, func(b limitedPort) bool { return b.Port == p.Port && b.Ingress == "edge/traefik" })
					}
					if i < 0 || strings.Contains(command, "--source-range") {
						continue
					}
					if p.admitsMoreThan(before[i]) {
						t.Fatalf("%+v became %+v after:\n%s", before[i], p, strings.Join(done, "\n"))
					}
					kept += len(p.SourceRanges)
				}
				before = now
			}
			if kept == 0 {
				t.Error("no command met a limited port")
			}
		})
	}
}
