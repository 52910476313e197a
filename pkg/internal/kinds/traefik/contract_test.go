package traefik_test

import (
	"testing"

	"portctl/pkg/internal/testkit/kindtest"
)

func subject(version, values string) kindtest.Subject {
	return kindtest.Subject{Kind: "traefik", Name: "traefik", Chart: "traefik", Version: version, Repository: "https://traefik.github.io/charts", Values: values}
}

func TestContract(t *testing.T) {
	s := subject("41.3.0", `ports:
  ssh: # for git
    port: 2222
    expose:
      default: true
`)
	s.Manifests = `apiVersion: traefik.io/v1alpha1
kind: IngressRouteTCP
metadata:
  name: git
  namespace: edge
spec:
  entryPoints: [ssh]
  routes:
    - match: HostSNI(` + "`*`" + `)
      services:
        - name: git
          port: 22
`
	s.Has = []string{"tcp 2222 edge/git:22"}
	kindtest.Run(t, s)
}

func TestContractOfAnOldChartWithoutPorts(t *testing.T) {
	kindtest.Run(t, subject("26.1.0", "deployment:\n  replicas: 2\n"))
}

const gatewayProvider = `providers:
  kubernetesGateway:
    enabled: true
    experimentalChannel: true
`

// TCP goes through the chart's Gateway here, and UDP through an IngressRouteUDP.
func TestContractOfTheChartsGateway(t *testing.T) {
	for _, version := range []string{"34.2.1", "41.3.0"} {
		t.Run(version, func(t *testing.T) { kindtest.Run(t, subject(version, gatewayProvider)) })
	}
}
