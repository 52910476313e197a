package gateway_test

import (
	"testing"

	"portctl/pkg/internal/testkit/kindtest"
)

func TestContract(t *testing.T) {
	kindtest.Run(t, kindtest.Subject{
		Kind: "gateway", Name: "public",
		Manifests: `apiVersion: gateway.networking.k8s.io/v1
kind: Gateway
metadata:
  name: public
  namespace: edge
spec:
  gatewayClassName: envoy
  listeners:
    - name: ssh # for git
      protocol: TCP
      port: 2222
---
apiVersion: gateway.networking.k8s.io/v1alpha2
kind: TCPRoute
metadata:
  name: git
  namespace: edge
spec:
  parentRefs:
    - name: public
      sectionName: ssh
  rules:
    - backendRefs:
        - name: git
          port: 22
`,
		Has: []string{"tcp 2222 edge/git:22"},
	})
}
