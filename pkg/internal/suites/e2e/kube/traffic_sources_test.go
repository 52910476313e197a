//go:build e2e && unix

package kube

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	at "portctl/pkg/internal/testkit/accesstest"
	"portctl/pkg/internal/testkit/cluster"
	"portctl/pkg/internal/testkit/gittest"
)

func TestTrafficFromSourceRanges(t *testing.T) {
	t.Parallel()
	const insider, outsider, balancer = "127.1.0.5", "127.2.0.5", "127.3.0.5"
	s := newSite(t, traefikFile, gittest.Files{traefikFile: traefikRelease(t, `service:
  spec: {type: LoadBalancer, externalTrafficPolicy: Local}
ports:
  names: {port: 5432, protocol: TCP, expose: {default: true}, proxyProtocol: {trustedIPs: [`+balancer+`]}}`)})
	from := func(p cluster.Probe, address string) cluster.Probe {
		p.From = address
		return p
	}
	claiming := func(p cluster.Probe, client string) cluster.Probe {
		p.Client = client
		return p
	}
	var shutOut []cluster.Probe

	s.run("map tcp 22 git/forge:22 --source-range 127.1.0.0/16")
	s.expect(from(tcp(22), insider), "tcp git/forge:22")
	shutOut = append(shutOut, from(tcp(22), outsider))

	s.run("map tcp 443 db/pg:5432 --sni db.example.com --source-range 127.1.0.0/16")
	s.expect(from(named(443, "db.example.com"), insider), "tcp db/pg:5432")
	shutOut = append(shutOut, from(named(443, "db.example.com"), outsider))
	s.run("map tcp 443 mq/broker:8883 --sni mq.example.com")
	s.expect(from(named(443, "mq.example.com"), outsider), "tcp mq/broker:8883")

	s.run("map tcp 25 mail/smtp:25 --source-range 192.0.2.0/24 --accept-proxy --trust-proxy " + balancer)
	s.run("map tcp 5432 db/pg:5432 --sni pg.example.com --source-range 192.0.2.0/24")
	for p, answer := range map[cluster.Probe]string{tcp(25): "tcp mail/smtp:25", named(5432, "pg.example.com"): "tcp db/pg:5432"} {
		s.expect(claiming(from(p, balancer), "192.0.2.7"), answer)
		shutOut = append(shutOut, claiming(from(p, balancer), "198.51.100.7"), claiming(from(p, outsider), "192.0.2.7"), from(p, outsider))
	}
	s.deploy()
	for _, p := range shutOut {
		address, _ := s.traefik.Address(p.Protocol, p.Port)
		if answer, err := p.Ask(address); err == nil {
			t.Errorf("%+v is answered with %q", p, answer)
		}
	}

	s.run("map tcp 22 git/forge:22 --source-range any --replace")
	s.expect(from(tcp(22), outsider), "tcp git/forge:22")
	s.deploy()
}

const envoyRelease = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: envoy, namespace: network}
spec: {chart: {spec: {chart: gateway-helm, version: v1.8.1}}}
`

func (c server) envoySecurityPolicy(t *testing.T) {
	folder := os.Getenv("ENVOY_GATEWAY_CRDS")
	if folder == "" {
		t.Skip("ENVOY_GATEWAY_CRDS names no folder with Envoy Gateway's CRDs")
	}
	c.InstallCRDs(t, cluster.Manifests(t, at.Read(t, filepath.Join(folder, "gateway.envoyproxy.io_securitypolicies.yaml"))))
	repo := newCheckout(t, gatewayFile, gittest.Files{gatewayFile: strings.Replace(gatewayText, "example", "eg", 1), "envoy.yaml": envoyRelease})
	repo.run("init --routes-file " + routesFile)
	repo.run("map tcp 5432 network/pg:5432 --source-range 203.0.113.0/24,2001:db8::1")
	policies := 0
	for _, m := range cluster.Manifests(t, repo.read(routesFile)) {
		if m.Kind == "SecurityPolicy" {
			at.Check(t, c.Apply(m, nil))
			policies++
			m.Text = strings.Replace(m.Text, "clientCIDRs", "clientRanges", 1)
			wantRejected(t, c.Apply(m, nil), "field not declared in schema")
		}
	}
	if policies != 1 {
		t.Errorf("portctl wrote %d policies", policies)
	}
}
