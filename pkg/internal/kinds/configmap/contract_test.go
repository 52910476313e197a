package configmap_test

import (
	"testing"

	"portctl/pkg/internal/testkit/kindtest"
)

const tcpServices = `apiVersion: v1
kind: ConfigMap
metadata:
  name: tcp-services
  namespace: edge
data:
  "2222": edge/git:22
`

const controller = `---
apiVersion: v1
kind: ConfigMap
metadata:
  name: udp-services
  namespace: edge
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: controller
  namespace: edge
spec:
  template:
    metadata:
      labels:
        app: ingress-nginx
    spec:
      containers:
        - name: controller
          args:
            - /nginx-ingress-controller
            - --tcp-services-configmap=$(POD_NAMESPACE)/tcp-services
            - --udp-services-configmap
            - edge/udp-services
---
apiVersion: v1
kind: Service
metadata:
  name: controller
  namespace: edge
spec:
  type: LoadBalancer
  selector:
    app: ingress-nginx
  ports:
    - name: http
      port: 80
    - name: ssh # for git
      port: 2222
`

func TestContractOfManifests(t *testing.T) {
	kindtest.Run(t, kindtest.Subject{
		Kind: "nginx-configmap", Name: "tcp-services", Manifests: tcpServices + controller, Has: []string{"tcp 2222 edge/git:22"},
	})
}

func TestContractOfRelease(t *testing.T) {
	kindtest.Run(t, kindtest.Subject{
		Kind: "nginx-configmap", Name: "tcp-services", Manifests: tcpServices, Has: []string{"tcp 2222 edge/git:22"},
		Chart: "ingress-nginx", Version: "4.12.1", Repository: "https://kubernetes.github.io/ingress-nginx",
		Values: `controller:
  extraArgs:
    tcp-services-configmap: $(POD_NAMESPACE)/tcp-services
tcp:
  "2222": edge/unused:1
`,
	})
}
