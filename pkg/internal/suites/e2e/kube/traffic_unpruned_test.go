//go:build e2e && unix

package kube

import (
	"testing"

	"portctl/pkg/internal/testkit/gittest"
)

// The repo is applied by one Kustomization that does not prune.
const unprunedSync = `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: flux-system, namespace: flux-system}
spec:
  path: ./
  prune: false
  sourceRef: {kind: GitRepository, name: flux-system}
`

func TestTrafficWhereNothingIsPruned(t *testing.T) {
	t.Parallel()
	s := newSite(t, traefikFile, gittest.Files{
		traefikFile: traefikRelease(t, "deployment:\n  replicas: 2"),
		"sync.yaml": unprunedSync,
	})
	s.traefik.NeverPrune = true
	// The test installs the CRDs itself.
	s.run("map tcp 443 db/pg:5432 --sni db.example.com --allow cannot-apply")
	s.expect(named(443, "db.example.com"), "tcp db/pg:5432")
	s.run("map tcp 443 mq/broker:8883 --sni mq.example.com")
	s.expect(named(443, "mq.example.com"), "tcp mq/broker:8883")
	for _, port := range []string{"2201", "2202"} {
		s.run("map tcp " + port + " dns/coredns:53")
	}
	s.expect(tcp(2201), "tcp dns/coredns:53")
	s.expect(tcp(2202), "tcp dns/coredns:53")
	s.deploy()

	s.run("unmap tcp 443 --sni db.example.com")
	s.expect(named(443, "db.example.com"), "")
	s.run("unmap tcp 2201")
	s.run("map tcp 2201 git/forge:22")
	s.expect(tcp(2201), "tcp git/forge:22")
	s.run("map tcp 2202 mail/smtp:25 --replace")
	s.expect(tcp(2202), "tcp mail/smtp:25")
	s.deploy()

	// The winner among rivals changes between Traefik's starts, so an answer alone does not show that there is none.
	for _, port := range []string{"2201", "2202"} {
		if rules := s.traefik.RulesOn("tcp-" + port); rules != 1 {
			t.Errorf("the cluster has %d rules for port %s", rules, port)
		}
	}
}
