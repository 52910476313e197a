//go:build e2e && unix

package kube

import (
	"strconv"
	"strings"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/cluster"
	"portctl/pkg/internal/testkit/gittest"
)

const (
	gatewayProvider = "providers:\n  kubernetesGateway:\n    enabled: true\n    experimentalChannel: true"
	traefikGateway  = `apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: public
  namespace: traefik
spec:
  gatewayClassName: traefik
  listeners:
    - name: http
      protocol: HTTP
      port: 8000
`
)

func needGatewayProvider(t *testing.T) {
	major, _, _ := strings.Cut(cluster.ChartVersion(t), ".")
	version, err := strconv.Atoi(major)
	if at.Check(t, err); version < 40 {
		t.Skip("this chart is for a Traefik before 3.7, whose Gateways differ from those of the one on PATH")
	}
}

func TestTrafficByGateway(t *testing.T) {
	needGatewayProvider(t)
	t.Parallel()
	s := newSite(t, gatewayFile, gittest.Files{
		traefikFile: traefikRelease(t, gatewayProvider+"\ngateway:\n  enabled: false"),
		gatewayFile: traefikGateway,
		releaseFile: helmRelease(serverSide, "tcp:\n  \"2222\": git/forge:ssh"),
	})
	s.plainPorts()
	s.serverNames()

	s.wantRoutes("TCPRoute", "TLSRoute")

	// Traefik has no UDPRoute, and the API no field for PROXY.
	s.try("map udp 53 dns/coredns:53", 3)
	s.try("map tcp 25 mail/smtp:25 --send-proxy", 3)

	old := s.checkout
	old.file = releaseFile
	old.run("migrate --to " + gatewayFile)
	s.expect(tcp(2222), "tcp git/forge:22")
	s.deploy()
}

func TestTrafficByTheChartsGateway(t *testing.T) {
	needGatewayProvider(t)
	t.Parallel()
	s := newSite(t, traefikFile, gittest.Files{traefikFile: traefikRelease(t, gatewayProvider)})
	s.plainPorts()
	s.serverNames()
	s.wantRoutes("TCPRoute", "TLSRoute")

	// What a Gateway cannot carry goes by Traefik's own routes.
	s.run("map udp 53 dns/coredns:53")
	s.expect(udp(53), "udp dns/coredns:53")
	s.run("map tcp 25 mail/smtp:25 --accept-proxy --trust-proxy 127.0.0.1 --send-proxy")
	s.expect(proxied(25), "tcp mail/smtp:25 for 192.0.2.7")
	s.deploy()
	s.wantRoutes("TCPRoute", "TLSRoute", "IngressRouteUDP", "IngressRouteTCP")
}

// wantRoutes requires the kinds of the repo's routes, so that the traffic is known to have gone by them.
func (s *site) wantRoutes(want ...string) {
	s.t.Helper()
	built, err := cluster.Run(s.t, "", "kustomize", "build", s.dir)
	at.Check(s.t, err)
	var kinds []string
	for _, m := range cluster.Manifests(s.t, built) {
		if strings.Contains(m.Kind, "Route") {
			kinds = append(kinds, m.Kind)
		}
	}
	wantSame(s.t, "the routes", kinds, want)
}
