package service_test

import (
	"testing"

	"portctl/pkg/internal/testkit/kindtest"
)

func TestContract(t *testing.T) {
	kindtest.Run(t, kindtest.Subject{Kind: "service", IP: "10.0.0.11", Manifests: `apiVersion: metallb.io/v1beta1
kind: IPAddressPool
metadata:
  name: lan
  namespace: edge
spec:
  addresses: [10.0.0.0/24]
`})
}
